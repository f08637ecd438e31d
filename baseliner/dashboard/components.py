"""The pieces that pages are built from. Their looks are in assets/components.css."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from dash import dcc, html
from dash.development.base_component import Component

from baseliner.ingest.records import Finding

Tone = Literal["neutral", "accent", "ok", "warning", "danger"]
ButtonKind = Literal["secondary", "primary", "danger", "quiet"]
Id = str | dict[str, Any]

SEVERITIES = {"danger": "Serious", "warning": "Warning", "note": "Note"}


class Scripted(Component):
    """A component that assets/components.js draws."""

    _namespace = "baseliner_components"

    def __init__(self, kind: str, id: Id | None = None, **props: Any) -> None:
        props |= attributes(id=id)
        self.kind = self._type = kind
        self._prop_names, self._valid_wildcard_attributes = list(props), []
        super().__init__()  # type: ignore[no-untyped-call]
        # Given to the constructor, each property would have it search the import path for the namespace.
        vars(self).update(props)


def attributes(**values: Any) -> dict[str, Any]:
    """HTML attributes with hyphens for underscores, and without those that are None."""
    return {name.replace("_", "-"): value for name, value in values.items() if value is not None}


def page_header(
    title: Any, lead: Any = None, actions: Sequence[Any] = (), back: tuple[str, str] | None = None
) -> html.Div:
    return html.Div(
        [
            back and html.A(f"← {back[0]}", href=back[1], className="back"),
            html.Div([html.H1(title), row(*actions)], className="heading"),
            None if lead is None else html.P(lead, className="lead"),
        ],
        className="page-header",
    )


def lead(children: Any, id: Id | None = None) -> html.P:
    """The answer, in one sentence."""
    return html.P(children, className="lead", **attributes(id=id))


def card(
    *children: Any, title: Any = None, note: Any = None, actions: Sequence[Any] = (), id: Id | None = None
) -> html.Section:
    words = html.Div([title and html.H2(title), note and html.P(note, className="muted")])
    heading = [html.Div([words, row(*actions)], className="heading")] if title or note or actions else []
    return html.Section([*heading, *children], className="card", **attributes(id=id))


def grid(*children: Any, columns: int = 2) -> html.Div:
    return html.Div(list(children), className="grid", style={"--columns": columns})


def row(*children: Any) -> html.Div:
    return html.Div(list(children), className="row")


def stack(*children: Any) -> html.Div:
    return html.Div(list(children), className="stack")


def muted(children: Any) -> html.Span:
    return html.Span(children, className="muted")


def unseen(text: str) -> html.Span:
    """Words for screen readers alone."""
    return html.Span(text, className="unseen")


def stat(label: Any, value: Any, note: Any = None, id: Id | None = None) -> html.Div:
    return html.Div(
        [
            html.Div(label, className="stat-label"),
            html.Div(value, className="stat-value", **attributes(id=id)),
            note and html.Div(note, className="muted small"),
        ],
        className="stat",
    )


def stats(*children: Any) -> html.Div:
    return html.Div(list(children), className="stats")


def facts(values: Mapping[str, Any]) -> html.Dl:
    return html.Dl(
        [html.Div([html.Dt(name), html.Dd(value)]) for name, value in values.items()], className="facts"
    )


def badge(text: Any, tone: Tone = "neutral") -> html.Span:
    return html.Span(text, className=f"badge {tone}")


def severity_badge(severity: Literal["danger", "warning", "note"]) -> html.Span:
    return badge(SEVERITIES[severity], "neutral" if severity == "note" else severity)


def swatch(colour: str) -> html.Span:
    return html.Span(className="swatch", style={"background": colour})


def notice(children: Any, tone: Tone = "neutral", title: Any = None, actions: Sequence[Any] = ()) -> html.Div:
    words = html.Div([title and html.Strong(title, className="notice-title"), html.Div(children)])
    return html.Div(
        [words, row(*actions)], className=f"notice {tone}", role="alert" if tone == "danger" else "note"
    )


def button(
    label: Any, id: Id | None, kind: ButtonKind = "secondary", question: str | None = None, **props: Any
) -> html.Button:
    """With a `question`, a click reaches its callback only once the user has said yes."""
    props |= attributes(id=id, data_confirm=question)
    return html.Button(label, className=f"button {kind}", type="button", **props)


def link_button(label: Any, href: str, kind: ButtonKind = "secondary", **props: Any) -> html.A:
    return html.A(label, href=href, className=f"button {kind}", **props)


def tabs(links: Iterable[tuple[Any, str]], current_href: str | None, name: str = "Sections") -> html.Nav:
    return html.Nav(
        [
            html.A(label, href=href, **attributes(aria_current="page" if href == current_href else "false"))
            for label, href in links
        ],
        className="tabs",
        **attributes(aria_label=name),
    )


def fold_out(summary: Any, *children: Any, open: bool = False) -> html.Details:
    return html.Details([html.Summary(summary), stack(*children)], open=open, className="fold-out")


def empty_state(title: Any, text: Any, *actions: Any) -> html.Div:
    return html.Div([html.H2(title), html.P(text, className="muted"), row(*actions)], className="empty-state")


def signal_store(id: Id) -> dcc.Store:
    """A store that the browser fills to set off a callback. It holds {} until then.

    A store with no data at all takes back its last value when the page is drawn again, and so would set
    the callback off once more.
    """
    return dcc.Store(id, data={})


def loading(children: Any) -> dcc.Loading:
    return dcc.Loading(
        children,
        delay_show=200,
        overlay_style={"visibility": "visible", "opacity": 0.45},
        custom_spinner=html.Div(className="spinner", role="status", title="Loading"),
    )


def findings_list(findings: Iterable[Finding], action: Callable[[Finding], Any] | None = None) -> html.Ul:
    """Findings, worst first. `action` draws the remedy of one."""
    order = list(SEVERITIES)
    return html.Ul(
        [
            html.Li(
                [
                    severity_badge(finding.severity),
                    html.Span(finding.message, className="finding-message"),
                    action(finding) if action else None,
                ]
            )
            for finding in sorted(findings, key=lambda finding: order.index(finding.severity))
        ],
        className="findings",
    )
