"""What retraining and replays found. Stored as JSON; imports nothing heavy."""

from datetime import datetime
from typing import Annotated, Self

from msgspec import Meta, Struct

from baseliner.decisions.records import Costs, HoldoutRequest, LiveComparison, OperatingPoint
from baseliner.modeling.metric_catalog import COST, METRICS, Standing
from baseliner.modeling.records import Estimate, Task
from baseliner.monitoring.records import Length
from baseliner.monitoring.watch_records import Period


class FittedPeriod(Struct, frozen=True):
    """Where in the log some training rows came from, which holds however the log is cut later."""

    promotion: int
    starts: datetime
    ends: datetime
    rows: int


class OutcomesSeen(Struct, frozen=True):
    """Enough of a period's outcomes to tell, later, that they were changed and not just added to."""

    promotion: int
    starts: datetime
    count: int
    realized: tuple[str, ...]  # its metrics, to fewer digits than the order of a sum can change

    @classmethod
    def of(cls, period: Period) -> Self:
        figures = (f"{found.value or 0:.9g}" for _, found in sorted((period.summary.realized or {}).items()))
        return cls(period.promotion, period.starts, period.summary.outcomes, tuple(figures))

    def hold_in(self, period: Period | None) -> bool:
        return period is not None and (period.summary.outcomes > self.count or self.of(period) == self)


class TrialPeriod(Struct, frozen=True):
    """The deciding metric of both models on one period's rows."""

    label: str
    rows: int
    candidate: float | None
    live: float | None


class Trial(Struct, frozen=True, kw_only=True):
    """A challenger against the live model, on later rows."""

    point: OperatingPoint  # that was priced, and that goes live
    contest: LiveComparison | None  # None while there are no later rows
    standing: Standing
    conclusive: bool = False  # it is better by enough to allow for many challengers, or many looks
    sentence: str
    notes: tuple[str, ...] = ()
    metric: str | None = None  # that decides
    by_period: tuple[TrialPeriod, ...] = ()
    held_back: str | None = None  # why it may not go live automatically

    @property
    def is_ahead(self) -> bool:
        """Whether the challenger has done better over all the rows, whatever the noise."""
        gap = self.contest.difference.get(self.metric or "") if self.contest else None
        return gap is not None and self._favours(gap.value or 0.0)

    def trails_in(self, period: TrialPeriod) -> bool:
        if period.candidate is None or period.live is None:
            return False
        return self._favours(period.live - period.candidate)

    def _favours(self, gap: float) -> bool:
        return gap != 0 and (gap > 0) == METRICS[self.metric or COST].higher_is_better


class Challenge(Trial, frozen=True, kw_only=True):
    """A retrained or recalibrated run, and its trial."""

    cause: str  # "request", "schedule", "alert" or "outcomes"
    promotion: int  # that was live
    recalibrates: int | None = None  # the run whose ranking it keeps
    rows: int  # that it was fitted on
    period_rows: dict[str, int]  # how many each period gave, by its id
    periods: tuple[FittedPeriod, ...] = ()
    fitted_until: datetime | None = None  # the time of the latest of those rows
    window: int
    time: str | None  # the time column of its line of models, whether or not these rows could use it
    rests_on: tuple[OutcomesSeen, ...] = ()
    withdrawn: bool = False  # those outcomes have changed since


class SkippedTurn(Struct, frozen=True):
    """The result of a retraining that nobody asked for just then, and that had nothing to do."""

    skipped: str  # why
    at: datetime


class ShadowRequest(HoldoutRequest, frozen=True, kw_only=True):
    """A run, at a `threshold`, at the one that `costs` choose, or else at its saved operating point.

    With none of these, it takes the live model's costs or threshold. `replaces` is the promotion that the
    sender takes to be live.
    """

    by: str = ""
    reason: str = ""
    replaces: int | None = None


class ReplayRequest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    run: int  # gives the table, the features and the kind of model
    time: str | None = None  # unset: the training's time column, or else the order of the rows
    period: Length | None = None
    period_rows: Annotated[int, Meta(ge=1)] | None = None  # where the clock is no calendar
    start: Annotated[float, Meta(gt=0, lt=1)] = 0.25  # the share of the rows that the first model gets
    delay: Annotated[int, Meta(ge=0)] = (
        0  # periods until outcomes are known; at least the run's outcome delay
    )
    costs: Costs | None = None


class Strategy(Struct, frozen=True, kw_only=True):
    name: str
    every: int  # periods between retrainings; 0 for never
    window: int  # periods that each is fitted on; 0 for all that came before
    retrainings: int
    losses: tuple[float, ...]  # for each row, period by period
    loss: Estimate
    saving: Estimate  # for each row, against never retraining


class ReplayedPeriod(Struct, frozen=True, kw_only=True):
    """A period as the monitor would have seen it, with the first model kept."""

    label: str
    rows: int
    estimated: float | None
    realized: float | None
    alerts: tuple[str, ...]
    calls_for_retraining: bool


class Replay(Struct, frozen=True, kw_only=True):
    order: ReplayRequest
    task: Task
    unit: str  # what a period is: "week", "month", "period"
    first_rows: int
    metric: str  # of the periods' estimated and realised figures
    loss_name: str
    periods: tuple[ReplayedPeriod, ...]
    strategies: tuple[Strategy, ...]  # never retraining comes first
    story: tuple[str, ...]
    notes: tuple[str, ...]
