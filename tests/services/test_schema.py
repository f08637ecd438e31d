import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from baseliner.db import upgrade
from baseliner.db.copying import all_tables
from baseliner.db.schema import metadata
from baseliner.errors import UserError
from baseliner.services.core.workspace import open_workspace
from baseliner.services.training.runs import list_runs
from tests.support.server import COMMAND, environment
from tests.support.tables import churn

ALTERATION = """
import sqlalchemy as sa
from alembic import op
revision, down_revision = "9000", "{newest}"
def upgrade():
    with op.batch_alter_table("projects", recreate="always") as table:
        table.add_column(sa.Column("added", sa.Text))
"""


@pytest.mark.usefixtures("either_database")
def test_the_migrations_make_the_tables_that_the_code_uses(workspace):
    assert all_tables()
    with workspace.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_newer_than_the_code_is_refused(workspace):
    with workspace.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(UserError, match="Upgrade Baseliner"):
        open_workspace(workspace.settings)


def test_an_upgrade_copies_the_database_first_and_keeps_every_row(workspace, trained, tmp_path, monkeypatch):
    runs = trained(churn(300), "churned", models=["dummy"])
    migrations = shutil.copytree(upgrade.MIGRATIONS, tmp_path / "migrations")
    newest = max(path.name[:4] for path in migrations.glob("versions/0*.py"))
    (migrations / "versions/9000_alter.py").write_text(ALTERATION.format(newest=newest))
    monkeypatch.setattr(upgrade, "MIGRATIONS", migrations)
    assert list_runs(open_workspace(workspace.settings), "p").runs == runs
    with closing(sqlite3.connect(workspace.settings.home / f"baseliner.sqlite.schema-{newest}")) as copy:
        assert copy.execute(
            "SELECT version_num, (SELECT count(*) FROM runs) FROM alembic_version"
        ).fetchall() == [(newest, 1)]


def test_programs_that_start_together_share_a_new_private_home(tmp_path):
    home = tmp_path / "new home %41"
    home.mkdir(0o755)
    (tmp_path / "password").write_text("a long password\n")
    programs = []
    for name in "abc":
        with (tmp_path / "password").open() as typed:
            command = [COMMAND, "accounts", "add", name, "--role", "admin"]
            programs.append(subprocess.Popen(command, env=environment(home), stdin=typed))
    assert [program.wait() for program in programs] == [0] * 3
    assert home.stat().st_mode & 0o077 == 0
    assert (home / "baseliner.sqlite").exists()
