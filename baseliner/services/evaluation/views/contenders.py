"""Finds the dummy, the baseline and the challenger that a run is judged with."""

from collections.abc import Sequence

from msgspec.structs import replace

from baseliner.db.runs import Run
from baseliner.db.views import runs_beside
from baseliner.modeling.diagnostics.records import BaselineComparison, Contender
from baseliner.modeling.metric_catalog import LEAD_METRIC
from baseliner.modeling.records import Estimate, TrainingSettings
from baseliner.services.evaluation.leaderboard import best_run
from baseliner.services.evaluation.views.computing import DIFFERENCES
from baseliner.services.evaluation.views.source import Source
from baseliner.services.training.runs import with_usual_r2
from baseliner.services.training.validation import validation_of


def compare_contenders(source: Source) -> BaselineComparison:
    """The run takes its own place. The other two go to the best runs with the same folds and columns."""
    run, metric = source.run, LEAD_METRIC[source.run.task]
    with source.workspace.database.read() as connection:
        beside = runs_beside(connection, run)
    settings = _shared_settings(source.training.settings)
    workspace, validation = source.workspace, validation_of(source.workspace, run.training)
    peers = [
        with_usual_r2(workspace, peer)
        for peer in beside
        if _shared_settings(peer.settings) == settings
        and validation_of(workspace, peer.training) == validation
    ]
    dummy, baseline, challenger = (
        run if run.kind.role == role else _best([peer for peer in peers if peer.kind.role == role], run)
        for role in ("dummy", "baseline", "challenger")
    )

    def lead(first: Run | None, second: Run | None) -> Estimate | None:
        return DIFFERENCES.get(source, first.id, second.id)[metric] if first and second else None

    def contender(found: Run | None) -> Contender | None:
        return Contender(found.id, found.model, found.metrics) if found else None

    return BaselineComparison(
        metric,
        contender(dummy),
        contender(baseline),
        contender(challenger),
        lead(baseline or challenger, dummy),
        lead(challenger, baseline),
    )


def _shared_settings(settings: TrainingSettings) -> TrainingSettings:
    """The settings without those that only say which model to fit."""
    return replace(settings, models=(), penalty="best", l1_ratio=None)


def _best(peers: Sequence[Run], run: Run) -> Run | None:
    """From the run's own training if it has one, so that later trainings do not change its verdict."""
    own = [peer for peer in peers if peer.training == run.training]
    return best_run(own or peers)
