"""From costs through promotion and scoring to rollback, as the owner of the budget would do it."""

import polars as pl
from playwright.sync_api import expect

from tests.support.tables import churn

COSTS = {"prices": {"form": "matrix", "fp": 10, "fn": 50}}


def train(server, project, target="churned"):
    return server.train(project, churn(2000, 0), target, models=["ridge"])["runs"][0]["id"]


def expect_counts_at(page, server, run, threshold):
    """The page's figures against counts made here from the run's own predictions."""
    scored = pl.read_csv(server.get(f"/api/runs/{run}/predictions"))
    flagged, case = scored["score"] >= threshold, scored["actual"] == 1
    counts = {"tp": flagged & case, "fp": flagged & ~case, "fn": ~flagged & case, "tn": ~flagged & ~case}
    for cell, rows in counts.items():
        expect(page.locator(f"#drag-{cell}")).to_have_text(f"{rows.sum():,}")
    cost = 1000 * (10 * counts["fp"].sum() + 50 * counts["fn"].sum()) / scored.height
    expect(page.locator("#drag-cost")).to_have_text(f"{cost:,.0f}")
    recall = counts["tp"].sum() / case.sum()
    page.wait_for_function(
        "y => Math.abs(document.querySelector('#drag-roc .js-plotly-plot')?.data?.at(-1)?.y[0] - y) < 1e-5",
        arg=recall,
    )


def test_from_costs_to_rollback(page, server, tmp_path):
    run = train(server, "budget")
    best = server.post(f"/api/runs/{run}/threshold", COSTS)["threshold"]
    page.goto(f"/projects/budget/runs/{run}/threshold")
    expect(page.get_by_text("What does a mistake cost?")).to_be_visible()
    page.get_by_label("A false alarm costs").fill("-10")
    page.get_by_label("A miss costs").fill("50")
    expect(page.get_by_text("These costs reward mistakes")).to_be_visible()
    expect(page.locator("#promote-start")).to_be_hidden()
    page.get_by_label("A false alarm costs").fill("10")
    expect(page.locator("#answer-sentence")).to_contain_text(f"Flag at {best}: about")
    expect_counts_at(page, server, run, best)
    expect(page.locator("#threshold-ranking")).to_contain_text("Ridge")
    page.wait_for_load_state("networkidle")

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    surface = page.locator("#drag-surface")
    surface.scroll_into_view_if_needed()
    box = surface.bounding_box()
    page.mouse.move(box["x"] + 0.3 * box["width"], box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 60 + 0.6 * (box["width"] - 74), box["y"] + 100, steps=4)
    page.mouse.up()
    expect(page.locator("#drag-typed")).to_have_value("0.6")
    expect_counts_at(page, server, run, 0.6)
    expect(page.locator("#promote-card")).to_contain_text("more than the recommended")
    page.locator("#drag-slider").press("ArrowLeft")
    page.wait_for_url("**threshold=0.599*")
    assert [url for url in requests if "logo" not in url] == []  # Chromium asks for the icon at each address

    page.locator("#drag-typed").fill("0.2345")
    page.locator("#drag-typed").press("Enter")
    expect_counts_at(page, server, run, 0.2345)
    page.get_by_role("button", name="Save operating point").click()
    expect(page.locator(".toast")).to_contain_text("flag at 0.2345")
    page.get_by_text("Who gets flagged, by segment").click()
    page.get_by_label("Split by").select_option("contract")
    expect(page.locator("#segments-table")).to_contain_text("two years")

    page.goto(f"/projects/budget/runs/{run}/threshold")
    expect(page.locator("#drag-typed")).to_have_value("0.2345")
    page.get_by_role("button", name="Only open the holdout").click()
    expect(page.locator("#promote-verdict")).to_contain_text("Opened once")
    page.get_by_label("Your name").fill("<b>owner</b>")
    page.get_by_role("button", name="Promote", exact=True).click()
    expect(page.locator(".lead")).to_contain_text(
        "is live: flag at 0.2345. Promoted just now by <b>owner</b>."
    )
    first = server.get("/api/projects/budget/live")["id"]

    churn(200, 1).drop("churned").write_csv(tmp_path / "march.csv")
    with page.expect_file_chooser() as chooser:
        page.get_by_text("Drop the rows to score").click()
    chooser.value.set_files(tmp_path / "march.csv")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    scored = pl.read_csv(download.value.path())
    assert scored.height == 200
    assert (scored["decision"] == (scored["score"] >= 0.2345)).all()

    page.get_by_role("link", name="Change the threshold").click()
    page.get_by_role("button", name="Back to the recommended").click()
    expect_counts_at(page, server, run, best)
    page.get_by_role("button", name="Promote", exact=True).click()
    expect(page.locator(".lead")).to_contain_text(f"is live: flag at {best}.")
    expect(page.get_by_text("rows new to both")).to_be_visible()
    page.get_by_role("button", name=f"Roll back to promotion {first}").click()
    expect(page.locator(".lead")).to_contain_text("flag at 0.2345. Brought back just now by <b>owner</b>.")
    expect(page.locator("#promotion-history tbody tr")).to_have_count(3)


def test_a_promotion_made_meanwhile_is_not_overwritten(page, server):
    run = train(server, "rivals", "monthly_fee")
    page.goto(f"/projects/rivals/runs/{run}/threshold")
    expect(page.locator(".lead")).to_contain_text("needs no threshold")
    server.finished(server.post("/api/projects/rivals/promotions", {"run": run, "by": "another"})["job"])
    page.get_by_role("button", name="Promote", exact=True).click()
    expect(page.locator(".toast")).to_contain_text(f"another made run {run} live")
    expect(page.locator("#promote-card")).to_contain_text(f"(run {run}), which one click brings back")
    assert len(server.get("/api/projects/rivals/promotions")["promotions"]) == 1
    page.get_by_role("button", name="Promote", exact=True).click()
    expect(page.locator("#promotion-history tbody tr")).to_have_count(2)
