"""The leaderboard, the compare page and the history, in Chromium."""

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.support.tables import churn

ODD = '<a href="/">a.b</a> "票" %{x}'
QUICK = {"models": ["dummy", "ridge", "lasso"], "penalty": 0.01}


def ids_of(result):
    return [run["id"] for model in QUICK["models"] for run in result["runs"] if run["model"] == model]


def legend(page, plot):
    return page.locator(f"#{plot} .legendtext")


def rows(page):
    return page.locator("#leaderboard tbody tr")


@pytest.fixture(scope="module")
def retrained(server):
    """Two trainings on a growing table, between which an oddly named column changes its meaning."""
    first = churn(800).rename({"support_tickets": ODD})
    added = churn(2000, seed=1).rename({"support_tickets": ODD}).with_columns(-pl.col(ODD) + 2)
    tables = first, pl.concat([first, added])
    return [ids_of(server.train("retrained", table, "churned", **QUICK)) for table in tables]


def test_runs_arrive_and_the_ticked_ones_are_overlaid(page, server):
    dataset = server.upload("arriving", churn(1000))
    page.goto("/projects/arriving/runs")
    expect(page.get_by_text("No runs yet")).to_be_visible()
    job = server.post("/api/projects/arriving/trainings", {"dataset": dataset, "target": "churned"} | QUICK)[
        "job"
    ]
    page.evaluate("baseliner.refresh()")
    expect(rows(page)).to_have_count(3)
    expect(page.locator(".job")).to_have_count(0)
    _, ridge, lasso = ids_of(server.finished(job))
    expect(page.locator(".lead")).to_contain_text("leads with AUC 0.")
    expect(legend(page, "overlay-roc")).to_have_count(3)

    expect(page.get_by_role("link", name="Compare the first 3")).to_be_visible()
    page.get_by_role("checkbox", name=f"Select Ridge #{ridge}").press("Space")
    page.get_by_role("checkbox", name=f"Select Lasso #{lasso}").press("Space")
    expect(legend(page, "overlay-precision")).to_have_count(2)
    page.locator("#leaderboard th").get_by_text("AUC").click()
    expect(rows(page).first).to_contain_text("Dummy")
    page.go_back()
    expect(rows(page).last).to_contain_text("Dummy")

    page.get_by_role("link", name="Compare 2 runs").click()
    expect(page.locator("h1")).to_have_text("Compare runs")
    for plot in ("overlay-roc", "overlay-calibration", "overlay-cost", "compare-coefficients"):
        expect(legend(page, plot)).to_have_count(2)
    answers = [
        server.get(f"/api/runs/{a}/compare/{b}")["sentence"] for a, b in ((ridge, lasso), (lasso, ridge))
    ]
    assert page.locator(".lead").inner_text() in answers


def test_a_run_is_named_found_archived_and_deleted(page, server):
    dummy, ridge, _ = ids_of(server.train("tidying", churn(400), "churned", **QUICK))
    page.goto("/projects/tidying/runs")
    page.get_by_role("link", name=f"Edit Ridge #{ridge}").click()
    expect(page.locator("#annotation-name")).to_be_focused()
    page.locator("#annotation-name").fill(ODD)
    page.locator("#annotation-tags").fill("<i>q3</i>, final")
    page.locator("#annotation-notes").fill("For the board")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(f"#leaderboard-run-{ridge}")).to_contain_text(ODD)
    expect(legend(page, "overlay-roc").filter(has_text=ODD)).to_have_count(1)

    page.get_by_role("link", name="<i>q3</i>", exact=True).click()
    expect(rows(page)).to_have_count(1)
    page.get_by_role("link", name="Stop filtering").click()
    expect(rows(page)).to_have_count(3)
    page.get_by_label("Search").fill("nothing like it")
    page.get_by_role("link", name="Clear the filters").click()
    expect(page.get_by_label("Search")).to_have_value("")

    page.evaluate(f"baseliner.navigate('/projects/tidying/runs?runs={ridge}')")
    page.get_by_role("button", name="Archive", exact=True).click()
    expect(rows(page)).to_have_count(2)
    assert server.get(f"/api/runs/{ridge}")["archived"]
    page.evaluate(f"baseliner.navigate('/projects/tidying/runs?runs={dummy}')")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(rows(page)).to_have_count(1)
    assert dummy not in ids_of(server.get("/api/projects/tidying/runs"))

    page.evaluate(f"baseliner.navigate('/projects/tidying/compare?runs={ridge},{dummy}')")
    expect(page.get_by_text(f"This project has no run {dummy}.")).to_be_visible()


def test_runs_on_two_datasets_are_compared_on_the_added_rows(page, retrained):
    (_, old, _), (_, new, _) = retrained
    page.goto("/projects/retrained/runs")
    expect(rows(page)).to_have_count(3)
    page.evaluate("baseliner.navigate('/projects/retrained/runs?dataset=all&sort=cost_per_row')")
    expect(rows(page)).to_have_count(6)
    expect(page.get_by_text("This project has no saved costs")).to_be_visible()
    page.evaluate(f"baseliner.navigate('/projects/retrained/compare?runs={new},{old}')")
    expect(page.locator(".lead")).to_contain_text(f"Ridge #{new} is better than Ridge #{old}")
    expect(page.locator(".lead")).to_contain_text("added rows")
    expect(page.locator("#compare-coefficients .ytick").filter(has_text=f"± {ODD}")).to_have_count(1)
    expect(page.locator("#compare-differences")).to_contain_text("2,800")

    page.get_by_role("link", name="History").click()
    expect(page.locator("#history-roc_auc")).to_contain_text("New data")
    expect(legend(page, "history-coefficients").filter(has_text=f"± {ODD}")).to_have_count(1)
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 390")


def test_other_tasks_get_their_own_ranking(page, server):
    table = churn(400)
    _, number, _ = ids_of(server.train("mixed", table, "monthly_fee", **QUICK))
    _, classes, _ = ids_of(server.train("mixed", table, "contract", **QUICK))
    page.goto("/projects/mixed/runs")
    expect(page.get_by_text("Class, against the rest")).to_be_visible()
    expect(legend(page, "overlay-roc")).to_have_count(3)
    page.get_by_role("link", name="monthly_fee (a number)").click()
    expect(page.locator("#leaderboard thead")).to_contain_text("RMSE")
    expect(rows(page)).to_have_count(3)
    page.evaluate(f"baseliner.navigate('/projects/mixed/compare?runs={number},{classes}')")
    expect(page.get_by_text("These runs predict different things")).to_be_visible()


def test_a_selection_outlives_paging(page, server):
    order = {"dataset": server.upload("paged", churn(200)), "target": "churned"} | QUICK
    for job in [server.post("/api/projects/paged/trainings", order)["job"] for _ in range(7)]:
        server.finished(job)
    page.goto("/projects/paged/runs")
    expect(rows(page)).to_have_count(20)
    page.get_by_role("checkbox", name="Select every run on this page").click()
    expect(page.get_by_role("link", name="Compare 20 runs")).to_be_visible()
    page.get_by_role("link", name="Next").click()
    expect(rows(page)).to_have_count(1)
    rows(page).get_by_role("checkbox").click()
    page.get_by_role("link", name="Compare 21 runs").click()
    expect(page.locator("#compare-field tbody tr")).to_have_count(20)
