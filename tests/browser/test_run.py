"""The page of one run, in Chromium."""

import re
from itertools import combinations

import pytest
from playwright.sync_api import expect

from tests.support.server import wait_for
from tests.views import tables


def trained(server, project, frame, target, models):
    """The address of each model's run."""
    result = server.train(project, frame, target, models=models, folds=3)
    return {run["model"]: f"/projects/{project}/runs/{run['id']}" for run in result["runs"]}


@pytest.fixture(scope="module")
def churn(server):
    return trained(server, "run-page", *tables.table_for("binary"), ["dummy", "lasso", "boosting"])


def plot(page, label):
    figure = page.get_by_role("figure", name=label)
    expect(figure.locator(".xtick").first).to_be_attached()
    return figure


def open_tab(page, name, heading):
    page.locator("#page .tabs").get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", name=heading).first).to_be_visible()


def click_middle(page, figure):
    area = figure.locator(".nsewdrag").first
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    expect(figure.locator(".hovertext")).to_be_visible()
    page.mouse.down()
    page.mouse.up()


def test_the_verdict_comes_first_and_a_clicked_penalty_becomes_a_run(page, server, churn):
    page.goto(churn["lasso"])
    expect(page.locator("#page h2").first).to_have_text("Verdict")
    expect(page.locator("#run-verdict")).to_contain_text("The lasso beats the dummy")
    expect(page.get_by_role("link", name="Set a threshold")).to_have_attribute(
        "href", f"{churn['lasso']}/threshold"
    )
    plot(page, "ROC curve")
    path = plot(page, "Coefficient path")
    expect(path.locator(".annotation-text")).to_have_count(8)
    boxes = [label.bounding_box() for label in path.locator(".annotation-text").all()]
    for one, other in combinations(sorted(boxes, key=lambda box: box["y"]), 2):
        assert one["y"] + one["height"] <= other["y"] + 1

    click_middle(page, path)
    expect(page).to_have_url(re.compile("penalty="))
    expect(page.locator("#run-picked")).to_contain_text("chosen on these rows")
    page.go_back()
    expect(page.locator("#run-picked")).to_have_count(0)
    page.go_forward()
    page.get_by_role("button", name="Store as a new run").click()
    expect(page).to_have_url(re.compile("/runs$"))
    wait_for(lambda: len(server.get("/api/projects/run-page/runs")["runs"]) == 4)
    page.goto(f"/projects/run-page/runs/{server.get('/api/projects/run-page/runs')['runs'][0]['id']}")
    expect(page.locator("#run-checks")).to_contain_text("The penalty was set by hand")


def test_thresholds_and_edits_move_the_figures_and_live_in_the_address(page, server, churn):
    api = f"/api/runs/{churn['lasso'].rpartition('/')[2]}/views"
    page.goto(f"{churn['lasso']}?view=curves")
    page.get_by_label("Threshold").fill("0.2")
    page.keyboard.press("Enter")
    counts = server.get(f"{api}/classes?threshold=0.2")["view"]["counts"]
    expect(page.locator("#run-confusion td strong")).to_have_text([str(n) for row in counts for n in row])

    open_tab(page, "Surface", "Decision surface")
    boundary = plot(page, "Decision surface").locator(".contourlevel path").first
    before = boundary.get_attribute("d")
    page.get_by_role("slider").press("PageDown")
    expect(boundary).not_to_have_attribute("d", before)
    expect(page).to_have_url(re.compile("threshold=0.4"))

    page.get_by_label("Across").select_option("age")
    expect(plot(page, "Decision surface").locator(".xtitle")).to_have_text("age")

    open_tab(page, "Errors", "Errors")
    page.locator("#page td a").first.click()
    page.get_by_role("spinbutton", name="support_tickets").fill("25")
    page.keyboard.press("Enter")
    expect(page.locator("#run-row-score")).to_contain_text(re.compile(r"as edited, gets >?9\d\.\d%"))
    page.get_by_role("combobox", name="contract").select_option("one year")
    expect(page).to_have_url(re.compile(r"support_tickets.*contract.*one\+year"))
    page.reload()
    expect(page.get_by_role("spinbutton", name="support_tickets")).to_have_value("25")
    page.get_by_role("link", name="Undo the edits").click()
    expect(page.locator("#run-row-score")).not_to_contain_text("as edited")


