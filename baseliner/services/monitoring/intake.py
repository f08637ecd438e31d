"""Reads a file that was sent for monitoring, and counts it once however often it comes."""

from collections.abc import Callable
from typing import Any

import msgspec
import sqlalchemy as sa
from msgspec.structs import replace

from baseliner.db import monitoring
from baseliner.ingest.reader import Table
from baseliner.monitoring.watch_records import BatchReceipt, OutcomeReceipt
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.data import uploads
from baseliner.services.deployment.live import get_promotion, live_model
from baseliner.services.monitoring.batches import prepare_batch
from baseliner.services.monitoring.freshness import expect_more
from baseliner.services.monitoring.jobs import IntakeRequest
from baseliner.services.monitoring.ledger import Ledger, change
from baseliner.services.monitoring.monitor import Monitor
from baseliner.services.monitoring.outcomes import prepare_outcomes

Receipt = BatchReceipt | OutcomeReceipt

ABOUT_TRAINING = ("one_column", "duplicate_rows")  # findings whose advice does not apply to a batch


def take_in(workspace: Workspace, attempt: Attempt, request: IntakeRequest) -> Receipt:
    attempt.progress(0.05, "Reading the file")
    live = live_model(workspace, get_promotion(workspace, request.promotion))
    upload = request.upload
    read = uploads.read_upload(workspace, upload, live.options, live.columns)
    table, needed = read.frame, set(live.model.columns)
    # Outcomes often come with a column or two, such as an amount. As a batch they would blank the others.
    whole_rows = 2 * len(needed & set(table.columns)) >= len(needed)
    kind = request.kind or (
        "batch" if whole_rows or live.promotion.target not in table.columns else "outcomes"
    )
    digest = f"{upload.sha256} {request.period}" if request.period else upload.sha256

    def prepare(ledger: Ledger) -> Callable[[sa.Connection], Receipt]:
        with workspace.database.read() as connection:
            earlier = monitoring.find_receipt(connection, ledger.project.id, kind, digest)
        if earlier is not None and not earlier.get("unmatched"):  # or their rows may have come since
            form: Any = OutcomeReceipt if "matched" in earlier else BatchReceipt
            return lambda _: msgspec.convert(earlier | {"repeated": True}, form)
        monitor = ledger.monitor(request.promotion)
        store: Callable[[sa.Connection], Receipt]
        if kind == "batch" or (whole_rows and monitor.id is None):
            store = prepare_batch(ledger, attempt, monitor, table, upload.filename)
        else:
            store = prepare_outcomes(ledger, attempt, monitor, table, request.period, earlier is not None)

        def commit(connection: sa.Connection) -> Receipt:
            receipt = store(connection)
            receipt = replace(receipt, notes=(*_doubts(monitor, read), *receipt.notes))
            if earlier is not None and not receipt.periods:
                return replace(receipt, repeated=True)
            monitoring.put_batch(
                connection,
                ledger.project.id,
                kind,
                digest,
                filename=upload.filename,
                rows=receipt.rows,
                notes=receipt.notes,
                periods=[period.id for period in receipt.periods],
                receipt=receipt,
            )
            if kind == "batch":
                expect_more(connection, ledger.project.id)
            return receipt

        return commit

    receipt = change(workspace, attempt, live.promotion.project, prepare)
    workspace.storage.remove(upload.key)
    return receipt


def _doubts(monitor: Monitor, table: Table) -> list[str]:
    """What reading showed of the rows, and of the columns whose faults no alert tells."""
    unwatched = (None, monitor.monitored.target, monitor.time)
    return [
        found.message
        for found in table.profile.findings
        if found.column in unwatched and found.severity != "note" and found.kind not in ABOUT_TRAINING
    ]
