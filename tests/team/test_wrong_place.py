"""Commands that are pointed at a home or a database in which Baseliner has never been."""

import pytest

from tests.support.tables import churn


@pytest.fixture
def mistyped(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("BASELINER_HOME", str(tmp_path / "hoem"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "hoem"


@pytest.mark.parametrize(
    "command", ["backup b.zip", "audit", "jobs", "accounts list", "tokens revoke 1", "runs", "promote 1"]
)
def test_a_command_that_needs_data_names_the_place_and_makes_nothing(cli, mistyped, command):
    done = cli(*command.split())
    assert done.exit_code == 2
    assert f"no Baseliner data in {mistyped}" in done.stderr
    assert [path.name for path in mistyped.parent.iterdir()] == ["home"]


def test_there_are_no_projects_before_the_first_use(cli, mistyped):
    done = cli("projects", "--json")
    assert (done.exit_code, done.stdout) == (0, "[]\n")
    assert str(mistyped) in done.stderr
    assert not mistyped.exists()


def test_an_install_that_holds_nothing_is_not_backed_up(cli, home, tmp_path):
    done = cli("backup", tmp_path / "b.zip")
    assert done.exit_code == 2
    assert f"no Baseliner data in {home}" in done.stderr
    assert not (tmp_path / "b.zip").exists()


def test_the_wrong_database_is_named_without_its_password(cli, mistyped, postgresql, monkeypatch):
    url = postgresql.new_database()
    monkeypatch.setenv("BASELINER_DATABASE_URL", url.replace("@", ":hunter2@"))
    for _ in range(2):  # the first try has made no tables
        done = cli("audit")
        assert done.exit_code == 2
        assert url.rpartition("/")[2] in done.stderr
        assert "hunter2" not in done.stderr


def test_a_restore_starts_a_new_home(cli, trained, tmp_path, monkeypatch):
    trained(churn(100), "churned", models=["dummy"])
    assert cli("backup", tmp_path / "b.zip").exit_code == 0
    monkeypatch.setenv("BASELINER_HOME", str(tmp_path / "new"))
    assert cli("restore", tmp_path / "b.zip").exit_code == 0
    assert [project["name"] for project in cli.json("projects")] == ["p"]
