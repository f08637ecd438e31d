"""The job protocol, on both databases."""

import errno
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from polars.exceptions import ComputeError

from baseliner.db import jobs as rows
from baseliner.errors import Busy, Conflict, UserError
from baseliner.services.core import execution, jobs, operations
from baseliner.services.core.attempts import Lease, Superseded
from baseliner.services.data.reading import submit_upload
from baseliner.services.training import trainings
from baseliner.services.training.runs import list_runs
from baseliner.worker.kinds import KINDS
from tests.support.tables import churn, csv_file

pytestmark = pytest.mark.usefixtures("either_database")


@pytest.fixture
def sent():
    return []


@pytest.fixture
def idle(workspace, sent):
    """A workspace whose jobs stay queued."""
    return replace(workspace, enqueue=sent.append)


def submit(workspace, handler=lambda *_: "result", **options):
    kind = jobs.JobKind("test", int, handler)
    job = jobs.submit(workspace, kind, 7, project="p", **options)
    return job, lambda: execution.run_job(workspace, {"test": kind}, job)


def claim(workspace, job, worker=None):
    with workspace.database.write() as connection:
        return Lease(workspace, rows.claim(connection, job, 60, worker))


def let_time_pass(workspace):
    with workspace.database.write() as connection:
        connection.execute(rows.jobs.update().values(due=0))
    execution.sweep(workspace)


def test_of_many_workers_sent_one_job_only_one_runs_it(idle):
    calls = []
    job, run = submit(idle, lambda _workspace, _attempt, number: calls.append(number) or number * 6)
    with ThreadPoolExecutor(4) as pool:
        for future in [pool.submit(run) for _ in range(8)]:
            future.result()
    assert calls == [7]
    assert (jobs.get_job(idle, job).state, jobs.get_job(idle, job).result) == ("done", 42)


def test_a_frozen_worker_cannot_commit_after_another_took_over(idle, sent):
    job, run = submit(idle)
    frozen = claim(idle, job)
    execution.sweep(idle)
    assert sent == [job]
    let_time_pass(idle)
    assert sent == [job, job]
    claim(idle, job)
    with pytest.raises(Superseded), frozen.transaction() as connection:
        frozen.finish(connection, "stale")
    let_time_pass(idle)
    run()
    assert jobs.get_job(idle, job).result == "result"


def test_heartbeats_keep_a_silent_job_from_being_taken(idle, sent):
    short = replace(idle, settings=replace(idle.settings, lease_seconds=1.5))

    def silent(*_):
        time.sleep(2)
        execution.sweep(short)

    job, run = submit(short, silent)
    run()
    assert (jobs.get_job(idle, job).state, sent) == ("done", [job])


def test_a_job_that_kills_each_worker_fails_and_leaves_no_file(idle):
    idle.storage.write("uploads/a", b"rows")
    job, _ = submit(idle, scratch="uploads/a")
    for _ in range(execution.MAX_ATTEMPTS):
        claim(idle, job)
        let_time_pass(idle)
    assert jobs.get_job(idle, job).state == "failed"
    assert "memory" in jobs.get_job(idle, job).error
    assert not idle.storage.exists("uploads/a")


def test_a_lost_message_is_sent_again_but_not_at_every_sweep(idle, sent):
    job, _ = submit(idle)
    let_time_pass(idle)
    execution.sweep(idle)
    assert sent == [job, job]


def test_cancelling_stops_a_running_job_and_spares_a_finished_one(idle):
    def cancelled_midway(workspace, attempt, _):
        jobs.cancel_job(workspace, attempt.job_id)
        attempt.progress(0.5, "Half way")
        pytest.fail("the job went on")

    job, run = submit(idle, cancelled_midway)
    run()
    assert jobs.get_job(idle, job).state == "cancelled"
    job, run = submit(idle)
    run()
    assert jobs.cancel_job(idle, job).state == "done"


@pytest.mark.parametrize(
    ("error", "told"),
    [
        (UserError("Pick another."), "Pick another."),
        (OSError(errno.ENOSPC, "No space left on device"), "The disk is full"),
        (ComputeError("parquet: IO error: No space left on device (os error 28)"), "The disk is full"),
        (KeyError("a private cell"), "unexpected error (KeyError)"),
    ],
)
def test_a_failure_is_explained(idle, error, told):
    def failing(*_):
        raise error

    job, run = submit(idle, failing)
    run()
    assert jobs.get_job(idle, job).state == "failed"
    assert told in jobs.get_job(idle, job).error


def test_a_key_joins_an_active_job_and_the_queue_has_a_limit(idle, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_QUEUED", 1)
    assert submit(idle, key="k")[0] == submit(idle, key="k")[0]
    with pytest.raises(Busy):
        submit(idle)


def test_a_second_attempt_at_a_training_fits_only_the_missing_runs(workspace, idle, monkeypatch):
    dataset = submit_upload(workspace, "p", csv_file(churn(400)), "t.csv").dataset
    job = trainings.submit_training(idle, dataset, {"target": "churned", "models": ["dummy", "ridge"]})
    write = idle.storage.write

    def die_at_the_second_run(key, data):
        if list_runs(idle, "p").runs:
            raise SystemExit
        write(key, data)

    with monkeypatch.context() as patch:
        patch.setattr(idle.storage, "write", die_at_the_second_run)
        with pytest.raises(SystemExit):
            execution.run_job(idle, KINDS, job)
    (first,) = list_runs(idle, "p").runs
    let_time_pass(idle)
    execution.run_job(idle, KINDS, job)
    assert [run.model for run in list_runs(idle, "p").runs] == ["ridge", "dummy"]
    assert [run["id"] for run in jobs.get_job(idle, job).result["runs"]] == [first.id, first.id + 1]


def test_a_worker_that_is_stopped_gives_its_job_back_at_no_cost(idle):
    job, run = submit(idle)
    for _ in range(execution.MAX_ATTEMPTS + 1):
        claim(idle, job, "w")
        execution.release_worker(idle, "w", crashed=False)
        execution.sweep(idle)
    run()
    assert jobs.get_job(idle, job).state == "done"


def test_a_failed_job_can_be_retried_unless_its_file_is_gone(idle):
    answers = iter([])
    job, run = submit(idle, lambda *_: next(answers))
    upload, run_upload = submit(idle, lambda *_: next(answers), scratch="uploads/a")
    run()
    run_upload()
    assert {line.id: line.retriable for line in operations.overview(idle).failed} == {
        job: True,
        upload: False,
    }
    with pytest.raises(Conflict):
        operations.retry_job(idle, upload)
    answers = iter(["at last"])
    operations.retry_job(idle, job)
    run()
    assert (jobs.get_job(idle, job).result, jobs.get_job(idle, job).error) == ("at last", None)
