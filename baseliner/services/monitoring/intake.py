"""Reads a file that was sent for monitoring, and counts it once however often it comes."""

from collections.abc import Callable
from typing import Any

import msgspec
import sqlalchemy as sa

from baseliner.db import monitoring
from baseliner.db.monitoring import BatchKind
from baseliner.db.schema import now
from baseliner.monitoring.watch_records import BatchReceipt, OutcomeReceipt
from baseliner.services import uploads
from baseliner.services.attempts import Attempt
from baseliner.services.decisions.live import get_promotion, live_model
from baseliner.services.monitoring.batches import prepare_batch
from baseliner.services.monitoring.jobs import IntakeOrder
from baseliner.services.monitoring.ledger import Ledger, change
from baseliner.services.monitoring.outcomes import prepare_outcomes
from baseliner.services.workspace import Workspace

Receipt = BatchReceipt | OutcomeReceipt


def take_in(workspace: Workspace, attempt: Attempt, order: IntakeOrder) -> Receipt:
    attempt.progress(0.05, "Reading the file")
    live = live_model(workspace, get_promotion(workspace, order.promotion))
    upload = order.upload
    table = uploads.read_upload(workspace, upload, live.options, live.columns).frame
    only_outcomes = live.promotion.target in table.columns and not set(live.model.columns) & set(
        table.columns
    )
    kind: BatchKind = order.kind or ("outcomes" if only_outcomes else "batch")
    digest = f"{upload.sha256} {order.period}" if order.period else upload.sha256

    def prepare(ledger: Ledger) -> Callable[[sa.Connection], Receipt]:
        with workspace.database.read() as connection:
            earlier = monitoring.find_receipt(connection, ledger.project.id, kind, digest)
        if earlier is not None:
            form: Any = BatchReceipt if kind == "batch" else OutcomeReceipt
            return lambda _: msgspec.convert(earlier | {"repeated": True}, form)
        monitor = ledger.monitor(order.promotion)
        store: Callable[[sa.Connection], Receipt]
        if kind == "batch":
            store = prepare_batch(ledger, attempt, monitor, table, upload.filename)
        else:
            store = prepare_outcomes(ledger, attempt, monitor, table, order.period)

        def commit(connection: sa.Connection) -> Receipt:
            receipt = store(connection)
            insert = monitoring.batches.insert().values(
                project_id=ledger.project.id,
                kind=kind,
                digest=digest,
                filename=upload.filename,
                received_at=now(),
                rows=receipt.rows,
                notes=receipt.notes,
                periods=[period.id for period in receipt.periods],
                receipt=receipt,
            )
            connection.execute(insert)
            return receipt

        return commit

    receipt = change(workspace, attempt, live.promotion.project, prepare)
    workspace.storage.remove(upload.key)
    return receipt
