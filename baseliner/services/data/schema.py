"""The column roles that a project remembers from one training to the next."""

from collections.abc import Mapping
from typing import Any

import msgspec

from baseliner.db.projects import Project
from baseliner.errors import UserError
from baseliner.ingest.names import listed, match_column, normalise_name
from baseliner.ingest.records import Finding, Profile
from baseliner.modeling.records import TrainingSettings

ROLES = ("id", "time", "group", "amount", "scores")


def remembered_settings(
    project: Project | None, profile: Profile, target: str | None = None
) -> dict[str, Any]:
    """The last training's roles for the columns that this table has, unless the target is another."""
    last, names = project and project.settings, [column.name for column in profile.columns]
    if not last or (target is not None and normalise_name(target) != normalise_name(last.target)):
        return {}
    if not (found := match_column(last.target, names)):
        return {}
    kept: dict[str, Any] = {
        role: match_column(name, names) for role in ROLES if (name := getattr(last, role))
    }
    for field in ("exclude", "include"):
        kept[field] = tuple(filter(None, (match_column(name, names) for name in getattr(last, field))))
    kept |= {"target": found, "positive": last.positive, "task": last.task}
    return {field: value for field, value in kept.items() if value}


def complete_settings(
    project: Project | None, profile: Profile, given: Mapping[str, Any]
) -> tuple[TrainingSettings, tuple[Finding, ...]]:
    """What is given overrides what is remembered. The finding tells the user what was carried over."""
    carried = remembered_settings(project, profile, given.get("target"))
    named = [given.get(role) for role in ROLES] + [*given.get("exclude", ()), *given.get("include", ())]
    taken = {normalise_name(name) for name in named if name}
    for field in ("exclude", "include"):
        carried[field] = tuple(name for name in carried.get(field, ()) if normalise_name(name) not in taken)
    back = carried["exclude"] if "exclude" in given else ()
    if "task" in given or "positive" in given:
        carried |= {"task": None, "positive": None}
    carried = {
        field: value
        for field, value in carried.items()
        if value and field not in given and not (field in ROLES and normalise_name(value) in taken)
    }
    if "target" not in {**carried, **given}:
        names = [column.name for column in profile.columns]
        raise UserError(f"Name the target, the column to predict. The table has {listed(names, 50)}.")
    try:
        settings = msgspec.convert({**carried, **given}, TrainingSettings)
    except msgspec.ValidationError as error:
        raise UserError(f"The training's settings are not valid: {error}.") from error
    told = [
        f"{field} {listed([value] if isinstance(value, str) else value)}"
        for field, value in carried.items()
        if field != "target"
    ]
    findings = [
        Finding("remembered", None, f"As in this project's last training: {'; '.join(told)}.")
    ] * bool(told)
    if back:
        message = f"The last training left out {listed(back)}. This one's list replaces that, and does not."
        findings.append(Finding("remembered", None, message, "warning"))
    return settings, tuple(findings)
