"""Rows that come again: from the training table, in a cumulative export, or repaired."""

from datetime import date

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from baseliner.services.core.attempts import Direct
from baseliner.services.deployment.live import require_live
from baseliner.services.monitoring import health
from baseliner.services.monitoring.requests import ProjectRequest
from baseliner.services.retraining.retraining import retrain
from tests.monitoring.laws import customers, weeks
from tests.support.dashboard import CALLBACKS, page_request


def periods(workspace):
    return health.list_periods(workspace, "p", 100)[::-1]


def sizes(workspace):
    return [(period.rows, period.summary.outcomes) for period in periods(workspace)]


def auc(workspace, table):
    return pytest.approx(roc_auc_score(table["churned"], require_live(workspace, "p").model.predict(table)))


def retrained(workspace):
    return retrain(workspace, Direct(workspace), ProjectRequest("p")).challenge


def test_a_forest_is_not_judged_on_its_own_rows(workspace, live, send, client, cli):
    old, new = customers(300), customers(200, 1)
    live(old, "forest")
    for table in (old.drop("churned"), old):
        report = send(table)
        assert (report["estimated"], report["realized"], report["alerts"]) == ({}, None, [])
    assert health.health(workspace, "p").status == "waiting"
    assert "these very rows" in client.post(CALLBACKS, json=page_request("/projects/p/monitoring")).text
    assert "these very rows" in cli("periods", "--project", "p", "--show", 1).stdout
    report = send(pl.concat([old, new]).sample(fraction=1, shuffle=True, seed=0))
    assert report["realized"]["roc_auc"]["value"] == auc(workspace, new)
    assert (report["fitted"], report["outcomes"]["coverage"]["known"]) == (300, 200)


def test_cumulative_files_count_each_row_once(workspace, live, send):
    parts = [customers(200, seed) for seed in range(4)]
    live(parts[0])
    send(pl.concat(parts[:2]))
    assert "200 rows" in send(pl.concat(parts[:3]), replace=1)["notes"][0].replace("of these ", "")
    assert "Batch 2, 'batch.csv', has the cells of 600 rows" in send(pl.concat(parts))["notes"][0]
    assert [period.summary.realized["roc_auc"].value for period in periods(workspace)] == [
        auc(workspace, pl.concat(parts[1:end])) for end in (3, 4)
    ]
    found = retrained(workspace)
    assert (found.rows, found.contest.live.rows) == (600, 200)


def test_files_that_overlap_are_retrained_on_once(workspace, live, send):
    live(customers(200, ids="train"))
    table = customers(300, 1, ids="new")
    for part in (table[:200], table[100:]):
        (period,) = send(part.drop("churned"))["periods"]
        send.outcomes(part.select("customer_id", "churned"), period=str(period["id"]))
    found = retrained(workspace)
    assert (found.rows, found.contest.live.rows) == (400, 100)


def test_unchanged_customers_with_new_outcomes_are_new_cases(workspace, live, send):
    first = customers(300, ids="same")
    live(first)
    for seed in (1, 2):
        month = first.with_columns(customers(300, seed)["churned"])
        assert send(month)["realized"]["roc_auc"]["value"] == auc(workspace, month)
    found = retrained(workspace)
    assert (found.rows, found.contest.live.rows) == (600, 300)


@pytest.mark.parametrize("time", ["day", None])
def test_repaired_rows_with_no_id_replace_the_broken_ones(workspace, live, send, time):
    left_out = ["customer_id"] if time else ["customer_id", "day"]
    live(weeks(range(-6, 0), rows=100).drop(left_out), settings={"time": time})
    table = weeks([0], rows=300).drop(left_out)
    send(table.with_columns(usage=None, tickets=pl.col("tickets") * 100))
    assert health.health(workspace, "p").alerts
    send(table, replace=1)
    assert (sizes(workspace), health.health(workspace, "p").alerts) == ([(300, 300)], [])
    assert periods(workspace)[0].summary.realized["roc_auc"].value == auc(workspace, table)


def test_dated_outcomes_find_the_rows_of_an_undated_file_by_its_date_or_period(workspace, live, send):
    live(weeks(range(-6, 0), rows=60), settings={"time": "day", "id": "customer_id"})
    january, march = (
        customers(100, month, ids="same").with_columns(day=date(2024, month, 1)) for month in (1, 3)
    )
    keys = ["customer_id", "day", "churned"]
    send(january.drop("day", "churned"), as_of=date(2024, 1, 1))
    assert send.outcomes(pl.concat([january, march]).select(keys))["matched"] == 100
    (period,) = send(march.drop("day", "churned"))["periods"]
    assert period["summary"]["outcomes"] == 0
    assert send.outcomes(march.select(keys), period=str(period["id"]))["matched"] == 100
    realized = [period.summary.realized["roc_auc"].value for period in periods(workspace)]
    assert realized == [auc(workspace, january), auc(workspace, march)]


def test_the_receipt_counts_the_dated_rows_that_were_replaced(workspace, live, send):
    live(weeks(range(-6, 0), rows=60), settings={"time": "day", "id": "customer_id"})
    table = weeks([0], rows=100)
    assert not send(table[:70])["notes"]
    assert send(table[40:])["notes"] == ["30 earlier rows with the same id and date replaced."]
    assert sizes(workspace) == [(100, 100)]


def test_monthly_files_of_mostly_equal_customers_are_whole_months(workspace, live, send):
    first = customers(2000, ids="same")
    live(first)
    for month in (1, 2, 3):
        changed = pl.when(pl.int_range(2000) < 60).then(pl.col("usage") + month / 100).otherwise("usage")
        report = send(first.with_columns(changed.alias("usage")).drop("churned"))
        assert (report["fitted"], report["alerts"]) == (0, [])
    assert sizes(workspace) == [(2000, 0)] * 3
    assert "Batch 2, 'batch.csv', has the ids of 2,000 rows" in report["notes"][0]
