import io
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import msgspec
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from baseliner.db.schema import now
from baseliner.decisions.records import Reversal
from baseliner.monitoring.watch_records import Period
from baseliner.services.admin.deletion import delete_project
from baseliner.services.admin.schedules import fire_schedules
from baseliner.services.core.attempts import Direct
from baseliner.services.data.projects import get_project
from baseliner.services.deployment.history import withdraw
from baseliner.services.deployment.live import require_live
from baseliner.services.monitoring import health, intake, pruning
from baseliner.services.monitoring.requests import receive
from baseliner.services.monitoring.settings import change_settings
from tests.monitoring.laws import customers, weeks
from tests.support.tables import stored_files

KEYS = ["customer_id", "day", "churned"]


@pytest.fixture
def weekly(live):
    return live(weeks(range(-6, 0)), settings={"time": "day", "id": "customer_id"})


def listed(workspace):
    return health.list_periods(workspace, "p", 100)[::-1]


def auc(workspace, table):
    return pytest.approx(roc_auc_score(table["churned"], require_live(workspace, "p").model.predict(table)))


def test_a_dated_batch_splits_into_periods_and_counts_once(workspace, weekly, send, home):
    table = weeks(range(3))
    first, again = send(table), send(table)
    assert (first["rows"], first["repeated"], again["repeated"]) == (1800, False, True)
    assert [(p.label, p.rows) for p in listed(workspace)] == [
        (f"Week of {d} Jan 2024", 600) for d in (1, 8, 15)
    ]
    send(table.tail(700).drop("churned"))  # the same rows in another file replace themselves
    assert [(p.rows, p.summary.outcomes) for p in listed(workspace)] == [(600, 600)] * 3
    assert len([path for path in stored_files(home) if "batches" in path.parts]) == 2
    withdraw(workspace, "p", Reversal())
    delete_project(workspace, "p")
    assert not stored_files(home)


def test_outcomes_come_early_late_in_parts_and_corrected(either_database, workspace, weekly, send):
    table = weeks(range(2))
    outcomes = table.select(KEYS).sample(fraction=1, shuffle=True, seed=0)
    assert send.outcomes(outcomes[:300])["unmatched"] == 300
    send(table.drop("churned"))
    assert sum(period.summary.outcomes for period in listed(workspace)) == 300
    wrong = outcomes[300:].with_columns(churned=pl.lit("yes"))
    stranger = wrong[:1].with_columns(customer_id=pl.lit("nobody"))
    receipt = send.outcomes(pl.concat([wrong, stranger]))
    assert (receipt["matched"], receipt["unmatched_ids"]) == (900, ["nobody"])
    assert send.outcomes(outcomes[300:])["corrected"] == (outcomes[300:]["churned"] == "no").sum()
    assert listed(workspace)[1].summary.realized["roc_auc"].value == auc(workspace, weeks([1]))


def test_an_outcome_belongs_to_one_prediction(workspace, weekly, send):
    january, march = (customers(400, week, week=week, ids="same") for week in (0, 9))
    send(pl.concat([january, march]).drop("churned"))
    assert "More than one prediction" in send.outcomes(march.select("customer_id", "churned"))
    assert [period.summary.outcomes for period in listed(workspace)] == [0, 0]
    send.outcomes(january.select(KEYS))
    send.outcomes(march.select("customer_id", "churned"), period="2024-03-05")
    realized = [period.summary.realized["roc_auc"].value for period in listed(workspace)]
    assert realized == [auc(workspace, january), auc(workspace, march)]


