"""A run's threshold page: costs in, a recommendation out, and the way to put it live."""

from typing import Any, NamedTuple

import msgspec
from dash import Dash, Input, Output, State, dcc, html
from dash.exceptions import PreventUpdate

from baseliner.dashboard.components import (
    attributes,
    button,
    card,
    fold_out,
    loading,
    muted,
    notice,
    page_header,
    row,
    signal_store,
)
from baseliner.dashboard.decisions import answer, costs_form, explorer
from baseliner.dashboard.decisions.promotion import promotion_card
from baseliner.dashboard.decisions.shown import POINT, SHOWN, Shown, opening_values
from baseliner.dashboard.forms import select
from baseliner.dashboard.routing import Visit, notify, project_url
from baseliner.dashboard.standings import dangers_card
from baseliner.dashboard.submitting import in_browser, on_submit
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import Costs
from baseliner.errors import NotFound, UserError, explain
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_profile
from baseliner.services.deployment.live import live_promotion, saved_point
from baseliner.services.evaluation.costs import save_costs, saved_costs
from baseliner.services.evaluation.pairs import run_title
from baseliner.services.training.runs import get_run
from baseliner.services.training.trainings import get_training


class Advice(NamedTuple):
    """All of the page that follows from the costs."""

    answer: Any
    state: str  # a class, by which assets/decisions.css hides what does not apply
    stops: dict[str, Any]
    note: list[Any] | None = None


def threshold_page(workspace: Workspace, visit: Visit) -> list[Any]:
    run = get_run(workspace, visit.args["run"])
    if run.project != visit.project:
        raise NotFound(f"Run {run.id} belongs to another project. Look in this project's list of runs.")
    live = live_promotion(workspace, run.project)
    columns = load_profile(workspace, get_dataset(workspace, run.dataset)).columns
    names, title = [column.name for column in columns], run_title(run)
    back = title, project_url(run.project, "runs", run.id)
    page = {
        "run": run.id,
        "project": run.project,
        "binary": run.task == "binary",
        "live": live.id if live else 0,
        "live_threshold": policy_of(live.point).cutoff if live and live.point.run == run.id else None,
        "fields": {id: name for form in (costs_form.COSTS, POINT) for name, id in form.ids.items()},
    }
    stores = [dcc.Store("threshold-page", data=page), signal_store("threshold-edited")]
    values, point = opening_values(workspace, visit, run, live)
    promotion = promotion_card(workspace, run, live, names, point)
    training = get_training(workspace, run.training)
    if run.task != "binary":
        kind = "a number" if run.task == "regression" else "one of many classes"
        return [
            page_header(
                "Promote", f"{title} predicts {run.target}, {kind}, so it needs no threshold.", back=back
            ),
            dangers_card(training),
            html.Div(
                [promotion, *stores],
                className="no-threshold",
            ),
        ]
    advice = _advise(workspace, Shown(page, {name: values[name] for name in costs_form.FIELDS}, point))
    recommended = advice.stops.get("recommended")
    stores += [
        dcc.Store("drag-stops", data=advice.stops),
        dcc.Store("threshold-advised", data={"threshold": recommended}),
        signal_store("threshold-recount"),
        signal_store("threshold-costs"),
    ]
    amounts = [column.name for column in columns if column.type == "number" and column.name != run.target]
    segments = [column.name for column in columns if column.type != "text" and column.name != run.target]
    results = [
        html.Div(advice.answer, id="threshold-answer"),
        explorer.explorer_card(
            advice.note, recommended if point["threshold"] is None else point["threshold"]
        ),
        promotion,
        _details_card(segments),
    ]
    event = f"{run.target} = {run.positive}"
    return [
        page_header(
            "Threshold",
            ["A row is flagged when its chance of ", html.Strong(event), " reaches the threshold."],
            back=back,
        ),
        dangers_card(training),
        html.Div(
            [
                costs_form.costs_card(values, event, amounts, saved_costs(workspace, run.project)),
                html.Div(results, className="stack"),
            ],
            id="threshold-layout",
            className=advice.state,
            **attributes(data_answer_first="" if advice.stops else None),
        ),
        html.Div(stores, hidden=True),
    ]


