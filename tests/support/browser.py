"""Operating the dashboard's controls as a user does."""


def choose(page, dropdown, option):
    page.locator(dropdown).click()
    page.locator(".dash-dropdown-content").get_by_role("option", name=option, exact=True).click()


def upload(page, zone, path):
    with page.expect_file_chooser() as chooser:
        page.locator(f"{zone} .drop-target").click()
    chooser.value.set_files(path)
