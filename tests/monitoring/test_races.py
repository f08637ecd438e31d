"""The log changes while a file is being taken in."""

from contextlib import contextmanager

import pytest

from baseliner.services.data import uploads
from baseliner.services.monitoring import batches
from tests.monitoring.laws import weeks


@pytest.mark.parametrize("moment", ["before it is opened", "before it is read"])
def test_a_file_is_taken_in_though_another_batch_is_removed_meanwhile(
    workspace, live, send, monkeypatch, moment
):
    live(weeks(range(-6, 0), rows=50), settings={"time": "day", "id": "customer_id"})
    table = weeks([0], rows=60)
    send(table[:40].drop("churned"))
    doomed, reading, opened = [send(table[40:].drop("churned"))["batch"]], workspace.storage.reading, []

    @contextmanager
    def remove_and_read(key):
        opened.extend([key] * ("/batches/" in key))
        if doomed and len(opened) == 2 and moment == "before it is opened":
            batches.remove_batch(workspace, "p", doomed.pop())
        with reading(key) as path:
            if doomed and len(opened) == 2:
                batches.remove_batch(workspace, "p", doomed.pop())
            yield path

    monkeypatch.setattr(workspace.storage, "reading", remove_and_read)
    receipt = send.outcomes(table.select("customer_id", "day", "churned"))
    assert not doomed
    assert (receipt["matched"], receipt["unmatched"]) == (40, 20)


def test_a_replacement_that_is_sent_twice_is_made_once(workspace, live, send):
    live(weeks(range(-6, 0), rows=50), settings={"time": "day", "id": "customer_id"})
    wrong, right = send(weeks([0], rows=60))["batch"], weeks([0], rows=45)
    first, second = (send(right, replace=wrong) for _ in range(2))
    assert (second["batch"], second["repeated"]) == (first["batch"], True)
    assert [period["rows"] for period in second["periods"]] == [45]
    assert "has been replaced" in send(weeks([0], rows=30), replace=wrong)


def test_twin_jobs_that_replace_one_batch_both_succeed(workspace, live, send, monkeypatch):
    live(weeks(range(-6, 0), rows=50), settings={"time": "day", "id": "customer_id"})
    wrong, right, twin = send(weeks([0], rows=60))["batch"], weeks([0], rows=45), []
    read = uploads.read_upload

    def read_while_the_twin_stores(*arguments):
        monkeypatch.undo()
        twin.append(send(right, replace=wrong)["batch"])
        return read(*arguments)

    monkeypatch.setattr(uploads, "read_upload", read_while_the_twin_stores)
    assert [send(right, replace=wrong)["batch"]] == twin
    assert [batch.rows for batch in batches.list_batches(workspace, "p", 9)] == [45, 60]
