"""Lets go of the rows of old batches. What was measured of their periods stays."""

from datetime import datetime

from baseliner.db import batches, monitoring, scored_rows
from baseliner.db.projects import Project, lock_project
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.monitoring.jobs import catch_up


def forget_rows(workspace: Workspace, attempt: Attempt, project: Project, before: datetime) -> int:
    """Closes the periods that nothing has come for since `before`, and returns their number.

    A batch's file is erased once all the periods that it has a part in are closed.
    """
    catch_up(workspace, attempt, project.name)
    with attempt.transaction() as connection:
        lock_project(connection, project)
        sent = [batch for batch in batches.latest_batches(connection, project.id) if batch.removable]
        young = {batch.id for batch in sent if batch.received_at >= before}
        periods = [period for period in monitoring.find_periods(connection, project.id) if not period.closed]
        # The parts of a period that a promotion split are read together, and so close together.
        in_use = {(one.starts, one.ends) for one in periods if young.intersection(one.batches)}
        expired = [one.id for one in periods if (one.starts, one.ends) not in in_use]
        kept = young.union(*(one.batches for one in periods if (one.starts, one.ends) in in_use))
        # A deletion holds no rows, and must go on hiding those that are left.
        old = [batch for batch in sent if batch.id not in kept and batch.kind != "deletion"]
        monitoring.update_periods(connection, expired, closed=True, due=None)
        for batch in old:
            batches.update_batches(connection, [batch.id], file=None, removable=False)
            scored_rows.delete_lines(connection, batch.id)
    workspace.storage.remove(*(batch.file for batch in old if batch.file))
    return len(expired)
