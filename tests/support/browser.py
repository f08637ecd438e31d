"""Operating the dashboard's controls as a user does."""


def upload(page, zone, path):
    with page.expect_file_chooser() as chooser:
        page.locator(f"{zone} .drop-target").click()
    chooser.value.set_files(path)
