"""Costs, operating points and promotions. These records are stored as JSON, and import nothing heavy."""

from datetime import datetime
from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from baseliner.ingest.records import Finding
from baseliner.modeling.kinds import MODEL_KINDS, ModelKind
from baseliner.modeling.metric_catalog import rename_older_r2
from baseliner.modeling.records import Estimate, ModelName, Task

Rule = Literal["threshold", "gain"]
AlternativeName = Literal["nobody", "everybody", "half", "live", "unlimited"]


class Matrix(Struct, frozen=True, tag="matrix", tag_field="form", forbid_unknown_fields=True):
    """What a false alarm (`fp`), a miss (`fn`), a caught case (`tp`) and a row rightly left (`tn`) cost.

    A gain is a negative cost.
    """

    fp: float
    fn: float
    tp: float = 0.0
    tn: float = 0.0


class Action(Struct, frozen=True, tag="action", tag_field="form", forbid_unknown_fields=True):
    """Acting on a flagged row costs `price`, and saves a real case's `worth` in a share `success` of them."""

    price: float
    worth: float
    success: float = 1.0


class Limits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the threshold must meet. `max_flagged`, `min_precision` and `min_recall` are shares from 0 to 1.

    `max_count` is the number flagged, and `budget` what is spent on actions, in one volume of the costs.
    """

    max_flagged: float | None = None
    max_count: float | None = None
    budget: float | None = None
    min_precision: float | None = None
    min_recall: float | None = None


class Costs(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What decisions cost. `amount` names a column that multiplies `fn` or `worth`, row by row.

    Money is quoted for `volume` rows, which `unit` names, as in 10000 "customers a month".
    """

    prices: Matrix | Action
    amount: str | None = None
    limits: Limits = Limits()
    currency: str = ""
    volume: float | None = None
    unit: str = "rows"
    name: str = ""


class OperatingPoint(Struct, frozen=True, kw_only=True):
    """How a run's scores become decisions, and the costs behind that."""

    run: int
    threshold: float | None = None  # None for regression, many classes and the row-by-row rule
    min_gain: float | None = None  # the row-by-row rule flags where the expected gain is above this
    costs: Costs | None = None
    typical_amount: float | None = None  # stands in for a blank amount


class Confusion(Struct, frozen=True):
    """What a set of decisions came to."""

    tp: int
    fp: int
    fn: int
    tn: int
    cost_per_row: float | None

    @property
    def rows(self) -> int:
        return self.tp + self.fp + self.fn + self.tn

    @property
    def flag_rate(self) -> float:
        return (self.tp + self.fp) / self.rows

    @property
    def precision(self) -> float | None:
        return self.tp / (self.tp + self.fp) if self.tp + self.fp else None

    @property
    def recall(self) -> float | None:
        return self.tp / (self.tp + self.fn) if self.tp + self.fn else None

    @property
    def false_alarm_rate(self) -> float | None:
        return self.fp / (self.fp + self.tn) if self.fp + self.tn else None


class Alternative(Struct, frozen=True):
    """Another way to decide, and what the recommendation saves over it on the same rows."""

    name: AlternativeName
    confusion: Confusion
    saving_per_row: Estimate
    allowed: bool  # within the limits


class RowByRow(Struct, frozen=True):
    """The rule that weighs each row's own amount, and what it saves over the best single threshold."""

    min_gain: float
    confusion: Confusion
    expected_cost_per_row: Estimate
    saving_per_row: Estimate
    unmet: tuple[str, ...]

    @property
    def pays(self) -> bool:
        """Whether it keeps to the limits and saves more than the noise."""
        return (self.saving_per_row.low or 0) > 0 and not self.unmet


class Scenario(Struct, frozen=True):
    """The best threshold if catching a case were worth `factor` times what the costs say."""

    factor: float
    threshold: float
    flag_rate: float
    cost_per_row: float
    regret_per_row: float  # what keeping the recommended threshold would then lose


class Recommendation(Struct, frozen=True, kw_only=True):
    threshold: float  # the cheapest on the out-of-fold rows; the next five fields are counted there
    tp: int
    fp: int
    fn: int
    tn: int
    cost_per_row: float
    expected_cost_per_row: Estimate  # from rows that did not choose the threshold
    break_even: float
    band: tuple[float, float]  # the thresholds that are as good within the noise
    unmet: tuple[str, ...]  # where the limits cannot all be met: how the nearest point misses them
    alternatives: tuple[Alternative, ...]
    sensitivity: tuple[Scenario, ...]
    row_by_row: RowByRow | None

    @property
    def confusion(self) -> Confusion:
        return Confusion(self.tp, self.fp, self.fn, self.tn, self.cost_per_row)


