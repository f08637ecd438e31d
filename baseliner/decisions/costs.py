"""Checks costs, and turns both of their forms into the one that the arithmetic uses."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from msgspec.structs import asdict
from numpy.typing import NDArray

from baseliner.decisions.records import Action, Costs, Matrix
from baseliner.errors import UserError
from baseliner.modeling.intervals import RowCosts

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

# Far above any real price, and low enough that sums of squares over all rows stay finite.
LARGEST_FIGURE = 1e15
MAX_TEXT_LENGTH = 80
FIGURE_NAMES = {
    "fp": "cost of a false alarm",
    "fn": "cost of a miss",
    "tp": "cost of a caught case",
    "tn": "cost of a row rightly left alone",
    "price": "price of the action",
    "worth": "worth of a case",
    "success": "share of actions that work",
    "max_flagged": "largest share flagged",
    "max_count": "largest number flagged",
    "budget": "budget",
    "min_precision": "floor on precision",
    "min_recall": "floor on recall",
    "volume": "volume",
}
SHARES = ("success", "max_flagged", "min_precision", "min_recall")


@dataclass(frozen=True)
class Prices:
    """The cost of each cell. A real case's two cells may each have a part that grows with its amount."""

    tp: float
    fp: float
    fn: float
    tn: float
    tp_per_amount: float = 0.0
    fn_per_amount: float = 0.0

    @property
    def alarm(self) -> float:
        """What flagging a row wastes when it is no case: the price of the action."""
        return self.fp - self.tn

    def catch(self, amounts: Floats | float | None) -> Floats:
        """What flagging a real case saves."""
        growth = self.fn_per_amount - self.tp_per_amount
        return np.asarray(self.fn - self.tp + (0.0 if amounts is None else growth * amounts))

    def gains(self, cases: Floats, amounts: Floats | None = None) -> Floats:
        """What flagging each row saves. Given probabilities in place of outcomes, this is its expectation."""
        return cases * self.catch(amounts) - (1 - cases) * self.alarm

    def row_costs(self, cases: Floats, flagged: Flags, amounts: Floats | None = None) -> Floats:
        miss = self.fn + (0.0 if amounts is None else self.fn_per_amount * amounts)
        return cases * miss + (1 - cases) * self.tn - flagged * self.gains(cases, amounts)

    def either_way(self, cases: Floats, flagged: Flags, amounts: Floats | None = None) -> RowCosts:
        return RowCosts(self.row_costs(cases, flagged, amounts), self.row_costs(1 - cases, flagged, amounts))

    def gain_terms(self) -> tuple[float, float, float, float]:
        """The expected gain is a + b·score + c·amount + d·score·amount. These are a, b, c and d."""
        neither, score, amount, both = self.gains(np.array([0.0, 1, 0, 1]), np.array([0.0, 0, 1, 1])).tolist()
        return neither, score - neither, amount - neither, both - score - amount + neither

    def break_even(self, amount: float | None = None) -> float:
        """The probability at which flagging a row and leaving it cost the same."""
        catch = float(self.catch(amount))
        return self.alarm / (self.alarm + catch) if catch > 0 else 1.0

    def with_catch_times(self, factor: float) -> Self:
        return replace(
            self,
            fn=self.tp + factor * (self.fn - self.tp),
            fn_per_amount=self.tp_per_amount + factor * (self.fn_per_amount - self.tp_per_amount),
        )


def prices_of(costs: Costs) -> Prices:
    given = costs.prices
    if isinstance(given, Matrix):
        if costs.amount is None:
            return Prices(given.tp, given.fp, given.fn, given.tn)
        return Prices(given.tp, given.fp, 0.0, given.tn, fn_per_amount=given.fn)
    # The action is paid for on every flagged row, and a case where it fails is lost all the same.
    lost_anyway = (1 - given.success) * given.worth
    if costs.amount is None:
        return Prices(given.price + lost_anyway, given.price, given.worth, 0.0)
    return Prices(given.price, given.price, 0.0, 0.0, lost_anyway, given.worth)


def check_costs(costs: Costs) -> None:
    for field, value in {**asdict(costs.prices), **asdict(costs.limits), "volume": costs.volume}.items():
        if value is not None:
            _check_figure(field, value)
    for field in ("name", "currency", "unit"):
        text = getattr(costs, field)
        if len(text) > MAX_TEXT_LENGTH or not text.isprintable():
            raise UserError(
                f"The {field} must be one line of at most {MAX_TEXT_LENGTH} characters. Shorten it."
            )
    if costs.volume == 0:
        raise UserError("The volume is 0. Give the number of rows that money is quoted for, such as 10000.")
    if costs.volume is None and (costs.limits.max_count is not None or costs.limits.budget is not None):
        raise UserError(
            "A budget or a largest number flagged needs a volume. Say how many rows it has to cover, "
            "such as 10000 customers a month."
        )
    if not any(value for field, value in asdict(costs.prices).items() if field != "success"):
        raise UserError(
            "The costs are all zero, so no threshold is better than another. Give a cost above 0."
        )
    if isinstance(costs.prices, Action):
        _check_action(costs.prices, per_amount=costs.amount is not None)
    else:
        _check_matrix(costs.prices, per_amount=costs.amount is not None)


def _check_figure(field: str, value: float) -> None:
    name = FIGURE_NAMES[field]
    if not math.isfinite(value) or abs(value) > LARGEST_FIGURE:
        raise UserError(f"The {name} is {value:g}. Give a finite number, of at most {LARGEST_FIGURE:g}.")
    if field in SHARES and not 0 <= value <= 1:
        raise UserError(
            f"The {name} is {value:g}, or {100 * value:g}%. Give a share from 0 to 1 (0 to 100%)."
        )
    if value < 0 and field not in Matrix.__struct_fields__:
        raise UserError(f"The {name} is {value:g}. Give a number of 0 or more.")


def _check_action(action: Action, per_amount: bool) -> None:
    saved = action.success * action.worth
    if saved == 0:
        raise UserError("The action saves nothing. Give a case a worth, and a share of actions that work.")
    if saved < action.price and not per_amount:
        raise UserError(
            f"The action costs {action.price:g} and saves {saved:g} on a real case, so it never pays and a "
            "miss would be rewarded. Check the price, the worth and how often the action works."
        )


def _check_matrix(matrix: Matrix, per_amount: bool) -> None:
    if matrix.fp < matrix.tn:
        raise UserError(
            f"These costs reward mistakes: a false alarm ({matrix.fp:g}) costs less than rightly leaving a "
            f"row alone ({matrix.tn:g}). Give losses as positive numbers and gains as negative ones."
        )
    caught = 0.0 if per_amount else matrix.tp
    if matrix.fn < caught:
        raise UserError(
            f"These costs reward mistakes: a miss ({matrix.fn:g}) costs less than catching the case "
            f"({caught:g}). Give losses as positive numbers and gains as negative ones."
        )
    if matrix.fp == matrix.tn and matrix.fn == matrix.tp and not per_amount:
        raise UserError("A row costs the same whether or not it is flagged. Make a mistake cost more.")
