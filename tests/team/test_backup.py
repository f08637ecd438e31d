"""Backups, moving up to PostgreSQL and S3, and retention."""

import io
import itertools
import os
import time
from dataclasses import replace
from datetime import timedelta

import pytest

from baseliner.app import create_app
from baseliner.db.batches import batches
from baseliner.db.schema import now
from baseliner.db.scored_rows import scored_rows
from baseliner.errors import Conflict, UserError
from baseliner.services.admin import backup, deletion, retention
from baseliner.services.core.attempts import Direct
from baseliner.services.core.jobs import get_job
from baseliner.services.core.workspace import open_workspace
from baseliner.services.monitoring.batches import remove_batch
from baseliner.services.monitoring.jobs import submit_file
from baseliner.services.training.runs import list_runs
from tests.support.tables import churn, stored_files

VIEWS = ["runs", "datasets", "promotions", "periods", "batches"]


@pytest.fixture
def filled(client, trained):
    ridge, boosting = trained(churn(800), "churned", models=["ridge", "boosting"], id="customer_id")
    for run in (ridge, boosting):
        client.post("/api/projects/p/promotions", json={"run": run.id, "threshold": 0.3})
    client.post("/api/projects/p/batches", data=churn(300, 1).write_csv())
    return contents(client)


def contents(client):
    found = {view: client.get(f"/api/projects/p/{view}").json for view in VIEWS}
    assert all("error" not in answer for answer in found.values())
    found["predictions"] = client.get("/api/runs/1/predictions").data
    found["scores"] = client.post("/api/projects/p/score", json={"rows": churn(5, 2).to_dicts()}).json["rows"]
    assert all(row.pop("prediction_id") for row in found["scores"])
    return found


def test_a_backup_restores_into_postgresql_and_s3_and_back(workspace, filled, tmp_path, postgresql, s3):
    def install(name, **urls):
        home = tmp_path / name
        local = {"database_url": f"sqlite:///{home}/db", "storage_url": str(home / "files")}
        return open_workspace(replace(workspace.settings, home=home, **local | urls))

    servers, laptop = (
        install("servers", database_url=postgresql.new_database(), storage_url=s3),
        install("laptop"),
    )
    for source, target in ((workspace, servers), (servers, laptop)):
        archive = target.settings.home / "backup.zip"
        assert backup.back_up(source, archive) == backup.restore(target, archive) > 0
        assert archive.stat().st_mode & 0o077 == 0
        client = create_app(target).test_client()
        assert contents(client) == filled
        assert (
            client.post("/api/projects/p/gatherings").status_code == 202
        )  # new ids follow the restored ones
        with pytest.raises(Conflict, match="holds data"):
            backup.restore(target, archive)


def test_a_deletion_during_a_backup_leaves_no_row_without_its_files(
    workspace, trained, tmp_path, monkeypatch
):
    kept, doomed = trained(churn(200), "churned", models=["dummy", "ridge"])
    ages, pending = workspace.storage.ages, [doomed.id]

    def delete_and_list():
        if pending:
            deletion.delete_run(workspace, pending.pop())
        return ages()

    monkeypatch.setattr(workspace.storage, "ages", delete_and_list)
    backup.back_up(workspace, tmp_path / "b.zip")
    urls = {"database_url": f"sqlite:///{tmp_path}/db", "storage_url": str(tmp_path / "files")}
    target = open_workspace(replace(workspace.settings, **urls))
    backup.restore(target, tmp_path / "b.zip")
    assert list_runs(target, "p").runs == [kept]


