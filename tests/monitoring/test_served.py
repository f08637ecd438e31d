"""Rows that are scored over HTTP."""

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from baseliner.monitoring.log import PREDICTION, SCORE
from baseliner.services.monitoring import batches, health, log_flush
from baseliner.services.monitoring.log import Log
from tests.monitoring.laws import customers, weeks


@pytest.fixture
def score(client):
    def post(table, key=None):
        rows = table if isinstance(table, list) else table.drop("churned").to_dicts()
        answer = client.post(
            "/api/projects/p/score", json={"rows": rows}, headers=key and {"Idempotency-Key": key}
        )
        client.post("/api/projects/p/gatherings")
        return answer.json.get("rows") or answer.json["error"]

    return post


def sizes(workspace):
    return [period.rows for period in health.list_periods(workspace, "p", 9)]


def payments(rows, seed=0):
    return customers(rows, seed).with_columns(customer_id=pl.format("c{}", pl.int_range(rows) % 100))


@pytest.mark.parametrize("settings", [{}, {"id": "customer_id"}])
def test_each_payment_is_a_prediction_that_its_outcome_finds(settings, workspace, live, score, send, client):
    live(payments(1000), settings=settings)
    table = payments(1000, 1)
    answers = pl.DataFrame(
        client.post("/api/projects/p/score", json={"rows": table.drop("churned").to_dicts()}).json["rows"]
    )
    outcomes = table.select("churned", answers["prediction_id"].str.to_uppercase())
    assert send.outcomes(outcomes.sample(fraction=1, shuffle=True, seed=0))["matched"] == 1000
    (period,) = health.list_periods(workspace, "p", 9)
    assert period.rows == 1000
    assert period.summary.realized["roc_auc"].value == pytest.approx(
        roc_auc_score(table["churned"], answers["score"])
    )
    assert "More than one" in send.outcomes(table.select("customer_id", "churned")) or settings


def test_a_repeated_idempotency_key_is_answered_alike_and_logged_once(
    either_database, workspace, live, score
):
    live(customers(400))
    table = customers(3, 1)
    first = score(table, "a")
    live(customers(400, 2))
    assert score(table, "a") == first
    assert "other rows" in score(table[:2], "a")
    assert sizes(workspace) == [3]
    assert not {row["prediction_id"] for row in score(table)} & {row["prediction_id"] for row in first}
    assert sizes(workspace) == [3, 3]


def test_a_row_with_an_id_that_is_equal_in_every_cell_counts_once(workspace, live, score, send):
    live(weeks(range(-6, 0), rows=60), settings={"time": "day", "id": "customer_id"})
    table = weeks([0], rows=10).with_columns(pl.col("day").dt.to_string("%F"))
    send(table[:4].drop("churned"))
    first = score(table)
    assert (score(table), sizes(workspace)) == (first, [10])
    score(table[:1].with_columns(channel=pl.lit("app")))
    score(table[1:2].with_columns(pl.col("usage") + 1))
    assert sizes(workspace) == [12]
    assert send.outcomes(table.select("churned", pl.DataFrame(first)["prediction_id"]))["matched"] == 10


def test_what_was_served_is_logged_and_no_request_blocks_another(workspace, live, score):
    live(weeks(range(-6, 0), rows=60), settings={"time": "day", "exclude": ["calls"]})
    row = weeks([0], rows=1).drop("churned").with_columns(day=pl.lit("2024-01-01")).to_dicts()[0]
    odd = [{"spend": "1,5"}, {"spend": "1.5"}, {"calls": ["many"]}, {"calls": "many"}, {"day": "9999-12-31"}]
    served = [score([row | cells | {"customer_id": place}])[0] for place, cells in enumerate(odd)]
    with Log(workspace, "p") as log:
        logged = pl.concat(
            rows.select(PREDICTION, SCORE, "spend") for one in log.windows() for _, rows, _ in log.cut(one)
        )
    assert logged.drop("spend").rows() == [(answer["prediction_id"], answer["score"]) for answer in served]
    assert logged["spend"][:2].to_list() == [1.5, 1.5]


def test_a_days_requests_are_one_batch_until_it_is_full(
    either_database, workspace, live, score, client, monkeypatch
):
    monkeypatch.setattr(log_flush, "FULL_BATCH", 4)
    live(customers(400))
    for seed in range(5):
        score(customers(2, seed))
    assert ([batch.rows for batch in batches.list_batches(workspace, "p", 9)], sizes(workspace)) == (
        [2, 4, 4],
        [10],
    )
    assert len([key for key in workspace.storage.ages() if "/batches/" in key]) == 2
    for batch in (1, 3):
        client.delete(f"/api/projects/p/batches/{batch}")
    assert sizes(workspace) == [4]
