import pytest

from baseliner.decisions.records import PromotionRequest
from baseliner.services.core.attempts import Direct
from baseliner.services.deployment import promotions
from tests.support.tables import churn


@pytest.fixture
def ridge(trained):
    (run,) = trained(churn(2000, 0), "churned", models=["ridge"])
    return run


@pytest.fixture
def promote(workspace):
    return lambda run, **request: promotions.promote(
        workspace, Direct(workspace), PromotionRequest(run=run.id, **request)
    )
