"""What the views of the run page share: their addresses, their waiting state, and small pieces of plots."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from dash import html

from baseliner.dashboard.components import empty_state, link_button, notice
from baseliner.dashboard.figures import PALETTE, Trace, plain, translucent
from baseliner.dashboard.forms import field, number_input, query_select
from baseliner.dashboard.progress import job_progress
from baseliner.dashboard.routing import Visit, project_url, with_query
from baseliner.dashboard.terms import term
from baseliner.db.runs import RunDetail
from baseliner.errors import UserError
from baseliner.modeling.diagnostics.records import Cloud
from baseliner.modeling.metric_catalog import METRICS, TASK_METRICS
from baseliner.services.evaluation.views.cache import Pending
from baseliner.services.evaluation.views.source import Source


@dataclass(frozen=True)
class RunVisit:
    source: Source
    visit: Visit

    @property
    def run(self) -> RunDetail:
        return self.source.run

    @property
    def classes(self) -> tuple[str, ...]:
        return self.source.training.classes

    @property
    def outcome(self) -> str:
        """What is predicted: the target, with its positive label where it has one."""
        return self.run.target if self.run.positive is None else f"{self.run.target} = {self.run.positive}"

    def url(self, view: str | None = None, **query: object) -> str:
        return project_url(self.run.project, "runs", self.run.id, view=view, **query)

    def metric(self) -> tuple[str, html.Div]:
        """The metric that the address names, and the control that changes it."""
        labels = {name: METRICS[name].label for name in TASK_METRICS[self.run.task]}
        metric = self.visit.query.get("metric", next(iter(labels)))
        if metric not in labels:
            raise UserError(f"This run has no metric called {metric!r}.")
        return metric, field("Metric", query_select("metric", labels, metric))

    @staticmethod
    def threshold_field(threshold: float) -> html.Div:
        return field(term("Threshold"), number_input({"query": "threshold"}, threshold, debounce=True, min=0))

    def csv(self, view: str, **options: object) -> html.A:
        address = with_query(f"/api/runs/{self.run.id}/views/{view}", format="csv", **options)
        return link_button("CSV", address, "quiet", download="", title="Download this as a CSV file")

    def when_ready(self, label: str, draw: Callable[[], Any]) -> Any:
        """A part of the page, or in its place the job that computes it, or why it cannot be shown."""
        try:
            return draw()
        except Pending as pending:
            if not pending.cancelled:
                return job_progress(pending.job, label)
            again = link_button("Compute it", self.visit.link(resume=pending.job), "primary")
            return empty_state("Cancelled", f"{label} was cancelled before it finished.", again)
        except UserError as error:
            view = self.visit.query.get("view")
            chosen = self.visit.query.keys() - {"view"}
            actions = [link_button("Start over", self.url(view))] if chosen else []
            return notice(str(error), "warning", actions=actions)


def class_colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def brief(values: Sequence[float]) -> list[float]:
    """Five digits, which halves what a plot sends."""
    return [float(f"{value:.5g}") for value in values]


def bar(value: float, largest: float) -> html.Span:
    """A signed bar for a table's cell."""
    share = abs(value) / largest if largest else 0
    return html.Span(
        className="run-bar up" if value > 0 else "run-bar down", style={"--share": round(share, 3)}
    )


def points(cloud: Cloud, name: str, colour: str, symbol: int = 0, most: int | None = None) -> Trace:
    """A point grows with the rows that it stands for, up to `most`. Its row rides along, for a click."""
    most = most or max(cloud.count, default=1)
    sizes = [round(3 + 11 * (count / most) ** 0.5, 1) for count in cloud.count] if most > 1 else 5.5
    return {
        "type": "scatter",
        "mode": "markers",
        "name": plain(name),
        "x": cloud.x,
        "y": cloud.y,
        "customdata": cloud.row,
        "marker": {
            "color": translucent(colour, 0.6),
            "size": sizes,
            "opacity": 1,
            "symbol": symbol,
            "line": {"width": 0},
        },
        "hovertemplate": "Row %{customdata}: %{x:,.5~r}, %{y:,.5~r}<extra></extra>",
    }


def named_axis(names: Sequence[str], longest: int = 24, **more: Any) -> dict[str, Any]:
    """Ticks at 0, 1, 2…, so that names which look like numbers or dates, or alike once cut, stay names."""
    ticks = [
        plain(name if len(name) <= longest else f"{name[: longest // 2]}…{name[1 - longest // 2 :]}")
        for name in names
    ]
    return {"tickvals": list(range(len(names))), "ticktext": ticks, "zeroline": False, **more}


def rows_axis(names: Sequence[str], longest: int = 24) -> dict[str, Any]:
    """Names from the top down."""
    return named_axis(names, longest, range=[len(names) - 0.5, -0.5], fixedrange=True)