def test_the_rows_of_a_group_do_not_replace_each_other(workspace, live, send):
    def purchases(table):
        return table.with_columns(customer_id=pl.format("c{}", pl.int_range(pl.len()) // 14))

    live(purchases(weeks(range(-6, 0))), settings={"time": "day", "group": "customer_id"})
    for seed in (1, 2):
        send(purchases(customers(280, seed, week=0)))
    assert [period.rows for period in listed(workspace)] == [560]


def test_undated_files_are_told_apart_by_their_period(workspace, live, send):
    live()
    first, second = (customers(300, seed, ids="same") for seed in (1, 2))
    period = send(first.drop("churned"))["periods"][0]["id"]
    send(second.drop("churned"))
    outcomes = first.select("customer_id", "churned")
    assert "More than one prediction" in send.outcomes(outcomes)
    assert send.outcomes(outcomes, period=str(period))["matched"] == 300
    assert [one.summary.outcomes for one in listed(workspace)] == [300, 0]


def test_metrics_wait_for_the_outcome_delay(workspace, live, send, monkeypatch):
    live()
    change_settings(workspace, "p", {"outcome_delay_days": 30})
    report = send(customers(500, 1, base=2))
    assert (report["realized"], report["alerts"]) == (None, [])
    later = now() + timedelta(days=31)
    for module in ("db.monitoring", "db.schedules", "services.monitoring.monitor"):
        monkeypatch.setattr(f"baseliner.{module}.now", lambda: later)
    fire_schedules(workspace)
    assert listed(workspace)[0].summary.realized
    assert health.health(workspace, "p").alerts[0].alert.kind == "calibration"


def test_volume_is_judged_between_whole_periods_only(workspace, weekly, send):
    send(weeks(range(6)))
    assert not send(weeks([6]).filter(pl.col("day").dt.weekday() == 1))["alerts"]
    (alert,) = send(weeks([7]))["alerts"]
    assert alert["message"].startswith("Week of 12 Feb 2024 has 86 rows")
    assert [alert["kind"] for alert in send(weeks([8], rows=150))["alerts"]] == ["volume"]
    assert not send(customers(60, 1))["alerts"]


def test_a_pruned_period_keeps_its_measurements(workspace, weekly, send):
    (period,) = send(weeks([0]))["periods"]
    assert pruning.forget_rows(workspace, Direct(workspace), get_project(workspace, "p"), now()) == 1
    assert "retention" in send(weeks([0]).head(50))
    assert "retention" in send(weeks([0, 1]).tail(700))["notes"][0]
    assert send.outcomes(weeks([0]).select(KEYS))["matched"] == 0
    change_settings(workspace, "p", {"segments": ["plan"]})
    fire_schedules(workspace)
    assert msgspec.convert(period, Period) == listed(workspace)[0]


def test_bad_files_are_refused_and_leave_nothing(workspace, weekly, send, home):
    before = stored_files(home)
    assert "model's columns" in send(pl.DataFrame({"colour": ["red"]}))
    assert "no column 'churned'" in send.outcomes(weeks([0]).drop("churned"))
    assert "'perhaps'" in send.outcomes(weeks([0]).with_columns(churned=pl.lit("perhaps")))
    assert "names no period" in send.outcomes(weeks([0]), period="soon")
    assert stored_files(home) == before


def test_a_mistyped_date_does_not_become_the_present(workspace, weekly, send):
    typo = pl.when(pl.int_range(600) == 0).then(datetime(2042, 1, 1)).otherwise("day")  # noqa: DTZ001
    send(weeks([0]).with_columns(day=typo))
    send(weeks([1], blank=0.5))
    assert health.health(workspace, "p").latest.label == "Week of 8 Jan 2024"


def test_files_sent_at_once_are_all_kept(workspace, weekly):
    def take(part):
        request = receive(workspace, "p", io.BytesIO(part.write_csv().encode()), "part.csv", "batch")
        intake.take_in(workspace, Direct(workspace), request)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(take, weeks([0]).iter_slices(150)))
        list(pool.map(take, [customers(200, 1)] * 4))
    assert [period.rows for period in listed(workspace)] == [600, 200]


def test_rows_scored_over_http_are_gathered(either_database, workspace, live, client, send):
    live()
    table = customers(300, 1, ids="web", shift=1.5)
    for part in (table[:200], table[100:]):
        assert (
            client.post("/api/projects/p/score", json={"rows": part.drop("churned").to_dicts()}).status_code
            == 200
        )
    for _ in range(2):
        client.post("/api/projects/p/gatherings")
    assert [period.rows for period in listed(workspace)] == [300]
    assert client.get("/api/projects/p/health").json["alerts"][0]["alert"]["column"] == "tickets"
    send.outcomes(table.select("customer_id", "churned"))
    assert listed(workspace)[0].summary.realized["roc_auc"].value == auc(workspace, table)


def test_the_commands_print_what_was_found(weekly, cli, tmp_path):
    table = weeks(range(2), blank=0.5)
    table.drop("churned").write_csv(tmp_path / "batch.csv")
    table.select(KEYS).write_csv(tmp_path / "outcomes.csv")
    assert "'usage' is blank" in cli("monitor", tmp_path / "batch.csv", "--project", "p").stdout
    assert "1,200 outcomes joined" in cli("outcomes", tmp_path / "outcomes.csv", "--project", "p").stdout
    assert "acknowledged" in cli("alerts", "--project", "p", "--acknowledge", 1).stdout
    assert "Realised" in cli("periods", "--project", "p", "--show", 1).stdout
    assert [period["id"] for period in cli.json("periods", "--project", "p", "--delete", 1)] == [2]
    assert cli.json("watch", "--project", "p", "--segment", "plan")["segments"] == ["plan"]
    assert cli("watch", "--project", "p", "--outcome-delay", -1).exit_code == 2
    assert cli("monitor", tmp_path / "batch.csv", "--project", "other").exit_code == 2
