"""Coefficients side by side, and over successive retrainings."""

from collections.abc import Sequence
from typing import Any

from baseliner.dashboard.comparisons.overlays import run_lines
from baseliner.dashboard.components import badge, card, fold_out
from baseliner.dashboard.figures import PALETTE, WARNING, figure, graph, line, plain, translucent
from baseliner.dashboard.formats import signed
from baseliner.dashboard.tables import table
from baseliner.dashboard.terms import term
from baseliner.db.runs import Run
from baseliner.ingest.names import counted
from baseliner.modeling.summary import RunSummary
from baseliner.services.evaluation.contrasts import FeatureCoefficients, line_up_coefficients
from baseliner.services.evaluation.pairs import run_title

LARGEST = 15
MAX_FLIPS = 10  # beyond the largest
MAX_COLUMNS = 6
TICK_LENGTH = 28
AXIS = "Coefficient per standard deviation"


def side_by_side_card(runs: Sequence[Run], summaries: Sequence[RunSummary]) -> Any:
    linear = [(run, summary) for run, summary in zip(runs, summaries, strict=True) if summary.coefficients]
    features = line_up_coefficients([summary for _, summary in linear])
    if not features:
        return None
    runs = [run for run, _ in linear]
    shown = features[:LARGEST] + [one for one in features[LARGEST:] if one.changes_sign][:MAX_FLIPS]
    plot = graph(
        _dot_plot(runs, shown), "compare-coefficients", 110 + 26 * len(shown), "Coefficients of each run"
    )
    flips = sum(one.changes_sign for one in features)
    note = f"The {LARGEST} largest. " if len(features) > LARGEST else ""
    if flips:
        note += f"The sign of {counted(flips, 'feature')} changes between runs, marked ± and shaded. "
        note += "Do not read a direction into those."
    elif len(runs) > 1:
        note += "No feature changes sign between runs."
    titles = [run_title(run) for run in runs]
    figures = fold_out(
        "The figures", coefficient_table(titles, shown, features, range(len(runs))[:MAX_COLUMNS])
    )
    return card(plot, figures, title=term("Coefficients"), note=note)


def coefficient_table(
    titles: Sequence[str],
    shown: Sequence[FeatureCoefficients],
    features: Sequence[FeatureCoefficients],
    columns: range,
) -> Any:
    """The page shows some features and runs; the download holds them all."""
    rows = [
        [
            [one.title, " ", badge("changes sign", "warning") if one.changes_sign else None],
            *(signed(one.per_sd[k]) for k in columns),
        ]
        for one in shown
    ]
    data: dict[str, list[Any]] = {
        "feature": [one.title for one in features],
        "reference": [one.reference for one in features],
        "changes_sign": [one.changes_sign for one in features],
    }
    data |= {title: [one.per_sd[k] for one in features] for k, title in enumerate(titles)}
    header = ["Feature", *(titles[k] for k in columns)]
    return table(header, rows, range(1, len(header)), "coefficients.csv", data)


def trend_lines(x: Sequence[int | None], features: Sequence[FeatureCoefficients]) -> list[dict[str, Any]]:
    return [
        line(
            x,
            one.per_sd,
            _tick(one),
            PALETTE[k % len(PALETTE)],
            mode="lines+markers",
            **_hover([one] * len(x), "y"),
        )
        for k, one in enumerate(features)
    ]


def _tick(feature: FeatureCoefficients) -> str:
    title, head = feature.title, TICK_LENGTH // 3
    short = title if len(title) <= TICK_LENGTH + 1 else f"{title[:head]}…{title[head - TICK_LENGTH :]}"
    return f"± {short}" if feature.changes_sign else short


def _hover(features: Sequence[FeatureCoefficients], axis: str) -> dict[str, Any]:
    names = [
        one.title if one.reference is None else f"{one.title}, against {one.reference}" for one in features
    ]
    return {
        "hovertext": [plain(name) for name in names],
        "hovertemplate": f"%{{hovertext}}: %{{{axis}:+.3~r}}",
    }


def _dot_plot(runs: Sequence[Run], features: Sequence[FeatureCoefficients]) -> dict[str, Any]:
    places = range(len(features))
    # Close runs have nearly equal coefficients, whose dots would hide each other on one line.
    step = min(0.18, 0.6 / len(runs))
    series = [
        (
            run,
            [one.per_sd[k] for one in features],
            [place + step * (k - (len(runs) - 1) / 2) for place in places],
        )
        for k, run in enumerate(runs)
    ]
    shade = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "layer": "below", "line": {"width": 0}}
    shapes = [
        shade | {"y0": place - 0.46, "y1": place + 0.46, "fillcolor": translucent(WARNING, 0.16)}
        for place in places
        if features[place].changes_sign
    ]
    names = {"tickvals": list(places), "ticktext": [plain(_tick(one)) for one in features]}
    yaxis = names | {"range": [len(features) - 0.4, -0.6], "zeroline": False, "fixedrange": True}
    dots = run_lines(series, mode="markers", **_hover(features, "x"))
    return figure(
        dots,
        "Per standard deviation",
        yaxis=yaxis,
        shapes=shapes,
        legend={"x": 1, "xanchor": "right"},
        showlegend=True,
    )
