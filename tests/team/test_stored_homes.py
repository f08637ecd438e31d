import json
import shutil
from dataclasses import replace

import polars as pl
import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from baseliner.app import create_app
from baseliner.db.upgrade import MIGRATIONS
from baseliner.services.admin.backup import restore
from baseliner.services.core.execution import run_job
from baseliner.services.core.workspace import open_workspace
from baseliner.settings import Settings
from baseliner.worker.kinds import KINDS
from tests.monitoring.laws import customers, weeks
from tests.team.write_home import HOMES, answers, open_client


def assert_holds(found, expected, where="answers"):
    """Later versions may add fields, and other processors may round otherwise."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(found[name], value, f"{where}.{name}")
    elif isinstance(expected, list):
        for position, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{where}[{position}]")
    else:
        assert found == (pytest.approx(expected) if isinstance(expected, float) else expected), where


@pytest.mark.parametrize("archive", sorted(HOMES.glob("*.zip")), ids=lambda path: path.stem)
def test_a_home_of_each_released_schema_gives_the_same_runs_and_scores(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    stored = json.loads(archive.with_suffix(".json").read_text())
    assert_holds(answers(open_client(tmp_path)[0], stored["rows"]), stored["answers"])


def test_the_current_schema_has_a_home():
    assert (HOMES / f"{max(path.name[:4] for path in MIGRATIONS.glob('versions/[0-9]*.py'))}.zip").exists()


BACKUP = HOMES.with_name("backups") / "0004.zip"


@pytest.fixture(params=["backup", "sqlite", "postgresql"])
def monitored(request, tmp_path, monkeypatch):
    """Two projects with periods, outcomes, alerts and ungathered requests, as schema 0004 stored them."""
    home = tmp_path / "home"
    monkeypatch.setenv("BASELINER_HOME", str(home))
    if request.param != "backup":
        shutil.unpack_archive(BACKUP, home)
    if request.param == "postgresql":
        url = request.getfixturevalue("postgresql").new_database()
        monkeypatch.setenv("BASELINER_DATABASE_URL", url)
        copy_at_its_schema(f"sqlite:///{home}/baseliner.sqlite", url)
    idle = open_workspace(Settings.from_environment())
    if request.param == "backup":
        restore(idle, BACKUP)
    workspace = replace(idle, enqueue=lambda job: run_job(workspace, KINDS, job))
    return create_app(workspace).test_client()


def copy_at_its_schema(source, target):
    with sa.create_engine(source).connect() as old, sa.create_engine(target).begin() as new:
        config = Config(attributes={"connection": new})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, BACKUP.stem)
        tables = sa.MetaData()
        tables.reflect(old, only=lambda name, _: name not in ("alembic_version", "secrets"))
        for table in tables.sorted_tables:
            if rows := old.execute(table.select()).mappings().all():
                new.execute(table.insert(), rows)
                if "id" in table.c and isinstance(rows[0]["id"], int):
                    sequence = sa.func.pg_get_serial_sequence(table.name, "id")
                    new.execute(sa.select(sa.func.setval(sequence, sa.func.max(table.c.id))))


def test_periods_outcomes_and_alerts_come_through_the_upgrade_and_can_be_measured_again(monitored):
    def get(project, name):
        return monitored.get(f"/api/projects/{project}/{name}").json

    def sizes(project):
        return [(one["rows"], one["summary"]["outcomes"]) for one in get(project, "periods")["periods"]]

    stored = json.loads(BACKUP.with_suffix(".json").read_text())
    assert_holds(
        {project: {name: get(project, name) for name in stored[project]} for project in stored}, stored
    )
    for project in stored:  # every period is measured again, from the log
        monitored.patch(f"/api/projects/{project}/monitoring", json={"action_changes_outcome": False})
        monitored.post(f"/api/projects/{project}/gatherings")
    for incident in stored["dated"]["alerts"]["alerts"]:
        del incident["alert"]["advice"]  # which is worded afresh
    for name in ("periods", "alerts"):
        assert_holds(get("dated", name), stored["dated"][name])
    assert_holds(get("undated", "periods")["periods"][:2], stored["undated"]["periods"]["periods"][:2])
    assert sum(rows for rows, _ in sizes("undated")) == 150 + 150 + 5 + 3

    later = weeks([2, 3], rows=200).drop("churned")
    monitored.post("/api/projects/dated/batches", data=later.write_csv())
    assert sizes("dated") == [(200, 200)] * 4  # a repaired week keeps its outcomes, and the waiting ones join
    assert get("dated", "health")["alerts"] == []
    may = customers(150, 1, ids="same").drop("churned").with_columns(pl.col(pl.Float64).round(2))
    monitored.post("/api/projects/undated/batches?as_of=2024-05-01", data=may.write_csv())
    assert sizes("undated")[-1] == (150, 150)  # the same bytes, dated, keep the outcomes that came for them
    june = next(one for one in get("undated", "batches")["batches"] if one["filename"] == "june.csv")
    monitored.delete(f"/api/projects/undated/batches/{june['id']}")
    assert sum(rows for rows, _ in sizes("undated")) == 150 + 5 + 3
