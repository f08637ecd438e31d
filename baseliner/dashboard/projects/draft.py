"""The settings that the next training will use, and the ways in which the pages change them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from baseliner.db.datasets import Dataset
from baseliner.errors import NotFound
from baseliner.ingest.labels import truth
from baseliner.ingest.names import match_column
from baseliner.ingest.records import Column, Profile, ReadOptions, Remedy
from baseliner.modeling.records import TrainingSettings
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_profile
from baseliner.services.data.projects import get_project
from baseliner.services.data.reading import uploaded_datasets
from baseliner.services.data.schema import ROLES, remembered_settings

Changeable = TypeVar("Changeable", TrainingSettings, ReadOptions)

ROLE_LABELS = {
    "feature": "Feature",
    "left-out": "Left out",
    "target": "Target",
    "id": "Id",
    "time": "Time",
    "group": "Group",
    "amount": "Amount",
    "scores": "External score",
}
OPTIONAL = ("feature", "amount", "left-out")  # the roles of columns that may or may not be features
ROLE_TYPES = {"time": ("date", "number"), "amount": ("number",), "scores": ("number",)}
OUTCOME_WORDS = re.compile(
    r"target|label|class|outcome|y|churn(ed)?|default(ed)?|(is)?fraud|exited|attrition|response"
    r"|species|diagnosis|survived|converted"
)
BOOKKEEPING_WORDS = re.compile(r"train|test|split|fold|year|month|day|weight")


@dataclass(frozen=True)
class Draft:
    dataset: Dataset
    profile: Profile
    settings: TrainingSettings
    suggested: bool  # the target is our guess, which the user has yet to confirm
    confirmed: tuple[str, ...]  # columns that the user says are known when the decision is made

    @property
    def target(self) -> Column:
        return column_named(self.profile, self.settings.target)

    @cached_property
    def roles(self) -> dict[str, str]:
        """Each column's role. Where it has several, the one that matters most to the training."""
        settings, columns = self.settings, self.profile.columns
        left_out = {column.name for column in columns if column.left_out} - {*settings.include} | {
            *settings.exclude
        }
        usual = {settings.amount or "": "amount"} | dict.fromkeys(left_out, "left-out")
        roles = {column.name: usual.get(column.name, "feature") for column in columns}
        order = ("scores", "id", "time", "group", "target")
        return roles | {name: role for role in order if (name := getattr(settings, role))}


def open_draft(
    workspace: Workspace, project: str, dataset_id: str | None, start: TrainingSettings | None = None
) -> Draft | None:
    """`start`, or what the project remembers, fitted to a dataset (the newest, unless one is named)."""
    datasets = [get_dataset(workspace, dataset_id)] if dataset_id else uploaded_datasets(workspace, project)
    if not datasets:
        return None
    if datasets[0].project != project:
        raise NotFound("This dataset belongs to another project. Choose one on the Data page.")
    profile = load_profile(workspace, datasets[0])
    known = get_project(workspace, project)
    known = replace(known, settings=start or known.settings)
    roles = remembered_settings(known, profile)
    if known.settings and roles:
        models = tuple(model for model in known.settings.models if model != "external")
        absent: dict[str, Any] = dict.fromkeys(ROLES) | {"exclude": (), "include": (), "models": models}
        settings = replace(known.settings, **absent | roles)
    else:
        settings = TrainingSettings(target=suggest_target(profile))
    return Draft(datasets[0], profile, _with_positive(settings, profile), not roles, known.confirmed)


def suggest_target(profile: Profile) -> str:
    """The last column that is named like an outcome, or else the last that could be one."""

    def promise(column: Column) -> tuple[bool, ...]:
        words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", column.name) or [""]
        last = words[-1].lower()
        usable = column.left_out is None and column.type in ("number", "category")
        named = OUTCOME_WORDS.fullmatch(last) is not None and (column.distinct == 2 or len(words) == 1)
        return usable, named, not BOOKKEEPING_WORDS.fullmatch(last)

    return max(reversed(profile.columns), key=promise).name


def label_counts(column: Column) -> dict[str, int]:
    """Each label's rows, or nothing where the column has too many values for the profile to list."""
    if len(column.bars) != column.distinct or column.type == "date":
        return {}
    labels = column.spellings or [bar.label for bar in column.bars]
    return {label: bar.count for label, bar in zip(labels, column.bars, strict=False)}


def yes_label(labels: Iterable[str]) -> str | None:
    """The label that says yes, if another says no. Beside a 2, a 1 is only a code."""
    answers = {truth(label): label for label in labels}
    return answers.get(True) if False in answers else None


def column_named(profile: Profile, name: str) -> Column:
    return next(column for column in profile.columns if column.name == name)


def with_role(settings: TrainingSettings, column: Column, role: str) -> TrainingSettings:
    """Gives a column one role, in place of those it had."""
    name = column.name
    changes: dict[str, Any] = {held: None for held in ROLES if getattr(settings, held) == name}
    changes["exclude"] = tuple(other for other in settings.exclude if other != name)
    changes["include"] = tuple(other for other in settings.include if other != name)
    if role == "left-out":
        changes["exclude"] += (name,)
    elif role == "feature":
        changes["include"] += (name,) if column.left_out else ()
    else:
        changes[role] = name
    if role == "target":  # what was said of the last target may be wrong for this one
        changes |= {
            "positive": None,
            "task": None,
            "log_target": False,
            "class_weight": "none",
            "scores": None,
        }
    return replace(settings, **changes)


def with_left_out(draft: Draft, names: list[str]) -> TrainingSettings:
    """Leaves out these columns and no others, bar those whose role keeps them out."""
    settings, listed = draft.settings, set(names)
    for column in draft.profile.columns:
        role, wanted = draft.roles[column.name], column.name in listed
        if role in OPTIONAL and wanted != (role == "left-out"):
            settings = with_role(settings, column, "left-out" if wanted else "feature")
    return replace(settings, amount=draft.settings.amount)


def with_remedy(record: Changeable, remedy: Remedy) -> Changeable:
    held: Any = getattr(record, remedy.field)
    value: Any = remedy.value
    if isinstance(value, tuple):
        value = tuple(dict.fromkeys((*held, *value)))
    elif isinstance(value, dict):
        value = held | value
    values = asdict(record) | {remedy.field: value}
    if remedy.field == "include":
        values["exclude"] = tuple(name for name in values["exclude"] if name not in value)
    return msgspec.convert(values, type(record))


def _with_positive(settings: TrainingSettings, profile: Profile) -> TrainingSettings:
    """Two labels need a positive one: the one that says yes, or else the rarer."""
    counts = label_counts(column_named(profile, settings.target))
    if settings.task == "regression" or not counts:
        return settings
    positive = settings.positive and match_column(settings.positive, list(counts))
    if not positive and (len(counts) == 2 or settings.task == "binary"):
        positive = yes_label(counts) or min(counts, key=lambda label: counts[label])
    return replace(settings, positive=positive)
