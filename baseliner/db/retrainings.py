"""Retrainings and replays."""

from datetime import datetime

import msgspec
import sqlalchemy as sa
from msgspec import Struct

from baseliner.db.decisions import promotions
from baseliner.db.monitoring import project_key
from baseliner.db.schema import Id, Json, Moment, insert_returning_id, metadata, now, records
from baseliner.monitoring.retraining_records import Challenge, Replay

retrainings = sa.Table(
    "retrainings",
    metadata,
    sa.Column("id", Id, primary_key=True),
    project_key(index=True),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("run", Id, sa.ForeignKey("runs.id", ondelete="SET NULL"), index=True),
    sa.Column("dataset", sa.Text, nullable=False),
    sa.Column("origin", sa.Text, nullable=False),  # the uploaded dataset that its line of models began with
    sa.Column("digest", sa.Text, nullable=False),  # of all that went into it
    sa.Column("challenge", Json, nullable=False),
    sqlite_autoincrement=True,
)

replays = sa.Table(
    "replays",
    metadata,
    sa.Column("id", Id, primary_key=True),
    project_key(index=True),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("replay", Json, nullable=False),
    sqlite_autoincrement=True,
)


class Retraining(Struct, frozen=True):
    id: int
    created_at: datetime
    run: int | None  # None once it is deleted
    dataset: str
    origin: str
    challenge: Challenge
    promoted: int | None  # the promotion that first made it live


def find_retrainings(
    connection: sa.Connection, project_id: int, limit: int | None = None, **equal: object
) -> list[Retraining]:
    """The latest first, of those whose columns are `equal` to these values."""
    promoted = sa.select(sa.func.min(promotions.c.id)).where(promotions.c.run_id == retrainings.c.run)
    query = sa.select(retrainings, promoted.scalar_subquery().label("promoted")).filter_by(
        project_id=project_id, **equal
    )
    return records(connection, query.order_by(retrainings.c.id.desc()).limit(limit), Retraining)


def origin_of(connection: sa.Connection, dataset: str) -> str:
    """The uploaded dataset that a retraining's table goes back to. Any other dataset is its own origin."""
    query = sa.select(retrainings.c.origin).where(retrainings.c.dataset == dataset).limit(1)
    return str(connection.scalar(query) or dataset)


def insert_retraining(connection: sa.Connection, project_id: int, **values: object) -> int:
    return insert_returning_id(connection, retrainings, project_id=project_id, created_at=now(), **values)


def insert_replay(connection: sa.Connection, project_id: int, replay: Replay) -> None:
    connection.execute(replays.insert().values(project_id=project_id, created_at=now(), replay=replay))


def latest_replay(connection: sa.Connection, project_id: int) -> Replay | None:
    query = sa.select(replays.c.replay).filter_by(project_id=project_id).order_by(replays.c.id.desc())
    return msgspec.convert(connection.scalar(query.limit(1)), Replay | None)
