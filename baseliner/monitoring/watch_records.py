"""A project's monitoring settings and its periods. Stored as JSON; imports nothing heavy."""

from datetime import datetime, time
from typing import Annotated

from msgspec import Meta, Struct

from baseliner.modeling.records import Days, Estimate, RowKind
from baseliner.monitoring.records import Alert, Evidence, Length, Severity, Verdict


class WatchSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What is left unset follows from the live model's schema."""

    id: str | None = None
    time: str | None = None
    row: RowKind | None = None
    time_zone: str | None = None
    period: Length | None = None
    segments: Annotated[tuple[str, ...], Meta(max_length=10)] = ()
    outcome_delay_days: Days = 0.0  # after a period's end, until its outcomes are complete; 0: unset
    action_changes_outcome: bool | None = None  # unset: where there is a control group, or an action's costs
    metric: str | None = None  # that `metric_limit` holds; unset: the one that is watched
    metric_limit: float | None = None  # a floor or, where lower is better, a ceiling
    max_psi: Annotated[float, Meta(gt=0)] | None = None
    max_flag_rate: Annotated[float, Meta(ge=0, le=1)] | None = None
    muted: Annotated[tuple[str, ...], Meta(max_length=1000)] = ()  # columns that raise no alert
    normals: tuple[Annotated[datetime, Meta(tz=True)], ...] = ()  # starts of the periods accepted as normal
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
    stray: bool = False  # its date is far ahead, or it holds a dated file's undated rows: it moves no alert
    excess_cost: float | None = (
        None  # of all its rows, realised or else estimated, above the level of training
    )
    verdict: Verdict | None = None


class Period(Struct, frozen=True, kw_only=True):
    """The rows of one day, week or month under one promotion; or of one undated file."""

    id: int
    promotion: int
    label: str
    length: Length | None
    starts: datetime
    ends: datetime
    rows: int
    summary: Summary

    @property
    def is_dated(self) -> bool:
        """If not, its only time is that of its file's arrival."""
        return self.length is not None or self.starts.time() == time()


class StoredPeriod(Period, frozen=True, kw_only=True):
    run: int
    alerts: tuple[Alert, ...]
    judged: int  # outcomes that could be checked against their scores
    batches: tuple[int, ...]  # that its rows and outcomes came in
    evidence: Evidence | None = None
    closed: bool = False  # its batches are past the retention period, so its figures are final

    def public(self) -> Period:
        return Period(**{name: getattr(self, name) for name in Period.__struct_fields__})
