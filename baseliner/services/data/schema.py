"""A project's schema: what the user has stated, completed by what its table proposes.

Only what is stated is stored. The rest is proposed anew for each table, so that a guess about one month's
file does not bind the next.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from baseliner.db import decisions, projects
from baseliner.db.datasets import Dataset
from baseliner.db.projects import Project
from baseliner.errors import NotFound, UserError
from baseliner.ingest.names import find_column, listed, match_column, normalise_name
from baseliner.ingest.records import Finding, Profile
from baseliner.modeling import proposal
from baseliner.modeling.kinds import MODEL_KINDS
from baseliner.modeling.proposal import KeyTest, Proposal, SpanTest
from baseliner.modeling.records import KEY_ROLES, MAX_DELAY_DAYS, ProjectSettings, Schema, TrainingSettings
from baseliner.modeling.sentences import outcome_sentences, row_sentences, target_sentence
from baseliner.modeling.time_zones import find_time_zone
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_frame, load_profile
from baseliner.services.data.projects import get_project
from baseliner.services.data.reading import uploaded_datasets

ROLES = (*KEY_ROLES, "amount", "scores")
# What was said of one target may be wrong for another.
OF_THE_TARGET = {"positive": None, "task": None, "log_target": False, "class_weight": "none", "scores": None}
LIVE_NOTE = (
    "The live model is monitored under the schema that it was trained with. A change here applies to later "
    "trainings. To change it for the live model, use Monitoring > Settings."
)


class ProjectSchema(Struct, frozen=True):
    """A project's schema, as it applies to its newest table."""

    schema: Schema
    proposed: tuple[str, ...]  # the fields that come from the table, and not from the user
    declined: tuple[str, ...]  # the roles that the user wants no column for
    confirmed: tuple[str, ...]  # columns that the user says are known when the decision is made
    sentences: list[str]
    note: str | None  # what a change here does not reach


@dataclass(frozen=True)
class Completed:
    """The settings of a training that were given in part."""

    proposal: Proposal
    stated: ProjectSettings  # for the project to remember
    findings: tuple[Finding, ...]


def describe_schema(workspace: Workspace, name: str) -> ProjectSchema:
    project, dataset = get_project(workspace, name), _newest_dataset(workspace, name)
    profile = load_profile(workspace, dataset)
    found = propose_settings(workspace, dataset, profile, project.settings)
    schema = _schema(found.settings)
    sentences = [
        target_sentence(schema),
        *row_sentences(schema, profile),
        *outcome_sentences(schema, found.proposed, project.confirmed),
    ]
    declined = stated.declined if (stated := _fitted(project.settings, profile)) else ()
    note = live_note(workspace, name)
    return ProjectSchema(schema, found.proposed, declined, project.confirmed, sentences, note)


def change_schema(workspace: Workspace, name: str, given: Mapping[str, Any]) -> ProjectSchema:
    """Sets these fields of the schema, and `confirmed`. None for the id, time or group declines it."""
    if not given:
        raise UserError("Nothing is to change. Give at least one field of the schema.")
    project, changes = get_project(workspace, name), dict(given)
    profile = load_profile(workspace, _newest_dataset(workspace, name))
    values: dict[str, Any] = {}
    if "confirmed" in changes:
        known = [*project.confirmed, *profile.names]
        values["confirmed"] = sorted({find_column(column, known) for column in changes.pop("confirmed")})
    if changes:
        values["settings"] = _changed(_fitted(project.settings, profile), changes, profile)
    with workspace.database.write() as connection:
        projects.update_project(connection, project.id, **values)
    return describe_schema(workspace, name)


def _changed(last: ProjectSettings | None, changes: Mapping[str, Any], profile: Profile) -> ProjectSettings:
    """No training follows at once, so what it would refuse about the columns is refused here."""
    from baseliner.modeling.request import resolve_columns

    if "target" in changes and not changes["target"]:
        raise UserError("A schema needs a target. Name the column to predict.")
    kept = asdict(last) if last else {}
    if last and normalise_name(changes.get("target", last.target)) != normalise_name(last.target):
        kept |= OF_THE_TARGET
    stated = resolve_columns(_stated(_without_reassigned(kept, changes), changes, profile), profile)
    labels = list(proposal.label_counts(profile.column(stated.target)))
    if (asked := changes.get("positive")) and labels and not match_column(asked, labels):
        raise UserError(
            f"The positive label {listed([asked])} is not a value of '{stated.target}'. "
            f"Choose one of {listed(labels, 20)}."
        )
    return stated