def test_a_worker_computes_the_importance_and_files_download(page, churn):
    page.goto(f"{churn['boosting']}?view=importance")
    expect(plot(page, "Permutation importance")).to_contain_text("support_tickets")
    with page.expect_download() as file:
        page.get_by_role("link", name="CSV").click()
    assert "log_loss_rise" in file.value.path().read_text("utf-8")
    open_tab(page, "Report", "A report for a colleague")
    with page.expect_download() as file:
        page.get_by_role("link", name="Download the report").click()
    assert "<h2>Drivers</h2>" in file.value.path().read_text("utf-8")


@pytest.mark.parametrize(
    ("task", "tab", "heading"),
    [("regression", "Residuals", "Q-Q plot"), ("multiclass", "Curves", "Each class")],
)
def test_the_other_tasks_fit_a_phone(page, server, task, tab, heading):
    runs = trained(server, f"run-{task}", *tables.table_for(task), ["ridge"])
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(runs["ridge"])
    plot(page, "Coefficient path")
    for name, title in (
        (tab, heading),
        ("Folds", "Folds"),
        ("Surface", "Decision surface"),
        ("Record", "Settings"),
    ):
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        open_tab(page, name, title)


def test_names_show_as_typed(page, server):
    address = trained(server, "run-names", tables.awkward(), tables.TARGET, ["ridge"])["ridge"]
    page.goto(address)
    expect(page.locator(".lead").first).to_contain_text(tables.TARGET)
    expect(page.locator("#run-coefficients")).to_contain_text(tables.LINK)
    expect(plot(page, "Coefficient path")).to_contain_text(tables.QUOTED)
    for query, label, text in [
        ("view=surface", "Decision surface", tables.LINK),
        (f"view=segments&column={tables.SCRIPT}", "A metric by segment", tables.LEVELS[2]),
        ("view=collinearity", "Correlations", tables.QUOTED),
    ]:
        page.evaluate("url => baseliner.navigate(url)", f"{address}?{query}")
        expect(plot(page, label)).to_contain_text(text)
        expect(page.locator("#page img, #page svg a")).to_have_count(0)


def test_stale_links_get_a_plain_message(page, churn):
    page.goto(churn["dummy"])
    expect(page.locator("#run-verdict")).to_be_visible()
    for address, message in [
        ("/projects/run-page/runs/99999", "There is no run 99999"),
        (f"{churn['dummy']}?view=surface", "the dummy uses no column"),
        (f"{churn['lasso']}?view=gone", "no view called 'gone'"),
        (f"{churn['lasso']}?view=segments&column=regio", "Did you mean 'region'"),
        (f"{churn['lasso']}?view=row&edits=oops", "The edits must be JSON"),
        (f"{churn['lasso']}?penalty=-1", "Give a number above 0"),
    ]:
        page.evaluate("url => baseliner.navigate(url)", address)
        expect(page.locator("#page")).to_contain_text(message)


def test_a_remedy_trains_again_and_a_point_opens_its_row(page, server):
    frame, _ = tables.table_for("regression", 300)
    frame = frame.with_columns(twice=2 * frame["monthly_fee"] + frame["support_tickets"])
    page.goto(trained(server, "run-remedy", frame, "twice", ["ridge"])["ridge"])
    point = plot(page, "Actual against predicted").locator(".point").first
    point.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text("Row")
    point.click(force=True)
    expect(page.locator("#run-row-score")).to_contain_text("as its twice")
    page.go_back()
    page.get_by_role("button", name="Train without monthly_fee").click()
    wait_for(lambda: len(server.get("/api/projects/run-remedy/runs")["runs"]) == 2)
    assert "monthly_fee" not in server.get("/api/projects/run-remedy/runs")["runs"][0]["coefficients"]
