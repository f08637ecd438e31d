from baseliner.services.evaluation.leakage_review import retrain_without
from baseliner.services.training.runs import list_runs
from tests.monitoring.laws import customers


def test_only_the_runs_that_had_the_column_are_archived(workspace, trained):
    table = customers(100)
    trained(table.drop("calls"), "churned", models=["ridge"])
    (run,) = trained(table, "churned", models=["ridge"])
    retrain_without(workspace, run.training, "calls")
    assert [one.id for one in list_runs(workspace, "p").runs if one.archived] == [run.id]
    assert len(list_runs(workspace, "p").runs) == 3
