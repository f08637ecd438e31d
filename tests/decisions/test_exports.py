"""Each export gives Baseliner's own scores."""

import io
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import datetime, timedelta

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sqlalchemy as sa

from baseliner.errors import UserError
from baseliner.modeling.model import load_model
from baseliner.services.deployment.exports import export_run
from tests.support.tables import churn

ODD = 'it\'s "odd" %s'
EPOCH = datetime.fromisoformat("1970-01-01")
RICH = {"degree": 2, "interactions": True, "splines": True}
CASES = {
    "plain": ("churned", {}),
    "expanded": ("churned", RICH),
    "softmax": ("contract", {}),
    "one against the rest": ("contract", {"multiclass": "one-vs-rest"}),
    "regression": ("monthly_fee", {}),
    "log target": ("monthly_fee", {"log_target": True}),
}


def table(rows, seed):
    rng = np.random.default_rng(seed)
    levels = ["o'clock", "x; DROP TABLE input", None, *(f"rare {seed} {number}" for number in range(20))]
    times = [
        None if hours % 17 == 0 else EPOCH + timedelta(days=20_000) + timedelta(hours=int(hours))
        for hours in rng.integers(0, 20_000, rows)
    ]
    return (
        churn(rows, seed)
        .drop("customer_id", "region", "usage_hours", "support_tickets")
        .with_columns(
            pl.Series(ODD, rng.choice(np.array(levels), rows, p=[0.5, 0.3, 0.1] + [0.005] * 20).tolist()),
            pl.Series("joined", times),
            pl.Series("branch", rng.choice(np.array(["01", "02", "07", None]), rows).tolist()),
            pl.Series("member", rng.choice(["true", "false"], rows)),
        )
    )


def by_the_json(document, row):
    """What the manual says that the JSON means."""

    def factor(column, kind, shift=0.0, level=None):
        value = row[column]
        if kind in ("missing", "level"):
            return float(value == level)
        if value is None:
            return np.nan
        if document["columns"][column] == "date":
            value = (value - EPOCH) / timedelta(days=1)
        return max(value - shift, 0) if kind == "hinge" else value - shift

    terms = [np.prod([factor(**one) for one in term["factors"]]) for term in document["features"]["terms"]]
    values = np.where(np.isnan(terms), document["fill"], terms).tolist()
    for category in document["features"]["categories"]:
        value = row[category["column"]]
        if category["part"] and value:
            value = str(
                {"month": value.month, "weekday": value.isoweekday(), "hour": value.hour}[category["part"]]
            )
        values += [value == level for level in category["levels"]]
        values += [value not in (category["reference"], *category["levels"])] * category["pooled"]
    predictor = np.array(document["coef"]) @ values + document["bias"]
    sigmoid, power = 1 / (1 + np.exp(-predictor)), np.exp(predictor)
    capped = np.minimum(power, np.exp(document["ceiling"] or np.inf))
    shares = {"softmax": power / power.sum(), "one-vs-rest": sigmoid / sigmoid.sum()}
    return (shares | {"identity": predictor, "log": capped, "logistic": sigmoid})[document["link"]]


def by_sql(workspace, run, rows, url, dialect):
    query = export_run(workspace, run, "sql", dialect).data.decode()
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        pd.DataFrame(rows.to_dict(as_series=False)).rename(columns={ODD: "odd"}).to_sql("input", connection)
        cursor = connection.connection.cursor()
        cursor.execute('ALTER TABLE input RENAME odd TO "it\'s ""odd"" %s"')
        cursor.execute(query)
        return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])


def promote_and_score(client, run, rows, **order):
    job = client.post("/api/projects/p/promotions", json={"run": run.id, **order}).json["job"]
    assert client.get(f"/api/jobs/{job}").json["error"] is None
    job = client.post("/api/projects/p/scorings", data=rows.write_csv()).json["job"]
    return pl.read_csv(client.get(f"/api/projects/p/scorings/{job}").data)


