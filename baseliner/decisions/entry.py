"""Costs as the flat, named values that a command's options and a page's fields hold."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import asdict

from baseliner.decisions.records import Action, Costs, Limits, Matrix
from baseliner.errors import UserError

MATRIX_FIELDS = Matrix.__struct_fields__
ACTION_FIELDS = Action.__struct_fields__
LIMIT_FIELDS = Limits.__struct_fields__
OTHER_FIELDS = ("amount", "currency", "volume", "unit", "name")


def flatten(costs: Costs) -> dict[str, Any]:
    return asdict(costs.prices) | asdict(costs.limits) | {name: getattr(costs, name) for name in OTHER_FIELDS}


def assemble(values: Mapping[str, Any]) -> Costs:
    """A value of None, or empty text, was not given."""

    def given(names: tuple[str, ...]) -> dict[str, Any]:
        return {name: values[name] for name in names if values.get(name) not in (None, "")}

    matrix, action = given(MATRIX_FIELDS), given(ACTION_FIELDS)
    prices: Matrix | Action
    if matrix and action:
        raise UserError(
            "The costs are given in two forms at once. Give either those of a false alarm and a miss, or "
            "the price of the action and the worth of a case."
        )
    if action.keys() >= {"price", "worth"}:
        prices = Action(**action)
    elif matrix.keys() >= {"fp", "fn"}:
        prices = Matrix(**matrix)
    elif action:
        raise UserError("A cost is missing. Give both the price of the action and the worth of a case.")
    else:
        raise UserError("A cost is missing. Give both the cost of a false alarm and the cost of a miss.")
    return Costs(prices=prices, limits=Limits(**given(LIMIT_FIELDS)), **given(OTHER_FIELDS))
