"""The reference profile of a promotion: stored when it is made, and read for every batch."""

from __future__ import annotations

import hashlib
from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec

from baseliner.decisions.records import OperatingPoint, Promotion
from baseliner.monitoring.reference_records import Reference
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.live import Live, get_promotion
from baseliner.services.training.runs import get_run, load_predictions
from baseliner.services.training.trainings import get_training, schema_of

if TYPE_CHECKING:
    import polars as pl

    from baseliner.monitoring.monitored import MonitoredModel


def monitored_model(workspace: Workspace, live: Live) -> MonitoredModel:
    from baseliner.monitoring.monitored import MonitoredModel

    schema = schema_of(
        workspace, get_training(workspace, get_run(workspace, live.promotion.point.run).training)
    )
    group = schema.group or (schema.id if schema.row == "snapshot" else None)
    return MonitoredModel(live.model, live.promotion.point, schema.target, schema.time, group)


def store_reference(workspace: Workspace, live: Live, frame: pl.DataFrame) -> None:
    """`frame` is the run's whole dataset."""
    from baseliner.modeling.request import candidate_columns
    from baseliner.monitoring.reference import build_reference
    from baseliner.services.data.datasets import get_dataset, load_profile

    run, companions = get_run(workspace, live.promotion.point.run), []
    if not run.kind.trainable:
        profile = load_profile(workspace, get_dataset(workspace, run.dataset))
        companions = candidate_columns(get_training(workspace, run.training).settings, profile)
    validation = load_predictions(workspace, run)
    reference = build_reference(monitored_model(workspace, live), frame, validation, run.metrics, companions)
    workspace.storage.write(_key(workspace, live.promotion.point), msgspec.json.encode(reference))


def load_reference(workspace: Workspace, promotion: Promotion) -> Reference:
    return _cached(workspace, promotion.id)


@lru_cache(maxsize=16)
def _cached(workspace: Workspace, promotion_id: int) -> Reference:
    key = _key(workspace, get_promotion(workspace, promotion_id).point)
    return msgspec.json.decode(workspace.storage.read(key), type=Reference)


def _key(workspace: Workspace, point: OperatingPoint) -> str:
    """Named by what the flag rate and the costs follow from, which a rollback shares with its original.

    The figures are spelled out, so that the name stays the same when the records gain a field.
    """
    figures: list[object] = [point.threshold, point.min_gain]
    if point.costs:
        from baseliner.decisions.costs import prices_of

        prices = prices_of(point.costs)
        cells = (prices.tp, prices.fp, prices.fn, prices.tn, prices.tp_per_amount, prices.fn_per_amount)
        figures += [point.costs.amount, *cells]
    exact = [float(figure) if isinstance(figure, int | float) else figure for figure in figures]
    digest = hashlib.sha256(msgspec.json.encode(exact)).hexdigest()[:16]
    return f"{get_run(workspace, point.run).folder}/reference-{digest}.json"
