from typing import Any

from baseliner.services.core.jobs import JobKind
from baseliner.services.evaluation.views.cache import COMPUTE_VIEW, REFIT_VIEW

JOBS: list[JobKind[Any]] = [COMPUTE_VIEW, REFIT_VIEW]
