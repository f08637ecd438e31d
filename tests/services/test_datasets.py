"""Versions of a project's table, what the project remembers, and deleting."""

import errno
from dataclasses import replace

import polars as pl
import pytest
import sqlalchemy as sa

from baseliner.errors import NotFound, TooLarge
from baseliner.ingest.records import ReadOptions
from baseliner.services.admin import deletion
from baseliner.services.core import jobs
from baseliner.services.core.attempts import Direct
from baseliner.services.data import reading
from baseliner.services.data.datasets import get_dataset, list_datasets, load_frame
from baseliner.services.data.projects import list_projects
from baseliner.services.training import trainings
from baseliner.services.training.runs import get_run
from tests.support.tables import churn, csv_file, stored_files

JANUARY = "day,plan,spend\n01/02/2024,1,10\n03/02/2024,2,-200\n"


@pytest.fixture
def upload(workspace):
    def upload(table, extend=False, **options):
        accepted = reading.submit_upload(
            workspace, "p", csv_file(table), "t.csv", ReadOptions(**options), extend
        )
        assert jobs.get_job(workspace, accepted.job).error is None
        return get_dataset(workspace, accepted.dataset)

    return upload


@pytest.mark.usefixtures("either_database")
def test_the_same_content_is_the_same_dataset(workspace, upload, home):
    first, other = upload(churn(50)), upload(churn(50, seed=1))
    files = stored_files(home)
    assert upload(churn(50)).id == first.id
    assert [dataset.id for dataset in list_datasets(workspace, "p")] == [first.id, other.id]
    assert stored_files(home) == files


def test_next_months_file_is_read_in_the_same_way(workspace, upload):
    upload(JANUARY, date_order="dmy", missing=("-200",), types={"plan": "category"})
    frame = load_frame(workspace, upload("SPEND;Plan;Day\n-200;2;04/03/2024\n7;1;05/03/2024\n"))
    assert frame["spend"].to_list() == [None, 7]
    assert frame["plan"].to_list() == ["2", "1"]
    assert frame["day"].dt.month().to_list() == [3, 3]


def test_another_table_owes_nothing_to_the_last_one(workspace, upload):
    upload("Title\n" + JANUARY, header_row=2, missing=("-200",))
    frame = load_frame(workspace, upload("height,depth\n1,-200\n2,5\n3,6\n"))
    assert frame.to_dict(as_series=False) == {"height": [1, 2, 3], "depth": [-200, 5, 6]}


def test_a_column_that_changed_its_kind_is_typed_afresh(workspace, upload):
    upload("x,y\n" + "1,0\n2,1\n" * 10)
    assert load_frame(workspace, upload("x,y\n" + "1,stayed\n2,left\n" * 10))["y"].to_list()[:2] == [
        "stayed",
        "left",
    ]


def test_extending_adds_rows_once_and_leaves_the_earlier_dataset_alone(workspace, upload):
    first = upload(churn(50))
    both = upload(churn(30, seed=1), extend=True)
    assert upload(churn(30, seed=1), extend=True).id == both.id
    assert (get_dataset(workspace, first.id).rows, both.rows) == (50, 80)
    assert load_frame(workspace, both).head(50).equals(load_frame(workspace, first))


def test_an_extended_dataset_can_be_read_again_after_its_first_part_is_deleted(workspace, upload):
    first, both = upload("x,y\n1,999\n2,3\n"), upload("y,x\n999,4\n5,6\n", extend=True)
    deletion.delete_dataset(workspace, first.id)
    again = reading.submit_reread(workspace, both.id, ReadOptions(missing=("999",)))
    assert load_frame(workspace, get_dataset(workspace, again.dataset))["y"].to_list() == [None, 3, None, 5]
    assert [dataset.id for dataset in list_datasets(workspace, "p")] == [again.dataset]


