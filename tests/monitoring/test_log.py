"""Keys, dates, and what becomes of periods and alerts when batches come late, again, or go."""

import io
import itertools
from datetime import UTC, date, datetime

import polars as pl
import pytest

from baseliner.errors import UserError
from baseliner.services.core.attempts import Direct
from baseliner.services.core.jobs import get_job
from baseliner.services.monitoring import batches, health, jobs, periods
from baseliner.services.monitoring.settings import change_settings
from tests.monitoring.laws import customers, weeks
from tests.support.tables import stored_files

DATED = {"time": "day", "id": "customer_id"}


@pytest.fixture
def monthly(workspace, live):
    promotion = live(weeks(range(-6, 0), rows=200), settings=DATED)
    change_settings(workspace, "p", {"period": "month"})
    return promotion


def month(number, rows=400, **law):
    return customers(rows, number, ids="same", **law).with_columns(day=date(2024, number, 1))


def sizes(workspace):
    return [(one.label, one.rows, one.summary.outcomes) for one in health.list_periods(workspace, "p", 99)][
        ::-1
    ]


def open_alerts(workspace):
    return [(one.alert.kind, one.since, one.periods) for one in health.health(workspace, "p").alerts]


def test_alerts_are_the_same_whatever_order_the_files_came_in(workspace, monthly, send, client):
    files = [month(1, blank=0.5), month(2), month(3, blank=0.5), month(4, blank=0.5)]
    for order in list(itertools.permutations(files))[::5]:
        sent = [send(table.drop("churned"))["batch"] for table in order]
        assert open_alerts(workspace) == [("missing", "March 2024", 2)]
        assert health.health(workspace, "p").latest.label == "April 2024"
        for batch in sent:
            client.delete(f"/api/projects/p/batches/{batch}")
        assert (sizes(workspace), open_alerts(workspace)) == ([], [])


def test_an_old_file_closes_no_alert_and_a_removed_file_brings_one_back(workspace, monthly, send, cli):
    send(month(1))
    send(month(3, blank=0.5))
    (alert,) = health.health(workspace, "p").alerts[:1]
    assert send(month(1))["repeated"]
    assert health.health(workspace, "p").alerts[0] == alert
    april = send(month(4))["batch"]
    assert open_alerts(workspace) == []
    assert cli("batches", "--remove", april).exit_code == 1  # it asks first
    assert [batch["id"] for batch in cli.json("batches", "--remove", april, "--yes")] == [3, 2, 1]
    assert health.health(workspace, "p").alerts[0].id == alert.id


def test_rows_that_share_a_key_in_one_batch_are_kept_and_replaced_together(workspace, monthly, send):
    twice = pl.concat([month(1, rows=50), month(1, rows=50, shift=1)]).drop("churned")
    send(twice)
    assert sizes(workspace) == [("January 2024", 100, 0)]
    assert send(twice[:10])["replaced"] == 20
    assert sizes(workspace) == [("January 2024", 90, 0)]


def test_the_same_bytes_are_another_month_under_another_date(workspace, monthly, send):
    table = month(1).drop("day")
    send(table)
    assert send(table, as_of=date(2024, 5, 1))["repeated"]
    assert not send(table, as_of=date(2024, 6, 1))["repeated"]
    assert sizes(workspace) == [("May 2024", 400, 400), ("June 2024", 400, 400)]


@pytest.mark.parametrize("form", ["csv", "parquet", "http"])
def test_a_time_counts_on_the_day_that_it_names_or_in_the_projects_zone(form, workspace, monthly, client):
    table = customers(20, 1, ids="new").with_columns(day=pl.lit("2024-08-01T00:30:00+02:00"))
    if form == "http":
        client.post("/api/projects/p/score", json={"rows": table.to_dicts()})
        client.post("/api/projects/p/gatherings")
    else:
        file = io.BytesIO()
        zoned = table.with_columns(pl.col("day").str.to_datetime(time_zone="Europe/Berlin"))
        zoned.write_parquet(file) if form == "parquet" else table.write_csv(file)
        client.post("/api/projects/p/batches", data=file.getvalue())
    for zone, label in ((None, "August"), ("America/New_York", "July"), ("asia/tokyo", "August")):
        change_settings(workspace, "p", {"time_zone": zone})
        jobs.catch_up(workspace, Direct(workspace), "p")
        assert sizes(workspace) == [(f"{label} 2024", 20, 20)]


