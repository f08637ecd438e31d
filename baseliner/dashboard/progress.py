"""Uploads and jobs as the user waits for them. assets/progress.js does the work, in the browser."""

from typing import Any

from dash import html

from baseliner.dashboard.components import attributes


def drop_zone(
    id: str, url: str, title: str, hint: str | None = None, then: str | None = None, compact: bool = False
) -> html.Div:
    """Streams a dropped or chosen file to `url`, and waits for any job that this starts.

    Then it goes to `then`, or draws the page again.
    """
    invitation = html.Button(
        [
            html.Span(className="upload-icon"),
            html.Strong(title),
            html.Span(hint or "Drop a file here, or click to choose one", className="muted"),
        ],
        type="button",
        className="drop-target",
    )
    return html.Div(
        [invitation, *_meter("")],
        id=id,
        className="drop-zone compact" if compact else "drop-zone",
        **attributes(data_url=url, data_then=then),
    )


def job_progress(
    job_id: int | str, label: str, then: str | None = None, store: str | None = None, steps: str | None = None
) -> html.Div:
    """At a job's end, fills the `store`, or goes to `then`, or draws the page again.

    The store `steps` is filled at each change on the way. Dash may drop a callback that a redraw overtakes.
    """
    return html.Div(
        _meter(label),
        id=f"job-{job_id}",
        className="job card",
        **attributes(data_job=str(job_id), data_then=then, data_store=store, data_steps=steps),
    )


def _meter(label: str) -> list[Any]:
    words = [
        html.Strong(label, className="meter-label"),
        html.Span(className="meter-step muted"),
        html.Button("Cancel", type="button", className="button quiet meter-cancel"),
    ]
    return [
        html.Div(
            [html.Div(words), html.Progress(max=1, **attributes(aria_label="Progress"))], className="meter"
        ),
        html.Div(className="meter-error notice danger", role="alert"),
    ]
