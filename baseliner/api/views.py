"""Routes for the views of a run, its report, and a run at another penalty."""

from typing import Any, Literal

from msgspec import Struct

from baseliner.api.routing import Download, Queued, Routes
from baseliner.services.core import jobs
from baseliner.services.core.workspace import Workspace
from baseliner.services.evaluation.views import catalog, refits
from baseliner.services.evaluation.views.cache import Pending
from baseliner.services.evaluation.views.report import render_report
from baseliner.services.evaluation.views.source import open_run
from baseliner.services.evaluation.views.tables import view_csv
from baseliner.services.training.trainings import TRAIN

routes = Routes()


class ViewAnswer(Struct):
    view: Any = None
    job: int | None = None


class FixedPenalty(Struct, forbid_unknown_fields=True):
    penalty: float


@routes.get("/runs/<run>/views")
def list_views(workspace: Workspace, run: int) -> list[catalog.Offer]:
    """The views that apply to a run, and the parameters that each takes."""
    return catalog.offers(open_run(workspace, run))


@routes.get("/runs/<run>/views/<name>")
def get_view(
    workspace: Workspace,
    run: int,
    name: str,
    column: str | None = None,
    x: str | None = None,
    y: str | None = None,
    threshold: float | None = None,
    penalty: float | None = None,
    price: float | None = None,
    row: int | None = None,
    edits: str | None = None,
    format: Literal["json", "csv"] = "json",
) -> Any:
    """One view of a run as {view, job}, or its table as CSV.

    Where a worker must compute it first, `job` is set, or for CSV the answer is 409. Ask again once the
    job is done.
    """
    view, source = catalog.find_view(name), open_run(workspace, run)
    numbers = {"threshold": threshold, "penalty": penalty, "price": price, "row": row}
    try:
        found = view.get(source, column=column, x=x, y=y, edits=catalog.read_edits(edits), **numbers)
    except Pending as pending:
        if format == "csv":
            raise
        return ViewAnswer(job=pending.job)
    if format == "csv":
        return Download(f"run-{run}-{name}.csv", "text/csv", view_csv(name, found))
    return ViewAnswer(found)


@routes.get("/runs/<run>/report")
def download_report(workspace: Workspace, run: int) -> Download:
    """A self-contained HTML report. The answer is 409 while a worker computes a part of it."""
    return Download(f"run-{run}-report.html", "text/html", render_report(open_run(workspace, run)))


@routes.post("/runs/<run>/refits", status=202)
def refit(workspace: Workspace, run: int, body: FixedPenalty) -> Queued:
    """Queue a training of the run's model at a fixed penalty, on the same folds."""
    source = open_run(workspace, run)
    request = refits.at_penalty(source, body.penalty)
    return Queued(jobs.submit(workspace, TRAIN, request, project=source.run.project))
