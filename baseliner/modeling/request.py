"""Check a training's settings against the table, and spell its column names as the table does."""

import math
import os
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from baseliner.errors import TooLarge, UserError
from baseliner.ingest.names import find_column
from baseliner.ingest.records import Profile
from baseliner.modeling.kinds import MODEL_KINDS
from baseliner.modeling.records import Schema, TrainingSettings
from baseliner.modeling.target import Target

S = TypeVar("S", bound=Schema)

MAX_FOLDS = 20
MAX_DEGREE = 5
MAX_FEATURES = 50_000
ROLES = ("target", "id", "time", "group", "scores")  # a column in one of these is never a feature
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def resolve(settings: TrainingSettings, profile: Profile) -> TrainingSettings:
    _check_ranges(settings)
    models = (*settings.models, "external") if settings.scores is not None else settings.models
    return replace(resolve_columns(settings, profile), models=tuple(dict.fromkeys(models)))


def resolve_columns(settings: S, profile: Profile) -> S:
    names = profile.names
    found = {
        role: find_column(name, names)
        for role in (*ROLES, "amount")
        if (name := getattr(settings, role)) is not None
    }
    for role in ROLES[1:]:
        if found.get(role) == found["target"]:
            raise UserError(f"'{found[role]}' is both the target and the {role} column. Choose another.")
    columns = {column.name: column for column in profile.columns}
    for role, name in found.items():
        if columns[name].left_out == "ambiguous" and role not in ("id", "group"):
            doubts = (f.message for f in profile.findings if f.column == name and "ambiguous" in f.kind)
            raise UserError(next(doubts, f"'{name}' is ambiguous. Say how its cells are to be read."))
    for role, types in (("time", ("date", "number")), ("scores", ("number",)), ("amount", ("number",))):
        if role in found and columns[found[role]].type not in types:
            raise UserError(
                f"The {role} column '{found[role]}' must hold {' or '.join(f'{t}s' for t in types)}. "
                "Choose another column, or change this one's type."
            )
    return replace(
        settings,
        **found,
        exclude=tuple(dict.fromkeys(find_column(name, names) for name in settings.exclude)),
        include=tuple(dict.fromkeys(find_column(name, names) for name in settings.include)),
    )


def candidate_columns(settings: TrainingSettings, profile: Profile) -> list[str]:
    barred = {*settings.exclude, *(getattr(settings, role) for role in ROLES)}
    return [
        column.name
        for column in profile.columns
        if column.name not in barred and (column.left_out is None or column.name in settings.include)
    ]


def check_task(settings: TrainingSettings, target: Target) -> None:
    if settings.log_target and target.task != "regression":
        raise UserError(f"'{settings.target}' holds classes, which have no log. Turn the log target off.")
    if settings.class_weight != "none" and target.task == "regression":
        raise UserError(f"'{settings.target}' is a quantity, which has no classes. Turn class weights off.")
    if settings.scores is not None and target.task != "binary":
        raise UserError(
            f"External scores are probabilities of one label, but '{settings.target}' is not a two-class "
            "target. Name the positive label, or leave the scores out."
        )


def check_size(settings: TrainingSettings, target: Target, rows: int, terms: int, indicators: int) -> None:
    """Refuse features that cannot be fitted, before any is computed."""
    features, models = terms + indicators, set(settings.models)
    outputs = len(target.classes) if target.task == "multiclass" else 1
    # A cell is 4 bytes to the path solver, and 8 more to an unpenalised fit or to boosting.
    needed = rows * terms * max(MODEL_KINDS[name].cell_bytes for name in models)
    if any(MODEL_KINDS[name].linear for name in models):
        needed += 8 * features * outputs * 50 * 3 * (3 * settings.folds + 1)  # the paths of every fit
        needed += 8 * 4 * min(features * outputs, rows) ** 2  # the curvature of the features in use
    if features <= MAX_FEATURES and needed <= (room := memory_bytes() // 2):
        return
    limit = f"the limit is {MAX_FEATURES:,} features"
    if features <= MAX_FEATURES:
        limit = f"a training may use {room / 1e9:,.1f} GB on this machine"
    changes = ["turn interactions off"] * settings.interactions + ["turn splines off"] * settings.splines
    changes += ["lower the degree"] * (settings.degree > 1) + ["leave out columns", "use fewer rows"]
    raise TooLarge(
        f"These settings make {features:,} features on {rows:,} rows, which need about "
        f"{needed / 1e9:,.1f} GB, and {limit}. {', '.join(changes[:-1]).capitalize()} or {changes[-1]}."
    )


def memory_bytes() -> int:
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else "max"
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return physical if limit == "max" else min(physical, int(limit))


def _check_ranges(settings: TrainingSettings) -> None:
    penalty, ratio = settings.penalty, settings.l1_ratio
    if not settings.models and settings.scores is None:
        raise UserError("No model is chosen. Choose at least one.")
    if settings.scores is None and not all(MODEL_KINDS[name].trainable for name in settings.models):
        raise UserError("An external run needs a column of probabilities. Name the scores column.")
    if not 2 <= settings.folds <= MAX_FOLDS:
        raise UserError(f"The number of folds is {settings.folds}. Choose from 2 to {MAX_FOLDS}.")
    if not 0 <= settings.holdout <= 0.5:
        raise UserError(f"The holdout is {settings.holdout:g}. Give a share of the rows from 0 to 0.5.")
    if not 0 <= settings.seed < 2**32:
        raise UserError(f"The seed is {settings.seed}. Choose a whole number from 0 to {2**32 - 1}.")
    if not 1 <= settings.degree <= MAX_DEGREE:
        raise UserError(f"The polynomial degree is {settings.degree}. Choose from 1 to {MAX_DEGREE}.")
    if not isinstance(penalty, str) and not 0 < penalty < math.inf:
        raise UserError(f"The penalty is {penalty:g}. Give a number above 0, or train the unpenalized model.")
    if ratio is not None and not 0 <= ratio <= 1:
        raise UserError(f"The mixing ratio is {ratio:g}. Give a number from 0 (ridge) to 1 (lasso).")
