"""What the registry says of each kind must be true of the models that it fits."""

import subprocess
import sys

import pytest

from baseliner.modeling.kinds import MODEL_KINDS
from baseliner.modeling.model import load_model
from baseliner.modeling.records import Recipe
from baseliner.modeling.training import fit_model
from tests.training.tables import customers, problem_of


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
