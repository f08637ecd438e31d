"""The main job in a real browser: drop a table, train, compare, read a run, save a threshold."""

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect
from sklearn.metrics import roc_auc_score

from tests.support.tables import churn

DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    const drop = new DragEvent("drop", {bubbles: true, dataTransfer});
    document.querySelector(".drop-target").dispatchEvent(drop);
}"""


def cheapest_cost(scored, false_alarm, miss):
    flagged = scored["score"].to_numpy() >= np.append(scored["score"], np.inf)[:, None]
    case = scored["actual"].to_numpy() == 1
    return (false_alarm * (flagged & ~case) + miss * (~flagged & case)).sum(axis=1).min()


def test_from_a_dropped_file_to_a_saved_threshold(page, server):
    page.goto("/")
    page.locator(".drop-target").wait_for()
    page.evaluate(DROP, ["subscribers.csv", churn(1500).write_csv()])
    expect(page.locator(".lead")).to_have_text("subscribers.csv has 1,500 rows and 10 columns.")
    expect(page.get_by_label("Type of contract")).to_have_value("category")
    expect(page.locator(".schema-sentences")).to_contain_text("The id is 'customer_id'.")
    page.get_by_role("button", name="Train", exact=True).click()

    expect(page.locator("#leaderboard tbody tr")).to_have_count(5)
    expect(page.locator(".job")).to_have_count(0)
    expect(page.locator("#overlay-roc .legendtext")).to_have_count(5)
    runs = {run["model"]: run["id"] for run in server.get("/api/projects/subscribers/runs")["runs"]}
    assert set(runs) == {"dummy", "ridge", "lasso", "elastic-net", "boosting"}
    scored = pl.read_csv(server.get(f"/api/runs/{runs['lasso']}/predictions"))
    auc = np.mean([roc_auc_score(fold["actual"], fold["score"]) for fold in scored.partition_by("fold")])
    lasso = page.locator("#leaderboard tbody tr", has_text="Lasso")
    expect(lasso).to_contain_text(f"{auc:.3f}")

    lasso.get_by_role("link", name="Lasso").first.click()
    for title in ("Coefficient path", "Validation curve"):
        plot = page.locator(".card", has=page.get_by_role("heading", name=title))
        expect(plot.locator(".scatterlayer .trace").first).to_be_attached()
    page.go_back()
    lasso.get_by_role("link", name="Threshold").click()
    page.get_by_label("A false alarm costs").fill("10")
    page.get_by_label("A miss costs").fill("200")
    least = cheapest_cost(scored, false_alarm=10, miss=200)
    expect(page.locator("#drag-cost")).to_have_text(f"{1000 * least / scored.height:,.0f}")
    threshold = float(page.locator("#drag-typed").input_value())
    page.get_by_role("button", name="Save operating point").click()
    expect(page.locator(".toast")).to_contain_text("flag at")

    page.goto(f"/projects/subscribers/runs/{runs['lasso']}/threshold")
    expect(page.locator("#drag-cost")).to_have_text(f"{1000 * least / scored.height:,.0f}")
    assert float(page.locator("#drag-typed").input_value()) == pytest.approx(threshold)

    page.get_by_role("link", name="History").click()
    expect(page.get_by_text("No trend yet")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert pl.read_csv(download.value.path())["roc_auc"].max() >= auc - 1e-6


def test_a_training_survives_a_reload_and_is_cancelled(page, server):
    dataset = server.upload("long", churn(30_000))
    minutes_of_work = {"dataset": dataset, "target": "churned", "models": ["forest"], "folds": 20}
    job = server.post("/api/projects/long/trainings", minutes_of_work)["job"]
    page.goto("/projects/long/runs")
    expect(page.locator(".job")).to_contain_text("Training")
    page.reload()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("No runs yet")).to_be_visible()
    assert server.get(f"/api/jobs/{job}")["state"] == "cancelled"


def test_the_end_of_a_training_is_shown_though_its_last_callback_is_dropped(page, server):
    def drop_progress(route):  # as Dash does when a redraw overtakes it
        about_progress = "leaderboard-job" in route.request.post_data
        return route.fulfill(status=204) if about_progress else route.fallback()

    page.route("**/_dash-update-component*", drop_progress)
    order = {"dataset": server.upload("overtaken", churn(500)), "target": "churned", "models": ["dummy"]}
    blocker = {"dataset": server.upload("blocker", churn(30_000)), "models": ["forest"], "folds": 20}
    ahead = server.post("/api/projects/blocker/trainings", order | blocker)["job"]
    server.post("/api/projects/overtaken/trainings", order)
    page.goto("/projects/overtaken/runs")
    expect(page.locator(".job")).to_be_visible()
    server.post(f"/api/jobs/{ahead}/cancel")
    expect(page.locator("#leaderboard tbody tr")).to_have_count(1)
    expect(page.locator(".job")).to_have_count(0)