class CostCurve(Struct, frozen=True):
    """Exact counts and costs at enough thresholds, ascending, to draw the curve and drag along it."""

    threshold: list[float]
    tp: list[int]
    fp: list[int]
    cost_per_row: list[float]
    allowed: list[bool]  # within the limits
    positives: int
    negatives: int
    reach: float  # where the even steps end


class RunCosts(Struct, frozen=True):
    run: int
    model: ModelName
    threshold: float
    allowed: bool  # some threshold of this run meets the limits
    expected_cost_per_row: Estimate
    by_factor: tuple[float, ...]  # the expected cost per row in each scenario

    def rank(self, scenario: int | None = None) -> tuple[bool, float]:
        """The cheapest first, but a run that cannot meet the limits after all that can."""
        cost = self.expected_cost_per_row.value if scenario is None else self.by_factor[scenario]
        return not self.allowed, cost or 0.0


class SegmentDecisions(Struct, frozen=True):
    level: str
    confusion: Confusion
    flag_rate: Estimate


class Performance(Struct, frozen=True):
    """One operating point on rows that its model was not fitted on."""

    rows: int
    metrics: dict[str, Estimate]  # with cost_per_row where there are costs
    confusion: Confusion | None = None
    costs: Costs | None = None  # that it was charged
    saving_per_row: Estimate | None = None  # over doing nothing

    def __post_init__(self) -> None:
        rename_older_r2(self.metrics, Estimate(None, None, None))


class LiveComparison(Struct, frozen=True):
    """A candidate and the live model on the same rows, which neither was fitted on."""

    promotion: int
    candidate: Performance
    live: Performance
    difference: dict[str, Estimate]  # the candidate's minus the live model's

    def __post_init__(self) -> None:
        rename_older_r2(self.difference, Estimate(None, None, None))


class Verdict(Struct, frozen=True, kw_only=True):
    """What opening the holdout showed."""

    holdout: Performance | None  # None where the training kept none
    openings: int
    contest: LiveComparison | None
    notes: tuple[str, ...] = ()  # why either of them is missing


class Behaviour(Struct, frozen=True):
    """What a model's scores look like on some rows. Each figure is None where the task has none."""

    flag_rate: float | None
    mean_score: float
    calibration_error: float | None


class Refit(Struct, frozen=True):
    """The model that was fitted again on all rows, beside the run's, on the same rows."""

    rows: int  # that it was fitted on
    run: Behaviour
    refitted: Behaviour
    findings: tuple[Finding, ...]  # where the two part


class Reason(Struct, frozen=True):
    column: str
    value: str | None
    effect: float  # on the linear predictor, against the average training row


class ScoredRow(Struct, frozen=True):
    score: float  # the positive label's probability, the likeliest class's, or the predicted value
    decision: bool | str | None  # whether to act, or the likeliest class
    reasons: list[Reason] | None
    promotion: int
    control: bool | UnsetType = UNSET
    scores: dict[str, float] | UnsetType = UNSET  # of each class, where there are many
    prediction_id: str | UnsetType = UNSET  # that its outcome can be sent with


class Promotion(Struct, frozen=True, kw_only=True):
    id: int
    project: str
    point: OperatingPoint
    dataset: str
    model: ModelName
    task: Task
    target: str
    positive: str | None
    by: str
    reason: str
    created_at: datetime
    replaces: int | None  # the promotion that was live before
    restores: int | None  # a rollback: the earlier promotion that this one puts back
    withdrawn: bool  # this entry takes the live model out of service
    control: float  # the share of ids that are left alone, whatever their score
    id_column: str | None
    verdict: Verdict
    refit: Refit

    @property
    def kind(self) -> ModelKind:
        return MODEL_KINDS[self.model]


class PointRequest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A threshold, or costs that choose one, or both. With neither, the run's saved operating point.

    The `gain` rule takes no threshold: it flags each row whose expected gain, at its amount, is positive.
    """

    costs: Costs | None = None
    threshold: float | None = None
    rule: Rule = "threshold"


class HoldoutRequest(PointRequest, frozen=True, kw_only=True):
    """A run, at a `threshold`, at the one that `costs` choose, or else at its saved operating point."""

    run: int


class PromotionRequest(HoldoutRequest, frozen=True, kw_only=True):
    """A run, at a `threshold`, at the one that `costs` choose, or else at its saved operating point.

    `replaces` is the promotion that the sender takes to be live, or 0 for none. `control` is the share of
    the values of the column `id` that are left alone whatever their score.
    """

    by: str = ""
    reason: str = ""
    replaces: int | None = None
    control: float = 0.0
    id: str | None = None


class Reversal(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A rollback, or a withdrawal from service."""

    by: str = ""
    reason: str = ""
    replaces: int | None = None
