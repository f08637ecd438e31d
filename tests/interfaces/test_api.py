import io
import re
import zlib

import polars as pl
import pytest
from sklearn.metrics import log_loss

from tests.support.tables import churn, csv_file


def test_upload_train_and_page_through_the_runs(client):
    base = "/api/projects/Kündigung & co"
    accepted = client.post(f"{base}/datasets?filename=../../t.csv", data=csv_file(churn(600)))
    assert accepted.status_code == 202
    assert client.get(f"/api/jobs/{accepted.json['job']}").json["result"]["rows"] == 600
    assert client.get(f"{base}/datasets").json["datasets"][0]["sources"][0]["filename"] == "t.csv"

    order = {"dataset": accepted.json["dataset"], "target": "churned", "models": ["dummy", "ridge", "lasso"]}
    job = client.get(f"/api/jobs/{client.post(f'{base}/trainings', json=order).json['job']}").json
    assert (job["state"], job["progress"], job["result"]["positive"]) == ("done", 1, "yes")

    first = client.get(f"{base}/runs?limit=2").json
    second = client.get(f"{base}/runs?limit=2&before={first['next']}").json
    assert (first["runs"] + second["runs"], second["next"]) == (job["result"]["runs"][::-1], None)

    run = first["runs"][0]
    scored = pl.read_csv(io.BytesIO(client.get(f"/api/runs/{run['id']}/predictions").data))
    assert log_loss(scored["actual"], scored["score"]) == pytest.approx(run["metrics"]["log_loss"]["value"])


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("GET", "/api/nothing", None, 404, "no such route"),
        ("GET", "/api/projects/p/trainings", None, 405, "POST"),
        ("GET", "/api/projects/absent/runs", None, 404, "absent"),
        ("GET", "/api/projects/p/runs?limit=0", None, 400, "limit"),
        ("GET", "/api/projects/p/runs?limt=5", None, 400, "limt"),
        ("GET", "/api/jobs/abc", None, 400, "job"),
        ("GET", f"/api/runs/{2**62}", None, 404, "no run"),
        ("POST", "/api/projects/../datasets", b"x\n1\n", 400, "cannot name a project"),
        ("POST", "/api/projects/p/trainings", b"{", 400, "JSON"),
        ("POST", "/api/projects/p/trainings", b'{"dataset": "d", "tagret": "y"}', 400, "tagret"),
        ("POST", "/api/projects/p/trainings", b'{"dataset": "d", "models": ["svm"]}', 400, "svm"),
        ("POST", "/api/projects/p/trainings", b'{"dataset": "d", "target": "y"}', 404, "no dataset"),
        pytest.param("POST", "/api/projects/p/trainings", b" " * 20_000_001, 413, "20 MB", id="large"),
    ],
)
def test_errors_are_json(client, method, path, body, status, cause):
    answer = client.open(path, method=method, data=body)
    assert answer.status_code == status
    assert cause in answer.json["error"]


@pytest.mark.parametrize("path", ["/", "/healthz", "/api/projects", "/_dash-layout"])
def test_other_hosts_and_origins_are_refused(client, path):
    assert client.get(path, headers={"Origin": "http://localhost"}).status_code == 200
    assert client.get(path, headers={"Host": "elsewhere.example"}).status_code == 400
    for origin in ("http://elsewhere.example", "http://localhost:9", "null"):
        assert client.get(path, headers={"Origin": origin}).status_code == 403


def test_the_openapi_document_is_whole(client):
    answer = client.get("/api/openapi.json")
    paths, schemas = answer.json["paths"], answer.json["components"]["schemas"]
    operations = [operation for path in paths.values() for operation in path.values()]
    assert set(re.findall(r'"#/components/schemas/([^"]+)"', answer.text)) <= set(schemas)
    assert all(operation["summary"] for operation in operations)
    assert len({operation["operationId"] for operation in operations}) == len(operations)
    assert "202" in paths["/api/projects/{project}/trainings"]["post"]["responses"]
    assert {"dataset", "target", "holdout"} <= set(schemas["TrainingRequest"]["properties"])


def test_scripts_are_compressed_and_kept_until_they_change(client):
    page, gzip = client.get("/").text, {"Accept-Encoding": "gzip, deflate"}
    style = re.search(r'"(/assets/base\.css[^"]*)"', page)[1]
    plotly = re.search(r'"([^"]*plotly\.min\.js)"', page)[1]
    with client.get(style, headers=gzip) as answer:
        assert answer.cache_control.immutable
    with client.get(style.partition("?")[0]) as answer:
        assert not answer.cache_control.max_age
    first, plain = client.get(plotly, headers=gzip), client.get(plotly)
    assert zlib.decompress(first.data, 31) == plain.data
    assert len(first.data) < len(plain.data) / 2
    assert client.get(plotly, headers=gzip | {"If-None-Match": first.headers["ETag"]}).status_code == 304
    assert not client.get("/api/projects").cache_control.max_age
