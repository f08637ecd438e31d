import functools
import io

import pytest

from baseliner.decisions.records import PromotionRequest
from baseliner.services.core.attempts import Direct
from baseliner.services.core.jobs import get_job
from baseliner.services.deployment.promotions import promote
from baseliner.services.monitoring.jobs import submit_file
from baseliner.services.monitoring.requests import FileOptions
from tests.monitoring.laws import COSTS, customers, watched


@pytest.fixture(scope="session")
def plain():
    """A ridge model on independent rows."""
    return watched(customers(20_000))


@pytest.fixture
def live(workspace, trained):
    def put_live(table=None, model="ridge", target="churned", settings=None, **order):
        table = customers(3000, ids="train") if table is None else table
        runs = trained(table, target, models=[model], holdout=0, **settings or {})
        (run,) = (run for run in runs if run.model == model)
        order = {"costs": COSTS if run.task == "binary" else None} | order
        return promote(workspace, Direct(workspace), PromotionRequest(run=run.id, **order))

    return put_live


@pytest.fixture
def send(workspace):
    """Sends a table as a job, and gives its result, or its error."""

    def send_file(table, kind="batch", **options):
        file = io.BytesIO(table.write_csv().encode())
        job = get_job(
            workspace, submit_file(workspace, "p", file, f"{kind}.csv", kind, FileOptions(**options))
        )
        return job.result or job.error

    send_file.outcomes = functools.partial(send_file, kind="outcomes")
    send_file.events = functools.partial(send_file, kind="events")
    return send_file
