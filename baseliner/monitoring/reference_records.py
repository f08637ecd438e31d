"""The profile of the rows that a promoted model was fitted on. Stored as JSON; imports nothing heavy."""

from msgspec import Struct

from baseliner.ingest.records import ColumnType
from baseliner.modeling.metric_catalog import rename_older_r2
from baseliner.modeling.records import Estimate


class Bins(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How one column's values are counted. The last bin holds the missing ones.

    A number falls in the first bin whose edge it does not exceed. A category has a bin for each of its
    commonest levels and one for the rest; its plot shows unseen levels apart. A date has a single bin, since
    dates move on whether or not anything has changed.
    """

    type: ColumnType
    edges: tuple[float, ...] = ()  # quantiles, on which drift is measured
    grid: tuple[float, ...] = ()  # evenly spaced, for the plot
    low: float | None = None  # a value beyond these is out of range
    high: float | None = None
    levels: tuple[str, ...] = ()  # commonest first
    every_level: bool = True  # false where there were too many to keep


class ColumnReference(Struct, frozen=True, kw_only=True):
    name: str
    bins: Bins
    shares: tuple[float, ...]
    plotted: tuple[float, ...]
    mean: float | None
    strays: float  # the share of new rows that chance alone puts out of range, or on a new level
    needed: bool = True  # false for a column that only accompanies an outside model's scores
    importance: float | None = None  # its share of the variation in the score
    blank_cost: float | None = None  # what a row is expected to lose without it


class Variation(Struct, frozen=True, array_like=True):
    """The size of one figure across the reference's own periods."""

    mean: float
    sd: float
    largest: float
    periods: int


class Spread(Struct, frozen=True, kw_only=True):
    """How much periods of one length differ from each other when nothing has changed."""

    span: float  # in days, or in the units of a numeric time column
    rows: float  # in a typical period
    figures: dict[str, Variation]


class Errors(Struct, frozen=True):
    """A regression's errors, in bins of its prediction: the mean of their first, second and fourth power."""

    edges: tuple[float, ...]
    absolute: tuple[float, ...]
    squared: tuple[float, ...]
    fourth: tuple[float, ...]
    target_mean: float


class Relation(Struct, frozen=True, kw_only=True):
    """How outcomes followed from scores in the reference, which is all that an estimate can assume."""

    rows: int
    log_odds: tuple[float, ...] = ()  # two classes, where the scores were miscalibrated: at these scores...
    corrections: tuple[float, ...] = ()  # ...this much has to be added to the log-odds
    errors: Errors | None = None
    shortfall: float = 0.0  # by how much the realised metric was worse than its estimate even there
    of_this_model: bool = True  # false where it was learned from the scores of the folds' models
    right_on_average: bool = False  # and those needed no correction of their mean


class Reference(Struct, frozen=True, kw_only=True):
    format: int = 1
    rows: int
    units: int  # independent rows, or groups of them
    columns: tuple[ColumnReference, ...]
    score: ColumnReference  # with many classes: the predicted class
    out_of_fold: bool  # the scores are those of the folds' models, because the model flatters its own rows
    flag_rate: float | None
    relation: Relation
    expected: dict[str, Estimate]  # the estimate without outcomes, on the reference itself
    validated: dict[str, Estimate]
    spreads: tuple[Spread, ...] = ()  # shortest first
    labelled: float = 1.0  # the share of its rows that had an outcome
    shifts: tuple[float, ...] = ()  # each column's mean contribution, where some rows had no outcome

    def __post_init__(self) -> None:
        for metrics in (self.expected, self.validated):
            rename_older_r2(metrics, Estimate(None, None, None))