def live_note(workspace: Workspace, project: str) -> str | None:
    with workspace.database.read() as connection:
        return None if decisions.live_id(connection, project) is None else LIVE_NOTE


def propose_settings(
    workspace: Workspace, dataset: Dataset, profile: Profile, settings: TrainingSettings | None
) -> Proposal:
    """A project's settings or a training's, fitted to a dataset, with a proposal for all that they lack."""
    guessed = []
    if (stated := _fitted(settings, profile)) is None:
        stated = ProjectSettings(target=proposal.propose_target(profile))
        guessed.append("target")
    target = profile.column(stated.target)
    positive = proposal.propose_positive(stated, target)
    if positive and normalise_name(positive) != normalise_name(stated.positive or ""):
        guessed.append("positive")
    found = proposal.propose_rows(replace(stated, positive=positive), profile, key_test(workspace, dataset))
    found = proposal.propose_delay(found, profile, span_test(workspace, dataset))
    return Proposal(found.settings, (*guessed, *found.proposed))


def remember_settings(
    workspace: Workspace,
    dataset: Dataset,
    settings: TrainingSettings,
    shown: TrainingSettings | None = None,
    answered: Collection[str] = (),
) -> None:
    """Makes these the project's settings. A proposal that they leave as it was stays a proposal.

    With `shown`, only what differs from it is changed, since a page may be one edit behind. The `answered`
    fields become the user's own even where they equal the proposal.
    """
    project, profile = get_project(workspace, dataset.project), load_profile(workspace, dataset)
    current = propose_settings(workspace, dataset, profile, project.settings).settings
    before = asdict(shown if shown and shown.target == current.target else current)
    changes = {
        name: value for name, value in asdict(settings).items() if value != before[name] or name in answered
    }
    if settings.row is None:  # an older training, which declined nothing
        changes = {name: value for name, value in changes.items() if value or name not in (*KEY_ROLES, "row")}
    kept = asdict(last) if (last := _fitted(project.settings, profile)) else {}
    stated = _stated(kept | {"target": current.target, "positive": current.positive}, changes, profile)
    with workspace.database.write() as connection:
        projects.update_project(connection, project.id, settings=stated)


def complete_settings(
    project: Project | None, profile: Profile, is_key: KeyTest, span_of: SpanTest, given: Mapping[str, Any]
) -> Completed:
    """What is given overrides what is remembered, and both override what the table proposes.

    A guess at the target or the positive label is only named in a refusal: nobody is there to check it.
    """
    remembered = remembered_schema(project, profile, given.get("target"))
    carried = _without_reassigned(remembered, given)
    back = carried.get("exclude") if "exclude" in given else ()
    if "task" in given or "positive" in given:
        carried |= {"task": None, "positive": None}
    stated = _stated(carried, given, profile)
    told = [
        f"{field.replace('_', ' ')} {listed(value) if isinstance(value, tuple) else listed([value])}"
        for field, value in carried.items()
        if value not in (None, ()) and field not in (*given, "target", "declined")
    ]
    told += [f"no {role}" for role in stated.declined if role not in given]
    findings = [Finding("remembered", None, f"As this project remembers: {'; '.join(told)}.")] * bool(told)
    if back:
        message = f"The last training left out {listed(back)}. This one's list replaces that, and does not."
        findings.append(Finding("remembered", None, message, "warning"))
    found = proposal.propose_delay(proposal.propose_rows(stated, profile, is_key), profile, span_of)
    return Completed(found, stated, tuple(findings))


def remembered_schema(project: Project | None, profile: Profile, target: str | None = None) -> dict[str, Any]:
    """What was stated of the columns that this table has. For another target, only the time zone holds."""
    if project is None or project.settings is None:
        return {}
    last = _fitted(project.settings, profile)
    if last is None or (target is not None and normalise_name(target) != normalise_name(last.target)):
        return {"time_zone": project.settings.time_zone}
    return asdict(_schema(last)) | {"declined": last.declined}