def _advise(workspace: Workspace, shown: Shown) -> Advice:
    from baseliner.services.evaluation import pricing

    run, own = shown.page["run"], shown.chosen
    try:
        if (costs := costs_form.costs_of(shown.costs)) is None:
            return Advice(answer.invitation(own is not None), "empty", {})
        found, saved = pricing.recommend(workspace, run, costs), saved_point(workspace, run)
        marks = explorer.Marks(shown.page["live_threshold"], policy_of(saved).cutoff if saved else None)
        counted = [found.threshold, *marks, own if own is not None and 0 <= own <= 1 else None]
        curve = pricing.cost_curve(workspace, run, costs, [one for one in counted if one is not None])
        stops = explorer.stops(curve, found, costs, marks)
        stops |= {"costs": msgspec.to_builtins(costs), "query": dict(shown.costs)}
        state = "amounts" if costs.amount else ""
        return Advice(answer.answer_card(found, costs), state, stops, explorer.counting_note(found, costs))
    except Exception as error:  # whatever it is, the last answer must not stay beside the new costs
        return Advice(notice(explain(error), "danger"), "refused", {})


def _details_card(segments: list[str]) -> Any:
    column = select("segments-column", segments, None, "Choose a column", aria_label="Split by")
    return card(
        fold_out(
            "If the costs are off",
            muted(
                "What changes if catching a case is worth less, or more, against the cost of a false alarm."
            ),
            loading(html.Div(id="threshold-sensitivity")),
        ),
        fold_out(
            "This training's runs, by cost",
            muted("Each at its own cheapest threshold. A gap well inside the intervals may be noise."),
            loading(html.Div(id="threshold-ranking")),
        ),
        fold_out(
            "Who gets flagged, by segment",
            row(column, button("Recount at my threshold", "segments-again", "quiet")),
            loading(html.Div(id="segments-table", className="stack")),
        ),
        title="How sure is this?",
        id="threshold-details",
    )


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Output("threshold-answer", "children"),
        Output("threshold-layout", "className"),
        Output("drag-stops", "data"),
        Output("drag-note", "children"),
        Input("threshold-recount", "data"),
        SHOWN,
    )
    def recommend(_asked: Any, state: dict[str, Any]) -> Advice:
        return _advise(workspace, Shown(**state))

    in_browser(
        app,
        "decisions.edited",
        Output("threshold-edited", "data"),  # only so that drawing the page does not count as an edit
        [*costs_form.COSTS.edits, *POINT.edits],
        [SHOWN["page"], SHOWN["advised"]],
    )
    in_browser(
        app,
        "decisions.follow",
        [Output(id, "children") for id in explorer.FOLLOWERS],
        [Output("drag-curve", "figure"), Output("drag-roc", "figure")],
        [Output("drag-slider", name) for name in ("value", "max", "step")],
        Output("drag-typed", "value"),
        Output("drag-reset", "disabled"),
        Output("threshold-advised", "data"),
        Output("threshold-costs", "data"),
        Input("drag-stops", "data"),
        Input("drag-slider", "value"),
        Input("drag-typed", "value"),
        Input("drag-reset", "n_clicks"),
        SHOWN["advised"],
        on_load=True,
    )

    @app.callback(
        Output("threshold-sensitivity", "children"),
        Output("threshold-ranking", "children"),
        Input("threshold-costs", "data"),
        State("threshold-page", "data"),
        prevent_initial_call=False,
    )
    def defend(shown: Any, page: dict[str, Any]) -> tuple[Any, Any]:
        from baseliner.services.evaluation import pricing

        if not shown:
            raise PreventUpdate
        costs = msgspec.convert(shown["costs"], Costs)
        advice = pricing.recommend(workspace, page["run"], costs)
        ranking = pricing.rank_training(workspace, page["run"], costs)
        query = {name: value for name, value in shown["query"].items() if value != ""}
        return (
            answer.sensitivity_table(advice, costs, ranking),
            answer.ranking_table(page["project"], page["run"], ranking, costs, query),
        )

    @app.callback(
        Output("segments-table", "children"),
        Input("segments-column", "value"),
        Input("segments-again", "n_clicks"),
        Input("threshold-costs", "data"),
        SHOWN,
        prevent_initial_call=False,
    )
    def by_segment(column: str | None, _clicks: Any, counted: Any, state: dict[str, Any]) -> Any:
        from baseliner.services.deployment import thresholds

        if not column or not counted or not (request := Shown(**state).request(workspace)).costs:
            return None
        rule = policy_of(thresholds.operating_point(workspace, request.run, request)).describe()
        return answer.segments_table(
            thresholds.segments(workspace, request.run, request, column), column, request.costs, rule
        )

    @on_submit(
        app, "costs-save", SHOWN, State("costs-name", "value"), output=Output("costs-saved", "children")
    )
    def save(state: dict[str, Any], name: str | None) -> Any:
        page = state["page"]
        if (typed := costs_form.costs_of(state["costs"])) is None:
            raise UserError("There are no costs to save yet. Type them first.")
        saved = save_costs(workspace, page["project"], msgspec.structs.replace(typed, name=name or ""))
        notify(f"Saved the costs as “{saved.name}”.")
        return costs_form.saved_links(saved_costs(workspace, page["project"]))
