from typing import Any

from baseliner.services.jobs import JobKind

JOBS: list[JobKind[Any]] = []
