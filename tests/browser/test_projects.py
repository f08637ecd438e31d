"""The home, data and train pages, used as a newcomer would."""

import io
import re

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from playwright.sync_api import expect

from tests.support.browser import upload
from tests.support.dashboard import CALLBACKS, page_request
from tests.support.server import wait_for
from tests.support.tables import churn, snapshots


@pytest.fixture
def start(page, tmp_path):
    """Starts a project from the home page, with a file of this name and content."""

    def start(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.write_csv().encode())
        page.goto("/")
        upload(page, "#new-project", path)
        return path

    return start


def setting(name):
    return f"""[id='{{"setting":"{name}"}}']"""


def remembered(server, project):
    return next(p for p in server.get("/api/projects")["projects"] if p["name"] == project)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_the_sample_is_offered_until_there_is_a_project(client):
    def home():
        return client.post(CALLBACKS, json=page_request("/")).text

    assert "start_sample" in home()
    client.post("/api/projects?filename=first.csv", data=churn(50).write_csv())
    assert "start_sample" not in home()
    assert "Not trained yet" in home()


def test_a_failed_read_is_retried_and_the_same_file_starts_a_second_project(page, start):
    rows = "".join(f"{size if size else -1},{('東京', '大阪')[size % 2]}\n" for size in range(0, 90, 3))
    path = start("cities.csv", f"size,city\n{rows}".encode("shift_jis"))
    for project in ("cities", "cities 2"):
        expect(page.locator(".meter-error")).to_contain_text("set the encoding")
        page.get_by_text("Say how to read the file").click()
        page.get_by_label("Encoding").fill("shift_jis")
        press(page, "Try again")
        expect(page.locator(".project-name")).to_have_text(project)
        if project == "cities":
            page.get_by_role("link", name="Baseliner").click()
            upload(page, "#new-project", path)
    expect(page.locator(".columns")).to_contain_text("東京")

    page.get_by_text("Read it another way").click()
    page.get_by_role("textbox", name="Missing codes").fill("-1; 3")
    press(page, "Read it again")
    expect(page.locator(".columns tr", has_text="size")).to_contain_text("6.7%")
    expect(page.locator(".facts")).to_contain_text("SHIFT-JIS")


def test_a_workbook_is_read_by_sheet_date_order_and_header_row(page, start):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as workbook:
        churn(40).write_excel(workbook, "Customers")
        days = [f"0{1 + n % 9}/0{1 + n % 4}/2024" for n in range(30)]
        pl.DataFrame({"opened": days, "size": [n % 7 for n in range(30)]}).write_excel(workbook, "Orders")
    start("book.xlsx", file.getvalue())
    page.get_by_label("Type of age").select_option("Category")
    expect(
        page.locator(".columns tr", has=page.get_by_label("Type of age")).locator(".levels")
    ).to_be_visible()
    page.get_by_text("Read it another way").click()
    page.get_by_role("combobox", name="Sheet").select_option("Orders")
    press(page, "Read it again")
    press(page, "The day comes first")
    expect(page.locator(".columns tr", has_text="opened")).to_contain_text("2024-04-0")
    page.get_by_role("textbox", name="Header row").fill("0")
    press(page, "Read it again")
    expect(page.locator(".lead")).to_contain_text("31 rows and 2 columns")


def test_leaks_types_and_roles(page, server, start):
    table = churn(400).with_columns(
        refund=(pl.col("churned") == "yes") * 25, **{"<b>code</b>": pl.int_range(400) % 4}
    )
    start("leaky.csv", table)
    expect(page.locator(setting("target"))).to_have_value("churned")
    expect(page.get_by_role("radio", name=re.compile("^yes"))).to_be_checked()
    expect(page.locator(".schema-sentences")).to_contain_text("The id is 'customer_id'.")
    leak = page.locator(".notice.danger", has_text="Likely leak")
    expect(leak).to_contain_text("refund")
    expect(page.get_by_label("Role of refund")).to_have_value("feature")

    press(page, "It is known in time")
    expect(leak).to_have_count(0)
    press(page, "Leave out 'refund'")
    expect(page.locator(".plan")).to_contain_text("No obvious leak")
    expect(page.get_by_label("Role of refund")).to_have_value("left-out")

    page.get_by_label("Role of monthly_fee").select_option("Amount")
    page.get_by_label("Role of region").select_option("Left out")  # before the last change has been drawn
    expect(page.locator(".plan")).to_contain_text(re.compile("Amount: monthly_fee.*region"))
    page.get_by_label("Type of <b>code</b>").select_option("Category")
    expect(page.locator(".columns tr", has_text="<b>code</b>").locator(".levels")).to_be_visible()
    assert server.get("/api/projects/leaky/datasets")["datasets"][0]["options"]["types"] == {
        "<b>code</b>": "category"
    }

    page.locator(setting("target")).select_option("customer_id")
    expect(page.locator("#projects-plan")).to_contain_text("400 different values")
    press(page, "Train")
    expect(page.locator(".toast")).to_contain_text("400 different values")
    settings = remembered(server, "leaky")["settings"]
    assert (settings["exclude"], settings["amount"], settings["positive"]) == (
        ["refund", "region"],
        "monthly_fee",
        None,
    )


