"""The dashboard in Chromium, from a click until the page has drawn its last plot."""

import time
from pathlib import Path

from playwright.sync_api import Locator, Page, sync_playwright

from benchmarks.waits.http import SETTLING_SECONDS
from benchmarks.waits.loans import Files
from benchmarks.waits.watch import Watch
from tests.support.programs import require
from tests.support.server import Server

PATIENCE = 900_000  # milliseconds
MARK = "performance.clearResourceTimings()"  # so that only a later answer of the server counts
DRAWN = """() => {
    const shown = (kind) => [...document.querySelectorAll(kind)].filter((one) => one.checkVisibility());
    return performance.getEntriesByType("resource").some(({ name }) => name.includes("_dash-update"))
        && !baseliner.isBusy()
        && !shown(".skeleton, .job, .drop-zone[data-state=busy]").length
        && shown(".graph").every((plot) => plot.querySelector(".main-svg"));
}"""


def use(watch: Watch, files: Files, home: Path) -> None:
    with Server(home) as server, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=require("chromium")).new_page(base_url=server.url)
        page.set_default_timeout(PATIENCE)
        time.sleep(SETTLING_SECONDS)
        _work(watch, files, page)


def _work(watch: Watch, files: Files, page: Page) -> None:
    def drawn(sign: Locator | None = None) -> None:
        if sign:
            sign.first.wait_for()
        page.wait_for_function(DRAWN)
        assert not page.locator(".page-error").count(), page.inner_text("main")

    def load(feature: str, url: str) -> None:
        with watch(feature):
            page.goto(url, wait_until="commit")
            drawn(page.locator("main h1"))

    def click(feature: str, control: Locator, sign: Locator | None = None) -> None:
        control.first.wait_for()
        page.wait_for_function("() => !baseliner.isBusy()")
        page.evaluate(MARK)
        with watch(feature):
            control.first.dispatch_event("click")
            drawn(sign)

    def drop(feature: str, zone: Locator, file: Path, sign: Locator | None = None) -> None:
        with page.expect_file_chooser() as chooser:
            zone.first.click()
        page.evaluate(MARK)
        with watch(feature):
            chooser.value.set_files(file)
            drawn(sign)

    def link(name: str) -> Locator:
        return page.get_by_role("link", name=name, exact=True)

    def button(name: str) -> Locator:
        return page.get_by_role("button", name=name)

    load("first paint", "/")
    drop("read a table", page.locator(".drop-target"), files.history, page.locator(".plan"))
    click("default training", button("Train"), page.locator("#leaderboard tbody tr:nth-child(5)"))
    to_lasso = page.locator("#leaderboard").get_by_role("link", name="Lasso")
    lasso = to_lasso.first.get_attribute("href") or ""
    click("a run's overview", to_lasso, page.locator(".run-tabs"))
    load("a shared link to a run", lasso)
    for tab in page.locator(".run-tabs a").all_inner_texts()[1:]:
        click(f"view: {tab.lower()}", link(tab))
    click("history", link("History"))
    click("leaderboard", link("Runs"))
    load("threshold, by a shared link", f"{lasso}/threshold?fp=400&fn=0.6&amount=principal")
    click("promote", button("Promote"), page.get_by_text("is live"))
    drop("score a file", page.locator(".drop-target"), files.batch, link("Download"))
    click("health", link("Monitoring"), button("Send a batch"))
    for zone, file, feature in (
        ("Send a batch", files.batch, "monitor a batch"),
        ("Send outcomes", files.outcomes, "join outcomes"),
    ):
        link("Upload").click()
        drop(f"{feature}: preview", button(zone), file, page.locator("#monitoring-preview"))
        if button("Continue").count():
            click(f"{feature}: with its date", button("Continue"), button("Check again"))
        click(feature, button("Add"), link("See the batches"))
    link("Retraining").click()
    click("retrain", button("Retrain"), page.locator("main table"))
    link("Replay").click()
    click("replay", button("Replay"), page.locator("main .graph"))
