"""Ranking, filtering, annotating and the history, through the HTTP routes and the commands."""

import io

import polars as pl
import pytest
import sqlalchemy as sa

from baseliner.db.leaderboard import Filter
from baseliner.db.runs import run_metrics
from baseliner.decisions.records import Costs, Matrix
from baseliner.services.evaluation.costs import save_costs
from baseliner.services.evaluation.leader import find_leader, leading_run
from baseliner.services.evaluation.leaderboard import Ranking, best_first, rank_runs, run_groups
from baseliner.services.evaluation.pricing import run_cost
from tests.support.tables import churn


@pytest.fixture
def runs(trained):
    models = ["dummy", "ridge", "lasso"]
    return [trained(churn(800), "churned", models=[model], penalty=0.03)[0] for model in models]


@pytest.fixture
def listed(client):
    def ids(**query):
        answer = client.get("/api/projects/p/leaderboard", query_string=query)
        assert answer.status_code == 200, answer.json
        return [run["id"] for run in answer.json["runs"]]

    return ids


def test_the_best_comes_first_whichever_way_the_metric_runs(runs, listed, client):
    def by(metric):
        return [run.id for run in sorted(runs, key=lambda run: run.metrics[metric].value)]

    assert listed() == by("roc_auc")[::-1]
    assert listed(sort="log_loss") == listed(sort="log_loss", reverse="true")[::-1] == by("log_loss")
    assert listed(sort="newest") == [run.id for run in reversed(runs)]
    assert listed(limit=2) + listed(limit=2, offset=2) == listed()
    assert [client.get(f"/api/projects/p/leaderboard?limit={n}").json["next"] for n in (2, 3)] == [2, None]
    assert "roc_auc" in client.get("/api/projects/p/leaderboard?sort=r2").json["error"]


def test_an_undefined_score_comes_last_in_both_directions(either_database, workspace, runs, listed):
    with workspace.database.write() as connection:
        connection.execute(run_metrics.update().where(run_metrics.c.run_id == runs[1].id).values(value=None))
    assert listed()[-1] == listed(reverse="true")[-1] == runs[1].id


def test_other_targets_and_labels_are_never_ranked_together(runs, trained, listed):
    (stayers,) = trained(churn(800), "churned", models=["dummy"], positive="no")
    (fees,) = trained(churn(800), "monthly_fee", models=["dummy"])
    assert listed() == [fees.id]
    assert listed(target="churned") == [stayers.id]
    assert sorted(listed(target="churned", positive="yes")) == [run.id for run in runs]


def test_names_tags_notes_and_archiving(either_database, workspace, runs, listed, client, cli):
    _, ridge, lasso = (run.id for run in runs)
    change = {"name": ' <b>"Q3".</b>  模型 ', "tags": ['50%, "größe"', "50%"], "notes": "for the Board"}
    changed = client.patch(f"/api/runs/{ridge}", json=change).json
    assert (changed["name"], changed["tags"]) == ('<b>"Q3".</b> 模型', ["50%", '"größe"'])
    assert listed(tag='"größe"') == listed(search="board 模型") == listed(search="%") == [ridge]
    assert listed(tag="50") == listed(search="_") == []
    assert listed(model="lasso") == [lasso]

    assert cli.json("annotate", ridge, "--archive")["notes"] == "for the Board"
    assert listed(archived="true") == [ridge]
    assert ridge not in listed()
    assert {(group.archived, group.runs) for group in run_groups(workspace, "p")} == {(True, 1), (False, 2)}
    restored = cli.json("annotate", ridge, "--restore", "--name", "", "--tags", "")
    assert (restored["name"], restored["tags"]) == ("ridge", [])
    assert [run["id"] for run in cli.json("leaderboard", "--project", "p")["runs"]] == listed()
    assert "Predicting churned = yes" in cli("leaderboard", "--project", "p").stdout


@pytest.mark.parametrize(
    "change", [{"name": "x" * 81}, {"notes": "a\0"}, {"tags": list("abcdefghijklmnopqrstu")}]
)
def test_a_refused_change_changes_nothing(trained, client, change):
    (run,) = trained(churn(200), "churned", models=["dummy"])
    assert client.patch(f"/api/runs/{run.id}", json={"archived": True} | change).status_code == 400
    assert client.get(f"/api/runs/{run.id}").json["archived"] is False