def test_a_few_rows_with_no_date_do_not_become_the_present(workspace, monthly, send):
    send(month(1).with_columns(day=pl.when(pl.int_range(400) > 2).then("day")))
    assert sizes(workspace) == [("January 2024", 397, 397), ("Undated rows of batch.csv", 3, 3)]
    assert health.health(workspace, "p").latest.label == "January 2024"


def test_deleting_a_period_erases_its_own_files_and_hides_its_part_of_others(
    workspace, monthly, send, client, home
):
    send(pl.concat([month(1), month(2)]))
    (march,) = send(month(3))["periods"]
    for period in (march["id"], 1):
        client.delete(f"/api/projects/p/periods/{period}")
    assert sizes(workspace) == [("February 2024", 400, 400)]
    assert len([path for path in stored_files(home) if "batches" in path.parts]) == 1
    again = send(month(1, rows=100).drop("churned"))["batch"]
    assert sizes(workspace)[0] == ("January 2024", 100, 0)
    deletion = batches.list_batches(workspace, "p", 9)[1]
    for batch in (again, deletion.id):
        client.delete(f"/api/projects/p/batches/{batch}")
    assert sizes(workspace)[0] == ("January 2024", 400, 400)


def test_a_dry_run_says_what_would_be_replaced_and_stores_nothing(
    workspace, monthly, send, cli, tmp_path, home
):
    send(month(1))
    month(1, rows=500).write_csv(tmp_path / "more.csv")
    before = stored_files(home)
    told = cli("monitor", tmp_path / "more.csv", "--dry-run").stdout
    assert "500 rows to January 2024, in place of 400 earlier rows" in told
    assert (stored_files(home), sizes(workspace)) == (before, [("January 2024", 400, 400)])


def test_a_previewed_file_that_nobody_adds_is_erased(workspace, monthly, client, home, monkeypatch):
    before = stored_files(home)
    client.post("/api/projects/p/batches?dry_run=true", data=month(1).write_csv())
    assert stored_files(home) != before
    monkeypatch.setattr(jobs, "now", lambda: datetime(2100, 1, 1, tzinfo=UTC))
    client.post("/api/projects/p/gatherings")
    assert stored_files(home) == before


def test_a_small_append_leaves_a_large_period_for_later_and_says_so(
    workspace, monthly, send, monkeypatch, cli
):
    monkeypatch.setattr(periods, "QUICK_ROWS", 100)
    send(month(1))
    receipt = send(customers(10, 1, ids="more").with_columns(day=date(2024, 1, 9)))
    assert (receipt["rows"], "within a minute" in receipt["notes"][0]) == (10, True)
    assert health.health(workspace, "p").label == "Measuring new rows"
    assert cli.json("periods")[0]["rows"] == 410
    assert not health.health(workspace, "p").pending


@pytest.mark.parametrize("overtaken", [False, True])
def test_measuring_never_starts_again_for_rows_that_come_meanwhile(
    overtaken, either_database, workspace, monthly, send, client
):
    """The later measuring knows more, and stands whichever ends last."""
    send(month(1))
    change_settings(workspace, "p", {"segments": ["plan"]})
    steps = []

    def meanwhile(_, step):
        steps.append(step)
        if len(steps) == 1:
            row = customers(1, ids="web").with_columns(day=pl.lit("2024-01-05")).to_dicts()
            client.post("/api/projects/p/score", json={"rows": row})
            if overtaken:
                client.post("/api/projects/p/gatherings")

    periods.measure_changes(workspace, Direct(workspace, meanwhile), "p")
    assert (len(steps), sizes(workspace)[0][1]) == (len(set(steps)), 400 + overtaken)


def test_a_job_that_is_run_again_adds_its_batch_once(workspace, monthly, send, monkeypatch):
    from baseliner.db.jobs import give_back
    from baseliner.services.monitoring import intake

    def die(*_, **__):
        raise SystemExit

    send(month(1))
    with monkeypatch.context() as patch:
        patch.setattr(intake, "measure_changes", die)
        with pytest.raises(SystemExit):
            send(month(1, rows=300), replace=1)
    job = send(month(2))["batch"] and jobs.jobs.project_jobs(workspace, "p", "intake")[1].id
    with workspace.database.write() as connection:
        give_back(connection, None)
    workspace.enqueue(job)
    assert (get_job(workspace, job).result["batch"], get_job(workspace, job).result["repeated"]) == (2, False)
    assert sizes(workspace) == [("January 2024", 300, 300), ("February 2024", 400, 400)]


