"""The prediction log. Each period's file becomes a batch, and stays where it is."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Row = dict[str, Any]

ALL_TIME = [["1900-01-01T00:00:00Z", "2200-12-31T00:00:00Z"]]
CARRIED = "These rows and their outcomes came before the upgrade, and were stored together."
WAITING = "These outcomes were waiting for their rows at the upgrade. Send any that have no date again."


def upgrade() -> None:
    # Read first, since some of their columns are dropped.
    old = {name: _rows(name) for name in ("batches", "watches", "promotions", "retrainings")}
    periods = _rows("periods", without="report")
    _change_tables()
    for watch in old["watches"]:
        own = {name: [row for row in old[name] if row["project_id"] == watch["project_id"]] for name in old}
        own_periods = [period for period in periods if period["project_id"] == watch["project_id"]]
        _carry_periods(own_periods, own["batches"])
        _carry_watch(watch, own_periods, own["promotions"])
    by_id = {str(period["id"]): period for period in periods}
    for retraining in old["retrainings"]:
        challenge = retraining["challenge"]
        fitted = [
            {
                "promotion": period["promotion"],
                "starts": _iso(period["starts"]),
                "ends": _iso(period["ends"]),
                "rows": rows,
            }
            for id, rows in challenge["period_rows"].items()
            if (period := by_id.get(id))
        ]
        _update("retrainings", retraining["id"], challenge=challenge | {"periods": fitted})


def _change_tables() -> None:
    op.drop_index("ix_batches_project_id_id", "batches")
    with op.batch_alter_table("batches", table_kwargs={"sqlite_autoincrement": True}) as batches:
        batches.drop_constraint("uq_batches_project_id_kind_digest", type_="unique")
        batches.drop_column("periods")
        batches.drop_column("receipt")
        batches.alter_column("digest", existing_type=sa.Text(), nullable=True)
        batches.add_column(sa.Column("source", sa.Text(), nullable=False, server_default="file"))
        batches.add_column(sa.Column("removable", sa.Boolean(), nullable=False, server_default=sa.false()))
        batches.add_column(sa.Column("keyed", sa.Boolean()))
        for name in ("spans", "follows"):
            batches.add_column(sa.Column(name, sa.JSON(), nullable=False, server_default="[]"))
        for name in ("promotion", "overlaps", "replaced_by", "job"):
            batches.add_column(sa.Column(name, sa.Integer()))
        for name, kind in (
            ("as_of", sa.Date()),
            ("since", sa.Date()),
            ("file", sa.Text()),
            ("time", sa.DateTime()),
        ):
            batches.add_column(sa.Column(name, kind))
    op.create_index(op.f("ix_batches_project_id_received_at"), "batches", ["project_id", "received_at"])
    op.drop_column("periods", "file")
    for name in ("alerts", "batches"):
        op.add_column("periods", sa.Column(name, sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("periods", sa.Column("evidence", sa.JSON()))
    op.add_column("periods", sa.Column("judged", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("periods", sa.Column("closed", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.drop_column("watches", "revision")
    op.drop_column("watches", "waiting")
    op.add_column("watches", sa.Column("calendar", sa.JSON(), nullable=False, server_default="{}"))
    with op.batch_alter_table("scored_rows") as scored:
        scored.add_column(sa.Column("typed", sa.Boolean(), nullable=False, server_default=sa.false()))
        scored.add_column(sa.Column("batch", sa.Integer()))
        scored.create_foreign_key(
            op.f("fk_scored_rows_batch"), "batches", ["batch"], ["id"], ondelete="CASCADE"
        )
    op.create_index(op.f("ix_scored_rows_batch"), "scored_rows", ["batch"])
    op.create_table(
        "log_changes",
        sa.Column("id", sa.Integer(), nullable=False),
        *_project_key("log_changes"),
        sa.Column("spans", sa.JSON()),
        sa.Column("rows", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_log_changes")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_log_changes_project_id"), "log_changes", ["project_id"])
    op.create_table(
        "idempotency_keys",
        *_project_key("idempotency_keys"),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("promotion", sa.Integer(), nullable=False),
        sa.Column("scored_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("project_id", "key", name=op.f("pk_idempotency_keys")),
    )
    op.create_index(op.f("ix_idempotency_keys_scored_at"), "idempotency_keys", ["scored_at"])


def _carry_periods(periods: list[Row], batches: list[Row]) -> None:
    """A file that made up one period alone can be removed from now on. The others stay as a record."""
    stored, batch_table = _table("periods"), _table("batches")
    files = [batch for batch in batches if batch["kind"] == "batch"]
    shared = Counter(id for batch in files for id in batch["periods"])
    alone = {batch["periods"][0]: batch["id"] for batch in files if len(batch["periods"]) == 1}
    for period in sorted(periods, key=lambda period: period["id"]):  # of two with one key, the later counts
        report = op.get_bind().execute(sa.select(stored.c.report).filter_by(id=period["id"])).scalar_one()
        carrier = alone.get(period["id"]) if shared[period["id"]] == 1 and not period["length"] else None
        held = {"file": period["file"], "promotion": period["promotion"], "removable": True}
        if period["length"]:
            held["spans"] = [[_iso(period["starts"]), _iso(period["ends"] - timedelta(microseconds=1))]]
        else:
            held["time"] = period["starts"]
        if period["file"] and carrier:
            _update("batches", carrier, **held)
        elif period["file"]:
            carrier = _insert_batch(
                batch_table, period["project_id"], "batch", period["label"], period["rows"], CARRIED, held
            )
        outcomes = report.get("outcomes")
        values = {
            "alerts": report["alerts"],
            "judged": outcomes["coverage"]["known"] if outcomes and outcomes.get("bias") else 0,
            "batches": [carrier] if period["file"] else [],
            "closed": not period["file"],
        }
        op.execute(stored.update().filter_by(id=period["id"]).values(values))


def _carry_watch(watch: Row, periods: list[Row], promotions: list[Row]) -> None:
    dated = sorted(
        (period["starts"], period["id"], period["length"]) for period in periods if period["length"]
    )
    calendar = {"length": watch["settings"].get("period") or (dated[-1][2] if dated else None)}
    op.execute(_table("watches").update().filter_by(project_id=watch["project_id"]).values(calendar=calendar))
    if watch["waiting"]:
        held = {
            "file": watch["waiting"],
            "promotion": max(one["id"] for one in promotions),
            "removable": True,
            "spans": ALL_TIME,
        }
        _insert_batch(
            _table("batches"), watch["project_id"], "outcomes", "Waiting outcomes", 0, WAITING, held
        )


def _insert_batch(
    table: sa.Table, project_id: int, kind: str, name: str, rows: int, note: str, held: Row
) -> int:
    """It comes just after the project's latest batch, so that it is no sign of a feed's rhythm."""
    latest = op.get_bind().scalar(
        sa.select(sa.func.max(table.c.received_at)).filter_by(project_id=project_id)
    )
    arrived = latest + timedelta(microseconds=1) if latest else datetime.now(UTC).replace(tzinfo=None)
    values = {"kind": kind, "filename": name, "rows": rows, "notes": [note], "received_at": arrived} | held
    insert = table.insert().values(project_id=project_id, **values).returning(table.c.id)
    return int(op.get_bind().execute(insert).scalar_one())


def _project_key(table: str) -> tuple[sa.Column[int], sa.ForeignKeyConstraint]:
    name = op.f(f"fk_{table}_project_id")
    key = sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=name, ondelete="CASCADE")
    return sa.Column("project_id", sa.Integer(), nullable=False), key


def _table(name: str) -> sa.Table:
    return sa.Table(name, sa.MetaData(), autoload_with=op.get_bind(), resolve_fks=False)


def _rows(name: str, without: str = "") -> list[Row]:
    query = sa.select(*(column for column in _table(name).c if column.name != without))
    return [dict(row) for row in op.get_bind().execute(query).mappings()]


def _update(name: str, id: int, **values: object) -> None:
    op.execute(_table(name).update().filter_by(id=id).values(values))


def _iso(time: datetime) -> str:
    return f"{time.isoformat()}Z"
