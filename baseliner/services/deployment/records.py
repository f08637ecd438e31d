"""What a job that scores a file is given, and what it gives back."""

from msgspec import Struct

from baseliner.db.datasets import Upload
from baseliner.ingest.records import Finding


class ScoringRequest(Struct, frozen=True):
    promotion: int
    upload: Upload


class ScoredFile(Struct, frozen=True):
    filename: str
    rows: int
    flagged: int | None
    promotion: int
    findings: list[Finding]
    key: str
