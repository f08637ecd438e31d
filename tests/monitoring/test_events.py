"""Outcomes that come as lists of events."""

from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from baseliner.monitoring.events import label_by_events
from baseliner.monitoring.log import CASE, ID, OUTCOME, TIME
from baseliner.monitoring.log_records import StoredBatch
from baseliner.services.deployment.live import require_live
from baseliner.services.monitoring import health
from baseliner.services.monitoring.log import Log
from tests.monitoring.laws import customers

START = datetime(2024, 1, 1, tzinfo=UTC)
cases = st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 12)), max_size=8)


def frame(pairs):
    times = [(id, START.replace(tzinfo=None) + timedelta(day, hours=9)) for id, day in pairs]
    return pl.DataFrame(times, {ID: pl.String, TIME: pl.Datetime("us")}, orient="row")


@given(
    cases,
    st.lists(st.tuples(st.integers(0, 12), st.integers(0, 8), cases), min_size=1, max_size=3),
    st.integers(1, 5),
)
def test_labels_equal_a_day_by_day_count(predictions, sent, delay):
    known, lists = {}, []
    for first, length, events in sent:
        days = range(first, first + length + 1)
        known |= {day: {id for id, when in events if when == day} for day in days}
        span = START + timedelta(days[0]), START + timedelta(days[-1])
        batch = StoredBatch(
            id=1,
            kind="events",
            filename="",
            received_at=START,
            promotion=1,
            rows=0,
            spans=(span,),
            since=span[0].date(),
            as_of=span[1].date(),
        )
        lists.append((batch, frame([(id, day) for id, day in events if day in days])))
    expected = {}
    for place, (id, day) in enumerate(predictions):
        window = range(day, day + delay + 1)
        if any(id in known.get(one, ()) for one in window):
            expected[place] = "yes"
        elif all(one in known for one in window):
            expected[place] = "no"
    found = label_by_events(frame(predictions).with_row_index(CASE), lists, timedelta(delay), ("no", "yes"))
    assert dict(found.select(CASE, OUTCOME).iter_rows()) == expected


@pytest.fixture
def may(live, send):
    live(customers(500, ids="same"), settings={"outcome_delay_days": 45})
    table = customers(400, 1, ids="same")
    send(table.drop("churned"), as_of=date(2024, 5, 1))
    left = table.filter(churned="yes")
    return table, left.select(
        "customer_id", left_on=pl.lit(date(2024, 5, 3)) + pl.duration(days=pl.int_range(pl.len()) % 40)
    )


def test_monthly_lists_label_a_month_once_they_cover_its_delay(workspace, may, send):
    table, events = may
    first = send.events(events.filter(pl.col("left_on").dt.month() == 5), as_of=date(2024, 5, 31))
    assert "from 1 May 2024 to 31 May 2024" in first["notes"][0]
    assert health.list_periods(workspace, "p", 1)[0].summary.realized is None
    send.events(events.filter(pl.col("left_on").dt.month() == 6), as_of=date(2024, 6, 30))
    auc = roc_auc_score(table["churned"], require_live(workspace, "p").model.predict(table))
    (period,) = health.list_periods(workspace, "p", 9)
    assert (period.summary.outcomes, period.summary.realized["roc_auc"].value) == (400, pytest.approx(auc))


def test_a_list_that_cannot_be_read_whole_is_refused(may, send):
    table, events = may
    assert "1 row with no" in send.events(
        events.with_columns(pl.when(pl.int_range(pl.len()) > 0).then("left_on"))
    )
    assert "one column of dates" in send.events(events.drop("left_on"))
    assert "must hold them all" in send.events(events, as_of=date(2024, 5, 20))
    assert "negative" in send.events(table.with_columns(left_on=date(2024, 5, 3)))


def test_a_list_makes_no_negatives_of_days_or_ids_that_it_may_not_cover(workspace, may, send):
    _, events = may
    late = events.filter(pl.col("left_on") > date(2024, 6, 1))
    assert send.events(late, as_of=date(2024, 6, 30))["matched"] == 0
    assert send.events(events, as_of=date(2024, 6, 30))["matched"] == 400
    assert "would undo" in send.events(events[[0, 30]])
    assert "any of its ids" in send.events(events.with_columns(pl.col("customer_id") + "x"))
    assert send.events(events)["repeated"]
    assert health.list_periods(workspace, "p", 1)[0].summary.outcomes == 400


def test_a_later_list_has_no_part_in_a_month_that_it_cannot_bear_on(workspace, may, send):
    _, events = may
    send.events(events, as_of=date(2024, 6, 30))
    send.events(events.with_columns(left_on=date(2024, 10, 9)))
    with Log(workspace, "p") as log:
        assert [used for window in log.windows() for _, _, used in log.cut(window)] == [(1, 2)]
