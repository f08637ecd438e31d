"""The HTML report: complete, self-contained, free of rows, and with names as they were typed."""

from html.parser import HTMLParser

from baseliner.decisions.records import Costs, Matrix, PointRequest
from baseliner.decisions.wording import exact, money_estimate
from baseliner.modeling.metric_catalog import format_score
from baseliner.services.deployment import thresholds
from baseliner.services.evaluation import costs, pricing
from tests.views import tables


class Reading(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.parts = set(), set(), []
        self.feed(page)
        self.text = " ".join("".join(self.parts).split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.parts.append(data)


def test_the_report_has_the_scores_and_follows_the_saved_threshold(trained, workspace, client, cli, tmp_path):
    frame, target = tables.table_for("binary")
    dummy, lasso = trained(frame, target, models=["dummy", "lasso"])

    def report():
        return Reading(client.get(f"/api/runs/{lasso.id}/report").text).text

    text = report()
    assert all(format_score(run.metrics["log_loss"].value) in text for run in (dummy, lasso))
    assert all(
        part in text for part in ("The lasso beats the dummy", "support_tickets", "No threshold or costs")
    )
    assert not any(customer in text for customer in frame["customer_id"])

    prices = Costs(prices=Matrix(fp=10, fn=200), currency="$")
    costs.save_costs(workspace, "p", prices)
    advice = pricing.recommend(workspace, lasso.id, prices)
    text = report()
    assert f"latest costs recommend: flag at {exact(advice.threshold)}" in text
    assert f"expected cost is {money_estimate(advice.expected_cost_per_row, prices)} per 1,000 rows" in text
    assert f"{advice.tp} caught{advice.fn} missed" in text

    thresholds.save_point(workspace, lasso.id, PointRequest(costs=prices, threshold=0.4))
    assert "saved operating point: flag at 0.4." in (text := report())
    assert "cheapest choice under these costs is another" in text
    assert cli("report", lasso.id, "--out", tmp_path / "r.html").exit_code == 0
    assert Reading((tmp_path / "r.html").read_text("utf-8")).text == text
    assert "Cannot use" in cli("report", lasso.id, "--out", tmp_path / "no" / "r.html").stderr


def test_names_stay_text_in_the_report_and_in_csv_files(trained, client):
    (run,) = trained(tables.awkward(), tables.TARGET, models=["ridge"])
    page = Reading(client.get(f"/api/runs/{run.id}/report").text)
    assert all(
        name in page.text
        for name in (tables.LINK, tables.QUOTED, tables.SCRIPT, tables.TARGET, *tables.LEVELS)
    )
    assert not page.tags & {"a", "b", "i", "img", "script", "link"}
    assert not page.attributes & {"href", "src"}
    file = client.get(
        f"/api/runs/{run.id}/views/segments", query_string={"column": tables.SCRIPT, "format": "csv"}
    )
    assert "=1+1" in file.text
    assert not any(line.lstrip('"').startswith("=") for line in file.text.splitlines())
