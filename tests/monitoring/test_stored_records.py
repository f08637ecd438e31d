"""The file holds records as schema 0003 stored them. Add to it when they change; never edit what is there."""

import json
from pathlib import Path

import msgspec

from baseliner.db.alerts import Incident
from baseliner.monitoring.log_records import BatchReceipt, OutcomeReceipt
from baseliner.monitoring.reference_records import Reference
from baseliner.monitoring.retraining_records import Challenge, Replay
from baseliner.monitoring.watch_records import WatchSettings

KINDS = (Reference, BatchReceipt, OutcomeReceipt, Incident, Challenge, Replay, WatchSettings)


def test_records_of_earlier_releases_still_open():
    stored = [
        json.loads(line) for line in Path(__file__).with_name("stored_records.jsonl").read_text().splitlines()
    ]
    by_name = {kind.__name__: kind for kind in KINDS} | {"LastingAlert": Incident}
    assert {type(msgspec.convert(record, by_name[name])) for name, record in stored} == set(KINDS)
