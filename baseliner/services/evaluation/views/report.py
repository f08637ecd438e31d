"""A run as one HTML file, for a colleague without the app. It holds no row of the table."""

from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files
from typing import NamedTuple

from baseliner.decisions import wording
from baseliner.decisions.policy import Policy, policy_of
from baseliner.decisions.records import OperatingPoint, Recommendation
from baseliner.errors import UserError
from baseliner.ingest.records import Finding
from baseliner.modeling.curve_records import Curve
from baseliner.modeling.diagnostics.penalties import labelled
from baseliner.modeling.diagnostics.records import ClassReport, Verdict
from baseliner.modeling.metric_catalog import METRICS, TASK_METRICS, format_estimate, format_score
from baseliner.services.evaluation.costs import saved_costs
from baseliner.services.evaluation.views import catalog
from baseliner.services.evaluation.views.source import Source

DRIVERS = 12
MAX_CAVEATS = 20


class Driver(NamedTuple):
    name: str
    note: str
    value: float


@dataclass(frozen=True)
class Contents:
    verdict: Verdict
    drivers: list[Driver]
    policy: Policy | None
    advice: Recommendation | None
    classes: ClassReport | None
    caveats: list[Finding]


def gather(source: Source) -> Contents:
    """Raises Pending while a worker computes a part."""
    verdict, drivers = catalog.VERDICT.get(source), _drivers(source)
    point, advice = _decision(source) if source.run.task == "binary" else (None, None)
    policy, classes = policy_of(point) if point else None, None
    cutoff = policy.cutoff if policy else None
    if source.run.task == "multiclass" or cutoff is not None:
        classes = catalog.CLASSES.get(source, threshold=cutoff)
    # Notes about the table can quote its cells, so only warnings go out with the run's own checks.
    aside = [each for each in source.training.findings if each.severity == "note"]
    caveats = [each for each in catalog.CHECKS.get(source) if each not in aside]
    caveats.sort(key=lambda each: ("danger", "warning", "note").index(each.severity))
    return Contents(verdict, drivers, policy, advice, classes, caveats)


def render_report(source: Source) -> bytes:
    import jinja2

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {
        "score": format_score,
        "estimate": format_estimate,
        "roc": _roc,
        "count": "{:,}".format,
    }
    template = environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    run = source.run
    page = template.render(
        **vars(gather(source)),
        run=run,
        saved=source.point is not None,
        labels=source.training.classes,
        record=catalog.RECORD.get(source),
        curves=source.summary.curves,
        metrics={name: METRICS[name] for name in TASK_METRICS[run.task]},
        linear=not catalog.COEFFICIENTS.refusal(source),
        wording=wording,
        max_caveats=MAX_CAVEATS,
        today=datetime.now(UTC),
    )
    return page.encode()


def _drivers(source: Source) -> list[Driver]:
    if not catalog.COEFFICIENTS.refusal(source):
        return [
            Driver(
                labelled(each.feature, each.label),
                f"against {each.reference}" if each.reference is not None else "",
                each.per_sd,
            )
            for each in source.summary.coefficients[:DRIVERS]
            if each.per_sd
        ]
    if catalog.IMPORTANCE.refusal(source):
        return []
    strongest = catalog.IMPORTANCE.get(source).columns[:DRIVERS]
    return [
        Driver(each.column, "", each.loss.value)
        for each in strongest
        if each.loss.value and each.loss.value > 0
    ]


def _decision(source: Source) -> tuple[OperatingPoint | None, Recommendation | None]:
    """The run's operating point, or else what the project's latest costs recommend."""
    from baseliner.services.evaluation.pricing import recommend

    workspace, run, point = source.workspace, source.run, source.point
    if point:
        return point, recommend(workspace, run.id, point.costs) if point.costs else None
    for costs in saved_costs(workspace, run.project)[:1]:
        try:
            advice = recommend(workspace, run.id, costs)
        except UserError:
            break  # they name an amount column that this run's table lacks
        return OperatingPoint(run=run.id, threshold=advice.threshold, costs=costs), advice
    return None, None


def _roc(curve: Curve) -> str:
    """The points of an SVG line, in a square of 100."""
    corners = zip((0, *curve.fpr), (0, *curve.recall), strict=True)
    return " ".join(f"{100 * x:.1f},{100 - 100 * y:.1f}" for x, y in corners)
