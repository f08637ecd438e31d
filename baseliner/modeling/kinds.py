"""The kinds of model, and what each can do. Imports nothing heavy, since commands and pages ask it.

A new kind is a module with its fitter and its `Model`, and an entry in `_ALL`.
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal

ModelRole = Literal["dummy", "baseline", "challenger"]
ExportFormat = Literal["joblib", "json", "sql", "npz"]


@dataclass(frozen=True)
class ModelKind:
    name: str  # in settings and stored runs
    label: str
    phrase: str  # as it stands in the middle of a sentence
    explanation: str
    effort: float  # its rough share of a training's time; the quickest is fitted first
    role: ModelRole  # in a run's verdict
    # These two name what is slow to import, as `module:name` within this package.
    fitter: str  # a function of a problem, a recipe, the rows and a callback for progress
    stored_as: str  # the class of the fitted model
    default: bool = False  # trained unless the user chooses otherwise
    tasks: tuple[str, ...] = ("binary", "multiclass", "regression")
    trainable: bool = True  # whether it can be fitted to other rows, as retraining and replays do
    exports: tuple[ExportFormat, ...] = ()
    l1_ratios: tuple[float, ...] = ()  # of a linear model: the mixing ratios whose paths are tried
    penalised: bool = False
    overfits: bool = False  # by design, it is surer of the rows that it was fitted on than of new ones
    memorises: bool = False  # it also flags those rows unlike new ones
    cell_bytes: int = 4  # the memory that fitting takes for each row and term

    @property
    def is_dummy(self) -> bool:
        return self.role == "dummy"

    @property
    def learns(self) -> bool:
        """Whether it is fitted here to the table's columns, so that there is something to explain."""
        return self.trainable and not self.is_dummy

    @property
    def linear(self) -> bool:
        """Whether the path solver fits it, which gives it coefficients."""
        return bool(self.l1_ratios)

    @property
    def tunes_l1_ratio(self) -> bool:
        return len(self.l1_ratios) > 1


_linear = partial(
    ModelKind,
    role="baseline",
    fitter="linear:fit_linear",
    stored_as="model:LinearModel",
    exports=("joblib", "json", "sql"),
)
_trees = partial(
    ModelKind, role="challenger", stored_as="model:TreeModel", exports=("npz",), overfits=True, cell_bytes=12
)

_ALL = (
    ModelKind(
        "dummy", "Dummy", "the dummy",
        "Ignores every feature and predicts the class shares or the mean: the floor.",
        effort=0.2, role="dummy", fitter="training:fit_dummy", stored_as="model:LinearModel", default=True,
    ),
    _linear(
        "unpenalized", "Unpenalised", "the unpenalised model",
        "A plain linear or logistic fit, with nothing to hold its coefficients back.",
        effort=1.1, l1_ratios=(0.0,), cell_bytes=12,
    ),
    _linear(
        "ridge", "Ridge", "ridge",
        "A linear model that shrinks all coefficients and keeps every feature.",
        effort=1, l1_ratios=(0.0,), penalised=True, default=True,
    ),
    _linear(
        "lasso", "Lasso", "the lasso",
        "A linear model that sets weak coefficients to zero, and so picks features.",
        effort=0.9, l1_ratios=(1.0,), penalised=True, default=True,
    ),
    _linear(
        "elastic-net", "Elastic net", "the elastic net",
        "A blend of ridge and lasso, steadier than lasso when features are correlated.",
        effort=3, l1_ratios=(0.2, 0.5, 0.8), penalised=True, default=True,
    ),
    _trees(
        "forest", "Forest", "the forest",
        "The average of many decision trees. It finds curves and interactions by itself.",
        effort=30, fitter="challengers:fit_forest", memorises=True,
    ),
    _trees(
        "boosting", "Boosting", "boosting",
        "Small trees, each correcting the last. Often the most accurate, and harder to explain.",
        effort=12, fitter="challengers:fit_boosting", default=True,
    ),
    ModelKind(
        "external", "External", "the external model",
        "Scores from a model trained elsewhere, calibrated and judged on the same rows.",
        effort=0.2, role="challenger", fitter="training:adopt_scores", stored_as="model:ExternalModel",
        tasks=("binary",), trainable=False,
    ),
)  # fmt: skip

MODEL_KINDS = {kind.name: kind for kind in _ALL}
DEFAULT_MODELS = tuple(kind.name for kind in _ALL if kind.default)
TRAINABLE_MODELS = tuple(kind.name for kind in _ALL if kind.trainable)


def run_label(model: str, name: str) -> str:
    """A run is named after its model until someone renames it."""
    return MODEL_KINDS[model].label if name == model else name
