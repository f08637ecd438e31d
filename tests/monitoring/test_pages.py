import polars as pl
import pytest

from baseliner.services.admin import demo
from baseliner.services.monitoring import health
from baseliner.services.retraining.remedies import list_retrainings
from tests.monitoring.laws import amounts, customers, outside, tiers
from tests.support.dashboard import CALLBACKS, page_request

KINDS = {
    "many classes": (tiers, "ridge", {}),
    "regression": (amounts, "lasso", {}),
    "outside scores": (outside, "external", {"scores": "risk"}),
    "dummy": (customers, "dummy", {}),
}


def drawn(client, url):
    return client.post(CALLBACKS, json=page_request(url)).text


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_has_its_pages(kind, live, send, client):
    law, model, settings = KINDS[kind]
    live(law(1000, 0), model, settings=settings)
    send(law(300, 1))
    send(law(300, 2).drop("churned", "spend").with_columns(pl.col("tickets") + 2, plan=pl.lit("new")))
    for query in ("", "?period=1", "?column=plan", "?column=calls"):
        assert "Over time" in drawn(client, f"/projects/p/monitoring{query}")
    assert "batch.csv" in drawn(client, "/projects/p/monitoring/files")
    assert "Not retrained yet" in drawn(client, "/projects/p/monitoring/retraining")
    assert "Automatic retraining" in drawn(client, "/projects/p/monitoring/settings")


def test_the_demo_tells_its_story(workspace, client):
    project = demo.submit_demo(workspace)
    assert demo.submit_demo(workspace) == project
    told = {
        (one.alert.kind, one.alert.column, bool(one.resolved_at))
        for one in health.list_alerts(workspace, project, 99)
    }
    assert told >= {
        ("missing", "tenure_months", True),
        ("drift", "support_tickets", True),
        ("relation", None, True),
        ("unseen", "payment", False),
    }
    (retraining,) = list_retrainings(workspace, project, 9)
    assert (retraining.challenge.standing, retraining.promoted) == ("better", 2)
    assert "The data needs a look" in drawn(client, f"/projects/{project}/monitoring")