def test_the_download_has_every_digit_and_no_formula(runs, client, listed):
    client.patch(f"/api/runs/{runs[0].id}", json={"name": "=1+1"})
    table = pl.read_csv(io.BytesIO(client.get("/api/projects/p/leaderboard.csv").data))
    assert table["id"].to_list() == listed()
    assert table["name"][-1] == "'=1+1"
    assert table.filter(id=runs[1].id)["roc_auc_low"].item() == runs[1].metrics["roc_auc"].low
    assert client.get("/api/projects/p/leaderboard.csv?tag=none").data.startswith(b"id,name")


def test_ranking_by_saved_costs(workspace, runs, client, listed):
    assert "no saved costs" in client.get("/api/projects/p/leaderboard?sort=cost_per_row").json["error"]
    costs = save_costs(workspace, "p", Costs(prices=Matrix(fp=1, fn=4), name="offer"))
    cheapest = sorted((run.id for run in runs), key=lambda run: run_cost(workspace, run, costs).value)
    assert listed(sort="cost_per_row", costs="offer") == cheapest
    assert listed(sort="cost_per_row", limit=1, offset=1) == cheapest[1:2]


def test_a_leader_on_noise_does_not_beat_the_dummy(workspace, trained):
    noise = churn(800).with_columns(pl.col("churned").shuffle(0))
    for project, table, standing in (("signal", churn(800), "better"), ("noise", noise, "close")):
        trained(table, "churned", project, models=["dummy", "ridge"], penalty=0.03)
        assert find_leader(workspace, project, Filter(), Ranking()).against_dummy == standing


@pytest.mark.parametrize("sort", ["roc_auc", "log_loss", "newest"])
def test_a_page_is_read_off_an_index_without_sorting(workspace, trained, sort):
    trained(churn(200), "churned", models=["dummy"])
    asked, engine = [], workspace.database.engine
    sa.event.listen(engine, "before_cursor_execute", lambda *event: asked.append(event[2:4]))
    rank_runs(workspace, "p", Filter(), Ranking(sort))
    with engine.connect() as connection:
        plans = [
            connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values).all() for sql, values in asked[:]
        ]
    steps = [step.detail for plan in plans for step in plan]
    assert steps
    assert [step for step in steps if not step.startswith("SEARCH")] == []


def test_history_marks_new_data_and_promotions(workspace, runs, trained, client, cli):
    later = [trained(churn(1200), "churned", models=["ridge"], penalty=0.03, seed=seed)[0] for seed in (0, 1)]
    cli.json("promote", later[0].id, "--threshold", 0.3)
    history = client.get("/api/projects/p/history").json
    assert [step["new_dataset"] for step in history["steps"]] == [False, False, False, True, False]
    assert [promotion["run"] for promotion in history["promotions"]] == [later[0].id]
    assert f"new dataset, #{later[0].id} promoted" in cli("history", "--project", "p").stdout

    traced = client.get("/api/projects/p/history/ridge").json
    assert traced["runs"] == [runs[1].id, *(run.id for run in later)]
    (tickets,) = (one for one in traced["features"] if one["feature"] == "support_tickets")
    spread = churn(1200)["support_tickets"].std()
    assert tickets["per_sd"][-1] == pytest.approx(later[1].coefficients["support_tickets"] * spread, rel=0.05)


def test_every_page_has_the_leaderboard_s_best_run(workspace, trained):
    first, repeat = (trained(churn(800), "churned", models=["ridge"], penalty=0.03)[0] for _ in range(2))
    (dummy,) = trained(churn(800), "churned", models=["dummy"])
    board = rank_runs(workspace, "p", Filter(), Ranking()).runs
    assert [run.id for run in board] == [repeat.id, first.id, dummy.id]
    assert best_first(board[::-1]) == board
    assert leading_run(workspace, "p").id == repeat.id

    (later,) = trained(churn(900), "churned", models=["dummy"])
    assert leading_run(workspace, "p").id == later.id, "a score on another dataset cannot lead"
