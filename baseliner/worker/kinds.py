"""Every kind of job that a worker runs."""

from typing import Any

from baseliner.services import checks, reading, retention, trainings
from baseliner.services.comparisons import jobs as comparisons
from baseliner.services.decisions import jobs as decisions
from baseliner.services.jobs import JobKind
from baseliner.services.monitoring import jobs as monitoring
from baseliner.services.views import jobs as views

_ALL: list[JobKind[Any]] = [
    reading.READ,
    checks.CHECK,
    trainings.TRAIN,
    retention.PRUNE,
    *comparisons.JOBS,
    *views.JOBS,
    *decisions.JOBS,
    *monitoring.JOBS,
]
KINDS = {kind.name: kind for kind in _ALL}
