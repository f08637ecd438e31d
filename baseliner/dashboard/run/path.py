"""The cards of the coefficient path and the validation curve, and the model at a clicked penalty."""

from collections.abc import Sequence
from typing import Any

from dash import html

from baseliner.dashboard.components import button, card, grid, link_button, muted, notice, stack, stat, stats
from baseliner.dashboard.figures import (
    graph,
)
from baseliner.dashboard.formats import count, number, score, signed
from baseliner.dashboard.forms import choices, field, query_select
from baseliner.dashboard.run.parts import RunVisit, bar, brief
from baseliner.dashboard.run.path_figures import HEIGHT, curve_figure, path_figure, shared_layout
from baseliner.dashboard.tables import table
from baseliner.dashboard.terms import term
from baseliner.errors import UserError
from baseliner.ingest.names import counted
from baseliner.modeling.diagnostics.penalties import inverse_penalty, labelled
from baseliner.modeling.diagnostics.records import ModelAtPenalty
from baseliner.modeling.metric_catalog import METRICS
from baseliner.modeling.summary import PathSummary, ValidationCurve
from baseliner.services.evaluation.views import catalog

WEIGHTS_SHOWN = 10


def cards(page: RunVisit) -> html.Div:
    path, curve = catalog.PATH.get(page.source), catalog.VALIDATION.get(page.source).curve
    penalty = page.visit.number("penalty")
    picked = None if penalty is None else catalog.PENALTY.get(page.source, penalty=penalty)
    in_c = page.visit.query.get("axis") == "C"
    along = brief([inverse_penalty(p, page.source.summary.rows) if in_c else p for p in path.penalties])
    axis = shared_layout(path, along, in_c, picked)

    controls: list[Any] = [
        field(
            term("Axis", "λ is the penalty. C is its inverse, as scikit-learn takes it."),
            choices({"query": "axis"}, {"lambda": "λ", "C": "C"}, "C" if in_c else "lambda"),
        )
    ]
    label = None
    if labels := [name for name in page.classes if any(each.label == name for each in path.lines)]:
        label = page.visit.query.get("label", labels[0])
        if label not in labels:
            raise UserError(f"The path has no lines for a class called {label!r}.")
        controls.append(field("Class", query_select("label", labels, label)))
    steps = {
        f"{value:.6g}": f"λ = {number(value)}, {counted(used, 'feature')}"
        for value, used in zip(path.penalties, path.nonzero, strict=True)
    }
    chooser = query_select(
        "penalty", steps, picked and f"{picked.penalty:.6g}", placeholder="Click a plot, or choose here"
    )
    lines = [each for each in path.lines if each.label == label]
    if path.lines_left_out:
        controls.append(muted(f"{counted(path.lines_left_out, 'weaker line')} not drawn"))
    path_card = card(
        graph(path_figure(path, lines, along, axis), {"run-penalties": "path"}, HEIGHT, "Coefficient path"),
        html.Div(controls, className="run-controls"),
        title="Coefficient path",
        note=[
            "How each effect grows as the ",
            term("penalty"),
            " relaxes.",
        ],
        actions=[page.csv("path")],
    )
    logged = page.source.training.settings.log_target
    curve_card = card(
        graph(
            curve_figure(path, curve, along, axis, logged),
            {"run-penalties": "curve"},
            HEIGHT,
            "Validation curve",
        ),
        html.Div(field("Show the model at a penalty", chooser), className="run-controls"),
        title="Validation curve",
        note="Lower is better. The mean over folds, with a band of one SD.",
        actions=[page.csv("validation")],
    )
    return stack(grid(path_card, curve_card), *([_picked_card(page, path, curve, picked)] if picked else []))


def _picked_card(
    page: RunVisit, path: PathSummary, curve: ValidationCurve, model: ModelAtPenalty
) -> html.Section:
    def figures(label: Any, values: Sequence[Any], show: Any) -> html.Div:
        return stat(label, show(values[model.step]), f"{show(values[path.chosen])} at the chosen penalty")

    shown = model.weights[:WEIGHTS_SHOWN]
    rows = [
        [
            labelled(each.feature, each.label),
            bar(each.per_sd, abs(shown[0].per_sd)),
            signed(each.per_sd),
            signed(each.per_unit),
        ]
        for each in shown
    ]
    store = button("Store as a new run", {"run-train": "penalty", "value": model.step}, "primary")
    return card(
        stats(
            figures("Penalty λ", path.penalties, number),
            stat("C", number(model.c), "1 / (λ × rows)"),
            figures("Features in use", path.nonzero, count),
            figures(f"{METRICS[curve.metric].label} in validation", curve.validation, score),
        ),
        notice(
            "A penalty picked by eye is chosen on these rows, "
            "so the new run’s scores may be a little flattering. "
            "The run will say so.",
            actions=[store],
        ),
        table(["Feature", "", "Per SD", "Per unit"], rows, (2, 3))
        if rows
        else html.P("At this penalty every coefficient is zero.", className="muted"),
        title=f"The model at λ = {number(model.penalty)}",
        note=f"Its {len(shown)} strongest effects." if model.nonzero > len(shown) else None,
        actions=[
            page.csv("penalty", penalty=model.penalty),
            link_button("Close", page.visit.link(penalty=None), "quiet"),
        ],
        id="run-picked",
    )
