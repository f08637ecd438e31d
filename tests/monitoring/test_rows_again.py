"""Rows that come again: from the training table, in a cumulative export, or repaired."""

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from baseliner.services.core.attempts import Direct
from baseliner.services.deployment.live import require_live
from baseliner.services.monitoring import jobs, watches
from baseliner.services.retraining.retraining import retrain
from tests.monitoring.laws import customers, weeks
from tests.support.dashboard import CALLBACKS, page_request


def periods(workspace):
    return watches.list_periods(workspace, "p", 100)[::-1]


def sizes(workspace):
    return [(period.rows, period.summary.outcomes) for period in periods(workspace)]


def auc(workspace, table):
    return pytest.approx(roc_auc_score(table["churned"], require_live(workspace, "p").model.predict(table)))


def retrained(workspace):
    return retrain(workspace, Direct(workspace), jobs.ProjectRequest("p")).challenge


def test_a_forest_is_not_judged_on_its_own_rows(workspace, live, send, client, cli):
    old, new = customers(300), customers(200, 1)
    live(old, "forest")
    for table in (old.drop("churned"), old):
        report = send(table)
        assert (report["estimated"], report["realized"], report["alerts"]) == ({}, None, [])
    assert watches.health(workspace, "p").status == "waiting"
    assert "these very rows" in client.post(CALLBACKS, json=page_request("/projects/p/monitoring")).text
    assert "these very rows" in cli("periods", "--project", "p", "--show", 1).stdout
    report = send(pl.concat([old, new]).sample(fraction=1, shuffle=True, seed=0))
    assert report["realized"]["roc_auc"]["value"] == auc(workspace, new)
    assert (report["fitted"], report["outcomes"]["coverage"]["known"]) == (300, 200)


def test_cumulative_files_count_each_row_once(workspace, live, send):
    parts = [customers(200, seed) for seed in range(4)]
    live(parts[0])
    send(pl.concat(parts[:2]))
    send(pl.concat([*parts[:2], parts[2].drop("churned")], how="diagonal"))
    send(pl.concat(parts))
    assert [period.summary.realized["roc_auc"].value for period in periods(workspace)] == [
        auc(workspace, part) for part in parts[1:]
    ]
    found = retrained(workspace)
    assert (found.rows, found.contest.live.rows) == (800, 600)


def test_files_that_overlap_are_retrained_on_once(workspace, live, send):
    live(customers(200, ids="train"))
    table = customers(300, 1, ids="new")
    for part in (table[:200], table[100:]):
        (period,) = send(part.drop("churned"))["periods"]
        send.outcomes(part.select("customer_id", "churned"), period=str(period["id"]))
    assert retrained(workspace).rows == 500


def test_unchanged_customers_with_new_outcomes_are_new_cases(workspace, live, send):
    first = customers(300, ids="same")
    live(first)
    for seed in (1, 2):
        month = first.with_columns(customers(300, seed)["churned"])
        assert send(month)["realized"]["roc_auc"]["value"] == auc(workspace, month)
    assert retrained(workspace).rows == 900


@pytest.mark.parametrize("time", ["day", None])
def test_repaired_rows_with_no_id_replace_the_broken_ones(workspace, live, send, time):
    left_out = ["customer_id"] if time else ["customer_id", "day"]
    live(weeks(range(-6, 0), rows=100).drop(left_out), settings={"time": time})
    table = weeks([0], rows=300).drop(left_out)
    send(table.with_columns(usage=None, tickets=pl.col("tickets") * 100))
    assert watches.health(workspace, "p").alerts
    send(table.drop("churned"))
    assert (sizes(workspace), watches.health(workspace, "p").alerts) == ([(300, 300)], [])
    assert periods(workspace)[0].summary.realized["roc_auc"].value == auc(workspace, table)


def test_dated_outcomes_find_their_rows_in_undated_files(workspace, live, send):
    live(weeks(range(-6, 0), rows=60), settings={"time": "day", "id": "customer_id"})
    january, march = (customers(100, week, week=week, ids="same") for week in (0, 9))
    keys = ["customer_id", "day", "churned"]
    send(january.drop("day", "churned"))
    assert "More than one" in send.outcomes(pl.concat([january, march]).select(keys))
    assert send.outcomes(january.select(keys))["matched"] == 100
    assert send.outcomes(march.select(keys))["unmatched"] == 100  # and not taken for January's correction
    send(march.drop("day", "churned"))
    realized = [period.summary.realized["roc_auc"].value for period in periods(workspace)]
    assert realized == [auc(workspace, january), auc(workspace, march)]


def test_the_receipt_counts_the_dated_rows_that_were_replaced(workspace, live, send):
    live(weeks(range(-6, 0), rows=60), settings={"time": "day", "id": "customer_id"})
    table = weeks([0], rows=100)
    assert not send(table[:70])["notes"]
    assert send(table[40:])["notes"] == ["30 earlier rows with the same id and date replaced."]
    assert sizes(workspace) == [(100, 100)]


def test_a_cumulative_file_with_a_corrected_cell_still_brings_the_outcomes(workspace, live, send):
    live(customers(200, ids="train"))
    first, second = (customers(200, seed, ids=seed) for seed in (1, 2))
    send(first.drop("churned"))
    send(pl.concat([first.with_columns(first["usage"].clone().scatter(0, 0.5)), second]))
    assert sizes(workspace) == [(200, 199), (201, 201)]
