"""The buttons that download a run's model."""

from typing import Any

from baseliner.dashboard.components import card, link_button, row
from baseliner.dashboard.routing import with_query
from baseliner.db.runs import Run
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import OperatingPoint
from baseliner.modeling.kinds import ExportFormat

BUTTONS: list[tuple[str, ExportFormat, str | None]] = [
    ("scikit-learn pipeline", "joblib", None),
    ("JSON", "json", None),
    ("SQL for PostgreSQL", "sql", "postgresql"),
    ("SQL for SQLite", "sql", "sqlite"),
    ("Trees as NumPy arrays", "npz", None),
]


def export_card(run: Run, point: OperatingPoint | None) -> Any:
    links = [
        link_button(
            label, with_query(f"/api/runs/{run.id}/export", format=form, dialect=dialect), download=""
        )
        for label, form, dialect in BUTTONS
        if form in run.kind.exports and (point is None or policy_of(point).exports_as(form))
    ]
    note = "To score without Baseliner. A promoted run exports its refitted model and its threshold."
    return card(row(*links), title="Export the model", note=note) if links else None
