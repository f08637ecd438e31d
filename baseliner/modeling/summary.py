"""What a run's pages show, computed once when it is fitted. Stored as JSON; imports nothing heavy."""

from msgspec import Struct

from baseliner.modeling.curve_records import Curves
from baseliner.modeling.metric_catalog import rename_older_r2


class PathLine(Struct, frozen=True, kw_only=True):
    feature: str
    label: str | None = None  # the class, where there are many
    per_sd: tuple[float, ...]  # one for each penalty
    sd: float  # per_sd / sd is the coefficient per unit
    enters: int  # the first step at which it is not zero


class PathSummary(Struct, frozen=True, kw_only=True):
    penalties: tuple[float, ...]  # λ, descending; C = 1 / (λ × the run's rows)
    chosen: int
    best: int  # where the validation loss is least
    one_se: int  # the strongest penalty within one standard error of that
    at_edge: bool  # the weakest penalty was chosen, and the loss was still falling there
    nonzero: tuple[int, ...]  # features in use at each penalty, counted over all of them
    lines: tuple[PathLine, ...]  # the largest at the chosen penalty first; at most 100
    lines_left_out: int  # lines that leave zero somewhere but are not listed


class ValidationCurve(Struct, frozen=True, kw_only=True):
    """The loss that chooses the penalty, at each of the path's penalties: means and SDs over folds."""

    metric: str  # log_loss or rmse; of the target's log, where that was asked for
    validation: tuple[float, ...]
    validation_sd: tuple[float, ...]
    training: tuple[float, ...]
    training_sd: tuple[float, ...]


class Coefficient(Struct, frozen=True, kw_only=True):
    feature: str
    columns: tuple[str, ...]  # its source columns: two for an interaction
    label: str | None = None  # the class, where there are many
    reference: str | None = None  # for a level of a category, the level that it is measured against
    per_unit: float  # its exponential is the odds ratio
    per_sd: float
    fold_sd: float  # this and the next two describe per_sd over the folds' models
    fold_min: float
    fold_max: float
    selected: float  # the share of folds in which it is not zero


class FoldScore(Struct, frozen=True, kw_only=True):
    fold: int
    training_rows: int
    validation_rows: int
    training: dict[str, float | None]  # metric → value
    validation: dict[str, float | None]
    penalty: float | None = None  # differs between folds where they are nested
    l1_ratio: float | None = None

    def __post_init__(self) -> None:
        rename_older_r2(self.training, None)
        rename_older_r2(self.validation, None)


class RunSummary(Struct, frozen=True, kw_only=True):
    rows: int  # outside the holdout
    features: int
    scheme: str  # stratified, shuffled, grouped or forward
    folds: tuple[FoldScore, ...]
    curves: Curves
    nested: bool = False  # each fold chose its penalty by folds of its own training rows
    converged: bool = True
    path: PathSummary | None = None  # this and the next: penalised linear runs only
    validation_curve: ValidationCurve | None = None
    coefficients: tuple[Coefficient, ...] = ()  # the largest per SD first; at most 500
    coefficients_left_out: int = 0
    nonzero: int = 0  # features that the model uses
