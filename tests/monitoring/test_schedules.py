import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import fsspec
import pytest
import sqlalchemy as sa

from baseliner.db.jobs import jobs as job_rows
from baseliner.db.schedules import schedules
from baseliner.db.schema import now
from baseliner.errors import UserError
from baseliner.services.admin.schedules import fire_schedules
from baseliner.services.core.attempts import Direct
from baseliner.services.core.workspace import open_workspace
from baseliner.services.monitoring import health, polling
from baseliner.services.monitoring.settings import change_settings, list_schedules
from tests.monitoring.laws import customers


def allowing(workspace, *sources):
    return replace(workspace, settings=replace(workspace.settings, batch_sources=tuple(map(str, sources))))


def test_a_schedule_fires_once_however_many_processes_see_it(either_database, workspace, live):
    live()
    change_settings(workspace, "p", {"retrain_every_days": 7})
    with workspace.database.write() as connection:
        connection.execute(schedules.update().values(due=now() - timedelta(days=20)))
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(fire_schedules, [open_workspace(workspace.settings) for _ in range(6)]))
    with workspace.database.read() as connection:
        assert connection.scalars(sa.select(job_rows.c.kind)).all() == ["retraining"]
    (schedule,) = list_schedules(workspace, "p")
    assert timedelta(hours=23) < schedule.due - now() < timedelta(days=1)


def test_a_folder_is_picked_up_file_by_file(workspace, live, tmp_path):
    live()
    inbox, table = tmp_path / "inbox", customers(300, 1, ids="a")
    inbox.mkdir()
    files = {
        "1.csv": table.drop("churned").write_csv(),
        "2.csv": "colour\nred\n",
        "4.csv.part": table.write_csv(),
    }
    files |= {
        "3.csv": table.select("customer_id", "churned").write_csv(),
        "../private.csv": table.write_csv(),
    }
    for name, text in files.items():
        (inbox / name).write_text(text)
        os.utime(inbox / name, (1e9, 1e9))
    (inbox / "link.csv").symlink_to(tmp_path / "private.csv")
    (inbox / "still being written.csv").write_text(table[:9].write_csv())
    workspace = allowing(workspace, inbox)
    change_settings(workspace, "p", {"source": str(inbox)})
    picked = polling.pick_up(workspace, Direct(workspace), "p")
    assert [(one.name, one.error is None) for one in picked] == [
        ("1.csv", True),
        ("2.csv", False),
        ("3.csv", True),
    ]
    assert [period.summary.outcomes for period in health.list_periods(workspace, "p", 9)] == [300]
    assert polling.pick_up(workspace, Direct(workspace), "p") == []
    with pytest.raises(UserError, match="BASELINER_BATCH_SOURCES"):
        polling.pick_up(allowing(workspace), Direct(workspace), "p")


def test_a_file_that_could_not_be_opened_is_tried_again(workspace, live, tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    live()
    (inbox := tmp_path / "inbox").mkdir()
    customers(300, 1, ids="a").write_csv(inbox / "1.csv")
    os.utime(inbox / "1.csv", (1e9, 1e9))
    workspace = allowing(workspace, inbox)
    change_settings(workspace, "p", {"source": str(inbox)})
    with monkeypatch.context() as locked:  # a file's mode does not stop an administrator
        locked.setattr(fsspec.get_filesystem_class("file"), "open", refuse)
        with pytest.raises(UserError, match="Permission denied"):
            polling.pick_up(workspace, Direct(workspace), "p")
    assert [one.error for one in polling.pick_up(workspace, Direct(workspace), "p")] == [None]


def test_only_allowed_places_can_be_named(workspace, live, tmp_path):
    live()
    workspace = allowing(workspace, tmp_path / "in", "s3://data/in")
    outside = [
        tmp_path,
        tmp_path / "inbox",
        tmp_path / "in" / "..",
        "in",
        "s3://data/inbox",
        "s3://data/in/../x",
    ]
    for source in outside:
        with pytest.raises(UserError, match="may not be picked up"):
            change_settings(workspace, "p", {"source": str(source)})
    assert list_schedules(workspace, "p") == []


def test_an_s3_prefix_is_picked_up(s3, workspace, live, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    live()
    workspace = allowing(workspace, s3)
    with fsspec.open(f"{s3}/in/week.csv", "wb", skip_instance_cache=True) as file:
        file.write(customers(300, 1).write_csv().encode())
    change_settings(workspace, "p", {"source": f"{s3}/in"})
    assert [one.name for one in polling.pick_up(workspace, Direct(workspace), "p")] == ["week.csv"]
    assert [period.rows for period in health.list_periods(workspace, "p", 9)] == [300]
    assert polling.pick_up(workspace, Direct(workspace), "p") == []
