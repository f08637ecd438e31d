"""Policies turn scores into actions. Scoring, pricing, monitoring and exports all ask one.

An `OperatingPoint` is a policy as it is stored. Pages describe policies, so the arithmetic loads late.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from msgspec.structs import replace

from baseliner.decisions.records import Costs, OperatingPoint, PointRequest, Rule
from baseliner.decisions.wording import describe_threshold, money
from baseliner.modeling.kinds import ExportFormat

if TYPE_CHECKING:
    import polars as pl

    from baseliner.decisions.costs import Flags, Floats, Prices


@dataclass(frozen=True)
class Policy:
    """This one takes no action, as with a regression or many classes. Its subclasses flag rows."""

    rule: ClassVar[Rule] = "threshold"  # by which a request asks for it
    ranked_by: ClassVar[str] = "scores"  # what tells which rows to act on first

    point: OperatingPoint

    @property
    def cutoff(self) -> float | None:
        """The score from which rows are flagged, if the score alone decides."""
        return None

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that a row needs for its decision, besides the model's."""
        return ()

    def flag(self, scores: Floats, amounts: Floats | None = None) -> Flags:
        """Give it all the rows that are decided together, with their `amounts`."""
        raise ValueError("This operating point makes no decisions.")

    def decide(self, scores: Floats, frame: pl.DataFrame) -> Flags:
        return self.flag(scores, self.amounts(frame))

    def amounts(self, frame: pl.DataFrame) -> Floats | None:
        """What is at stake in each row, if the costs depend on that."""
        from baseliner.decisions.rules import amounts_in

        name = self.point.costs.amount if self.point.costs else None
        return None if name is None else amounts_in(frame, name, self.point.typical_amount)

    def row_costs(self, cases: Floats, flagged: Flags, amounts: Floats | None) -> Floats | None:
        """None without costs. `cases` are outcomes, or probabilities for the expected cost."""
        return _prices(self.point.costs).row_costs(cases, flagged, amounts) if self.point.costs else None

    def describe(self) -> str:
        return "no threshold"

    def request(self) -> PointRequest:
        """Asks for this very policy."""
        return PointRequest(costs=self.point.costs, threshold=self.cutoff, rule=self.rule)

    def renewal(self) -> PointRequest:
        """Asks for its like on another run. Where there are costs, they choose afresh."""
        return replace(self.request(), threshold=None) if self.point.costs else self.request()

    def exports_as(self, form: ExportFormat) -> bool:
        return True

    def as_json(self) -> dict[str, object] | None:
        return None

    def as_sql(self, score: str, *amounts: str) -> str | None:
        """The condition for acting, from expressions for the score and for each of its `columns`."""
        return None


@dataclass(frozen=True)
class Threshold(Policy):
    threshold: float

    @property
    def cutoff(self) -> float:
        return self.threshold

    def flag(self, scores: Floats, amounts: Floats | None = None) -> Flags:
        return scores >= self.threshold

    def describe(self) -> str:
        return describe_threshold(self.threshold)

    def as_json(self) -> dict[str, object]:
        return {"threshold": self.threshold}

    def as_sql(self, score: str, *amounts: str) -> str:
        return f"{score} >= {float(self.threshold)!r}"


@dataclass(frozen=True)
class ExpectedGain(Policy):
    """Flags each row on which acting is expected to gain more than `min_gain`, given the row's amount."""

    rule = "gain"
    ranked_by = "scores and amounts"

    costs: Costs
    min_gain: float

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.costs.amount,) if self.costs.amount else ()

    def flag(self, scores: Floats, amounts: Floats | None = None) -> Flags:
        return _prices(self.costs).gains(scores, amounts) > self.min_gain

    def describe(self) -> str:
        bar = money(self.min_gain, self.costs) if self.min_gain else "zero"
        return f"flag where the expected gain is above {bar}"

    def exports_as(self, form: ExportFormat) -> bool:
        return form != "joblib"  # a pipeline's last step sees no amounts

    def as_json(self) -> dict[str, object]:
        amount = {"amount": self.costs.amount, "blank_amount": self.point.typical_amount}
        return {**amount, "gain": _prices(self.costs).gain_terms(), "min_gain": self.min_gain}

    def as_sql(self, score: str, *amounts: str) -> str:
        (amount,), (a, b, c, d) = amounts, _prices(self.costs).gain_terms()
        return f"{a!r} + {c!r} * {amount} + ({b!r} + {d!r} * {amount}) * {score} > {float(self.min_gain)!r}"


def policy_of(point: OperatingPoint) -> Policy:
    if point.threshold is not None:
        return Threshold(point, point.threshold)
    if point.min_gain is not None and point.costs is not None:
        return ExpectedGain(point, point.costs, point.min_gain)
    return Policy(point)


def _prices(costs: Costs) -> Prices:
    from baseliner.decisions.costs import prices_of

    return prices_of(costs)
