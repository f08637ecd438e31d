"""The workers, each of which reports in every few seconds."""

import sqlalchemy as sa
from msgspec import Struct

from baseliner.db.jobs import clock, jobs
from baseliner.db.schema import metadata, records

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("trains", sa.Boolean, nullable=False),
    sa.Column("seen", sa.Double, nullable=False),  # on the database's clock
)


class Worker(Struct, frozen=True):
    name: str
    trains: bool  # if not, it keeps free for short jobs
    job: int | None


def report_in(connection: sa.Connection, name: str, trains: bool) -> None:
    if not connection.execute(
        workers.update().where(workers.c.name == name).values(seen=clock(connection))
    ).rowcount:
        connection.execute(workers.insert().values(name=name, trains=trains, seen=clock(connection)))


def living(connection: sa.Connection, silence: float) -> list[Worker]:
    current = sa.select(sa.func.max(jobs.c.id)).where(
        jobs.c.state == "running", jobs.c.worker == workers.c.name
    )
    query = sa.select(workers.c.name, workers.c.trains, current.scalar_subquery().label("job"))
    return records(
        connection, query.where(workers.c.seen > clock(connection) - silence).order_by(workers.c.name), Worker
    )


def forget_silent(connection: sa.Connection, silence: float) -> None:
    connection.execute(workers.delete().where(workers.c.seen < clock(connection) - silence))


def sign_off(connection: sa.Connection, name: str) -> None:
    """The worker is known to have ended, so its job need not wait for the lease to run out."""
    connection.execute(workers.delete().where(workers.c.name == name))
    connection.execute(jobs.update().where(jobs.c.state == "running", jobs.c.worker == name).values(due=0))