def test_a_backup_ends_though_a_batch_is_removed_during_each_try(
    workspace, client, filled, home, tmp_path, monkeypatch
):
    for seed in range(2, 2 + backup.TRIES):
        client.post("/api/projects/p/batches", data=churn(50, seed).write_csv())
    with workspace.database.read() as connection:
        doomed = {batch.file: batch.id for batch in connection.execute(batches.select()) if batch.file}
    ages, reading, tries = workspace.storage.ages, workspace.storage.reading, []

    def list_for_another_try():
        tries.append("nothing removed")
        return ages()

    def remove_one_and_read(key):
        if key in doomed and tries[-1] == "nothing removed":
            remove_batch(workspace, "p", doomed[key])
            tries[-1] = key
        return reading(key)

    monkeypatch.setattr(workspace.storage, "ages", list_for_another_try)
    monkeypatch.setattr(workspace.storage, "reading", remove_one_and_read)
    backup.back_up(workspace, tmp_path / "b.zip")
    urls = {"database_url": f"sqlite:///{tmp_path}/db", "storage_url": str(tmp_path / "files")}
    target = open_workspace(replace(workspace.settings, **urls))
    backup.restore(target, tmp_path / "b.zip")
    assert target.storage.ages().keys() & doomed.keys() == doomed.keys() - {tries[0]}
    assert all(
        target.storage.read(key) == (home / "files" / key).read_bytes() for key in target.storage.ages()
    )


def test_a_file_that_is_no_backup_is_refused(workspace, tmp_path):
    (tmp_path / "b.zip").write_text("x,y\n")
    with pytest.raises(UserError, match="not made by"):
        backup.restore(workspace, tmp_path / "b.zip")


def test_retention_takes_old_rows_and_orphans_and_keeps_the_measurements(workspace, client, filled, home):
    for key in ("runs/orphan/model", "notes/of-the-operator"):
        workspace.storage.write(key, b"x")
    before = stored_files(home)
    for path in before:
        os.utime(path, (0, time.time() - 40 * retention.DAY))
    with workspace.database.write() as connection:
        connection.execute(batches.update().values(received_at=now() - timedelta(days=40)))
        connection.execute(scored_rows.delete())
    workspace.storage.write("runs/about-to-be-committed/model", b"x")
    retention.prune_when_due(workspace)
    assert set(before) < set(stored_files(home))  # nothing is pruned unless the operator asks for it

    retention.prune_when_due(replace(workspace, settings=replace(workspace.settings, retention_days=30)))
    gone = {path.parent.name for path in set(before) - set(stored_files(home))}
    assert gone == {"orphan", "batches"}
    assert workspace.storage.exists("runs/about-to-be-committed/model")
    assert contents(client) | {"batches": None} == filled | {"batches": None}
    assert "retention" in client.delete("/api/projects/p/batches/1").json["error"]


def test_a_backup_is_whole_while_rows_are_sent_and_an_upload_ends(
    workspace, client, filled, tmp_path, monkeypatch
):
    reading, calls = workspace.storage.reading, itertools.count()
    idle = replace(workspace, enqueue=None)
    waiting = submit_file(idle, "p", io.BytesIO(churn(50, 3).write_csv().encode()), "late.csv", "batch")

    def busy(key):
        if next(calls) == 0:
            workspace.enqueue(waiting)
            client.post("/api/projects/p/outcomes", data=churn(300, 1).write_csv())
        return reading(key)

    monkeypatch.setattr(workspace.storage, "reading", busy)
    backup.back_up(workspace, tmp_path / "b.zip")
    urls = {"database_url": f"sqlite:///{tmp_path}/db", "storage_url": str(tmp_path / "files")}
    target = open_workspace(replace(workspace.settings, **urls))
    backup.restore(target, tmp_path / "b.zip")
    assert contents(create_app(target).test_client()) == filled
    assert "Send the file again" in get_job(target, waiting).error


def test_a_backup_of_the_wrong_storage_is_refused(workspace, trained, tmp_path):
    trained(churn(200), "churned", models=["dummy"])
    mistaken = open_workspace(replace(workspace.settings, storage_url=str(tmp_path / "other")))
    with pytest.raises(UserError, match="BASELINER_STORAGE_URL"):
        backup.back_up(mistaken, tmp_path / "b.zip")
    assert not (tmp_path / "b.zip").exists()


def test_retention_on_the_wrong_database_removes_nothing(workspace, trained, home, tmp_path):
    trained(churn(200), "churned", models=["dummy"])
    files = stored_files(home)
    for path in files:
        os.utime(path, (0, 0))
    mistaken = open_workspace(replace(workspace.settings, database_url=f"sqlite:///{tmp_path}/other"))
    retention.prune(mistaken, Direct(mistaken), 30)
    assert stored_files(home) == files
