"""The settings that the next training will use, and the ways in which the pages change them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from baseliner.db.datasets import Dataset
from baseliner.errors import NotFound
from baseliner.ingest.records import Column, Profile, ReadOptions, Remedy
from baseliner.modeling.proposal import Proposal
from baseliner.modeling.records import TrainingSettings
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_profile
from baseliner.services.data.projects import get_project
from baseliner.services.data.reading import uploaded_datasets
from baseliner.services.data.schema import OF_THE_TARGET, ROLES, propose_settings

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


@dataclass(frozen=True)
class Draft:
    dataset: Dataset
    profile: Profile
    settings: TrainingSettings
    proposed: tuple[str, ...]  # the settings that come from the table, and not from the user
    confirmed: tuple[str, ...]  # columns that the user says are known when the decision is made

    @property
    def target(self) -> Column:
        return self.profile.column(self.settings.target)

    @property
    def proposal(self) -> Proposal:
        return Proposal(self.settings, self.proposed)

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
    found = propose_settings(workspace, datasets[0], profile, start or known.settings)
    return Draft(datasets[0], profile, found.settings, found.proposed, known.confirmed)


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
    if role == "target":
        changes |= OF_THE_TARGET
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