@pytest.mark.usefixtures("either_database")
def test_reading_again_keeps_a_dataset_that_has_runs(workspace, trained):
    (run,) = trained(churn(200), "churned", models=["dummy"])
    again = reading.submit_reread(workspace, run.dataset, ReadOptions(types={"age": "category"}))
    assert [dataset.id for dataset in list_datasets(workspace, "p")] == [again.dataset, run.dataset]


def test_roles_carry_over_until_they_are_overridden(workspace, trained):
    def last(frame, target="churned", **given):
        (run,) = trained(frame, target, models=["dummy"], **given)
        return trainings.get_training(workspace, run.training)

    last(churn(300), exclude=["age", "region"], positive="no")
    later = last(churn(300, seed=1).rename(str.upper).select(pl.all().exclude("REGION")))
    assert (later.settings.exclude, later.positive) == (("age",), "no")
    assert any("remembers" in finding.message and "age" in finding.message for finding in later.findings)
    assert last(churn(300), include=["age"]).settings.exclude == ()
    last(churn(300), exclude=["region"])
    assert any(
        "left out 'region'" in finding.message for finding in last(churn(300), exclude=["age"]).findings
    )
    assert last(churn(300), target="monthly_fee").settings.exclude == ()


@pytest.mark.usefixtures("either_database")
def test_deleting_takes_the_files_along(workspace, trained, home):
    first, second = trained(churn(200), "churned", models=["dummy", "ridge"])
    kept = stored_files(home)
    (other,) = trained(churn(200, seed=1), "churned", models=["dummy"])
    deletion.delete_dataset(workspace, other.dataset)
    assert stored_files(home) == kept
    deletion.delete_run(workspace, second.id)
    assert stored_files(home) == [path for path in kept if second.folder not in str(path)]
    deletion.delete_project(workspace, "p")
    assert (stored_files(home), list_projects(workspace)) == ([], [])
    with pytest.raises(NotFound):
        get_run(workspace, first.id)
    assert trained(churn(200), "churned", models=["dummy"])[0].id > other.id  # a stale link stays stale


def test_an_upload_past_the_limit_leaves_nothing(workspace, home):
    small = replace(workspace, settings=replace(workspace.settings, max_upload_bytes=1000))
    with pytest.raises(TooLarge, match="BASELINER_MAX_UPLOAD_MB"):
        reading.submit_upload(small, "p", csv_file(churn(100)), "t.csv")
    assert stored_files(home) == []


def test_a_disk_that_fills_while_storing_leaves_nothing(workspace, home, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(workspace.storage, "write", full)
    job = reading.submit_upload(workspace, "p", csv_file(churn(100)), "t.csv").job
    assert "disk is full" in jobs.get_job(workspace, job).error
    assert (stored_files(home), list_projects(workspace)) == ([], [])


def test_files_stay_where_a_commit_may_have_gone_through(workspace, home, monkeypatch):
    request = reading.receive_request(workspace, "p", csv_file(churn(50)), "t.csv", ReadOptions())
    commit = sa.Connection.commit

    def commit_and_lose_the_answer(connection):
        commit(connection)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(sa.Connection, "commit", commit_and_lose_the_answer)
        with pytest.raises(KeyboardInterrupt):
            reading.store_dataset(
                workspace, Direct(workspace), request, *reading.read_request(workspace, request)
            )
    assert load_frame(workspace, get_dataset(workspace, request.dataset)).height == 50


def test_reading_an_earlier_version_again_keeps_its_place(either_database, workspace, trained, upload):
    january = get_dataset(workspace, trained(churn(100), "churned", models=["dummy"])[0].dataset)
    february = upload(churn(200, 1))

    def order():
        return [dataset.id for dataset in list_datasets(workspace, "p")]

    def retyped(dataset, **types):
        return reading.submit_reread(workspace, dataset, ReadOptions(types=types)).dataset

    first, second = retyped(january.id, age="category"), retyped(january.id, region="text")
    assert order() == [february.id, second, first, january.id]
    assert retyped(second) == january.id  # a reading that is known already takes the place too
    assert order() == [february.id, january.id, first]
    assert upload(churn(50, 2), extend=True).rows == 250
