"""axe-core on every page. The login and account pages are checked where a team is set up."""

import pytest

from baseliner.dashboard.app import AREAS
from baseliner.dashboard.run.pages import TABS
from tests.support.browser import accessibility_faults
from tests.views.tables import table_for

PROJECT = "accessible"
DRAWN = "() => !baseliner.isBusy() && !document.querySelector('.job:not([data-state=ended]), .graph:empty')"


@pytest.fixture(scope="module")
def addresses(server):
    for rows in (300, 400):
        settings = {"models": ["dummy", "lasso"], "folds": 2, "time": "joined"}
        dummy, lasso = server.train(PROJECT, *table_for("binary", rows), **settings)["runs"]
    server.finished(
        server.post(f"/api/projects/{PROJECT}/promotions", {"run": lasso["id"], "threshold": 0.3})["job"]
    )
    queries = {
        "Threshold": "?fp=1&fn=5&amount=monthly_fee",
        "Compare runs": f"?runs={dummy['id']},{lasso['id']}",
    }
    found = []
    for page in (page for area in AREAS for page in area.PAGES):
        path = page.rule.replace("<project>", PROJECT)
        if "<" in path:
            path = path[: path.index("<")] + str(lasso["id"]) + path[path.index(">") + 1 :]
        found.append(path + queries.get(page.title, ""))
        if page.title == "Run":
            found += [f"{path}?view={view}" for view in TABS if view]
    return found


@pytest.mark.parametrize(("width", "scheme", "start"), [(1280, "light", 0), (390, "dark", 1)])
def test_no_page_has_a_fault_or_is_wider_than_the_screen(page, addresses, width, scheme, start):
    """The pages share their parts, so half are seen on a light desktop and half on a dark phone."""
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    page.goto("/")
    page.locator("h1").wait_for()
    for address in addresses[start::2]:
        page.evaluate("(address) => baseliner.navigate(address)", address)
        page.wait_for_function(DRAWN)
        assert accessibility_faults(page) == [], address
        assert page.evaluate("document.documentElement.scrollWidth") <= width, address
