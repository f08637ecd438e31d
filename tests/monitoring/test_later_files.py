"""Batches, outcomes and requests that are not shaped like the training table."""

import io

import polars as pl

from baseliner.decisions.records import Costs, Matrix
from baseliner.services.core.attempts import Direct
from baseliner.services.monitoring import health, intake
from baseliner.services.monitoring.requests import receive
from tests.monitoring.laws import customers, weeks

DATED = {"time": "day", "id": "customer_id"}


def periods(workspace):
    return health.list_periods(workspace, "p", 100)[::-1]


def gather(client, table):
    assert client.post("/api/projects/p/score", json={"rows": table.to_dicts()}).status_code == 200
    client.post("/api/projects/p/gatherings")


def test_a_list_of_the_cases_alone_is_not_judged(workspace, live, send):
    live(customers(400, ids="train"))
    table = customers(40, 1, ids="new")
    send(table.drop("churned"))
    send.outcomes(table.filter(churned="yes").select("customer_id", "churned"))
    (period,) = periods(workspace)
    assert (period.summary.realized, period.summary.trainable, period.summary.alerts) == (None, False, ())
    assert "negative outcomes" in health.get_report(workspace, "p", period.id).outcomes.withheld
    send.outcomes(table.select("customer_id", "churned"))
    assert periods(workspace)[0].summary.realized


def test_outcomes_that_found_no_rows_can_be_sent_again(workspace, live, send):
    live(weeks(range(-6, 0), rows=60), settings=DATED)
    table = weeks([0], rows=60)
    outcomes = table.select("customer_id", "churned")
    send(table[:20].drop("churned"))
    assert send.outcomes(outcomes)["unmatched"] == 40
    correction = outcomes[:1].with_columns(pl.col("churned").replace({"yes": "no", "no": "yes"}))
    assert send.outcomes(correction)["corrected"] == 1
    send(table[20:].drop("churned"))
    assert sum(period.summary.outcomes for period in periods(workspace)) == 20  # undated ones do not wait
    again = send.outcomes(outcomes)
    assert (again["repeated"], again["unmatched"], again["corrected"]) == (True, 0, 1)
    assert sum(period.summary.outcomes for period in periods(workspace)) == 60


def test_picked_up_outcomes_with_an_amount_do_not_blank_their_rows(workspace, live, send):
    live(weeks(range(-6, 0), rows=60), settings=DATED)
    table = weeks([0], rows=60)
    send(table.drop("churned"))
    (before,) = periods(workspace)
    file = io.BytesIO(table.select("customer_id", "day", "spend", "churned").write_csv().encode())
    intake.take_in(workspace, Direct(workspace), receive(workspace, "p", file, "left.csv", None))
    (after,) = periods(workspace)
    assert (after.summary.estimated, after.summary.outcomes) == (before.summary.estimated, 60)


def test_a_batch_says_which_outcomes_it_could_not_read(live, send):
    live(customers(400).with_columns(churned=(pl.col("churned") == "yes").cast(int)))
    table = customers(100, 1).with_columns(pl.col("churned").replace({"yes": "left", "no": "stayed"}))
    (note,) = send(table)["notes"]
    assert "'churned'" in note
    assert "'stayed'" in note


def test_purchases_scored_over_http_do_not_replace_each_other(workspace, live, client):
    def purchases(table):
        return table.with_columns(customer_id=pl.format("c{}", pl.int_range(pl.len()) // 4))

    live(purchases(customers(400)))
    gather(client, purchases(customers(60, 1)).drop("churned"))
    assert [period.rows for period in periods(workspace)] == [60]


def test_dates_scored_over_http_are_read_in_the_training_files_order(workspace, live, client):
    def day_first(table):
        return table.with_columns(pl.col("day").dt.to_string("%d/%m/%Y"))

    live(day_first(weeks(range(-6, 0), rows=60)), settings=DATED)
    gather(client, day_first(weeks([5], rows=60)).drop("churned"))
    assert [period.label for period in periods(workspace)] == ["February 2024"]


def test_rows_with_no_id_are_never_merged_and_are_replaced_on_request(workspace, live, send, client):
    live(weeks(range(-6, 0), rows=60).drop("customer_id"), settings={"time": "day"})
    table = weeks([0], rows=90).drop("customer_id")
    send(table[:60].drop("churned"))
    assert "Batch 1" in send(table[20:])["notes"][0]
    assert [(period.rows, period.summary.outcomes) for period in periods(workspace)] == [(130, 70)]
    assert client.get("/api/projects/p/batches").json["batches"][0]["overlaps"] == 1
    client.post("/api/projects/p/batches/2/replacement?of=1")
    assert [(period.rows, period.summary.outcomes) for period in periods(workspace)] == [(70, 70)]


def test_with_no_id_outcomes_come_by_date_or_with_their_whole_rows(workspace, live, send):
    days = weeks(range(-30, 2), rows=7).drop("customer_id")
    live(days[:210], settings={"time": "day"})
    send(days[210:].drop("churned"))
    assert send.outcomes(days[210:215].select("day", "churned"))["matched"] == 5
    assert "share a 'day'" in send.outcomes(days[[215, 215]].select("day", "churned"))
    send.outcomes(days[215:])
    assert [(period.rows, period.summary.outcomes) for period in periods(workspace)] == [(14, 14)]


def test_rows_that_are_alike_by_chance_are_all_kept(workspace, live, send):
    columns = ["plan", "calls", "day", "churned"]
    live(weeks(range(-6, 0), rows=60).select(columns), settings={"time": "day"})
    row = weeks([0], rows=1).select(columns)
    for outcome in ("yes", "no"):
        send(row.with_columns(churned=pl.lit(outcome)))
    assert [period.rows for period in periods(workspace)] == [2]


def test_a_batch_without_the_amount_says_how_it_is_priced(live, send):
    costs = Costs(prices=Matrix(fp=10, fn=2), amount="spend")
    live(customers(400), settings={"exclude": ["spend"]}, costs=costs)
    assert "no 'spend'" in send(customers(60, 1).drop("spend"))["notes"][0]
