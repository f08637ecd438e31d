"""Suggested, remembered and edited training settings."""

import dataclasses

import msgspec
import polars as pl
import pytest
from msgspec.structs import replace

from baseliner.dashboard.projects import actions
from baseliner.dashboard.projects.data import data_page
from baseliner.dashboard.projects.draft import open_draft
from baseliner.dashboard.projects.settings_form import read_form
from baseliner.dashboard.projects.train import train_page
from baseliner.dashboard.routing import Visit
from baseliner.modeling.records import TrainingSettings
from baseliner.modeling.request import candidate_columns
from baseliner.services.core.access import Actor, acting_as
from baseliner.services.data.reading import submit_upload
from baseliner.services.data.schema import remember_settings
from tests.support.tables import churn, csv_file

UNUSUAL = TrainingSettings(
    target="churned", positive="no", task="binary", models=("unpenalized", "forest"), exclude=("age",),
    include=("customer_id",), id="region", time="tenure_months", group="payment", amount="monthly_fee",
    scores="usage_hours", folds=3, holdout=0.07, seed=5, class_weight="balanced", scaler="minmax",
    log_target=True, degree=2, interactions=True, splines=True, multiclass="one-vs-rest", penalty=0.25,
    l1_ratio=0.0, drop_duplicates=True, row="case", outcome_delay_days=45.0, time_zone="Asia/Tokyo",
)  # fmt: skip


@pytest.fixture
def draft_of(workspace):
    def draft_of(table, start=None):
        submit_upload(workspace, "p", csv_file(table), "table.csv")
        return open_draft(workspace, "p", None, start)

    return draft_of


def parts_of(page):
    return [part for top in page if top is not None for part in top._traverse()]


def form_of(page):
    parts = parts_of(page)
    fields = [part for part in parts if isinstance(getattr(part, "id", None), dict) and "setting" in part.id]
    return {field.id["setting"]: field.value for field in fields}


@pytest.mark.parametrize(
    ("columns", "target", "positive"),
    [
        ({"default": [1, 1, 2], "job": ["a", "b", "c"]}, "default", "2"),
        ({"default": ["no", "no", "yes"], "y": ["yes", "yes", "no"]}, "y", "yes"),
        ({"isFraud": [0, 1, 1], "travel_class": ["a", "b", "c"]}, "isFraud", "1"),
        ({"species": ["a", "b", "c"], "sex": ["f", "m", "m"]}, "species", None),
        ({"size": [1, 2, 3], "price": [1.5, 2.5, 4], "train": [1, 1, 0], "unit": ["m"] * 3}, "price", None),
    ],
)
def test_the_suggested_target_and_positive_label(draft_of, columns, target, positive):
    draft = draft_of(pl.DataFrame({name: values * 10 for name, values in columns.items()}))
    assert (draft.settings.target, draft.settings.positive, "target" in draft.proposed) == (
        target,
        positive,
        True,
    )


def test_the_form_can_express_every_setting(workspace, draft_of):
    plain = draft_of(churn(100), TrainingSettings(target="churned", row="snapshot"))
    assert not [
        name
        for name in UNUSUAL.__struct_fields__[1:]
        if getattr(UNUSUAL, name) == getattr(plain.settings, name)
    ]
    remember_settings(workspace, plain.dataset, UNUSUAL)
    assert read_form(plain, form_of(train_page(workspace, Visit("/", {"project": "p"}, {})))) == UNUSUAL


@pytest.mark.parametrize("render", [data_page, train_page])
def test_an_untouched_form_changes_nothing(workspace, draft_of, render):
    draft = draft_of(churn(100))
    assert read_form(draft, form_of(render(workspace, Visit("/", {"project": "p"}, {})))) == draft.settings


def test_an_edit_on_a_page_that_is_behind_keeps_the_edit_before_it(workspace, draft_of, monkeypatch):
    monkeypatch.setattr(actions, "revise", lambda url: None)
    shown = draft_of(churn(100))
    context = {"project": "p", "dataset": shown.dataset.id, "settings": shown.settings}
    context = msgspec.to_builtins(context) | {"from_run": False, "after_edit": "/"}
    actions.Actions(workspace, context, {"scaler": "minmax", "seed": 0}).edit()
    actions.Actions(workspace, context, {"scaler": "standard", "seed": 7}).edit()
    assert open_draft(workspace, "p", None).settings == replace(shown.settings, scaler="minmax", seed=7)


def test_another_target_forgets_what_was_said_of_the_last(draft_of):
    settings = read_form(draft_of(churn(100), UNUSUAL), {"target": "age", "positive": "no"})
    assert (settings.positive, settings.task, settings.exclude, settings.folds) == (None, None, (), 3)


def test_settings_follow_renamed_and_missing_columns(draft_of):
    table = churn(100).drop("payment").rename(str.upper)
    settings = draft_of(table, UNUSUAL).settings
    assert (settings.target, settings.exclude, settings.group, settings.folds) == (
        "CHURNED",
        ("AGE",),
        None,
        3,
    )


def test_the_roles_shown_are_those_that_the_training_uses(draft_of):
    for settings in (None, UNUSUAL, replace(UNUSUAL, include=(), exclude=("monthly_fee",))):
        draft = draft_of(churn(100), settings)
        used = [name for name, role in draft.roles.items() if role in ("feature", "amount")]
        assert used == candidate_columns(draft.settings, draft.profile)


@pytest.mark.parametrize("render", [data_page, train_page])
def test_a_viewer_gets_the_page_with_its_actions_disabled(workspace, draft_of, render):
    draft_of(churn(100))
    with acting_as(Actor("guest", "viewer")):
        page = render(dataclasses.replace(workspace, enqueue=None), Visit("/", {"project": "p"}, {}))
    # A select keeps its HTML attributes in one property.
    described = [getattr(part, "attributes", vars(part)) for part in parts_of(page) if hasattr(part, "_type")]
    actions = [attributes for attributes in described if "data-action" in attributes]
    assert actions
    assert all(action["disabled"] for action in actions)
