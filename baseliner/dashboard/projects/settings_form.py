"""Every training setting as a form field, and the way back from the fields to the settings."""

from collections.abc import Mapping
from typing import Any

import msgspec
from dash import html
from msgspec.structs import asdict, replace

from baseliner.dashboard.components import card, fold_out, muted, row
from baseliner.dashboard.forms import checkbox, checkboxes, field, fields, number_input, select
from baseliner.dashboard.projects.column_choice import column_select, role_field
from baseliner.dashboard.projects.controls import setting
from baseliner.dashboard.projects.draft import (
    Draft,
    with_left_out,
    with_role,
)
from baseliner.dashboard.terms import term
from baseliner.errors import UserError
from baseliner.ingest.names import counted
from baseliner.modeling.kinds import MODEL_KINDS
from baseliner.modeling.proposal import label_counts
from baseliner.modeling.records import Schema, TrainingSettings
from baseliner.services.data.schema import check_delay

DEFAULTS = TrainingSettings(target="")
# These are shown outside "More settings", and a run's settings name the task even where it was inferred.
NOT_COUNTED = {*Schema.__struct_fields__, "models"} - {"amount", "scores"}
SWITCHES = ("log_target", "interactions", "splines", "drop_duplicates")
WHOLE_NUMBERS = {"folds": "The number of folds", "seed": "The seed"}
TASKS = {"binary": "Two classes", "multiclass": "Many classes", "regression": "A number (regression)"}


def settings_card(draft: Draft) -> html.Section:
    settings = draft.settings
    left_out = [name for name, role in draft.roles.items() if role == "left-out"]
    models = {name: term(kind.label) for name, kind in MODEL_KINDS.items() if kind.trainable}
    changed = sum(
        value != getattr(DEFAULTS, name)
        for name, value in asdict(settings).items()
        if name not in NOT_COUNTED
    )
    return card(
        field("Models", checkboxes(setting("models"), models, settings.models)),
        field(
            "Columns to leave out",
            column_select(draft, "left_out", left_out, multi=True, placeholder="None"),
            "Leave out whatever will not be known when the decision is made.",
        ),
        fold_out(
            ["More settings", muted(f"{counted(changed, 'setting')} changed") if changed else None],
            *_section("Roles of columns", role_field(draft, "amount"), role_field(draft, "scores")),
            *_section("Target", *_target_fields(draft)),
            *_section("Validation", *_validation_fields(settings)),
            *_section("Features", *_feature_fields(settings)),
            *_section("Penalty", *_penalty_fields(settings)),
        ),
        title="Models and settings",
    )


def read_form(draft: Draft, form: Mapping[str, Any]) -> TrainingSettings:
    """The draft's settings, changed by those fields that the page has."""
    values: dict[str, Any] = {name: None if value == "" else value for name, value in form.items()}
    values |= {name: bool(values[name]) for name in SWITCHES if name in values}
    for name, words in WHOLE_NUMBERS.items():
        if values.get(name) is not None and values[name] % 1:
            raise UserError(f"{words} must be a whole number.")
    check_delay(values.get("outcome_delay_days"))
    if values.get("holdout") is not None:
        values["holdout"] = round(values["holdout"] / 100, 10)
    fixed, left_out = values.pop("fixed_penalty", None), values.pop("left_out", None)
    if values.get("penalty") == "fixed":
        values["penalty"] = 0.01 if fixed is None else fixed
    if values.get("task") != draft.settings.task and values.get("task") in ("regression", "multiclass"):
        values["positive"] = None
    values = {name: getattr(DEFAULTS, name) if value is None else value for name, value in values.items()}
    target = values.pop("target", None) or draft.settings.target
    settings = draft.settings if left_out is None else with_left_out(draft, left_out)
    settings = msgspec.convert(asdict(settings) | values, TrainingSettings, strict=False)
    if target != settings.target:
        settings = with_role(settings, draft.profile.column(target), "target")
    return replace(settings, models=tuple(model for model in MODEL_KINDS if model in settings.models))


def _section(title: str, *children: Any) -> list[Any]:
    return [html.H3(title, className="form-section"), fields(*children)]


def _choice(settings: TrainingSettings, name: str, options: Mapping[Any, str]) -> Any:
    value = getattr(settings, name)
    return select(setting(name), options, "" if value is None else value)


def _number(name: str, value: float | None, **props: Any) -> Any:
    return number_input(setting(name), value, debounce=True, **props)


def _target_fields(draft: Draft) -> list[Any]:
    settings, labels = draft.settings, list(label_counts(draft.target))
    weights = {"none": "None", "balanced": "Balanced"}
    methods = {"softmax": "Softmax", "one-vs-rest": "One against the rest"}
    shown = [
        field("Task", _choice(settings, "task", {"": "Inferred from the target"} | TASKS)),
        field(
            term("Class weights", "Balanced weights count a rare class as much as a common one in the fit."),
            _choice(settings, "class_weight", weights),
        ),
        field(
            term("Many classes", "Softmax fits all classes together; the other fits one model for each."),
            _choice(settings, "multiclass", methods),
        ),
    ]
    if len(labels) > 2 and settings.task != "regression":
        control = select(setting("positive"), labels, settings.positive, clearable=True, placeholder="None")
        shown.append(field(term("Positive label"), control, "Predicts this label against all the others."))
    log = term("Fit the log of the target", "For skewed amounts. Results stay in the target’s own units.")
    return [*shown, _switches(settings, log_target=log)]


def _validation_fields(settings: TrainingSettings) -> list[Any]:
    return [
        field(term("Folds"), _number("folds", settings.folds)),
        field([term("Holdout"), ", % of rows"], _number("holdout", round(settings.holdout * 100, 8))),
        field(
            term("Seed", "The same seed gives the same folds and holdout."), _number("seed", settings.seed)
        ),
        _switches(settings, drop_duplicates="Leave out duplicate rows"),
    ]


def _feature_fields(settings: TrainingSettings) -> list[Any]:
    scalers = {"standard": "Standard (mean and SD)", "minmax": "Min-max"}
    degrees = {1: "1 (straight lines)", 2: "2 (squares)", 3: "3 (cubes)", 4: "4", 5: "5"}
    return [
        field(
            term("Scaling", "Puts columns on one scale, so that the penalty treats them alike."),
            _choice(settings, "scaler", scalers),
        ),
        field(
            term("Polynomial degree", "Adds powers of each number, so that its effect can curve."),
            _choice(settings, "degree", degrees),
        ),
        _switches(
            settings,
            interactions=term("Interactions", "Lets the effect of one column depend on another."),
            splines=term("Splines", "Lets the effect of a number bend at a few points."),
        ),
    ]


def _penalty_fields(settings: TrainingSettings) -> list[Any]:
    rules = {"best": "The best score", "one-se": "One-standard-error rule", "fixed": "A fixed value"}
    rule, fixed = (
        (settings.penalty, None) if isinstance(settings.penalty, str) else ("fixed", settings.penalty)
    )
    hint = "The simplest model that is as good as the best, within the noise." if rule == "one-se" else None
    return [
        field([term("Penalty"), " chosen by"], select(setting("penalty"), rules, rule), hint),
        field(term("Mixing ratio"), _number("l1_ratio", settings.l1_ratio, placeholder="Cross-validated")),
        None if fixed is None else field("Penalty, λ", _number("fixed_penalty", fixed)),
    ]


def _switches(settings: TrainingSettings, **labels: Any) -> html.Div:
    boxes = [checkbox(setting(name), label, getattr(settings, name)) for name, label in labels.items()]
    return html.Div(row(*boxes), className="switches")
