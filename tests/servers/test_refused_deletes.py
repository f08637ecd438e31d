"""Deleting on a real S3 server that refuses for a while."""

from dataclasses import replace

import pytest
import s3fs

from baseliner.services.core import execution, operations
from baseliner.services.core.jobs import cancel_job, get_job
from baseliner.services.data import reading
from baseliner.services.training import trainings
from tests.support.s3_proxy import S3Proxy
from tests.support.tables import churn, csv_file


@pytest.fixture
def proxy(s3, s3_variables, monkeypatch):
    """Name it before `workspace`."""
    with S3Proxy(s3_variables["AWS_ENDPOINT_URL"]) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        monkeypatch.setenv("BASELINER_STORAGE_URL", s3)
        s3fs.S3FileSystem.clear_instance_cache()  # a client keeps the endpoint that it started with
        yield proxy
    s3fs.S3FileSystem.clear_instance_cache()


@pytest.fixture
def later(workspace, monkeypatch):
    """The sweeps of a time at which every retry is due."""

    def sweep():
        with monkeypatch.context() as patch:
            patch.setattr("baseliner.services.core.removal.RETRY_SECONDS", -3600)
            for _ in range(3):
                execution.sweep(workspace)

    return sweep


@pytest.mark.parametrize("refusal", ["each key", "the request"])
def test_a_refused_delete_is_an_error_and_is_tried_again(proxy, workspace, trained, cli, later, refusal):
    trained(churn(100), "churned", models=["dummy"])
    files = workspace.storage.ages().keys()
    proxy.refusal = refusal
    done = cli("delete", "--project", "p", "--yes")
    assert (done.exit_code, done.stdout) == (2, "")
    assert "its files are still in storage" in done.stderr
    assert cli.json("projects") == []

    later()
    (job,) = operations.overview(workspace).failed
    assert (job.kind, job.retriable) == ("removal", True)
    assert workspace.storage.ages().keys() == files
    proxy.refusal = None
    execution.sweep(workspace)
    assert workspace.storage.ages().keys() == files  # not yet due
    later()
    assert workspace.storage.ages() == {}
    assert operations.overview(workspace).failed == []


def test_a_refusal_does_not_spare_a_deleted_datasets_jobs(either_database, proxy, workspace, client, later):
    dataset = reading.submit_upload(workspace, "p", csv_file(churn(100)), "a.csv").dataset
    idle = replace(workspace, enqueue=lambda _: None)
    job = trainings.submit_training(idle, dataset, trainings.TrainingSettings(target="churned"))
    proxy.refusal = "each key"
    answer = client.delete(f"/api/datasets/{dataset}")
    assert answer.status_code == 502
    assert "tries again" in answer.json["error"]
    assert get_job(workspace, job).state == "cancelled"
    proxy.refusal = None
    later()
    assert workspace.storage.ages() == {}


def test_leftovers_are_removed_later_and_hide_no_other_error(proxy, workspace, later):
    proxy.refusal = "the request"
    waiting = reading.submit_upload(replace(workspace, enqueue=lambda _: None), "p", csv_file("a\n1"), "a")
    assert cancel_job(workspace, waiting.job).state == "cancelled"
    workspace.storage.write("runs/half/model", b"x")
    with pytest.raises(ZeroDivisionError), workspace.storage.removed_on_error("runs/half"):
        raise ZeroDivisionError
    assert len(workspace.storage.ages()) == 2
    proxy.refusal = None
    later()
    assert workspace.storage.ages() == {}
