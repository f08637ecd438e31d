"""The form in which costs are typed. Its values are also the page's address, so a link carries them."""

from collections.abc import Mapping, Sequence
from typing import Any

from dash import html

from baseliner.dashboard.components import card, fold_out, muted, row
from baseliner.dashboard.formats import as_percent, as_share
from baseliner.dashboard.forms import choices, field, number_input, select, text_input
from baseliner.dashboard.routing import Visit, with_query
from baseliner.dashboard.submitting import Form, submit_button
from baseliner.dashboard.terms import term
from baseliner.decisions.costs import SHARES
from baseliner.decisions.entry import ACTION_FIELDS, LIMIT_FIELDS, MATRIX_FIELDS, assemble, flatten
from baseliner.decisions.records import Action, Costs

NUMBERS = (*MATRIX_FIELDS, *ACTION_FIELDS, *LIMIT_FIELDS, "volume")
TEXTS = ("form", "amount", "currency", "unit")
FIELDS = (*NUMBERS, *TEXTS)
COSTS = Form.of("costs", *FIELDS)


def values_of(costs: Costs) -> dict[str, Any]:
    """Shares are typed as percentages."""
    values: dict[str, Any] = flatten(costs) | {
        "form": "action" if isinstance(costs.prices, Action) else "matrix"
    }
    return values | {name: as_percent(values[name]) for name in SHARES if values.get(name) is not None}


def values_in(visit: Visit) -> dict[str, Any]:
    texts = {name: visit.query[name] for name in TEXTS if name in visit.query}
    return texts | {name: visit.number(name) for name in NUMBERS if name in visit.query}


def costs_of(values: Mapping[str, Any]) -> Costs | None:
    """None until both costs of the chosen form are there."""
    used, unused = (
        (ACTION_FIELDS, MATRIX_FIELDS) if values["form"] == "action" else (MATRIX_FIELDS, ACTION_FIELDS)
    )
    if values[used[0]] is None or values[used[1]] is None:
        return None
    numbers = {
        name: as_share(values[name]) if name in SHARES else float(values[name])
        for name in NUMBERS
        if name not in unused and values[name] is not None
    }
    return assemble(numbers | {name: (values[name] or "").strip() for name in TEXTS})


def costs_card(values: Mapping[str, Any], positive: str, amounts: Sequence[str], saved: list[Costs]) -> Any:
    def number(name: str, label: Any, hint: str | None = None, placeholder: str = "") -> Any:
        control = number_input(COSTS.ids[name], values.get(name), placeholder=placeholder)
        return field(label, control, hint)

    def text(name: str, label: str, placeholder: str) -> Any:
        return field(
            label,
            text_input(COSTS.ids[name], values.get(name), placeholder=placeholder),
        )

    forms = {"matrix": "Mistakes", "action": "An action"}
    amount = select(
        COSTS.ids["amount"], amounts, values.get("amount"), "No, the same for all rows", clearable=True
    )
    return card(
        choices(
            COSTS.ids["form"], forms, "action" if values.get("form") == "action" else "matrix", "Costs of"
        ),
        _group(
            "matrix",
            number("fp", "A false alarm costs", f"Flagged, but not {positive}.", "such as 10"),
            number("fn", "A miss costs", f"{positive}, but not flagged.", "such as 200"),
        ),
        _group(
            "action",
            number("price", "An action costs", "Paid for every flagged row.", "such as 10"),
            number("success", "The action works (%)", "The share of flagged cases that it saves.", "100"),
            number("worth", "A case is worth", f"What is lost when {positive}.", "such as 200"),
        ),
        field("Times a column", amount, "Such as the size of each loan."),
        fold_out(
            "Capacity and other limits",
            number("max_flagged", "Flag at most (%)"),
            _pair(
                number("max_count", "Or at most (rows)"),
                number("volume", "Out of", placeholder="such as 5000"),
            ),
            number("budget", "Spend at most", "On that many rows. All money is then quoted for them."),
            _pair(
                number("min_precision", [term("Precision"), " ≥ (%)"]),
                number("min_recall", [term("Recall"), " ≥ (%)"]),
            ),
            open=any(values.get(name) is not None for name in (*LIMIT_FIELDS, "volume")),
        ),
        fold_out(
            "Currency and more",
            text("currency", "Currency", "$, €, CHF"),
            text("unit", "Call the rows", "customers a month"),
            _group(
                "matrix",
                number("tp", "A caught case costs", "A gain is a negative cost.", "0"),
                number("tn", "A row rightly left costs", placeholder="0"),
            ),
            open=any(values.get(name) for name in ("tp", "tn")),
        ),
        fold_out(
            "Saved costs",
            html.Div(saved_links(saved), id="costs-saved"),
            field(
                "Save these as",
                text_input("costs-name", values.get("name"), placeholder="default", maxLength=80),
            ),
            submit_button("Save costs", "costs-save"),
            open=len(saved) > 1,
        ),
        title="Costs",
        id="costs-card",
    )


def saved_links(saved: list[Costs]) -> Any:
    links = [
        html.A(costs.name, href=with_query("", costs=costs.name), className="badge accent") for costs in saved
    ]
    return row(*links) if links else muted("None yet. Saved costs can rank the project's runs.")


def _group(form: str, *children: Any) -> html.Div:
    return html.Div(list(children), className=f"stack form-{form}")


def _pair(*children: Any) -> html.Div:
    return html.Div(list(children), className="field-pair")
