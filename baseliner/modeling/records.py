"""What a training is asked to do. These records are stored as JSON, and import nothing heavy."""

from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct

from baseliner.modeling.kinds import DEFAULT_MODELS, MODEL_KINDS

Task = Literal["binary", "multiclass", "regression"]
RowKind = Literal["case", "snapshot"]  # a case occurs once; a snapshot is an id at a time, and comes again
KeyRole = Literal["id", "time", "group"]
KEY_ROLES: tuple[KeyRole, ...] = ("id", "time", "group")
MAX_DELAY_DAYS = 3650
VALIDATION_VERSION = 2  # of the rules that split a table. Raise it when they change, and keep the older ones
Days = Annotated[float, Meta(ge=0, le=MAX_DELAY_DAYS)]
if TYPE_CHECKING:
    ModelName = str
else:  # what validation accepts and OpenAPI lists
    ModelName = Literal[tuple(MODEL_KINDS)]


class Estimate(Struct, frozen=True):
    """A figure with its 95% interval. All three are None where the figure is undefined."""

    value: float | None
    low: float | None
    high: float | None


class Schema(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a table's columns and rows mean. A project has one, and each training keeps its own copy."""

    target: str
    positive: str | None = None
    task: Task | None = None
    exclude: tuple[str, ...] = ()
    include: tuple[str, ...] = ()  # columns to use although they are left out by default
    id: str | None = None  # with the time, a row's key
    time: str | None = None
    group: str | None = None  # several different rows may share it at one time
    amount: str | None = None
    scores: str | None = None
    row: RowKind | None = None
    outcome_delay_days: Days | None = None  # from a row's time until its outcome is known
    time_zone: str | None = None  # an IANA name; with none, a time counts on the day that it names


class TrainingSettings(Schema, frozen=True, kw_only=True, forbid_unknown_fields=True):
    models: tuple[ModelName, ...] = DEFAULT_MODELS
    folds: int = 5
    holdout: float = 0.2
    seed: int = 0
    class_weight: Literal["none", "balanced"] = "none"
    scaler: Literal["standard", "minmax"] = "standard"
    log_target: bool = False
    degree: int = 1
    interactions: bool = False
    splines: bool = False
    multiclass: Literal["softmax", "one-vs-rest"] = "softmax"
    penalty: Literal["best", "one-se"] | float = "best"
    l1_ratio: float | None = None  # of the elastic net; cross-validated when unset
    drop_duplicates: bool = False


class ProjectSettings(TrainingSettings, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the user has stated. An id, time, group or row that is None is proposed from each table."""

    declined: tuple[KeyRole, ...] = ()  # the roles for which no column is to be proposed

    def for_training(self) -> TrainingSettings:
        return TrainingSettings(**{name: getattr(self, name) for name in TrainingSettings.__struct_fields__})


class Recipe(Struct, frozen=True):
    """What cross-validation chose. With the settings, it is enough to fit the same model on other rows."""

    model: ModelName
    penalty: float | None = None
    l1_ratio: float | None = None
    recalibrates: int | None = None  # the run whose model this one keeps, with only the intercept fitted
