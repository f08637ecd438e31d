"""An action works on exactly what the page shows, however quickly the user gets to it."""

from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.browser import accessibility_faults
from tests.support.server import Server
from tests.support.tables import churn

QUICK = {"models": ["dummy", "ridge", "lasso"], "penalty": 0.01}


@pytest.fixture
def project(request):
    return request.node.name[5:40]


@pytest.fixture
def runs(server, project):
    found = server.train(project, churn(600), "churned", id="customer_id", **QUICK)["runs"]
    return {run["model"]: run["id"] for run in found}


@pytest.fixture
def threshold(page, project, runs):
    """Opens the ridge's threshold page."""

    def open_page(query="fp=10&fn=50"):
        page.goto(f"/projects/{project}/runs/{runs['ridge']}/threshold?{query}")
        expect(page.locator("#drag-typed")).not_to_have_value("")
        return page.locator("#drag-typed")

    return open_page


def costs(fn):
    return {"prices": {"form": "matrix", "fp": 10, "fn": fn}}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def answer(page, accept):
    """The questions that the page goes on to ask."""
    asked = []
    page.once("dialog", lambda box: (asked.append(box.message), box.accept() if accept else box.dismiss()))
    return asked


def address_holds(page, **wanted):
    page.wait_for_url(lambda url: wanted.items() <= dict(parse_qsl(urlsplit(url).query)).items())


def promoted(page, server, project):
    press(page, "Promote")
    expect(page.locator("h1")).to_have_text("Live model")
    return server.get(f"/api/projects/{project}/live")


@pytest.mark.parametrize("action", ["Delete", "Archive"])
def test_only_visible_ticked_runs_go(page, server, action):
    found = server.train(action, churn(300), "churned", **QUICK)["runs"]
    dummy, ridge, lasso = (run["id"] for model in QUICK["models"] for run in found if run["model"] == model)
    server.request("PATCH", f"/api/runs/{dummy}", {"tags": ["junk"]})
    page.goto(f"/projects/{action}/runs")
    expect(page.locator("#leaderboard tbody tr")).to_have_count(3)
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(0)
    page.get_by_role("checkbox", name=f"Select Dummy #{dummy}").click()
    page.get_by_role("checkbox", name=f"Select Lasso #{lasso}").click()
    expect(page.get_by_role("link", name="Compare 2 runs")).to_be_visible()
    page.get_by_role("link", name="junk").click()
    expect(page.get_by_text("1 ticked run is not in this list")).to_be_visible()
    asked = answer(page, True)
    press(page, action)
    expect(page.locator(".toast")).to_have_text(f"{action}d Dummy #{dummy}.")
    assert asked == [f"Delete Dummy #{dummy}? This cannot be undone."] * (action == "Delete")
    left = server.get(f"/api/projects/{action}/runs")["runs"]
    assert {run["id"] for run in left if not run["archived"]} == {ridge, lasso}


def test_a_run_unticked_a_moment_ago_stays(page, project, runs):
    page.goto(f"/projects/{project}/runs?runs={runs['dummy']},{runs['lasso']}")
    expect(page.locator("#selection-archive")).to_be_visible()
    page.evaluate(
        """run => {
          document.querySelector(`#leaderboard-run-${run} .run-tick`).click();
          document.getElementById("selection-archive").click();
        }""",
        runs["lasso"],
    )
    expect(page.locator(".toast")).to_have_text(f"Archived Dummy #{runs['dummy']}.")


def test_an_edit_keeps_what_others_have_saved(page, server, project, runs):
    run = f"/api/runs/{runs['ridge']}"
    page.goto(f"/projects/{project}/runs?edit={runs['ridge']}")
    page.locator("#annotation-name").fill("mine")
    server.request("PATCH", run, {"tags": ["theirs"]})
    press(page, "Save")
    expect(page.locator(f"#leaderboard-run-{runs['ridge']}")).to_contain_text("mine")
    assert server.get(run)["tags"] == ["theirs"]

    page.get_by_role("link", name="Edit mine").click()
    page.locator("#annotation-notes").fill("my note")
    page.get_by_role("checkbox", name="Select every run").click()  # draws the page again
    expect(page.get_by_role("link", name="Compare 3 runs")).to_be_visible()
    expect(page.locator("#annotation-notes")).to_have_value("my note")
    server.request("PATCH", run, {"notes": "their note"})
    press(page, "Save")
    expect(page.locator(".toast.danger")).to_contain_text("their note")
    assert server.get(run)["notes"] == "their note"
    press(page, "Save")
    expect(page.locator("#annotation-notes")).to_have_count(0)
    assert server.get(run)["notes"] == "my note"


