"""Queries behind the views of a run."""

import sqlalchemy as sa

from baseliner.db.jobs import jobs
from baseliner.db.runs import Run, runs, select_runs, trainings
from baseliner.db.schema import records
from baseliner.modeling.records import TrainingSettings

MAX_PEERS = 200


class Peer(Run, frozen=True):
    settings: TrainingSettings


def runs_beside(connection: sa.Connection, run: Run) -> list[Peer]:
    """Runs on the same dataset and target: those of the run's own training first, then the newest."""
    own = runs.c.training_id == run.training
    query = select_runs().add_columns(trainings.c.settings)
    query = query.where(trainings.c.dataset_id == run.dataset, trainings.c.target == run.target)
    query = query.where(own | ~runs.c.archived).order_by(own.desc(), runs.c.id.desc())
    return records(connection, query.limit(MAX_PEERS), Peer)


def cancelled_job(connection: sa.Connection, project: str, kind: str, key: str) -> int | None:
    """The newest job with this key, if it was cancelled."""
    query = sa.select(jobs.c.id, jobs.c.state).filter_by(project=project, kind=kind, key=key)
    newest = connection.execute(query.order_by(jobs.c.id.desc()).limit(1)).first()
    return newest.id if newest and newest.state == "cancelled" else None
