"""Plain HTML tables, their CSV downloads, and confusion matrices."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from dash import MATCH, Dash, Output, State, dcc, html

from baseliner.dashboard.components import attributes, button
from baseliner.dashboard.formats import count, percent
from baseliner.dashboard.submitting import on_submit


def table(
    header: Sequence[Any],
    rows: Iterable[Sequence[Any]],
    numeric: Collection[int] = (),
    download: str | None = None,
    data: Mapping[str, Sequence[Any]] | None = None,
    highlight: Collection[int] = (),
) -> html.Div:
    """`download` names a CSV file that holds `data`, or else the text of the cells."""
    rows = list(rows)

    def cells(tag: Any, values: Sequence[Any]) -> list[Any]:
        return [tag(value, className="num") if i in numeric else tag(value) for i, value in enumerate(values)]

    body = [
        html.Tr(cells(html.Td, values), className="highlight" if i in highlight else "")
        for i, values in enumerate(rows)
    ]
    # A column of buttons or bars has no name, and an empty heading would be read out as one.
    head = html.Tr([cell if cell.children != "" else html.Td() for cell in cells(html.Th, header)])
    parts = [_scrolling(html.Table([html.Thead(head), html.Tbody(body)]))]
    if download:
        if data is None:
            data = {
                name: [_text(values[i]) for values in rows]
                for i, name in enumerate(map(_text, header))
                if name
            }
        # Pairs, because a browser would reorder an object's keys where they look like numbers.
        columns = [(name, list(values)) for name, values in data.items()]
        controls = [
            button("Download CSV", {"csv-button": download, "part": "button"}, "quiet"),
            dcc.Store({"csv-button": download, "part": "columns"}, data=columns),
            dcc.Download({"csv-button": download, "part": "file"}),
        ]
        parts.append(html.Div(controls, className="table-download"))
    return html.Div(parts, className="table")


def register_downloads(app: Dash) -> None:
    pressed = {"csv-button": MATCH, "part": "button"}
    stored, file = pressed | {"part": "columns"}, pressed | {"part": "file"}

    @on_submit(app, pressed, State(pressed, "id"), State(stored, "data"), output=Output(file, "data"))
    def download(id: dict[str, str], columns: list[tuple[str, list[Any]]]) -> Any:
        import polars as pl

        from baseliner.ingest.spreadsheet import safe_csv

        content = safe_csv(pl.DataFrame(dict(columns), strict=False))
        return dcc.send_bytes(content, id["csv-button"], "text/csv")  # type: ignore[attr-defined,no-untyped-call]


def confusion_matrix(counts: Sequence[Sequence[int]], labels: Sequence[str]) -> html.Div:
    """counts[actual][predicted], each cell shaded by its share of the actual class."""
    rows = []
    for actual, (label, values) in enumerate(zip(labels, counts, strict=True)):
        shares = [value / max(sum(values), 1) for value in values]
        cells = [
            html.Td(
                [html.Strong(count(value)), html.Small(percent(share, 0))],
                className="right" if predicted == actual else "wrong",
                style={"--share": share},
            )
            for predicted, (value, share) in enumerate(zip(values, shares, strict=True))
        ]
        rows.append([_matrix_heading("Actually", label, "row"), *cells])
    return _matrix([_matrix_heading("Predicted", label, "col") for label in labels], rows)


def decision_matrix(tp: int, fp: int, fn: int, tn: int, id: str | None = None) -> html.Div:
    """The confusion matrix of a threshold, in the words of the decision."""

    def cell(name: str, value: int, words: str) -> html.Td:
        figure = html.Strong(count(value), **attributes(id=id and f"{id}-{name}"))
        return html.Td([figure, html.Small(words)], className="right" if name in ("tp", "tn") else "wrong")

    rows = [
        [_matrix_heading("Actually", "positive", "row"), cell("tp", tp, "Caught"), cell("fn", fn, "Missed")],
        [
            _matrix_heading("Actually", "negative", "row"),
            cell("fp", fp, "False alarm"),
            cell("tn", tn, "Rightly left"),
        ],
    ]
    return _matrix([html.Th("Flagged", scope="col"), html.Th("Not flagged", scope="col")], rows, id)


def _matrix(header: list[html.Th], rows: Iterable[Sequence[Any]], id: str | None = None) -> html.Div:
    parts = [html.Thead(html.Tr([html.Td(), *header])), html.Tbody([html.Tr(cells) for cells in rows])]
    return _scrolling(html.Table(parts, className="matrix", **attributes(id=id)))


def _matrix_heading(kind: str, label: str, scope: str) -> html.Th:
    return html.Th([html.Small(kind), label], scope=scope)


def _scrolling(content: html.Table) -> html.Div:
    return html.Div(content, className="scrolling", tabIndex=0)


def _text(cell: Any) -> str:
    if isinstance(cell, list | tuple):
        return "".join(map(_text, cell))
    if hasattr(cell, "to_plotly_json"):
        return _text(getattr(cell, "children", None))
    return "" if cell is None else str(cell)
