import io
import subprocess
import sys

import polars as pl
import pytest
from sklearn.metrics import accuracy_score, roc_auc_score

from baseliner.cli.runs import train
from baseliner.modeling.records import TrainingSettings
from tests.support.tables import churn


@pytest.fixture
def file(tmp_path):
    churn(800).write_csv(tmp_path / "march.csv")
    return tmp_path / "march.csv"


def test_from_a_file_to_predictions(cli, file):
    assert cli.json("inspect", file)["rows"] == 800
    result = cli.json("train", file, "--target", "CHURNED", "--model", "lasso", "--holdout", 0)
    assert cli.json("runs", "--project", "march") == result["runs"]
    (run,) = result["runs"]
    scored = pl.read_csv(io.StringIO(cli("predictions", run["id"]).stdout))
    assert scored["actual"].to_list() == (churn(800)["churned"] == "yes").to_list()
    folds = [roc_auc_score(fold["actual"], fold["score"]) for fold in scored.partition_by("fold")]
    assert sum(folds) / 5 == pytest.approx(run["metrics"]["roc_auc"]["value"])


def test_predictions_of_many_classes_name_their_labels(cli, file):
    (run,) = cli.json("train", file, "--target", "contract", "--model", "ridge", "--holdout", 0)["runs"]
    scored = pl.DataFrame(cli.json("predictions", run["id"]))
    assert scored["actual"].to_list() == churn(800)["contract"].to_list()
    assert accuracy_score(scored["actual"], scored["predicted"]) == pytest.approx(
        run["metrics"]["accuracy"]["value"]
    )


def test_tables_for_people_hold_no_commands_for_the_terminal(cli, tmp_path):
    churn(300).rename({"age": "[red]age\x1b[2J"}).write_csv(tmp_path / "t.csv")
    shown = cli("inspect", tmp_path / "t.csv").stdout
    assert "[red]age" in shown
    assert "\x1b" not in shown
    assert "0.500" in cli("train", tmp_path / "t.csv", "--target", "churned", "--model", "dummy").stdout
    assert "dummy" in cli("runs", "--project", "t").stdout
    assert "t.csv" in cli("datasets", "--project", "t").stdout
    assert cli("delete", "--project", "t", "--yes").exit_code == 0
    assert cli.json("projects") == []


def test_a_label_with_a_line_break_stays_on_its_line(cli, tmp_path):
    table = churn(300).with_columns(pl.col("churned").replace("yes", "left\nearly"))
    table.write_csv(tmp_path / "t.csv")
    options = "--target", "churned", "--positive", "left\nearly", "--model", "dummy"
    assert "churned = left early, cross-validated" in cli("train", tmp_path / "t.csv", *options).stdout


def test_every_training_setting_has_an_option_with_the_same_default():
    options, settings = {option.name: option for option in train.params}, TrainingSettings(target="y")
    assert set(settings.__struct_fields__) <= set(options)
    for name, option in options.items():
        if isinstance(option.default, str | int | float) and hasattr(settings, name):
            assert option.default == getattr(settings, name)


def test_a_bad_setting_of_the_operator_is_named(cli, monkeypatch):
    monkeypatch.setenv("BASELINER_DATABASE_URL", "nonsense")
    done = cli("projects")
    assert done.exit_code == 2
    assert "BASELINER_DATABASE_URL" in done.stderr


def test_help_and_the_package_import_nothing_heavy():
    heavy = ["numpy", "polars", "numba", "sklearn", "sqlalchemy", "flask", "dash", "celery"]
    program = f"import sys, baseliner.cli.main; print([name for name in {heavy} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_the_only_project_needs_no_name(cli, file):
    assert "no project yet" in cli("runs").stderr
    trained = cli.json("train", file, "--target", "churned", "--model", "dummy")
    assert cli.json("runs") == trained["runs"]
    cli.json("train", file, "--target", "churned", "--model", "dummy", "--project", "april")
    assert "'april', 'march'" in cli("runs").stderr


def test_a_capacity_limit_is_priced_and_a_file_past_it_is_named(cli, file, tmp_path):
    (run,) = cli.json("train", file, "--target", "churned", "--model", "ridge")["runs"]
    costs = run["id"], "--cost-fp", 10, "--cost-fn", 100
    free, held = cli.json("threshold", *costs), cli.json("threshold", *costs, "--max-flagged", "10%")
    assert "unlimited" not in [other["name"] for other in free["alternatives"]]
    (unlimited,) = [other for other in held["alternatives"] if other["name"] == "unlimited"]
    price = held["expected_cost_per_row"]["value"] - free["expected_cost_per_row"]["value"]
    assert unlimited["saving_per_row"]["value"] == pytest.approx(-price)

    cli.json("promote", *costs, "--max-flagged", "10%")
    for contract, past in (("monthly", True), ("two years", False)):
        churn(800, 1).filter(contract=contract).write_csv(tmp_path / "new.csv")
        done = cli("score", tmp_path / "new.csv")
        assert (pl.read_csv(io.StringIO(done.stdout))["decision"].mean() > 0.1) == past
        assert ("against a limit of 10%" in done.stderr) == past
