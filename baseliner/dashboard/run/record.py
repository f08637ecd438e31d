"""What a run was made from, and the report that carries it to a colleague."""

from typing import Any

from dash import html

from baseliner.dashboard.components import card, empty_state, facts, link_button
from baseliner.dashboard.exports import export_card
from baseliner.dashboard.formats import count, moment, number
from baseliner.dashboard.run.parts import RunVisit
from baseliner.dashboard.standings import train_again_button
from baseliner.dashboard.terms import folds_term, term
from baseliner.decisions.wording import times
from baseliner.ingest.names import counted
from baseliner.services.evaluation.contrasts import describe_settings
from baseliner.services.evaluation.views import catalog
from baseliner.services.evaluation.views.report import gather

NESTED = "Each fold's penalty is chosen within its own training rows."


def draw(page: RunVisit) -> list[Any]:
    view, run = catalog.RECORD.get(page.source), page.run
    opened = f"opened {times(view.holdout_opened)}" if view.holdout_opened else "never opened"
    data = {
        "File": ", ".join(view.files.values()),
        "Dataset": html.Span(view.dataset, className="mono"),
        "Rows outside the holdout": count(view.rows),
        "Holdout": f"{counted(view.holdout_rows, 'row')}, {opened}" if view.holdout_rows else "none kept",
        "SHA-256": html.Span(", ".join(view.files), className="mono run-hash"),
    }
    fit: dict[str, Any] = {"Model": term(run.kind.label), "Fitted": moment(view.created_at)}
    fit["Features"] = count(view.features)
    fit["Folds"] = [
        f"{view.folds} ",
        folds_term(view.scheme),
        *([", ", term("nested", NESTED)] if view.nested else []),
    ]
    if kept := view.recipe.recalibrates:
        fit["Recalibrated from"] = f"Run {kept}, of which only the intercept was fitted again"
    fit["Seed"] = str(view.settings.seed)
    fit |= {"Penalty λ": number(view.recipe.penalty)} if view.recipe.penalty else {}
    fit |= {"Mixing ratio": number(view.recipe.l1_ratio)} if run.kind.tunes_l1_ratio else {}
    settings = {name: text for name, text in describe_settings(view.settings).items() if text != "none"}
    predictions = link_button(
        "Out-of-fold predictions", f"/api/runs/{run.id}/predictions", "quiet", download=""
    )
    return [
        card(facts(data), title="Data", actions=[predictions, page.csv("record")]),
        card(facts(fit), title="Fit"),
        card(
            facts(settings),
            title="Settings",
            note="The same data and settings give the same run.",
            actions=[train_again_button(run)],
        ),
        card(facts(view.versions), title="Library versions"),
        export_card(run, page.source.point),
    ]


def draw_report(page: RunVisit) -> list[Any]:
    gather(page.source)  # whatever it still lacks is computed before the link is offered
    return [
        empty_state(
            "A report for a colleague without the app",
            "One HTML file with the data, the method, "
            "the scores against the dummy and the challenger, the drivers, "
            "the threshold and the caveats. It opens in any browser, prints well, "
            "and holds no rows of your table.",
            link_button("Download the report", f"/api/runs/{page.run.id}/report", "primary", download=""),
        )
    ]
