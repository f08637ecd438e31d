"""The first tab: the verdict, the scores and the checks, then how the model gets there."""

from typing import Any

from dash import html

from baseliner.dashboard.components import (
    button,
    card,
    findings_list,
    fold_out,
    grid,
    link_button,
    muted,
    notice,
    stat,
    stats,
)
from baseliner.dashboard.formats import estimate
from baseliner.dashboard.forms import field, number_input
from baseliner.dashboard.routing import project_url
from baseliner.dashboard.run import coefficients, curves, path, residuals, timeline
from baseliner.dashboard.run.parts import RunVisit
from baseliner.dashboard.tables import table
from baseliner.dashboard.terms import metric_term, term
from baseliner.ingest.names import counted
from baseliner.ingest.records import Finding
from baseliner.modeling.diagnostics.records import Answer, Verdict
from baseliner.modeling.metric_catalog import MEANS_OVER_FOLDS, METRICS, TASK_METRICS
from baseliner.services.evaluation.views import catalog

MAX_FINDINGS = 25


def draw(page: RunVisit) -> list[Any]:
    run, source = page.run, page.source
    scores = stats(*(stat(metric_term(name), estimate(run.metrics[name])) for name in TASK_METRICS[run.task]))
    parts = [page.when_ready("Weighing the verdict", lambda: _verdict(page)), scores]
    parts += [html.P(MEANS_OVER_FOLDS, className="muted small")] * (run.task != "regression")
    parts.append(_checks(page))
    if not catalog.TIMELINE.refusal(source):
        parts.append(page.when_ready("Following it over time", lambda: timeline.timeline_card(page)))
    if run.task == "regression":
        parts.append(page.when_ready("Computing the residuals", lambda: residuals.fit_cards(page)))
    else:
        matrix = page.when_ready("Counting the confusion matrix", lambda: curves.confusion_card(page))
        parts.append(grid(curves.roc_card(page), matrix))
    if not catalog.PATH.refusal(source):
        parts.append(page.when_ready("The path", lambda: path.cards(page)))
    if not catalog.COEFFICIENTS.refusal(source):
        parts.append(page.when_ready("The coefficients", lambda: coefficients.table_card(page)))
    elif not catalog.IMPORTANCE.refusal(source):
        note = "Trees have no coefficients. Shuffling each column in turn shows which ones they rely on."
        onward = link_button("See the importance of each column", page.url("importance"))
        parts.append(card(title="What drives it", note=note, actions=[onward]))
    return parts


def _verdict(page: RunVisit) -> html.Section:
    verdict = catalog.VERDICT.get(page.source, price=page.visit.number("price"))
    answers = grid(_answer(verdict.beats_dummy, "good"), _answer(verdict.challenger_wins, "neutral"))
    min_gain = field(
        f"Minimum gain in {METRICS[verdict.contest.metric].label} that makes a challenger worth it",
        number_input({"query": "price"}, verdict.price, debounce=True, min=0, max=1),
    )
    detail = fold_out(
        "The runs behind this verdict",
        _contenders(page, verdict),
        html.Div([min_gain, page.csv("verdict")], className="run-controls"),
        open="price" in page.visit.query,
    )
    spoiled = any(each.severity == "danger" for each in page.source.training.findings)
    warning = [notice("A serious finding under Checks puts these scores in doubt.", "danger")] * spoiled
    return card(*warning, answers, detail, title="Verdict", id="run-verdict")


def _answer(answer: Answer, stakes: str) -> html.Div:
    """Losing to the dummy is bad news. A challenger that does not pay is not."""
    tones = {"yes": "ok", "no": "danger", "close": "warning"} if stakes == "good" else {"yes": "accent"}
    return html.Div(
        [html.H3(answer.headline), html.P(answer.reason, className="muted")],
        className=f"run-answer {tones.get(answer.outcome, 'neutral')}",
    )


def _contenders(page: RunVisit, verdict: Verdict) -> html.Div:
    names = TASK_METRICS[page.run.task]
    comparison = verdict.contest
    roles = {"Dummy": comparison.dummy, "Baseline": comparison.baseline, "Challenger": comparison.challenger}
    present = {role: found for role, found in roles.items() if found}
    rows = [
        [
            term(role),
            html.A(
                f"{found.kind.label} #{found.run}",
                href=project_url(page.run.project, "runs", found.run),
                className="nowrap",
            ),
            *(estimate(found.metrics[name]) for name in names),
        ]
        for role, found in present.items()
    ]
    own = [place for place, found in enumerate(present.values()) if found.run == page.run.id]
    return table(["Role", "Run", *map(metric_term, names)], rows, range(2, 2 + len(names)), highlight=own)


def _checks(page: RunVisit) -> html.Section:
    findings = catalog.CHECKS.get(page.source)

    def remedy(finding: Finding) -> Any:
        if finding.remedy is None:
            return None
        if finding.remedy.changes == "options":
            return link_button("Open the data page", project_url(page.run.project, "data"))
        identity = {"run-train": "remedy", "value": findings.index(finding)}
        return button(finding.remedy.label, identity, title="Trains again with this change")

    def listed(some: list[Finding]) -> list[Any]:
        some.sort(key=lambda finding: finding.severity != "danger")
        more = muted(f"{len(some) - MAX_FINDINGS:,} more are in the CSV file.")
        return [findings_list(some[:MAX_FINDINGS], remedy), *([more] if len(some) > MAX_FINDINGS else [])]

    # Notes about the table are the same on every run, so they wait in a fold-out.
    aside = [each for each in page.source.training.findings if each.severity == "note"]
    first = [each for each in findings if each not in aside]
    return card(
        *(listed(first) if first else []),
        *([fold_out(f"{counted(len(aside), 'note')} about the table", *listed(aside))] if aside else []),
        title="Checks",
        note=None if first else "Nothing in the fit, the folds or the table calls for a warning.",
        actions=[page.csv("checks")] if findings else [],
        id="run-checks",
    )
