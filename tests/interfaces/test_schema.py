"""The project's schema, by command, over HTTP and on the Data page."""

import numpy as np
import polars as pl
import pytest

from baseliner.dashboard.projects.draft import open_draft
from baseliner.errors import Forbidden
from baseliner.modeling.records import TrainingSettings
from baseliner.services.core.access import Actor, acting_as
from baseliner.services.core.attempts import Direct
from baseliner.services.data.reading import submit_upload
from baseliner.services.data.schema import change_schema, describe_schema
from baseliner.services.evaluation.leakage_review import retrain_without
from baseliner.services.training.runs import list_runs, load_predictions
from baseliner.services.training.trainings import (
    TrainingRequest,
    get_training,
    load_problem,
    schema_of,
    train,
)
from tests.support.dashboard import CALLBACKS, page_request
from tests.support.tables import churn, csv_file, snapshots

SCHEMA = "/api/projects/p/schema"
PANEL = ["customer_id", "month", None, "snapshot"]


def roles(settings):
    return [getattr(settings, name) for name in ("id", "time", "group", "row")]


def messages(findings, kind):
    return " ".join(finding.message for finding in findings if finding.kind == kind)


@pytest.fixture
def train_command(cli, workspace, tmp_path):
    def run(table, *options):
        table.write_csv(tmp_path / "t.csv")
        usual = "--project", "p", "--target", "churned", "--model", "ridge"
        return get_training(workspace, cli.json("train", tmp_path / "t.csv", *usual, *options)["training"])

    return run


@pytest.fixture
def upload(workspace):
    return lambda table: submit_upload(workspace, "p", csv_file(table), "t.csv").dataset


def test_every_interface_gets_the_same_proposal(workspace, client, cli, upload, train_command):
    dataset = upload(snapshots())
    shown = client.get(SCHEMA).json
    assert shown == cli.json("schema")
    assert shown["proposed"] == ["target", "positive", "id", "time", "row"]
    assert shown["sentences"][1] == "One row for each customer and month."
    assert shown["sentences"][1] in cli("schema").stdout
    assert roles(open_draft(workspace, "p", None).settings) == PANEL

    client.post(
        "/api/projects/p/trainings", json={"dataset": dataset, "target": "churned", "models": ["dummy"]}
    )
    for training in (get_training(workspace, 1), train_command(snapshots())):
        assert roles(training.settings) == PANEL
        assert shown["sentences"][1] in messages(training.findings, "schema")
        assert not [f for f in training.findings if f.kind in ("repeated_id", "split-changed", "key")]


def test_a_guess_at_the_target_or_the_rarer_label_is_named_and_not_trained_on(cli, tmp_path):
    churn(200).with_columns(pl.col("churned").replace({"yes": "left", "no": "kept"})).write_csv(
        tmp_path / "t.csv"
    )
    assert "It may be 'churned'" in cli("train", tmp_path / "t.csv").stderr
    assert "It may be 'left'" in cli("train", tmp_path / "t.csv", "--target", "churned").stderr
    assert cli.json("projects") == []


def test_answers_and_refusals_are_remembered(client, cli, train_command):
    train_command(snapshots(), "--time", "", "--outcome-delay", 60, "--time-zone", "europe/berlin")
    later = train_command(snapshots(months=7))
    assert roles(later.settings) == ["customer_id", None, None, "snapshot"]
    assert (later.settings.outcome_delay_days, later.settings.time_zone) == (60, "Europe/Berlin")
    assert "no time" in messages(later.findings, "remembered")
    assert "The outcome is known after 60 days." in client.get(SCHEMA).json["sentences"]

    assert client.patch(SCHEMA, json={"time": "MONTH", "outcome_delay_days": 0}).json["declined"] == []
    latest = train_command(snapshots()).settings
    assert (roles(latest), latest.outcome_delay_days) == (PANEL, 0)
    cleared = cli.json("schema", "--id", "", "--outcome-delay", "", "--confirmed", "AGE")
    assert (cleared["declined"], cleared["confirmed"]) == (["id"], ["age"])
    assert (cleared["schema"]["id"], cleared["schema"]["outcome_delay_days"]) == (None, None)


