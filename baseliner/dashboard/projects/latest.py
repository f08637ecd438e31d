"""The runs of a project's latest training."""

import math
from collections.abc import Iterable

from baseliner.db.runs import RunDetail
from baseliner.modeling.kinds import MODEL_KINDS
from baseliner.modeling.metric_catalog import LEAD_METRIC
from baseliner.services.core.workspace import Workspace
from baseliner.services.training.runs import list_runs


def latest_runs(workspace: Workspace, project: str) -> list[RunDetail]:
    runs = [run for run in list_runs(workspace, project, limit=len(MODEL_KINDS)).runs if not run.archived]
    return [run for run in runs if run.training == runs[0].training]


def best_run(runs: Iterable[RunDetail]) -> RunDetail | None:
    def score(run: RunDetail) -> float:
        value = run.metrics[LEAD_METRIC[run.task]].value
        return -math.inf if value is None else value

    return max(runs, key=score, default=None)
