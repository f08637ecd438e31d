"""What the registry says of each kind must be true of the models that it fits."""

import subprocess
import sys
from dataclasses import replace

import pytest

from baseliner.errors import UserError
from baseliner.modeling.kinds import MODEL_KINDS
from baseliner.modeling.model import load_model
from baseliner.modeling.records import Recipe
from baseliner.modeling.training import fit_model
from tests.training.tables import customers, problem_of, runs_of


@pytest.mark.parametrize("kind", MODEL_KINDS.values(), ids=MODEL_KINDS)
def test_a_kind_fits_the_model_that_it_describes(kind):
    frame = customers(400).with_columns(given=0.25)
    problem = problem_of(frame, scores="given")
    model = fit_model(problem, Recipe(kind.name, 0.01, 0.5), problem.rows)
    stored = load_model(model.to_bytes())

    assert kind.stored_as.endswith(f":{type(stored).__name__}")
    assert stored.predict(frame).tolist() == model.predict(frame).tolist()
    assert stored.trained_elsewhere != kind.trainable
    assert bool(stored.coefficients) == kind.linear
    assert bool(stored.strength().any()) == kind.learns
    assert stored.flatters(10**6) == kind.overfits
    if breakdown := stored.breakdown(frame):
        assert stored.respond(breakdown.total) == pytest.approx(stored.predict(frame))


def test_the_registry_and_the_policies_load_no_numerical_library():
    code = "import sys, baseliner.decisions.policy; print(*{'numpy', 'polars'} & set(sys.modules))"
    assert not subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip()


def test_an_entry_is_enough_to_train_a_new_kind_on_the_tasks_that_it_names(monkeypatch):
    kind = replace(MODEL_KINDS["lasso"], name="sparse", phrase="it", l1_ratios=(0.9,), tasks=("binary",))
    monkeypatch.setitem(MODEL_KINDS, kind.name, kind)
    assert runs_of(problem_of(customers(400)), "sparse")["sparse"].recipe.l1_ratio == 0.9
    with pytest.raises(UserError, match="It cannot fit a regression target"):
        runs_of(problem_of(customers(400, task="regression")), "dummy", "sparse")
