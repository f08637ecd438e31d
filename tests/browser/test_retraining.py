"""Recalibration and the shadow, as a user meets them."""

import re

from playwright.sync_api import expect

from tests.monitoring.laws import customers
from tests.support.browser import accessibility_faults
from tests.support.server import wait_for

PROJECT = "shadowed"
API = f"/api/projects/{PROJECT}"
COSTS = {"prices": {"form": "matrix", "fp": 10, "fn": 40}, "currency": "$"}


def test_from_a_calibration_alert_through_the_shadow_to_a_promotion(page, server):
    def send(month):
        table = customers(2000, month, ids="same", base=0.0).write_csv().encode()
        server.finished(server.post(f"{API}/batches?as_of=2024-0{month}-01", table)["job"])

    (run,) = server.train(PROJECT, customers(3000, ids="same"), "churned", models=["ridge"])["runs"]
    server.finished(server.post(f"{API}/promotions", {"run": run["id"], "costs": COSTS})["job"])
    send(1)
    page.goto(f"/projects/{PROJECT}/monitoring")
    page.get_by_role("button", name="Recalibrate on recent outcomes").click()
    expect(page.get_by_text("The recalibrated model has no verdict.")).to_be_visible()
    page.get_by_role("button", name="Run it in shadow").click()
    expect(page.get_by_text("in shadow, has no verdict yet.")).to_be_visible()
    page.get_by_role("button", name="End the shadow").click()
    page.get_by_role("button", name="Run it in shadow").click()
    expect(page.get_by_role("heading", name="In shadow")).to_be_visible()

    send(2)
    send(3)
    wait_for(lambda: not server.get(f"{API}/shadow")["pending"])
    page.reload()
    expect(page.get_by_text("in shadow, does better than the live model.")).to_be_visible()
    expect(page.locator("#monitoring-shadow .point")).to_have_count(4)
    assert accessibility_faults(page) == []
    page.get_by_role("button", name=re.compile("Promote run")).click()
    expect(page.get_by_text("was recalibrated and promoted.")).to_be_visible()
    expect(page.get_by_text("On 4,000 later rows")).to_be_visible()