def test_snapshots_are_stated_asked_about_and_declined(page, server, start):
    sentences, questions = page.locator(".schema-sentences"), page.locator(".questions li")
    start("march.csv", churn(300))
    expect(questions).to_have_count(2)
    press(page, "No, only once")
    expect(sentences).to_contain_text("One row for each customer, which occurs once.")
    expect(questions).to_have_count(0)

    start("months.csv", snapshots())
    expect(sentences).to_contain_text("One row for each customer and month.")
    expect(page.locator(".plan")).to_contain_text("forward-in-time")
    expect(questions).to_have_count(1)
    page.get_by_label("How many days later").fill("60")
    page.keyboard.press("Enter")
    expect(sentences).to_contain_text("The outcome is known after 60 days.")
    page.get_by_text("Change the schema").click()
    page.get_by_label("Time zone").focus()
    page.get_by_label("Time zone").select_option("Europe/Berlin")
    expect(sentences).to_contain_text("Europe/Berlin")
    page.locator(setting("time")).select_option("None")
    expect(page.locator(".plan")).to_contain_text("stratified")
    assert server.get("/api/projects/months/schema")["declined"] == ["time"]

    press(page, "Train")
    run = wait_for(lambda: page.wait_for_timeout(50) or server.get("/api/projects/months/runs")["runs"])[0]
    used = server.get(f"/api/trainings/{run['training']}")["settings"]
    assert [used[name] for name in ("id", "time", "row", "outcome_delay_days", "time_zone")] == [
        "customer_id", None, "snapshot", 60, "Europe/Berlin",
    ]  # fmt: skip


def test_versions_are_added_compared_and_deleted(page, server, tmp_path):
    server.upload("versions", churn(100))
    later = tmp_path / "later.csv"
    churn(60, seed=1).write_csv(later)
    page.on(
        "dialog", lambda dialog: dialog.accept() if "Delete later.csv" in dialog.message else dialog.dismiss()
    )
    page.goto("/projects/versions/data")
    page.get_by_label("What the new file does").select_option("adds to the rows")
    upload(page, "#dataset-upload", later)
    expect(page.locator(".lead")).to_contain_text("160 rows")
    expect(page.locator(".notice.accent")).to_contain_text("100")
    share = pl.concat([churn(100), churn(60, seed=1)])["churned"].eq("yes").mean()
    expect(page.get_by_role("radio", name=f"yes ({share:.1%})")).to_be_checked()

    press(page, "Delete this project")
    page.get_by_role("button", name="Delete", exact=True).first.click()
    expect(page.locator(".lead")).to_contain_text("100 rows")

    page.evaluate("window.confirm = () => true")
    press(page, "Delete this project")
    expect(page.locator(".toast")).to_contain_text("“versions” has been deleted")
    page.go_back()
    expect(page.locator(".page-error")).to_contain_text("no project named 'versions'")


def test_settings_reach_the_training_and_a_late_predictor_is_dropped(page, server):
    earlier = server.train("again", churn(400), "churned", models=["dummy"], folds=3)["runs"][0]["id"]
    page.goto(f"/projects/again/train?run={earlier}")
    page.get_by_text("More settings").click()
    expect(page.get_by_label("Folds")).to_have_value("3")
    page.get_by_role("checkbox", name="Ridge").check()
    expect(page).not_to_have_url(re.compile("run="))
    page.get_by_label("Scaling").select_option("Min-max")
    expect(page.locator("summary", has_text="More settings")).to_contain_text("2 settings changed")
    page.get_by_label("Columns to leave out").select_option("region")
    expect(page.locator(".plan")).to_contain_text("region (your choice)")
    page.get_by_role("button", name="Remove region").click()
    expect(page.locator(".plan")).not_to_contain_text("region")
    page.get_by_label("Seed").fill("7")
    press(page, "Train")

    questions = page.locator(".questions li")
    expect(questions).to_have_count(3)
    settings = remembered(server, "again")["settings"]
    assert [settings[name] for name in ("models", "folds", "scaler", "seed")] == [
        ["dummy", "ridge"],
        3,
        "minmax",
        7,
    ]
    late, known = (questions.nth(place).locator("strong").inner_text() for place in (0, 1))
    questions.nth(1).get_by_role("button", name="Known").click()
    expect(questions).to_have_count(2)
    questions.first.get_by_role("button", name="No, retrain without it").click()
    expect(page.locator(".toast")).to_contain_text(late)
    expect(page.locator("#leaderboard tbody tr")).to_have_count(2)
    expect(page.locator(".job")).to_have_count(0)
    runs = server.get("/api/projects/again/runs")["runs"]
    assert not [feature for feature in runs[0]["coefficients"] if late in feature]
    assert [run["archived"] for run in runs] == [False, False, True, True, True]
    assert remembered(server, "again")["confirmed"] == [known]


def test_a_wide_table_is_paged_and_searched(page, server):
    values = np.random.default_rng(0).normal(size=(20, 600)).round(2)
    server.upload("wide", pl.DataFrame(values, [f"gene_{place}" for place in range(600)]))
    page.goto("/projects/wide/data")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".column-name").first).to_have_text("gene_25")
    page.get_by_placeholder("Find a column").fill("GENE_29")
    expect(page.locator(".column-name")).to_have_count(11)
    page.go_back()
    expect(page.locator(".column-name").first).to_have_text("gene_25")

    page.locator(setting("target")).focus()
    page.keyboard.type("gene_150")
    wait_for(lambda: page.wait_for_timeout(50) or remembered(server, "wide")["settings"])
    assert remembered(server, "wide")["settings"]["target"] == "gene_150"


def test_the_keyboard_the_scheme_and_a_phone(page, server):
    server.upload("100% ü?", churn(100))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/")
    page.get_by_role("link", name="100% ü?").press("Enter")
    page.locator(".term", has_text="Positive label").focus()
    expect(page.locator("#tooltip")).to_contain_text("The outcome that you want to catch")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    page.locator("#scheme").press("Enter")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-scheme", "dark")
    expect(page.locator(".project-name")).to_have_text("100% ü?")