def test_a_typed_threshold_goes_live(page, server, project, threshold):
    box = threshold()
    box.fill("")
    box.press_sequentially("0.1667")
    assert promoted(page, server, project)["point"]["threshold"] == 0.1667


def test_a_cost_typed_a_moment_ago_is_used(page, server, project, runs, threshold):
    api = f"/api/runs/{runs['ridge']}"
    best = {fn: server.post(f"{api}/threshold", costs(fn))["threshold"] for fn in (5, 200)}
    box = threshold()
    page.get_by_text("Saved costs", exact=True).click()
    page.get_by_label("A miss costs").fill("70")
    press(page, "Save costs")
    expect(page.locator(".toast")).to_contain_text("Saved the costs")
    assert server.get(f"/api/projects/{project}/costs")["costs"][0]["prices"]["fn"] == 70

    page.get_by_label("A miss costs").fill("200")
    page.locator("#promote-save").dispatch_event("click")
    expect(page.locator(".toast")).to_contain_text("operating point")
    saved = server.get(f"{api}/operating-point")
    assert (saved["costs"]["prices"]["fn"], saved["threshold"]) == (200, best[200])
    expect(box).to_have_value(str(best[200]))

    page.get_by_label("A miss costs").fill("5")
    page.locator("#promote-start").dispatch_event("click")
    expect(page.locator(".toast.danger")).to_contain_text(str(best[5]))  # which the page had not yet shown
    expect(box).to_have_value(str(best[5]))
    point = promoted(page, server, project)["point"]
    assert (point["costs"]["prices"]["fn"], point["threshold"]) == (5, best[5])


def test_changing_the_threshold_changes_nothing_else(page, server, project, runs):
    prices = {"form": "action", "price": 5, "worth": 90, "success": 0.057}
    order = {"run": runs["ridge"], "threshold": 0.3, "control": 0.029, "id": "age"}
    for given in ({"prices": prices, "name": "offer", "currency": "$"}, None):
        job = server.post(f"/api/projects/{project}/promotions", order | {"costs": given})["job"]
        before = server.finished(job)
        page.goto(f"/projects/{project}/live")
        page.get_by_role("link", name="Change the threshold").click()
        page.get_by_label("Threshold", exact=True).fill("0.4")
        after = promoted(page, server, project)
        assert (after["control"], after["id_column"]) == (0.029, "age")
        assert after["point"] == before["point"] | {"threshold": 0.4}

    page.goto(f"/projects/{project}/runs/{runs['lasso']}/threshold?fp=1&fn=5")
    expect(page.get_by_label("Leave alone")).to_have_value("2.9")
    page.get_by_label("Leave alone").fill("")
    address_holds(page, control="0")
    page.reload()
    assert promoted(page, server, project)["control"] == 0
    expect(page.get_by_text("ended the control group of 2.9%")).to_be_visible()


