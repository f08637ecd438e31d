from typing import Any

from baseliner.services.core.jobs import JobKind

JOBS: list[JobKind[Any]] = []
