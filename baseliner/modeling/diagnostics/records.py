"""What the views of a run hold. Each stays small whatever the table, and imports nothing heavy."""

from typing import Literal

from msgspec import Struct

from baseliner.modeling.kinds import MODEL_KINDS, ModelKind
from baseliner.modeling.records import Estimate, ModelName, Task

Value = float | str | None  # a cell of the user's table; a date is ISO text
ValueType = Literal["number", "date", "category"]


class Contender(Struct, frozen=True):
    run: int
    model: ModelName
    metrics: dict[str, Estimate]

    @property
    def kind(self) -> ModelKind:
        return MODEL_KINDS[self.model]


class BaselineComparison(Struct, frozen=True):
    """A baseline between the dummy and a challenger. Differences are paired, row by row."""

    metric: str
    dummy: Contender | None
    baseline: Contender | None
    challenger: Contender | None
    over_dummy: Estimate | None  # the baseline's lead, or the challenger's where there is no baseline
    over_baseline: Estimate | None  # the challenger's lead


class Answer(Struct, frozen=True):
    outcome: Literal["yes", "no", "close", "unknown"]
    headline: str
    reason: str


class Verdict(Struct, frozen=True):
    contest: BaselineComparison
    price: float  # the minimum gain: the lead that a challenger needs to be worth its complexity
    beats_dummy: Answer
    challenger_wins: Answer


class Weight(Struct, frozen=True):
    feature: str
    label: str | None
    per_sd: float
    per_unit: float


class ModelAtPenalty(Struct, frozen=True):
    step: int
    penalty: float
    c: float
    nonzero: int
    weights: tuple[Weight, ...]  # of the features that the path lists, the largest first


class ClassScore(Struct, frozen=True):
    label: str
    precision: Estimate
    recall: Estimate
    f1: float | None
    support: int


class ClassReport(Struct, frozen=True):
    threshold: float | None  # None with many classes, where the likeliest is taken
    counts: tuple[tuple[int, ...], ...]  # [actual][predicted]
    classes: tuple[ClassScore, ...]


class Cloud(Struct, frozen=True):
    """Points of a scatter plot. Where there are many, one stands for all in its cell of a grid."""

    x: tuple[float, ...]
    y: tuple[float, ...]
    row: tuple[int, ...]
    count: tuple[int, ...]


class Spread(Struct, frozen=True):
    """The residuals of one level or range of a column."""

    level: str
    rows: int
    mean: Estimate
    quantiles: tuple[float, ...]  # 5%, 25%, 50%, 75% and 95%


class Trend(Struct, frozen=True):
    x: tuple[float, ...]
    y: tuple[float, ...]


class Residuals(Struct, frozen=True, kw_only=True):
    rows: int
    fit: Cloud  # actual against predicted
    by_prediction: Cloud
    trend: Trend  # the mean residual in ranges of the prediction
    normal: Trend  # standardised residuals against the normal distribution's quantiles
    column: str
    choices: tuple[str, ...]
    by_column: Cloud | None  # for a column of numbers
    column_trend: Trend | None
    spreads: tuple[Spread, ...]


class Timeline(Struct, frozen=True, kw_only=True):
    """A point stands for consecutive rows, and lies at the time of the first."""

    times: list[str | float]
    rows: list[int]
    actual: list[float]
    predicted: list[float]
    bias: Estimate  # predicted minus actual, over all rows


class Inflation(Struct, frozen=True):
    feature: str
    vif: float | None  # None where the other features determine this one exactly
    closest: str
    correlation: float


class Collinearity(Struct, frozen=True, kw_only=True):
    rows: int
    left_out: int  # weaker features, beyond what can be examined
    condition: float | None  # None where some feature is determined exactly
    features: tuple[Inflation, ...]  # the most inflated first
    names: tuple[str, ...]  # the features in `correlations`
    correlations: tuple[tuple[float, ...], ...]


class ColumnImportance(Struct, frozen=True):
    column: str
    loss: Estimate  # how much the loss rises when the column is shuffled
    lead: Estimate  # how much the task's lead metric falls


class Importance(Struct, frozen=True, kw_only=True):
    loss: str
    lead: str
    rows: int
    repeats: int
    left_out: int  # weaker columns, which were not shuffled
    columns: tuple[ColumnImportance, ...]


class Surface(Struct, frozen=True, kw_only=True):
    x: str
    y: str
    choices: tuple[str, ...]
    labels: tuple[str, ...]  # of the classes, by index
    xs: tuple[float, ...]
    ys: tuple[float, ...]
    score: tuple[tuple[float, ...], ...]  # [y][x]; with many classes, the likeliest one's probability
    likeliest: tuple[tuple[int, ...], ...] | None
    clouds: tuple[Cloud, ...]  # one for each class, or one in all


class Mistake(Struct, frozen=True):
    row: int
    actual: Value
    predicted: Value
    score: float  # the positive label's probability; the predicted class's; or the residual
    values: tuple[Value, ...]


class Mistakes(Struct, frozen=True, kw_only=True):
    task: Task
    threshold: float | None
    rows: int
    wrong: int | None  # None for regression
    columns: tuple[str, ...]
    mistakes: tuple[Mistake, ...]


class Case(Struct, frozen=True):
    """One validated row, as it was uploaded."""

    row: int
    values: dict[str, Value]
    types: dict[str, ValueType]
    actual: Value
    score: tuple[float, ...]  # out of fold; one for each class where there are many


class Contribution(Struct, frozen=True):
    column: str
    type: ValueType
    value: Value
    edited: bool
    levels: tuple[str, ...]  # those that the model knows
    effect: float | None  # on the linear predictor; None for trees


class Explanation(Struct, frozen=True, kw_only=True):
    """`base`, the effects and `rest` add up to `total`, which `link` turns into `score`."""

    row: int
    actual: Value
    label: str | None  # the class that is explained
    link: str
    base: float | None
    contributions: tuple[Contribution, ...]
    rest: float | None
    rest_columns: int
    total: float | None
    score: float
    unedited: float
    out_of_fold: float
    capped: bool  # the score is held at the model's ceiling, below what the total would give


class Segment(Struct, frozen=True):
    level: str
    rows: int
    actual: float | None  # the share of positives, or the mean target; None with many classes
    predicted: float | None
    metrics: dict[str, Estimate]


class Segments(Struct, frozen=True):
    column: str
    choices: tuple[str, ...]
    segments: tuple[Segment, ...]
