"""Operating and checking the dashboard as a user does."""

from axe_playwright_python.sync_playwright import Axe


def upload(page, zone, path):
    with page.expect_file_chooser() as chooser:
        page.locator(f"{zone} .drop-target").click()
    chooser.value.set_files(path)


def accessibility_faults(page):
    """What axe-core finds once every fold-out is open."""
    page.evaluate("document.querySelectorAll('details').forEach((details) => (details.open = true))")
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    violations = page.evaluate("axe.run({resultTypes: ['violations']}).then((found) => found.violations)")
    return [(each["id"], node["html"][:200]) for each in violations for node in each["nodes"]]
