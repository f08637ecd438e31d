"""What is measured on a period's rows. These records are stored as JSON, and import nothing heavy."""

from typing import Literal

from msgspec import Struct

from baseliner.decisions.records import Confusion
from baseliner.modeling.curve_records import Calibration
from baseliner.modeling.metric_catalog import rename_older_r2
from baseliner.modeling.records import Estimate, Task

Length = Literal["day", "week", "month"]
Fault = Literal["absent", "missing", "unseen", "range"]
Rule = Literal["metric_rule", "psi_rule", "flag_rate_rule"]
AlertKind = (
    Fault | Rule | Literal["volume", "stopped", "drift", "score", "relation", "calibration", "threshold"]
)
Performance = Literal["good", "degraded", "unknown"]
Action = Literal["repair", "threshold", "recalibrate", "retrain", "watch"]
Severity = Literal["note", "warning", "danger"]

# Not R², which rises when the outcomes move away from their old mean, however large the errors grow.
WATCHED_METRIC: dict[Task, str] = {"binary": "roc_auc", "multiclass": "accuracy", "regression": "mae"}
SEVERITIES: tuple[Severity, ...] = ("danger", "warning", "note")
DATA_KINDS: tuple[AlertKind, ...] = ("absent", "missing", "unseen", "range", "volume", "stopped")
OUTCOME_KINDS: tuple[AlertKind, ...] = ("relation", "calibration", "threshold", "metric_rule")


class Alert(Struct, frozen=True, kw_only=True):
    kind: AlertKind
    column: str | None = None
    severity: Severity
    title: str
    message: str  # what moved, and by how much
    cost: str | None = None  # what that costs, in words
    action: Action
    advice: str
    threshold: float | None = None  # the one to move to
    until: str | None = None  # of an incident: the last period to show it
    excess_cost: float | None = None  # and what its periods cost in all, above the level of training

    @property
    def rank(self) -> tuple[int, bool]:
        """The worst first, and of equals, what outcomes have shown."""
        return SEVERITIES.index(self.severity), self.kind not in ("relation", "calibration")

    @property
    def lost_column(self) -> bool:
        """The model has lost an input that matters. Neither muting nor a new normal hides that."""
        return self.kind in ("absent", "missing") and self.severity == "danger"


class ColumnReport(Struct, frozen=True, kw_only=True):
    name: str
    drift: float  # the largest change in the share of any range of values, or any set of levels
    limit: float  # the drift that counts: large enough to matter, and beyond the noise
    drifted: bool
    score_shift: float | None = None  # linear models: its part of the change in the mean linear predictor
    effect: float = 0.0  # what the columns are ranked by
    missing: float
    strays: float  # the share of rows out of range, or on levels never seen
    examples: tuple[str, ...] = ()  # of those
    faults: tuple[Fault, ...] = ()
    mean: float | None
    plotted: tuple[float, ...]
    psi: float | None = None  # the population stability index, on the same bins as the drift
    shares: tuple[float, ...] = ()  # of those bins


class Gap(Struct, frozen=True):
    """What the scores predicted against what came."""

    expected: float
    realized: float
    size: float  # the difference that is judged
    limit: float  # the size that counts
    label: str | None = None  # the class, for a share
    error: float = 0.0  # the standard error that more periods make smaller
    shared: float = 0.0  # and the one that they do not: the reference's
    matters: float = 0.0  # the smallest size that is worth an alert
    cases: float = 0.0  # the rows of the rarer class that it rests on
    overlap: int = 1  # in how many periods one outcome stands, where the delay is longer than a period

    @property
    def counts(self) -> bool:
        return self.size > self.limit


class Evidence(Struct, frozen=True, kw_only=True):
    """What one period's outcomes add to the verdict on the model."""

    metric: str
    outcomes: int
    shortfall: Gap | None
    bias: Gap
    subset: str | None = None  # the only rows that have usable outcomes, where those do not stand for all
    inputs_explain: bool = False  # the estimate without outcomes had fallen too
    cost: str | None = None  # these two are sentences for an alert
    hardest_hit: str | None = None


class Verdict(Struct, frozen=True):
    """On the outcomes of a period, and of as many before it as it took."""

    performance: Performance
    reason: str
    shortfall: Gap | None
    bias: Gap | None


class Coverage(Struct, frozen=True):
    """Which rows have outcomes. Without decisions, the rows with the higher scores stand for the flagged."""

    known: int
    flagged: float | None
    unflagged: float | None


class Segment(Struct, frozen=True):
    column: str
    level: str
    rows: int
    metrics: dict[str, Estimate]


class ActionEffect(Struct, frozen=True):
    """Among flagged rows: how many were positive when left alone, and how many fewer when acted on."""

    control_rows: int
    left_alone: float
    prevented: Estimate


class Regret(Struct, frozen=True):
    """What keeping the live threshold loses on each row, against the best one for these rows."""

    threshold: float
    per_row: Estimate
    counts: bool


class RealisedPerformance(Struct, frozen=True, kw_only=True):
    """What the outcomes show."""

    coverage: Coverage
    withheld: str | None = None  # why there are no metrics
    note: str | None = None
    metrics: dict[str, Estimate] | None = None
    confusion: Confusion | None = None
    calibration: Calibration | None = None
    segments: tuple[Segment, ...] = ()
    shortfall: Gap | None = None  # of the metric that tells concept drift
    bias: Gap | None = None
    excess_cost: float | None = None  # realised minus estimated, for each row
    regret: Regret | None = None
    effect: ActionEffect | None = None
    evidence: Evidence | None = None

    def __post_init__(self) -> None:
        rename_older_r2(self.metrics or {}, Estimate(None, None, None))


class Report(Struct, frozen=True, kw_only=True):
    rows: int
    fitted: int = 0  # rows that the model was fitted on, which are left out
    alerts: tuple[Alert, ...] = ()
    score_shift: float | None
    shift_class: str | None = None  # with many classes: the one that moved most, which the shifts are of
    columns: tuple[ColumnReport, ...]  # by effect on the score, largest first
    score: ColumnReport | None  # None where no row could be scored
    flag_rate: float | None = None
    flag_rate_moved: bool = False
    noise: Literal["rows", "periods"]  # where the noise was taken from
    estimated: dict[str, Estimate]
    realized: dict[str, Estimate] | None = None
    outcomes: RealisedPerformance | None = None

    def __post_init__(self) -> None:
        for metrics in (self.estimated, self.realized or {}):
            rename_older_r2(metrics, Estimate(None, None, None))


def fitted_note(report: Report) -> str | None:
    if not report.fitted:
        return None
    if report.fitted == report.rows:
        return (
            "The model was fitted on these very rows, so they cannot tell how well it does. Send later ones."
        )
    return (
        f"The model was fitted on {report.fitted:,} of these rows. They would flatter it, and are left out."
    )