def test_health_says_when_new_rows_could_not_be_measured(workspace, monthly, send, client, home):
    send(month(1))
    next(path for path in stored_files(home) if "batches" in path.parts).unlink()
    change_settings(workspace, "p", {"period": "week"})
    client.post("/api/projects/p/gatherings")
    found = health.health(workspace, "p")
    assert (found.status, "deleted" in found.failure) == ("warning", True)


@pytest.fixture
def undated(live):
    return live(customers(1500, ids="same"))


def test_an_undated_file_does_not_overrule_a_dated_one_that_came_later(workspace, undated, send):
    send(customers(400, 1, ids="same"))
    send(customers(400, 2, ids="same", blank=0.9).drop("churned"), as_of=date(2024, 1, 1))
    assert open_alerts(workspace)[0] == ("missing", "1 Jan 2024", 1)
    with pytest.raises(UserError, match="ahead"):
        send(customers(400, 3, ids="same"), as_of=date(2152, 1, 1))


def test_outcomes_follow_a_file_whose_date_is_corrected(workspace, undated, send, client):
    may, june = (customers(400, seed, ids="same") for seed in (5, 6))
    send(may.drop("churned"), as_of=date(2024, 6, 1))
    outcomes = send.outcomes(may.select("customer_id", "churned"))["batch"]
    send(may.drop("churned"), as_of=date(2024, 5, 1), replace=1)
    send(june.drop("churned"), as_of=date(2024, 6, 1))
    client.delete("/api/projects/p/batches/1")
    assert sizes(workspace) == [("1 May 2024", 400, 400), ("1 Jun 2024", 400, 0)]
    client.delete(f"/api/projects/p/batches/{outcomes}")
    assert sizes(workspace)[0] == ("1 May 2024", 400, 0)


def test_a_replacement_with_no_outcomes_keeps_those_of_the_file_before(workspace, undated, send):
    table = customers(400, 1, ids="same")
    send(table, as_of=date(2024, 5, 1))
    send(table[:300].drop("churned"), replace=1)
    assert sizes(workspace) == [("1 May 2024", 300, 300)]


def test_outcomes_that_fit_only_the_newcomers_are_refused(undated, send):
    for number, rows in ((5, 400), (6, 420)):
        send(customers(rows, number, ids="same").drop("churned"), as_of=date(2024, number, 1))
    assert "Nothing was stored" in send.outcomes(
        customers(420, 6, ids="same").select("customer_id", "churned")
    )


def test_naming_a_customers_id_does_not_make_payments_replace_each_other(workspace, live, send):
    def payments(table):
        return table.with_columns(customer_id=pl.format("c{}", pl.int_range(pl.len()) % 35))

    live(payments(weeks(range(-6, 0), rows=200)), settings={"time": "day"})
    change_settings(workspace, "p", {"id": "customer_id"})
    for seed in (1, 2):
        send(payments(customers(200, seed, week=0)))
    assert sum(rows for _, rows, _ in sizes(workspace)) == 400


def test_an_id_is_the_same_with_a_decimal_point(workspace, live, send):
    def numbered(table, kind):
        return table.with_columns(customer_id=(pl.int_range(pl.len()) + 1000).cast(kind))

    live(numbered(customers(400), pl.Int64))
    send(numbered(customers(100, 1), pl.Float64).drop("churned"))
    assert (
        send.outcomes(numbered(customers(100, 1), pl.Int64).select("customer_id", "churned"))["matched"]
        == 100
    )


def test_rows_that_may_count_twice_are_pointed_out(live, send, client):
    live(customers(400, ids="old").rename({"customer_id": "order_id"}))
    orders = customers(200, 1, ids="new").rename({"customer_id": "order_id"})
    client.post("/api/projects/p/score", json={"rows": orders[:100].drop("churned").to_dicts()})
    client.post("/api/projects/p/gatherings")
    assert "as outcomes instead" in send(orders[:100], as_of=date(2024, 5, 1))["notes"][0]
    assert "Batch 2, 'batch.csv', has the ids of 100 rows" in send(orders, as_of=date(2024, 6, 1))["notes"][0]


def test_monthly_files_with_as_of_dates_are_watched_for_their_volume(undated, send):
    for number in range(1, 6):
        last = send(customers(400 if number < 5 else 60, number, ids="same"), as_of=date(2024, number, 1))
    assert [alert["kind"] for alert in last["alerts"]] == ["volume"]
