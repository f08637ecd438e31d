"""The log against a plain dictionary's account of it, whatever is sent, sent again, replaced or removed."""

import itertools
from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from baseliner.decisions.records import PromotionRequest
from baseliner.monitoring.log import ID
from baseliner.services.core.attempts import Direct
from baseliner.services.deployment.promotions import promote
from baseliner.services.monitoring import batches, health, jobs
from baseliner.services.monitoring.log import Log
from baseliner.services.monitoring.settings import change_settings
from tests.monitoring.laws import weeks

DAYS = [date(2024, 3, 1), date(2024, 3, 2), date(2024, 3, 31), date(2024, 4, 1)]
days, ids, labels = st.sampled_from(DAYS), st.sampled_from("abc"), st.sampled_from(["yes", "no"])
rows = st.dictionaries(st.tuples(ids, days), st.none() | labels, min_size=1, max_size=5)
STARTS = {
    "day": lambda day: day,
    "week": lambda day: day - timedelta(day.weekday()),
    "month": lambda day: day.replace(day=1),
}


@dataclass
class Sent:
    kind: str
    lines: dict  # each id and date, with its outcome; the date of an undated file is a number of its own
    mark: int  # that its rows have in the column `calls`
    promotion: int
    table: pl.DataFrame
    as_of: date | None
    replaced_by: int | None = None


def account(sent):
    """Each key's mark, promotion and outcome."""
    marks, promotions, outcomes = {}, {}, {}
    for batch in (batch for batch in sent.values() if not batch.replaced_by):
        for key, outcome in batch.lines.items():
            if batch.kind == "batch":
                marks[key] = batch.mark
                promotions[key] = min(batch.promotion, promotions.get(key, batch.promotion))
            outcomes[key] = outcome or outcomes.get(key)
    return {key: (mark, promotions[key], outcomes[key]) for key, mark in marks.items()}


def test_the_log_equals_a_dictionarys_account_of_it(workspace, live, send):
    state = {"live": live(weeks(range(-6, 0), rows=50), settings={"time": "day", "id": "customer_id"})}
    marks = itertools.count()

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.sent = {}
            self.cut_by("month")

        def teardown(self):
            for batch in list(self.sent):
                batches.remove_batch(workspace, "p", batch)

        def counting(self, *kinds):
            return [id for id, batch in self.sent.items() if not batch.replaced_by and batch.kind in kinds]

        def add(self, kind, lines, as_of=None, undated=False, replace=None):
            mark = next(marks)
            table = pl.DataFrame(
                [(id, day, outcome, mark, 0.5) for (id, day), outcome in lines.items()],
                {"customer_id": str, "day": pl.Date, "churned": str, "calls": float, "usage": float},
                orient="row",
            ).drop(["day"] * undated)
            promotion = self.sent[replace].promotion if replace else state["live"].id
            if undated and not as_of:
                lines = {(id, mark): outcome for (id, _), outcome in lines.items()}
            self.store(Sent(kind, lines, mark, promotion, table, as_of), replace, replace=replace)

        def store(self, batch, earlier, **options):
            id = send(batch.table, batch.kind, as_of=batch.as_of, **options)["batch"]
            if id not in self.sent:
                self.sent[id] = batch
                if earlier:
                    self.sent[earlier].replaced_by = id

        @rule(lines=rows)
        def send_rows(self, lines):
            self.add("batch", lines)

        @rule(lines=st.dictionaries(ids, st.none() | labels, min_size=1), as_of=st.none() | days)
        def send_undated_rows(self, lines, as_of):
            self.add("batch", {(id, as_of): outcome for id, outcome in lines.items()}, as_of, undated=True)

        @rule(lines=st.dictionaries(st.tuples(ids, days), labels, min_size=1, max_size=5))
        def send_outcomes(self, lines):
            self.add("outcomes", lines)

        @rule(lines=st.dictionaries(ids, labels, min_size=1), as_of=days)
        def send_undated_outcomes(self, lines, as_of):
            self.add("outcomes", {(id, as_of): label for id, label in lines.items()}, as_of, undated=True)

        @precondition(lambda self: self.counting("batch", "outcomes"))
        @rule(data=st.data())
        def send_again(self, data):
            earlier = data.draw(st.sampled_from(self.counting("batch", "outcomes")))
            self.store(Sent(**vars(self.sent[earlier])), earlier)

        @precondition(lambda self: self.counting("batch"))
        @rule(data=st.data(), lines=rows)
        def replace(self, data, lines):
            self.add("batch", lines, replace=data.draw(st.sampled_from(self.counting("batch"))))

        @precondition(lambda self: self.sent)
        @rule(data=st.data())
        def remove(self, data):
            id = data.draw(st.sampled_from(list(self.sent)))
            batches.remove_batch(workspace, "p", id)
            heir = self.sent.pop(id).replaced_by
            for batch in self.sent.values():
                batch.replaced_by = heir if batch.replaced_by == id else batch.replaced_by

        @rule(threshold=st.sampled_from([0.2, 0.4]))
        def promote(self, threshold):
            request = PromotionRequest(run=state["live"].point.run, threshold=threshold)
            state["live"] = promote(workspace, Direct(workspace), request)

        @rule(length=st.sampled_from(list(STARTS)))
        def cut_by(self, length):
            self.length = change_settings(workspace, "p", {"period": length}).period

        @invariant()
        def the_rows_and_the_periods_are_as_the_dictionary_says(self):
            expected = account(self.sent)
            jobs.catch_up(workspace, Direct(workspace), "p")
            with Log(workspace, "p") as log:
                logged = [
                    (id, mark, promotion, outcome)
                    for window in log.windows()
                    for promotion, frame, _ in log.cut(window)
                    for id, mark, outcome in frame.select(ID, "calls", "churned").iter_rows()
                ]
            assert Counter(logged) == Counter((id, *row) for (id, _), row in expected.items())
            periods = {}
            for (_, day), (_, promotion, outcome) in expected.items():
                start = STARTS[self.length](day) if isinstance(day, date) else day
                periods.setdefault((start, promotion), []).append(outcome)
            assert Counter(
                (one.length and one.starts.date(), one.promotion, one.rows, one.summary.outcomes)
                for one in health.list_periods(workspace, "p", 99)
            ) == Counter(
                (start if isinstance(start, date) else None, promotion, len(own), sum(map(bool, own)))
                for (start, promotion), own in periods.items()
            )

    run_state_machine_as_test(Machine, settings=settings(max_examples=12, stateful_step_count=15))
