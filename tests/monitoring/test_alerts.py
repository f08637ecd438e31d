from dataclasses import replace
from datetime import date, timedelta

import polars as pl
import pytest
from prometheus_client.parser import text_string_to_metric_families

from baseliner.db.alerts import notices
from baseliner.db.batches import batches
from baseliner.db.schedules import schedules
from baseliner.db.schema import now
from baseliner.decisions.records import Reversal
from baseliner.services.admin.schedules import TICKS
from baseliner.services.deployment.history import withdraw
from baseliner.services.deployment.live import live_promotion
from baseliner.services.monitoring import freshness, health, webhooks
from baseliner.services.monitoring.batches import list_batches
from baseliner.services.monitoring.exposition import prometheus_text
from tests.monitoring.laws import customers, weeks
from tests.monitoring.mocks import webhook


def open_kinds(workspace):
    return [incident.alert.kind for incident in health.health(workspace, "p").alerts]


def test_a_lasting_fault_is_one_alert_that_resolves_by_itself(either_database, workspace, live, send, client):
    live(weeks(range(-6, 0)), settings={"time": "day"})
    send(weeks(range(2), blank=0.5).drop("churned"))
    (incident,) = client.get("/api/projects/p/alerts").json["alerts"]
    client.post(f"/api/projects/p/alerts/{incident['id']}/acknowledgement?by=ops")
    send(weeks([2], blank=0.5).drop("churned"))
    send(weeks([-9]))  # the past changes nothing
    send(weeks([3]).filter(pl.col("day").dt.weekday() == 1))  # nor do the first few rows
    (incident,) = health.health(workspace, "p").alerts
    assert (incident.since, incident.periods, incident.acknowledged_by) == ("Week of 1 Jan 2024", 3, "ops")
    send(weeks([3]))
    assert health.health(workspace, "p").status == "ok"
    assert [one.resolution for one in health.list_alerts(workspace, "p", 9)] == [
        "Not seen in Week of 22 Jan 2024."
    ]


def test_an_alert_on_outcomes_outlasts_batches_without_any_and_a_moved_threshold(
    workspace, live, send, client
):
    before = live()
    send(customers(6000, 1, base=0))
    send(customers(6000, 2).drop("churned"))
    assert open_kinds(workspace) == ["calibration", "threshold"]
    advice = health.health(workspace, "p").alerts[1]
    assert client.post(f"/api/projects/p/alerts/{advice.id}/promotion").status_code == 202
    assert live_promotion(workspace, "p").point.threshold == advice.alert.threshold < before.point.threshold
    assert open_kinds(workspace) == ["calibration"]
    assert client.post(f"/api/projects/p/alerts/{advice.id}/promotion").status_code == 409
    withdraw(workspace, "p", Reversal())
    assert open_kinds(workspace) == []


@pytest.mark.parametrize(
    ("days", "expected"),
    [
        ([0, 0, 0], None),  # history that is sent at once tells no rhythm
        ([0, 1], None),
        (range(9), 2.5),
        ([day for day in range(40) if day % 7 < 5], 5.5),
        ([0, *range(50, 120, 7), 120], 11.5),
    ],
)
def test_a_feed_is_overdue_by_its_own_rhythm(days, expected):
    wait = freshness.patience([date(2024, 1, 1) + timedelta(day) for day in days])
    assert wait == (expected and timedelta(expected))


def test_a_feed_that_stops_is_one_alert_until_rows_come(either_database, workspace, live, send, client):
    def tick():
        for duty in TICKS:
            duty(workspace)

    def wait_long():
        with workspace.database.write() as connection:
            connection.execute(schedules.update().values(due=now()))
        tick()

    live(customers(400, ids="train"))
    for ago in (14, 7):
        send(customers(50, ago, ids=ago))
        with workspace.database.write() as connection:
            latest = batches.update().where(batches.c.received_at > now() - timedelta(1))
            connection.execute(latest.values(received_at=now() - timedelta(ago)))
        wait_long()
    table = customers(100, 1, ids="new")
    send(table.drop("churned"))
    tick()
    assert open_kinds(workspace) == []
    wait_long()
    send.outcomes(table.select("customer_id", "churned"))
    tick()
    assert open_kinds(workspace) == ["stopped"]
    for row in table.drop("churned").to_dicts()[:2]:
        client.post("/api/projects/p/score", json={"rows": [row]})
        client.post("/api/projects/p/gatherings")
    assert open_kinds(workspace) == []
    assert [batch.rows for batch in list_batches(workspace, "p", 9)] == [2, 100, 100, 50, 50]


def test_webhooks_are_retried_until_each_has_taken_the_notice_once(workspace, live, send):
    def tick():
        with workspace.database.write() as connection:
            connection.execute(notices.update().values(due=now()))
        webhooks.deliver(hooked)

    odd, received = {"usage": "<!channel>"}, []
    live(customers(3000).rename(odd))
    for seed in (1, 2):
        send(customers(500, seed, blank=0.6).drop("churned").rename(odd))
    with webhook(received, [200, 500, 302]) as url:
        hooked = replace(
            workspace, settings=replace(workspace.settings, webhook_urls=(f"{url}/a", f"{url}/b"))
        )
        tick()
        webhooks.deliver(hooked)  # too soon for another try
        assert [path for path, _ in received] == ["/a", "/b"]
        for _ in range(3):
            tick()
        assert [path for path, _ in received] == ["/a", "/b", "/b", "/b"]
        assert "'&lt;!channel&gt;' has gone blank" in received[0][1]["text"]
        send(customers(500, 3).rename(odd))
        tick()
        assert "Resolved" in received[-1][1]["text"]


def test_prometheus_reads_the_health(workspace, live, send):
    odd = {"usage": 'us"age\\'}
    live(customers(3000).rename(odd))
    report = send(customers(900, 1).with_columns(usage=pl.lit(None, pl.Float64)).rename(odd))
    families = text_string_to_metric_families(prometheus_text(workspace).decode())
    samples = {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}
    assert samples["baseliner_alert", "danger", "false", "missing", "p", odd["usage"]] == 1
    assert samples["baseliner_realized", "p", "roc_auc"] == report["realized"]["roc_auc"]["value"]