def test_no_edit_discards_another(page, server, project, threshold):
    server.post(f"/api/projects/{project}/costs", costs(80) | {"name": "usual"})
    box = threshold()
    expect(page.locator("#drag-roc")).to_contain_text("Recall")
    page.get_by_label("Why").fill("for <b>Q3</b>")
    page.get_by_text("Keep a control group").click()
    page.get_by_label("Leave alone").fill("5")
    box.fill("0.2345")
    box.press("Enter")
    expect(page.locator("#drag-rule")).to_contain_text("0.2345")
    page.get_by_text("Currency and more").click()
    page.get_by_label("Currency").fill("CHF")
    expect(page.locator("#drag-cost")).to_contain_text("CHF")

    def all_is_there():
        expect(box).to_have_value("0.2345")
        expect(page.locator("#drag-rule")).to_contain_text("0.2345")
        expect(page.get_by_label("Why")).to_have_value("for <b>Q3</b>")
        expect(page.get_by_label("Leave alone")).to_be_visible()
        expect(page.get_by_label("Leave alone")).to_have_value("5")

    all_is_there()
    page.get_by_text("Saved costs", exact=True).click()
    page.get_by_role("link", name="usual").click()
    expect(page.get_by_label("A miss costs")).to_have_value("80")
    all_is_there()
    page.get_by_label("Times a column").select_option("monthly_fee")
    page.get_by_role("radio", name="Row by row").click()
    address_holds(page, rule="gain", amount="monthly_fee")
    page.reload()
    expect(page.get_by_role("radio", name="Row by row")).to_be_checked()
    page.get_by_role("radio", name="One threshold").click()
    all_is_there()


def test_a_point_saved_without_costs_opens(page, server, project, runs, threshold):
    server.request("PUT", f"/api/runs/{runs['ridge']}/operating-point", {"threshold": 0.37})
    box = threshold("")
    expect(box).to_be_visible()
    expect(box).to_have_value("0.37")
    expect(page.locator("#promote-card")).to_contain_text("Saved for this run: flag at 0.37.")
    assert accessibility_faults(page) == []
    page.get_by_label("A false alarm costs").fill("10")
    page.get_by_label("A miss costs").fill("50")
    expect(page.locator("#drag-rule")).to_contain_text("0.37")
    expect(page.locator("#drag-curve")).to_contain_text("Saved")


def test_what_is_no_number_is_not_sent_as_a_blank(page, server, project, threshold):
    box = threshold()
    page.get_by_text("Keep a control group").click()
    page.get_by_label("Leave alone").press_sequentially("5e")
    press(page, "Promote")
    expect(page.get_by_label("Leave alone")).to_be_focused()
    page.get_by_label("Leave alone").fill("5")
    box.fill("")
    expect(page.locator("#drag-verdict")).to_have_text("The recommended threshold")
    box.fill("15")
    expect(page.locator("#drag-verdict")).to_contain_text("from 0 to 1")
    press(page, "Promote")
    expect(page.locator(".toast.danger")).to_contain_text("0 to 1")
    assert server.get(f"/api/projects/{project}/promotions")["promotions"] == []


def test_an_earlier_version_is_retyped_in_its_place(page, server, project):
    january, february = (server.upload(project, churn(100, month)) for month in (1, 2))
    page.goto(f"/projects/{project}/data?dataset={january}")
    page.get_by_label("Type of age").select_option("category")
    page.wait_for_url(lambda url: "dataset=" in url and january not in url)
    expect(page.locator(".lead").first).to_contain_text("This is not the newest upload.")
    assert server.get(f"/api/projects/{project}/datasets")["datasets"][0]["id"] == february


def test_a_role_changes_only_after_a_question(page, home, workspace):
    from baseliner.services.admin import accounts

    for name, role in (("first", "admin"), ("second", "viewer")):
        accounts.add_account(workspace, name, role, "a long password")
    with Server(home, "--workers", 0) as server:
        page.goto(f"{server.url}/team")
        page.get_by_label("Name").fill("first")
        page.get_by_label("Password").fill("a long password")
        page.keyboard.press("Enter")
        viewer = page.get_by_role("radiogroup", name="Role of second").get_by_role("radio", name="Viewer")
        asked = answer(page, False)
        viewer.press("ArrowLeft")
        assert asked == ["Change the role of second from viewer to admin?"]
        expect(viewer).to_be_checked()
        assert accounts.list_accounts(workspace)[1].role == "viewer"
        answer(page, True)
        viewer.press("ArrowRight")
        expect(page.locator(".toast")).to_have_text("second is now an editor.")
        assert accounts.list_accounts(workspace)[1].role == "editor"