@pytest.mark.parametrize("case", CASES)
def test_linear_exports(workspace, client, trained, postgresql, case):
    target, settings = CASES[case]
    (run,) = trained(table(1500, 0), target, models=["ridge"], penalty=0.01, **settings)
    rows = table(200, 1).drop(target)
    if "log_target" in settings:
        rows[0, "tenure_months"], rows[1, "tenure_months"] = 1e5, -1e5  # one of them meets the ceiling
    ours = promote_and_score(client, run, rows, **({"threshold": 0.3} if run.task == "binary" else {}))
    names = [name for name in ours.columns if name.startswith("score_")] or ["score"]
    expected = pytest.approx(ours.select(names).to_numpy(), rel=1e-6)

    document = json.loads(export_run(workspace, run.id, "json").data)
    assert np.array([by_the_json(document, row) for row in rows.iter_rows(named=True)]) == expected

    pipeline = joblib.load(io.BytesIO(client.get(f"/api/runs/{run.id}/export?format=joblib").data))
    frame = pd.read_csv(
        io.StringIO(rows.select(rows.columns[::-1]).with_columns(extra=1).write_csv()), parse_dates=["joined"]
    )
    found = pipeline.predict(frame)[:, None] if run.task == "regression" else pipeline.predict_proba(frame)
    assert found[:, -len(names) :] == expected

    for url, dialect in (("sqlite://", "sqlite"), (postgresql.new_database(), "postgresql")):
        scored = by_sql(workspace, run.id, rows, url, dialect)
        assert scored[names].to_numpy(float) == expected
        if run.task == "binary":
            assert scored["decision"].astype(bool).tolist() == ours["decision"].cast(bool).to_list()
    if run.task == "binary":
        assert document["decision"] == {"threshold": 0.3}
        assert (pipeline.predict(frame) == "yes").tolist() == ours["decision"].cast(bool).to_list()


def test_the_pipeline_loads_without_baseliner(cli, trained, tmp_path):
    (run,) = trained(table(600, 0), "churned", models=["ridge"], penalty=0.01, **RICH)
    assert "not been promoted" in cli("export", run.id, "--out", tmp_path / "model.joblib").stdout
    program = "import sys, joblib; sys.modules['baseliner'] = sys.modules['polars'] = None; "
    program += "print(joblib.load('model.joblib').classes_)"
    assert (
        subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "['no' 'yes']\n"
    )


def test_the_row_by_row_rule_exports_as_sql_and_never_as_a_threshold(workspace, client, trained):
    (run,) = trained(table(1500, 0), "churned", models=["lasso"])
    costs = {"prices": {"form": "action", "price": 10, "worth": 2, "success": 0.3}, "amount": "age"}
    rows = table(300, 1)
    ours = promote_and_score(client, run, rows, costs=costs, rule="gain")["decision"].cast(bool).to_list()
    assert 10 < sum(ours) < 290
    assert by_sql(workspace, run.id, rows, "sqlite://", "sqlite")["decision"].astype(bool).tolist() == ours
    with pytest.raises(UserError, match="row by row"):
        export_run(workspace, run.id, "joblib")


def test_a_model_of_many_columns_fits_in_sqlite(workspace, trained):
    rng = np.random.default_rng(0)
    wide = (
        pl.DataFrame(rng.normal(size=(40, 1100)))
        .rename(lambda name: f"x{name[7:]}")
        .with_columns(y=np.arange(40) % 2)
    )
    (run,) = trained(wide, "y", models=["ridge"], penalty=1.0)
    with closing(sqlite3.connect(":memory:")) as database:
        pd.DataFrame(wide.to_dict(as_series=False)).to_sql("input", database)
        scores = pd.read_sql(export_run(workspace, run.id, "sql", "sqlite").data.decode(), database)["score"]
    assert ((scores > 0.5) == wide["y"].to_numpy()).all()


def test_trees_export_as_they_are_stored(workspace, client, trained):
    (run,) = trained(churn(600), "churned", models=["boosting"])
    ours = promote_and_score(client, run, churn(100, 1), threshold=0.3)["score"].to_numpy()
    assert load_model(export_run(workspace, run.id, "npz").data).predict(churn(100, 1)) == pytest.approx(ours)
    assert "exports as .npz" in client.get(f"/api/runs/{run.id}/export?format=sql").json["error"]
