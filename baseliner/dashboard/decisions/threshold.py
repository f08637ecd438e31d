"""A run's threshold page: costs in, a recommendation out, and the way to put it live."""

from typing import Any, NamedTuple

import msgspec
from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html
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
from baseliner.dashboard.decisions.promotion import POINT, promotion_card, shown_point
from baseliner.dashboard.forms import select
from baseliner.dashboard.routing import Visit, notify, project_url, remember_query
from baseliner.dashboard.standings import dangers_card
from baseliner.db.runs import Run
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import Costs, PointRequest, Promotion, Rule
from baseliner.errors import NotFound, UserError, explain
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_profile
from baseliner.services.deployment.live import live_promotion
from baseliner.services.evaluation.costs import get_costs, save_costs, saved_costs
from baseliner.services.evaluation.pairs import run_title
from baseliner.services.evaluation.views.source import open_run
from baseliner.services.training.runs import get_run
from baseliner.services.training.trainings import get_training

FORM = [costs_form.field_id(name) for name in costs_form.FIELDS]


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
    live, columns = (
        live_promotion(workspace, run.project),
        load_profile(workspace, get_dataset(workspace, run.dataset)).columns,
    )
    names, title = [column.name for column in columns], run_title(run)
    back = title, project_url(run.project, "runs", run.id)
    page = {"run": run.id, "project": run.project, "path": visit.path, "live": live.id if live else 0}
    training = get_training(workspace, run.training)
    if run.task != "binary":
        kind = "a number" if run.task == "regression" else "one of many classes"
        return [
            page_header(
                "Promote", f"{title} predicts {run.target}, {kind}, so it needs no threshold.", back=back
            ),
            dangers_card(training),
            html.Div(
                [
                    promotion_card(workspace, run, live, names, "threshold"),
                    dcc.Store("threshold-page", data=page),
                ],
                className="no-threshold",
            ),
        ]
    saved = saved_costs(workspace, run.project)
    values, start = _starting_point(workspace, visit, run, saved, live)
    values = (
        dict.fromkeys(costs_form.FIELDS)
        | {"form": "matrix"}
        | (values or {"amount": training.settings.amount})
    )
    page["live_threshold"] = policy_of(live.point).cutoff if live and live.point.run == run.id else None
    advice = _advise(workspace, page, {name: values[name] for name in costs_form.FIELDS}, start.threshold)
    stores = [
        dcc.Store("drag-stops", data=advice.stops),
        signal_store("drag-chosen"),
        signal_store("threshold-costs"),
    ]
    amounts = [column.name for column in columns if column.type == "number" and column.name != run.target]
    segments = [column.name for column in columns if column.type != "text" and column.name != run.target]
    results = [
        html.Div(advice.answer, id="threshold-answer"),
        explorer.explorer_card(advice.note),
        promotion_card(workspace, run, live, names, start.rule),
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
                costs_form.costs_card(visit, values, event, amounts, saved),
                html.Div(results, className="stack"),
            ],
            id="threshold-layout",
            className=advice.state,
            **attributes(data_answer_first="" if advice.stops else None),
        ),
        html.Div([dcc.Store("threshold-page", data=page), *stores], hidden=True),
    ]


def _starting_point(
    workspace: Workspace, visit: Visit, run: Run, saved: list[Costs], live: Promotion | None
) -> tuple[dict[str, Any], PointRequest]:
    """The address comes first, then the run's own point, then the project's latest costs."""
    rule: Rule = "gain" if visit.query.get("rule") == "gain" else "threshold"
    asked = PointRequest(threshold=visit.number("threshold"), rule=rule)
    if values := costs_form.values_in(visit):
        return values, asked
    if name := visit.query.get("costs"):
        return costs_form.values_of(get_costs(workspace, run.project, name)), asked
    own = open_run(workspace, run.id).point
    if own and own.costs:
        return costs_form.values_of(own.costs), policy_of(own).request() if asked.threshold is None else asked
    costs = saved[0] if saved else live.point.costs if live else None
    return costs_form.values_of(costs) if costs else {}, asked


def _advise(
    workspace: Workspace, page: dict[str, Any], values: dict[str, Any], start: float | None
) -> Advice:
    from baseliner.services.evaluation import pricing

    try:
        if (costs := costs_form.costs_of(values)) is None:
            return Advice(answer.invitation(), "empty", {})
        found = pricing.recommend(workspace, page["run"], costs)
        marks = [mark for mark in (found.threshold, start, page["live_threshold"]) if mark is not None]
        curve = pricing.cost_curve(workspace, page["run"], costs, marks)
        stops = explorer.stops(curve, found, costs, page["live_threshold"])
        stops |= {"start": start, "costs": msgspec.to_builtins(costs), "query": values}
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
        [Input(id, "value") for id in FORM],
        State("threshold-page", "data"),
        prevent_initial_call=True,
    )
    def recommend(*arguments: Any) -> Advice:
        values = dict(zip(costs_form.FIELDS, arguments, strict=False))
        remember_query(**values, costs=None, threshold=None)
        return _advise(workspace, arguments[-1], values, None)

    app.clientside_callback(  # type: ignore[no-untyped-call]
        ClientsideFunction("decisions", "follow"),
        [Output(id, "children") for id in explorer.FOLLOWERS],
        [Output("drag-curve", "figure"), Output("drag-roc", "figure"), Output("drag-chosen", "data")],
        [Output("drag-slider", name) for name in ("value", "max", "step")],
        Output("drag-typed", "value"),
        Output("drag-reset", "disabled"),
        Output("threshold-costs", "data"),
        Input("drag-stops", "data"),
        Input("drag-slider", "value"),
        Input("drag-typed", "value"),
        Input("drag-reset", "n_clicks"),
    )

    @app.callback(
        Output("threshold-sensitivity", "children"),
        Output("threshold-ranking", "children"),
        Input("threshold-costs", "data"),
        State("threshold-page", "data"),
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
        POINT,
    )
    def by_segment(column: str | None, _clicks: Any, _costs: Any, *point: Any) -> Any:
        from baseliner.services.deployment import thresholds

        request = shown_point(*point)
        if not column or not request.costs:
            return None
        rule = policy_of(thresholds.operating_point(workspace, request.run, request)).describe()
        return answer.segments_table(
            thresholds.segments(workspace, request.run, request, column), column, request.costs, rule
        )

    @app.callback(
        Output("costs-saved", "children"),
        Input("costs-save", "n_clicks"),
        State("costs-name", "value"),
        State("threshold-page", "data"),
        [State(id, "value") for id in FORM],
        prevent_initial_call=True,
    )
    def save(clicks: int | None, name: str | None, page: dict[str, Any], *values: Any) -> Any:
        if not clicks:
            raise PreventUpdate
        if (typed := costs_form.costs_of(dict(zip(costs_form.FIELDS, values, strict=True)))) is None:
            raise UserError("There are no costs to save yet. Type them first.")
        saved = save_costs(workspace, page["project"], msgspec.structs.replace(typed, name=name or ""))
        notify(f"Saved the costs as “{saved.name}”.")
        return costs_form.saved_links(page["path"], saved_costs(workspace, page["project"]))
