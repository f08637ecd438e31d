from playwright.sync_api import expect

from tests.support.browser import accessibility_faults
from tests.support.server import Server
from tests.support.tables import churn

PASSWORD = "a long password"


def test_from_the_first_account_to_a_token_and_the_jobs_page(page, home):
    with Server(home, "--workers", 0) as server:
        server.post("/api/projects/p/datasets", churn(20).write_csv().encode())
        page.goto(f"{server.url}/team")
        page.get_by_label("Name").fill("first")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Add the account").click()

        expect(page.get_by_role("heading", name="Log in to Baseliner")).to_be_visible()
        assert accessibility_faults(page) == []
        page.get_by_label("Name").fill("first")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")

        page.get_by_role("link", name="Jobs").click()
        expect(page.get_by_text("No worker is alive")).to_be_visible()
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("Nothing is waiting or running.")).to_be_visible()

        page.get_by_role("link", name="Account").click()
        page.get_by_label("What will use the new token?").fill("<b>nightly</b>")
        page.get_by_role("button", name="Make a token").click()
        server.headers["Authorization"] = f"Bearer {page.locator('.secret').inner_text()}"
        assert server.get("/api/tokens")[0]["label"] == "<b>nightly</b>"
        expect(page.get_by_role("cell", name="<b>nightly</b>")).to_be_visible()

        assert accessibility_faults(page) == []

        page.get_by_role("link", name="Team").click()
        expect(page.get_by_role("radiogroup", name="Role of first")).to_be_visible()
        assert accessibility_faults(page) == []
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("radio", name="Viewer").click()  # refused, or nobody would be an admin
        expect(page.locator(".toast.danger")).to_be_visible()
        expect(page.get_by_role("radio", name="Admin")).to_be_checked()

        page.go_back()
        page.get_by_role("button", name="Log out").click()
        expect(page.get_by_role("heading", name="Log in to Baseliner")).to_be_visible()
