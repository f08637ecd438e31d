"""A project's monitoring settings and its periods. Stored as JSON; imports nothing heavy."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from baseliner.modeling.records import Estimate
from baseliner.monitoring.records import Length, Report, Severity

Days = Annotated[float, Meta(ge=0, le=3650)]


class WatchSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What is left unset follows from the live model's training."""

    id: str | None = None
    time: str | None = None
    period: Length | None = None
    segments: Annotated[tuple[str, ...], Meta(max_length=10)] = ()
    outcome_delay_days: Days = 0.0  # after a period's end, until its outcomes are complete
    action_changes_outcome: bool | None = None  # unset: where there is a control group, or an action's costs
    retrain_every_days: Days = 0.0  # 0: not on a schedule
    retrain_on_alert: bool = False
    retrain_on_outcomes: bool = False
    retrain_window: Annotated[int, Meta(ge=0, le=10_000)] = 0  # in periods; 0: all, and the training data
    promote_automatically: bool = False
    source: str | None = None  # a folder or S3 prefix to pick up files from
    pickup_minutes: Annotated[float, Meta(ge=1, le=100_000)] = 15.0


class Summary(Struct, frozen=True, kw_only=True):
    """As much of a period's report as a timeline needs."""

    severity: Severity | None  # of its worst alert
    alerts: tuple[str, ...]  # their titles
    flag_rate: float | None
    estimated: dict[str, Estimate]
    realized: dict[str, Estimate] | None
    outcomes: int
    fitted: int = 0  # rows that the model was fitted on
    drift: dict[str, float]  # of the most important columns, as a multiple of the drift that counts
    reach: float  # seconds from the period's start to its last row
    trainable: bool  # its outcomes are unbiased, and no column that matters was blank


class Period(Struct, frozen=True, kw_only=True):
    """The rows of one day, week or month under one promotion; or, with no time column, of one file."""

    id: int
    promotion: int
    label: str
    length: Length | None
    starts: datetime
    ends: datetime
    rows: int
    summary: Summary


class BatchReceipt(Report, frozen=True, kw_only=True):
    """The report on a whole batch, and the periods that its rows went to."""

    periods: tuple[Period, ...]
    notes: tuple[str, ...] = ()
    repeated: bool = False  # the file had been sent before, and nothing has changed


class OutcomeReceipt(Struct, frozen=True, kw_only=True):
    rows: int
    matched: int
    corrected: int  # of those, the ones that replaced another value
    unmatched: int
    unmatched_ids: tuple[str, ...]  # the first hundred
    ambiguous: int
    ambiguous_ids: tuple[str, ...]
    periods: tuple[Period, ...]
    notes: tuple[str, ...] = ()
    repeated: bool = False
