from typing import Any

from baseliner.services.jobs import JobKind
from baseliner.services.views.keeping import COMPUTE_VIEW, REFIT_VIEW

JOBS: list[JobKind[Any]] = [COMPUTE_VIEW, REFIT_VIEW]
