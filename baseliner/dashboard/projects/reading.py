"""How a file was read, and the fields that say how to read it otherwise."""

from typing import Any

from dash import dcc, html

from baseliner.dashboard.components import attributes, card, facts, fold_out
from baseliner.dashboard.formats import count
from baseliner.dashboard.forms import fields, select
from baseliner.dashboard.projects.controls import action_button
from baseliner.dashboard.projects.draft import Draft
from baseliner.ingest.records import Reading, ReadOptions
from baseliner.services.core.access import may

DETECT = "Automatic"
FORMATS = {"xlsx": "Excel", "parquet": "Parquet", "jsonl": "JSON Lines"}
SEPARATORS = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Vertical bar", " ": "Space"}
DATE_ORDERS = {"dmy": "Day first (31/12)", "mdy": "Month first (12/31)"}
DECIMALS = {".": "Point (1,234.5)", ",": "Comma (1.234,5)"}


def reading_card(draft: Draft) -> html.Section:
    reading, options = draft.profile.reading, draft.dataset.options
    known = {
        "Format": FORMATS.get(reading.format, reading.format.upper()),
        "Sheet": reading.sheet,
        "Encoding": reading.encoding and reading.encoding.upper().replace("_", "-"),
        "Separator": SEPARATORS.get(reading.separator or "", reading.separator),
        "Header": f"Row {count(reading.header_row)}" if reading.header_row else "None",
        "Dates": DATE_ORDERS.get(options.date_order or ""),
        "Decimal mark": DECIMALS.get(options.decimal or ""),
        "Missing codes": "; ".join(options.missing),
    }
    form = html.Div(
        [reading_fields(options, reading), action_button("Read it again", "reread")],
        id=f"reading-{draft.dataset.id}",
        className="stack reading-form",
    )
    return card(
        facts({name: value for name, value in known.items() if value}),
        fold_out("Read it another way", form),
        title="How the file was read",
    )


def upload_panel(zone: html.Div, *choices: Any) -> html.Div:
    """A drop zone that, after a failed read, offers to send the same file again with other options."""
    if not may("editor"):
        return html.Div()
    again = html.Button("Try again", type="button", className="button upload-again")
    form = html.Div([reading_fields(ReadOptions(), None), again], className="stack reading-form")
    retry = html.Div(fold_out("Say how to read the file", form), className="retry card")
    return html.Div([*choices, zone, retry], className="stack upload-panel")


def reading_fields(options: ReadOptions, reading: Reading | None) -> html.Div:
    """Those that apply to the file's format, or all where that is not known."""

    def choice(name: str, label: str, entries: dict[str, str]) -> html.Label:
        control = select(
            None, {"": DETECT} | entries, getattr(options, name) or "", name=name, aria_label=label
        )
        return html.Label([html.Span(label), control], className="field")

    def text(name: str, label: str, value: object, placeholder: str = DETECT, hint: str = "") -> html.Label:
        shown = "" if value is None else str(value)
        control = dcc.Input(
            shown, type="text", placeholder=placeholder, autoComplete="off", **attributes(name=name)
        )
        return html.Label([html.Span(label), control, html.Small(hint, className="muted")], className="field")

    shown = []
    if reading is None:
        shown.append(text("sheet", "Sheet", None, hint="For a workbook."))
    elif len(reading.sheets) > 1:
        shown.append(choice("sheet", "Sheet", {sheet: sheet for sheet in reading.sheets}))
    if reading is None or reading.separator or reading.sheet:
        shown.append(text("header_row", "Header row", options.header_row, hint="0 if there is no header."))
    if reading is None or reading.encoding:
        shown.append(
            text("encoding", "Encoding", options.encoding, hint="Such as utf-8, cp1252 or shift_jis.")
        )
    if reading is None or reading.separator:
        shown.append(choice("separator", "Separator", SEPARATORS))
    return fields(
        *shown,
        choice("date_order", "Date order", DATE_ORDERS),
        choice("decimal", "Decimal mark", DECIMALS),
        text("missing", "Missing codes", "; ".join(options.missing), "None", "Such as -200; 999; unknown"),
    )