def check_delay(days: float | None) -> None:
    if days is not None and not 0 <= days <= MAX_DELAY_DAYS:
        raise UserError(f"The outcome delay is {days:g} days. Give from 0 to {MAX_DELAY_DAYS:,}.")


def key_test(workspace: Workspace, dataset: Dataset) -> KeyTest:
    return partial(_tells_rows_apart, workspace, dataset.id)


@lru_cache(maxsize=1024)
def _tells_rows_apart(workspace: Workspace, dataset_id: str, key: tuple[str, ...]) -> bool:
    """A dataset never changes, so its cells are read once and not for every drawing of a page."""
    dataset = get_dataset(workspace, dataset_id)
    read = partial(load_frame, workspace, dataset)
    return proposal.tells_rows_apart(load_profile(workspace, dataset), read, key)


def span_test(workspace: Workspace, dataset: Dataset) -> SpanTest:
    return partial(_stays_positive, workspace, dataset.id)


@lru_cache(maxsize=1024)
def _stays_positive(
    workspace: Workspace, dataset_id: str, name: str, time: str, target: str, positive: str | None
) -> float | None:
    read = partial(load_frame, workspace, get_dataset(workspace, dataset_id))
    return proposal.stays_positive(read, name, time, target, positive)


def _newest_dataset(workspace: Workspace, project: str) -> Dataset:
    if not (datasets := uploaded_datasets(workspace, project)):
        raise NotFound(f"The project {project!r} has no table, and so no schema. Upload one first.")
    return datasets[0]


def _schema(settings: TrainingSettings) -> Schema:
    return Schema(**{field: getattr(settings, field) for field in Schema.__struct_fields__})


def _fitted(settings: TrainingSettings | None, profile: Profile) -> ProjectSettings | None:
    """With only the columns that the table has, in its spelling. None if it lacks the target."""
    names = profile.names
    if settings is None or not (target := match_column(settings.target, names)):
        return None
    values: dict[str, Any] = asdict(settings) | {"target": target}
    if not isinstance(settings, ProjectSettings) and settings.row is not None:  # a training's are complete
        values["declined"] = tuple(role for role in KEY_ROLES if values[role] is None)
    values |= {role: values[role] and match_column(values[role], names) for role in ROLES}
    for field in ("exclude", "include"):
        values[field] = tuple(filter(None, (match_column(name, names) for name in values[field])))
    values["models"] = tuple(model for model in settings.models if MODEL_KINDS[model].trainable)
    return ProjectSettings(**values)


def _without_reassigned(kept: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """A column that is given a role loses those that it had."""
    named = [given.get(role) for role in ("target", *ROLES)]
    named += [*given.get("exclude", ()), *given.get("include", ())]
    taken = {normalise_name(name) for name in named if name}
    values = dict(kept)
    for field, value in kept.items():
        if field in ("exclude", "include"):
            values[field] = tuple(name for name in value if normalise_name(name) not in taken)
        elif field in ROLES and value and normalise_name(value) in taken:
            values[field] = None
    return values


def _stated(kept: Mapping[str, Any], given: Mapping[str, Any], profile: Profile) -> ProjectSettings:
    values = {**kept, **given}
    if "target" not in values:
        likely, names = listed([proposal.propose_target(profile)]), listed(profile.names, 50)
        raise UserError(f"Name the target, the column to predict. It may be {likely}. The table has {names}.")
    values["declined"] = [
        role
        for role in KEY_ROLES
        if not values.get(role) and (role in given or role in kept.get("declined", ()))
    ]
    check_delay(values.get("outcome_delay_days"))
    try:
        stated = msgspec.convert(values, ProjectSettings)
    except msgspec.ValidationError as error:
        raise UserError(f"The training's settings are not valid: {error}.") from error
    spelt: dict[str, Any] = {
        role: find_column(name, profile.names)
        for role in ("target", *ROLES)
        if (name := getattr(stated, role)) is not None
    }
    for field in ("exclude", "include"):
        spelt[field] = tuple(match_column(name, profile.names) or name for name in getattr(stated, field))
    if given.get("time_zone") is not None:
        spelt["time_zone"] = find_time_zone(given["time_zone"])
    return replace(stated, **spelt)
