"""A replay in words."""

from collections import Counter
from collections.abc import Iterator

from baseliner.decisions.records import Costs, Limits
from baseliner.decisions.wording import money_per_volume, per_volume
from baseliner.modeling.metric_catalog import METRICS, format_score
from baseliner.modeling.records import Estimate, Task
from baseliner.monitoring.records import WATCHED_METRIC
from baseliner.monitoring.retraining_records import Replay, ReplayedPeriod, ReplayRequest, Strategy

COMMONEST_ALERTS = 3


def strategy_name(every: int, window: int, unit: str) -> str:
    if not every:
        return "Never"
    name = f"Every {unit}" if every == 1 else f"Every {every} {unit}s"
    return f"{name}, on the latest {window} only" if window else name


def show_loss(loss: float | None, task: Task, costs: Costs | None) -> str:
    if loss is None or (costs is None and task == "regression"):
        return format_score(loss)
    return money_per_volume(loss, costs) if costs else f"{loss:.1%}".replace("-", "−")


def show_range(found: Estimate, task: Task, costs: Costs | None) -> str:
    value, low, high = (show_loss(figure, task, costs) for figure in (found.value, found.low, found.high))
    return f"{value} ({low} to {high})"


def tell(
    request: ReplayRequest,
    task: Task,
    unit: str,
    first_rows: int,
    periods: tuple[ReplayedPeriod, ...],
    strategies: tuple[Strategy, ...],
) -> Replay:
    costs = request.costs
    loss_name = (
        f"Cost {per_volume(costs)}"
        if costs
        else "Mean error"
        if task == "regression"
        else "Share of mistakes"
    )
    never = strategies[0].loss.value
    opening = (
        f"Fitted on the first {first_rows:,} rows and never retrained, the model's {loss_name[0].lower()}"
        f"{loss_name[1:]} would have been {show_loss(never, task, costs)} "
        f"over the next {len(periods)} {unit}s."
    )
    notes = [
        "Every model has the run's features and penalty, which were chosen on the whole table.",
        "The best of several strategies, picked after the fact, looks a little better than it is.",
    ]
    if task == "binary":
        notes.append(_flagging(costs))
    wait = (
        f"{request.delay} {unit}{'s' * (request.delay > 1)} after a {unit} ends"
        if request.delay
        else f"as each {unit} ends"
    )
    return Replay(
        order=request,
        task=task,
        unit=unit,
        first_rows=first_rows,
        metric=METRICS[WATCHED_METRIC[task]].label,
        loss_name=loss_name,
        periods=periods,
        strategies=strategies,
        story=(*_retraining(strategies, task, costs), opening, *_alerts(periods, unit)),
        notes=(*notes, f"Outcomes are taken to be known {wait}."),
    )


def _flagging(costs: Costs | None) -> str:
    if costs is None:
        return "Rows are flagged at 0.5."
    if costs.limits == Limits():
        return "Rows are flagged at break-even."
    return (
        "Rows are flagged at break-even, the highest first where a period would pass a limit on flagging. "
        "Floors on precision and recall are not applied."
    )


def _retraining(strategies: tuple[Strategy, ...], task: Task, costs: Costs | None) -> Iterator[str]:
    never, *others = strategies
    proven = [strategy for strategy in others if (strategy.saving.low or 0.0) > 0]
    if not proven:
        yield "Retraining would not have paid: no schedule beats the first model by more than the noise."
        return
    best = max(proven, key=lambda strategy: strategy.saving.value or 0.0)
    what = "cost" if costs else "mean error" if task == "regression" else "share of mistakes"
    before, after = (show_loss(strategy.loss.value, task, costs) for strategy in (never, best))
    name = best.name.lower() + "," * bool(best.window)
    volume = f" {per_volume(costs)}" if costs else ""
    yield f"Retraining {name} would have cut the {what} from {before} to {after}{volume}."


def _alerts(periods: tuple[ReplayedPeriod, ...], unit: str) -> Iterator[str]:
    if calls := [period for period in periods if period.calls_for_retraining]:
        share = f"{len(calls)} of {len(periods)} {unit}s"
        yield f"Alerts would have called for retraining in {share}, first in {calls[0].label}."
    else:
        yield f"No {unit} fell short of its estimate beyond the noise, so no alert would have said retrain."
    if counts := Counter(title for period in periods for title in period.alerts):
        common = "; ".join(f"{title} ({count})" for title, count in counts.most_common(COMMONEST_ALERTS))
        yield f"The commonest alerts, with the number of {unit}s: {common}."
