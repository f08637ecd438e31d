"""The runs of a project's latest training."""

from baseliner.db.runs import RunDetail
from baseliner.modeling.kinds import MODEL_KINDS
from baseliner.services.core.workspace import Workspace
from baseliner.services.training.runs import list_runs


def latest_runs(workspace: Workspace, project: str) -> list[RunDetail]:
    runs = [run for run in list_runs(workspace, project, limit=len(MODEL_KINDS)).runs if not run.archived]
    return [run for run in runs if run.training == runs[0].training]