def test_a_proposal_does_not_bind_the_next_table(train_command):
    train_command(snapshots())
    assert roles(train_command(snapshots(months=1)).settings) == ["customer_id", None, None, "snapshot"]
    again = train_command(snapshots())
    assert roles(again.settings) == PANEL
    assert "the time 'month'" in messages(again.findings, "split-changed")


def test_the_holdout_stays_as_a_table_grows_and_its_ids_come_again(workspace, train_command):
    held = []
    for months in (1, 2):
        training = train_command(snapshots(1200, months).drop("month"))
        problem = load_problem(workspace, training)
        held.append({*problem.frame["customer_id"][problem.holdout]})
        assert not messages(training.findings, "split-changed")
    assert held[0] == held[1] != set()


def test_an_older_training_keeps_its_folds_and_can_be_compared(workspace, cli, upload, train_command):
    settings = TrainingSettings(target="churned", models=("ridge",))
    (run,) = train(workspace, Direct(workspace), TrainingRequest(upload(churn(1500)), settings)).runs
    older, newer = get_training(workspace, run.training), train_command(churn(1500))
    assert (
        roles(schema_of(workspace, older)) == roles(newer.settings) == ["customer_id", None, None, "snapshot"]
    )
    assert np.array_equal(load_problem(workspace, older).rows, load_predictions(workspace, run).row)
    assert "the id 'customer_id'" in messages(newer.findings, "split-changed")
    assert cli("compare", 1, 2).exit_code == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--group", "customer_id", "--time", "month"], "taken as the id"),
        (["--id", "customer_id", "--time", ""], "no time column tells them apart"),
        (["--id", "region", "--time", "month"], "share one 'region' at one 'month'"),
        (["--id", "customer_id", "--row", "case"], "A case occurs once"),
    ],
)
def test_a_role_that_the_table_contradicts_gets_a_warning(train_command, options, words):
    assert words in messages(train_command(snapshots(), *options).findings, "key")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (["--time-zone", "Berlin"], "Did you mean 'Europe/Berlin'?"),
        (["--time-zone", "+02:00"], "IANA name"),
        (["--outcome-delay", "-1"], "from 0 to 3,650"),
        (["--outcome-delay", "nan"], "from 0 to 3,650"),
        (["--outcome-delay", "soon"], "number of days"),
        (["--time", "region"], "must hold dates"),
        (["--id", "churned"], "both the target and the id"),
        (["--group", "regoin"], "Did you mean 'region'?"),
        (["--positive", "maybe"], "not a value of 'churned'"),
        (["--confirmed", "nothing"], "no column"),
        (["--target", ""], "needs a target"),
    ],
)
def test_a_bad_change_is_refused_and_changes_nothing(cli, upload, change, words):
    upload(churn(100))
    before = cli.json("schema", "--target", "churned")
    assert words in cli("schema", *change).stderr
    assert cli.json("schema") == before


def test_a_viewer_can_see_the_schema_and_not_change_it(workspace, upload):
    upload(snapshots())
    with acting_as(Actor("guest", "viewer")):
        assert roles(describe_schema(workspace, "p").schema) == PANEL
        with pytest.raises(Forbidden):
            change_schema(workspace, "p", {"target": "churned"})


def test_a_change_does_not_reach_the_live_model_and_says_so(workspace, client, cli, train_command):
    training = train_command(snapshots(months=2))
    assert client.get(SCHEMA).json["note"] is None
    cli.json("promote", 1, "--threshold", 0.3)
    note = client.patch(SCHEMA, json={"outcome_delay_days": 30}).json["note"]
    assert "Monitoring > Settings" in note
    assert note in cli("schema").stdout
    assert note[:40] in client.post(CALLBACKS, json=page_request("/projects/p/data")).text
    assert schema_of(workspace, get_training(workspace, training.id)).outcome_delay_days is None


def test_training_again_without_a_column_keeps_the_answers_given_since(workspace, cli, train_command):
    first = train_command(churn(300))
    cli.json("schema", "--outcome-delay", 30, "--row", "case")
    retrain_without(workspace, first.id, "age")
    again = get_training(workspace, list_runs(workspace, "p").runs[0].training).settings
    assert (again.exclude, again.outcome_delay_days, again.row) == (("age",), 30, "case")
    shown = cli.json("schema")
    assert (shown["schema"]["exclude"], shown["schema"]["outcome_delay_days"]) == (["age"], 30)
    assert "id" in shown["proposed"]
