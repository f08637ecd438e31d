"""What metrics are called, and which way is up. Imports nothing heavy."""

from collections.abc import Collection
from typing import Literal, TypeVar

from msgspec import Struct

from baseliner.modeling.records import Estimate, Task

T = TypeVar("T")
Standing = Literal["better", "worse", "close", "unknown"]
COST = "cost_per_row"  # the metric that costs add
GAIN = "gain_over_mean"
MEANS_OVER_FOLDS = "AUC and average precision are means over the folds. Other figures pool the scored rows."


class Metric(Struct, frozen=True):
    label: str
    explanation: str
    higher_is_better: bool


METRICS = {
    "roc_auc": Metric(
        "AUC",
        "How often a positive row scores above a negative one. 0.5 is chance, 1 is perfect. "
        "A run's figure is the mean over its folds.",
        True,
    ),
    "average_precision": Metric(
        "Average precision",
        "The share of flagged rows that are positive, averaged over thresholds. Chance is the base rate. "
        "A run's figure is the mean over its folds.",
        True,
    ),
    "log_loss": Metric(
        "Log loss",
        "How far probabilities are from outcomes, hard on confident errors. Lower is better.",
        False,
    ),
    "brier": Metric(
        "Brier score", "The mean squared gap between probability and outcome. Lower is better.", False
    ),
    "accuracy": Metric("Accuracy", "The share of rows whose likeliest class is the right one.", True),
    "r2": Metric(
        "R²",
        "The share of the scored rows' variance that the predictions explain. 1 is perfect, and 0 is no "
        "better than those rows' own mean.",
        True,
    ),
    GAIN: Metric(
        "Gain over the mean",
        "The share of squared error saved over predicting the training rows' mean. The dummy scores 0. "
        "A trend makes it look better.",
        True,
    ),
    "rmse": Metric(
        "RMSE",
        "The typical error in the target's units, with large errors counting most. Lower is better.",
        False,
    ),
    "mae": Metric("MAE", "The mean size of an error, in the target's units. Lower is better.", False),
    COST: Metric(
        "Cost per row", "What the decisions are expected to cost on a new row. Lower is better.", False
    ),
}

TASK_METRICS: dict[Task, tuple[str, ...]] = {
    "binary": ("roc_auc", "average_precision", "log_loss", "brier", "accuracy"),
    "multiclass": ("accuracy", "log_loss", "roc_auc", "average_precision", "brier"),
    "regression": ("r2", "rmse", "mae", GAIN),
}
LEAD_METRIC: dict[Task, str] = {task: names[0] for task, names in TASK_METRICS.items()}


def metrics_of(task: Task, priced: bool) -> tuple[str, ...]:
    """What runs can be ranked and compared by. Costs apply only to two classes."""
    return (*TASK_METRICS[task], COST) if priced and task == "binary" else TASK_METRICS[task]


def has_older_r2(metrics: Collection[str]) -> bool:
    """Records from before the gain had its own name hold it as `r2`."""
    return "r2" in metrics and GAIN not in metrics


def rename_older_r2(metrics: dict[str, T], unknown: T) -> None:
    if has_older_r2(metrics):
        metrics[GAIN], metrics["r2"] = metrics["r2"], unknown


def metric_in_words(metric: str) -> str:
    """The label as it stands in the middle of a sentence."""
    label = METRICS[metric].label
    return label if label.isupper() or metric == "brier" else label.lower()


def standing(metric: str, difference: Estimate) -> Standing:
    """How the first run stands against the second, from first minus second. Every verdict comes from here."""
    if difference.low is None or difference.high is None:
        return "unknown"
    if difference.low <= 0 <= difference.high:
        return "close"
    return "better" if (difference.low > 0) == METRICS[metric].higher_is_better else "worse"


def format_score(value: float | None) -> str:
    if value is None:
        return "undefined"
    size = abs(value)
    if size < 1e-12:
        return "0.000"
    if size < 0.001:
        text = f"{value:.{4 if size >= 1e-4 else 5}f}" if size >= 1e-5 else f"{value:.1e}"
    else:
        text = f"{value:,.{3 if size < 10 else 2 if size < 100 else 1 if size < 1000 else 0}f}"
    return text.replace("-", "−")


def format_estimate(estimate: Estimate) -> str:
    if estimate.low is None:
        return format_score(estimate.value)
    return f"{format_score(estimate.value)} ({format_score(estimate.low)} to {format_score(estimate.high)})"
