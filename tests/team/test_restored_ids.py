"""An id that was given out before a backup is not given out again after a restore."""

from dataclasses import replace

import pytest

from baseliner.ingest.records import ReadOptions
from baseliner.services.admin import backup, deletion
from baseliner.services.core.attempts import Direct
from baseliner.services.core.workspace import open_workspace
from baseliner.services.training.trainings import train_file
from tests.support.tables import churn, csv_file


@pytest.mark.parametrize("into", ["sqlite", "postgresql"])
@pytest.mark.parametrize("deleted", ["the newest run", "every project"])
def test_counters_carry_over(either_database, workspace, trained, tmp_path, request, into, deleted):
    _, newest = trained(churn(100), "churned", models=["dummy", "ridge"], penalty=0.1)
    if deleted == "every project":
        deletion.delete_project(workspace, "p")
    else:
        deletion.delete_run(workspace, newest.id)
    backup.back_up(workspace, tmp_path / "b.zip")
    url = f"sqlite:///{tmp_path}/db" if into == "sqlite" else request.getfixturevalue(into).new_database()
    target = open_workspace(replace(workspace.settings, database_url=url, storage_url=str(tmp_path / "f")))
    backup.restore(target, tmp_path / "b.zip")
    given = {"target": "churned", "models": ["dummy"]}
    (run,) = train_file(target, Direct(target), "q", csv_file(churn(100)), "q.csv", ReadOptions(), given).runs
    target.database.engine.dispose()
    assert (run.id, run.training, run.project_id) == (newest.id + 1, newest.training + 1, 2)
