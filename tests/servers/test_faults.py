import polars as pl

from baseliner.db.batches import batches
from baseliner.services.core.attempts import Direct
from baseliner.services.monitoring.jobs import catch_up
from baseliner.services.monitoring.served import score_rows
from benchmarks.faults.checks import check_files, check_log
from benchmarks.faults.clients import TARGET, WATCHED, table_of
from benchmarks.faults.sites import Embedded, Servers
from benchmarks.faults.trial import started


def survive(trial, faults, capfd):
    trial.strike(faults, jobs=6, backups=1)
    violations, figures = trial.check()
    assert violations == []
    assert figures["backups restored"] == 1
    assert min(figures[f"files: {action}"] for action in ("outcomes", "replace", "again", "remove")) >= 4
    assert figures["rows in the log"] > figures["rows scored"] > 30
    assert "C1-0000" not in capfd.readouterr().err  # no row of an upload reaches the logs


def test_nothing_is_lost_or_doubled_on_postgresql_redis_and_s3(capfd):
    with started("servers", trainers=1) as trial:
        survive(trial, Servers.OWN_FAULTS, capfd)


def test_nothing_is_lost_or_doubled_on_sqlite_and_the_checks_would_tell(capfd):
    with started("embedded", trainers=1) as trial:
        survive(trial, Embedded.FAULTS, capfd)
        with trial.site.install.opened() as workspace:
            account = trial.account
            row = next(row for _, row in account.scored if not row.id)
            score_rows(workspace, WATCHED, table_of([row]).drop(TARGET).to_dicts())  # again, with no key
            with workspace.database.write() as connection:
                lost = connection.execute(
                    batches.select().where(
                        batches.c.filename.startswith("nameless"), batches.c.replaced_by.is_(None)
                    )
                ).first()
            with workspace.storage.reading(lost.file) as path:
                pl.read_parquet(path.read_bytes())[1:].write_parquet(path)
            catch_up(workspace, Direct(workspace), WATCHED)
            found = [violation.partition(", such as")[0] for violation in check_log(workspace, account)]
            assert "the log lacks: 1 of the rows of nameless" in found
            assert "the log has too many: 1 of the rows of predictions" in found
            assert any(violation.startswith("the period") for violation in found)

            workspace.storage.remove(lost.file)
            assert check_files(workspace) == [f"{lost.file} is missing"]
