"""Lets go of the rows of old periods. What was measured of them stays."""

import sqlalchemy as sa
from msgspec.structs import replace

from baseliner.db import monitoring
from baseliner.db.monitoring import periods
from baseliner.db.projects import ensure_project
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import list_projects


def forget_rows(workspace: Workspace, old_keys: set[str]) -> int:
    """Returns the number of periods whose rows were among these files. The caller removes the files."""
    forgotten = 0
    for project in list_projects(workspace):
        with workspace.database.write() as connection:
            files = connection.execute(
                sa.select(periods.c.id, periods.c.file).filter_by(project_id=project.id)
            )
            old = [period.id for period in files if period.file in old_keys]
            if not old and monitoring.find_watch(connection, project.id).waiting not in old_keys:
                continue
            ensure_project(connection, project.name)
            for period in old:  # unless new outcomes have given it another file meanwhile
                if connection.scalar(sa.select(periods.c.file).filter_by(id=period)) in old_keys:
                    connection.execute(periods.update().filter_by(id=period).values(file=None, due=None))
                    forgotten += 1
            watch = monitoring.find_watch(connection, project.id)
            waiting = None if watch.waiting in old_keys else watch.waiting
            monitoring.put_watch(connection, project.id, replace(watch, waiting=waiting))
    return forgotten
