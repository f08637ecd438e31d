"""The small marks that stand for a run and for an interval in a table."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from dash import html

from baseliner.dashboard.components import attributes, swatch
from baseliner.dashboard.figures import run_colour
from baseliner.dashboard.formats import score
from baseliner.dashboard.routing import project_url
from baseliner.db.runs import Run
from baseliner.modeling.kinds import run_label
from baseliner.modeling.records import Estimate


def run_link(run: Run) -> html.A:
    number = html.Span(f" #{run.id}", className="muted")
    words = html.Span([run_label(run.model, run.name), number])
    return html.A(
        [swatch(run_colour(run.id)), words],
        href=project_url(run.project, "runs", run.id),
        className="run-link",
    )


def stacked(figure: Estimate) -> Any:
    """The value, with its interval underneath."""
    if figure.value is None:
        return html.Span("undefined", className="muted")
    ends = "" if figure.low == figure.high else f"{score(figure.low)} to {score(figure.high)}"
    return [score(figure.value), html.Small(ends, className="ends")]


@dataclass(frozen=True)
class Ruler:
    """One scale for the intervals in a column, so that overlaps can be seen."""

    low: float
    high: float

    @classmethod
    def spanning(cls, figures: Iterable[Estimate]) -> Self:
        ends = [end for one in figures for end in (one.low, one.value, one.high) if end is not None] or [0.0]
        margin = (max(ends) - min(ends)) / 12 or 1.0
        return cls(min(ends) - margin, max(ends) + margin)

    def _place(self, value: float) -> str:
        return f"{min(max((value - self.low) / (self.high - self.low), 0), 1):.1%}"

    def draw(self, figure: Estimate, colour: str, zero: bool = False) -> html.Div | None:
        if figure.value is None:
            return None
        ends = {"--low": figure.low, "--value": figure.value, "--high": figure.high}
        style = {name: self._place(figure.value if end is None else end) for name, end in ends.items()}
        style |= {"--colour": colour, "--zero": self._place(0)}
        beyond = "below" if figure.value < self.low else "above" if figure.value > self.high else ""
        return html.Div(
            className=f"whisker {beyond} {'from-zero' if zero else ''}",
            style=style,
            **attributes(aria_hidden="true", title="Off this scale" if beyond else None),
        )
