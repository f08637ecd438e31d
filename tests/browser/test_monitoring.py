import re

import polars as pl
from playwright.sync_api import expect

from tests.monitoring.laws import customers, weeks
from tests.support.browser import accessibility_faults
from tests.support.server import wait_for

PROJECT = "watched"
COSTS = {"prices": {"form": "matrix", "fp": 10, "fn": 40}, "currency": "$"}
ODD = {"tickets": "<b>tickets</b>"}


def choose(page, zone, table, name="rows.csv"):
    page.get_by_role("link", name="Upload").click()
    expect(page.get_by_text("Send new rows as they are scored")).to_be_visible()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=zone).click()
    file = {
        "name": name,
        "mimeType": "text/csv",
        "buffer": table.rename(ODD, strict=False).write_csv().encode(),
    }
    chooser.value.set_files(file)


def add(page):
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_role("link", name="See the batches")).to_be_visible()


def drop(page, zone, table):
    choose(page, zone, table)
    add(page)


def test_from_a_drifted_batch_through_its_alert_and_a_retraining_to_a_promotion(page, server):
    history = weeks(range(-6, 0)).rename(ODD)
    (run,) = server.train(PROJECT, history, "churned", models=["ridge"], time="day", id="customer_id")["runs"]
    order = {"run": run["id"], "costs": COSTS}
    server.finished(server.post(f"/api/projects/{PROJECT}/promotions", order)["job"])
    page.goto(f"/projects/{PROJECT}/monitoring")
    expect(page.get_by_text("Nothing has been measured of the live model yet.")).to_be_visible()

    later = pl.concat([weeks([0]), weeks(range(1, 5), shift=0.8, slope=-1.0)])
    drop(page, "Send a batch", later.drop("churned"))
    expect(page.get_by_text("The inputs have changed.")).to_be_visible()
    expect(page.get_by_role("heading", name="'<b>tickets</b>' has drifted")).to_be_visible()
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.get_by_text("acknowledged just now")).to_be_visible()

    drop(page, "Send outcomes", later.select("customer_id", "day", "churned"))
    expect(page.get_by_text("The model needs retraining.")).to_be_visible()
    page.locator("#monitoring-history .point").first.click(force=True)
    expect(page.locator("#monitoring-period h2")).to_have_text("Week of 1 Jan 2024")
    assert accessibility_faults(page) == []

    page.get_by_role("button", name="Retrain on recent outcomes").click()
    expect(page.get_by_text("A retrained model does better.")).to_be_visible()
    assert accessibility_faults(page) == []
    page.get_by_role("button", name=re.compile("Promote run")).click()
    expect(page.get_by_text("was retrained and promoted.")).to_be_visible()

    drop(page, "Send a batch", weeks([5], shift=0.8, slope=-1.0))
    expect(page.get_by_text("The model is still good.")).to_be_visible()

    page.get_by_role("link", name="Settings").click()
    page.get_by_label("Days between retrainings").fill("7")
    page.get_by_text("When an alert calls for it").click()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Next on")).to_be_visible()
    assert server.get(f"/api/projects/{PROJECT}/monitoring")["retrain_on_alert"]

    page.get_by_role("link", name="Replay").click()
    page.get_by_label("Rows for the first model").fill("40")
    page.get_by_role("button", name="Replay").click()
    expect(page.get_by_role("heading", name="What each would have cost")).to_be_visible()
    assert accessibility_faults(page) == []
    page.goto("/")
    expect(page.locator(".tile", has_text=PROJECT).get_by_text("Healthy")).to_be_visible()


def test_returning_customers_a_wrong_file_and_its_undoing(page, server):
    def periods():
        found = server.get("/api/projects/monthly/periods")["periods"]
        return [(one["label"], one["rows"], one["summary"]["outcomes"]) for one in found]

    (run,) = server.train("monthly", customers(1000, ids="same"), "churned", models=["ridge"])["runs"]
    server.finished(
        server.post("/api/projects/monthly/promotions", {"run": run["id"], "costs": COSTS})["job"]
    )
    page.goto("/projects/monthly/monitoring")
    page.on("dialog", lambda dialog: dialog.accept())
    may, june = (customers(500, month, ids="same") for month in (5, 6))
    for table, day in ((may, "2024-05-01"), (june, "2024-06-01")):
        choose(page, "Send a batch", table.drop("churned"), f"{day}.csv")
        expect(page.get_by_text("Which date are these rows for?")).to_be_visible()
        page.get_by_label("As-of date").fill("2024-01-01")
        page.get_by_role("button", name="Continue").click()
        expect(page.get_by_text("It adds 500 rows to 1 Jan 2024.")).to_be_visible()
        page.get_by_label("As-of date").fill(day)
        page.get_by_role("button", name="Add", exact=True).click()  # what was not previewed is not added
        expect(page.get_by_text(re.compile("It adds 500 rows to 1 (May|Jun) 2024."))).to_be_visible()
        assert accessibility_faults(page) == []
        add(page)

    choose(page, "Send outcomes", june.select("customer_id", "churned"), "wrong month.csv")
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_text("More than one prediction fits 500 outcomes")).to_be_visible()
    page.get_by_label("Period", exact=True).select_option(label="1 May 2024 (500 rows)")
    page.get_by_role("button", name="Check again").click()
    add(page)
    assert periods() == [("1 Jun 2024", 500, 0), ("1 May 2024", 500, 500)]

    page.get_by_role("link", name="Upload").click()
    page.get_by_role("row", name="wrong month.csv").get_by_role("button", name="Remove").click()
    expect(page.get_by_text("wrong month.csv")).to_be_hidden()
    wait_for(lambda: periods() == [("1 Jun 2024", 500, 0), ("1 May 2024", 500, 0)])
    assert accessibility_faults(page) == []

    choose(page, "Send a batch", june, "june again.csv")
    page.get_by_role("button", name="Continue").click()
    page.get_by_role("button", name=re.compile("Replace batch")).click()
    expect(page.get_by_text("'2024-06-01.csv'.")).to_be_visible()
    add(page)
    assert periods() == [("1 Jun 2024", 500, 500), ("1 May 2024", 500, 0)]
