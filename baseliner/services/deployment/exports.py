"""A run's model in a form that works without Baseliner."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING, Literal

import msgspec
from msgspec import Struct

from baseliner.db.decisions import find_point, latest_promotion_of
from baseliner.db.runs import Run
from baseliner.decisions.policy import Policy, policy_of
from baseliner.decisions.records import OperatingPoint
from baseliner.errors import UserError
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_profile
from baseliner.services.deployment.live import live_model
from baseliner.services.training import runs

if TYPE_CHECKING:
    from baseliner.modeling.model import LinearModel, Model

Dialect = Literal["postgresql", "sqlite"]


class Export(Struct, frozen=True):
    data: bytes
    note: str  # which model and which decision it holds


def export_run(workspace: Workspace, run_id: int, form: str, dialect: Dialect = "postgresql") -> Export:
    from baseliner.modeling.model import LinearModel

    run = runs.get_run(workspace, run_id)
    if not (offered := run.kind.exports):
        raise UserError(f"Run {run.id} is the {run.model} run, which has no model to export. Choose another.")
    if form not in offered:
        raise UserError(f"A {run.model} run exports as .{', .'.join(offered)}, and not as .{form}.")
    model, policy, note = _as_promoted(workspace, run)
    if form == "npz":
        return Export(model.to_bytes(), note)
    assert isinstance(model, LinearModel), "the other formats spell out coefficients"
    columns = load_profile(workspace, get_dataset(workspace, run.dataset)).columns
    types = {column.name: column.type for column in columns if column.name in model.columns}
    dates = {name for name, kind in types.items() if kind == "date"}
    if form == "sql":
        from baseliner.decisions.sql import as_query

        return Export(
            f"-- Baseliner's run {run.id}\n{as_query(model, dates, policy, dialect)}".encode(), note
        )
    if form == "joblib":
        return Export(_pipeline(model, dates, policy), note)
    plain = {
        "run": run.id,
        "target": run.target,
        "classes": model.classes,
        "link": model.link,
        "columns": types,
    }
    arrays = {name: getattr(model, name).tolist() for name in ("fill", "coef", "bias", "ceiling")}
    document = {"format": 1, **plain, "features": model.features, **arrays, "decision": policy.as_json()}
    return Export(msgspec.json.format(msgspec.json.encode(document)), note)


def _as_promoted(workspace: Workspace, run: Run) -> tuple[Model, Policy, str]:
    """A run that has been promoted exports the model and the policy of its latest promotion."""
    with workspace.database.read() as connection:
        found = latest_promotion_of(connection, run.id)
        point = found.point if found else find_point(connection, run.id)
    if found:
        model = live_model(workspace, found).model
        note = f"It is the model of promotion {found.id}, fitted on all rows."
    else:
        model = runs.load_model(workspace, run)
        note = "The run has not been promoted, so its model is fitted without the holdout."
    policy = policy_of(point or OperatingPoint(run=run.id))
    if run.task == "binary":
        note += f" Its decision: {policy.describe()}." if point else " No threshold is saved for it."
    if found and found.control:
        note += " It keeps no control group."
    return model, policy, note


def _pipeline(model: LinearModel, dates: set[str], policy: Policy) -> bytes:
    import joblib

    from baseliner.decisions.pipeline import as_pipeline

    if not policy.exports_as("joblib"):
        raise UserError("This run decides row by row, which a pipeline cannot. Export it as .sql or .json.")
    file = io.BytesIO()
    joblib.dump(as_pipeline(model, dates, policy.cutoff), file)
    return file.getvalue()
