"""Which features repeat each other."""

from typing import Any

from dash import html

from baseliner.dashboard.components import badge, card, lead
from baseliner.dashboard.figures import DIVERGING, figure, graph, plain
from baseliner.dashboard.formats import count, number
from baseliner.dashboard.run.parts import RunVisit, named_axis, rows_axis
from baseliner.dashboard.tables import table
from baseliner.dashboard.terms import term
from baseliner.ingest.names import counted
from baseliner.services.evaluation.views import catalog

HIGH = 10
LISTED = 25
VIF = "Variance inflation factor: 1 / (1 − R²) of the feature on all the others. Above 10 is high."
CONDITION = "How near the standardised features are to repeating each other exactly. Above 30 is high."


def draw(page: RunVisit) -> list[Any]:
    view = catalog.COLLINEARITY.get(page.source)
    exact = sum(each.vif is None for each in view.features)
    inflated = sum(each.vif is None or each.vif > HIGH for each in view.features)
    sentence = [
        html.Strong(f"{count(inflated)} of {counted(len(view.features), 'feature')}"),
        " can be nearly worked out from the others" + (f", {count(exact)} of them exactly" if exact else ""),
        ". The ",
        term("condition number", CONDITION),
        f" is {'infinite' if view.condition is None else number(view.condition)}.",
    ]
    if inflated:
        sentence.append(
            " Predictions do not suffer, but the credit among such features is shared out arbitrarily."
        )
    note = f"On {counted(view.rows, 'row')}."
    if view.left_out:
        note += f" Only the strongest features are examined; {count(view.left_out)} more are not."
    names = [f"{place}. {name}" for place, name in enumerate(view.names, start=1)]
    heat = {
        "type": "heatmap",
        "z": view.correlations,
        "zmin": -1,
        "zmax": 1,
        "xgap": 1,
        "ygap": 1,
        "colorscale": DIVERGING,
        "colorbar": {"thickness": 8, "outlinewidth": 0, "len": 0.6},
        "text": [[f"{plain(one)}<br>{plain(other)}" for other in view.names] for one in view.names],
        "hovertemplate": "%{text}<br>%{z:.2f}<extra></extra>",
    }
    across = named_axis([str(place + 1) for place in range(len(names))], showgrid=False, tickangle=0)
    plot = figure([heat], xaxis=across, yaxis=rows_axis(names, 44) | {"showgrid": False})
    rows = [
        [
            html.Div(each.feature, className="run-name"),
            badge("exact", "warning") if each.vif is None else number(each.vif),
            html.Div(each.closest, className="run-name"),
            number(round(each.correlation, 3)),
        ]
        for each in view.features[:LISTED]
    ]
    return [
        card(
            lead(sentence),
            html.Div(
                graph(plot, "run-correlations", 80 + 24 * len(names), "Correlations"), className="run-wide"
            ),
            title="Collinearity",
            note=f"{note} The plot has the features with the closest partners.",
        ),
        card(
            table(["Feature", term("VIF", VIF), "Most correlated with", "Correlation"], rows, (1, 3)),
            title="Variance inflation",
            note=f"The {LISTED} highest." if len(view.features) > LISTED else None,
            actions=[page.csv("collinearity")],
        ),
    ]
