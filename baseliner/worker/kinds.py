"""Every kind of job that a worker runs."""

from typing import Any

from baseliner.services.admin import deletion, demo, retention
from baseliner.services.core.jobs import JobKind
from baseliner.services.data import reading
from baseliner.services.deployment import jobs as decisions
from baseliner.services.evaluation.views import computing
from baseliner.services.monitoring import jobs as monitoring
from baseliner.services.retraining import jobs as retraining
from baseliner.services.training import checks, trainings

_ALL: list[JobKind[Any]] = [
    reading.READ,
    checks.CHECK,
    trainings.TRAIN,
    retention.PRUNE,
    deletion.REMOVE,
    computing.COMPUTE_VIEW,
    computing.REFIT_VIEW,
    *decisions.JOBS,
    *monitoring.JOBS,
    *retraining.JOBS,
    demo.DEMO,
]
KINDS = {kind.name: kind for kind in _ALL}
