"""What a run stored, each part loaded only once a view asks for it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from baseliner.db.decisions import find_point, live_promotion
from baseliner.db.runs import RunDetail, Training
from baseliner.decisions.records import OperatingPoint
from baseliner.ingest.records import Profile
from baseliner.modeling.summary import RunSummary
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.data import datasets
from baseliner.services.training import runs, trainings

if TYPE_CHECKING:
    import polars as pl

    from baseliner.db.datasets import Dataset
    from baseliner.modeling.model import Model
    from baseliner.modeling.predictions import Predictions


@dataclass(frozen=True)
class Source:
    workspace: Workspace
    run: RunDetail
    attempt: Attempt | None = None  # with one, costly views are computed here and not by a worker
    # A page is drawn again after a cancel, and must not undo it. When this is set, a cancelled view is
    # queued again only if this is the id of the cancelled job.
    resume: int | None = None

    @cached_property
    def training(self) -> Training:
        return trainings.get_training(self.workspace, self.run.training)

    @cached_property
    def dataset(self) -> Dataset:
        return datasets.get_dataset(self.workspace, self.run.dataset)

    @cached_property
    def profile(self) -> Profile:
        return datasets.load_profile(self.workspace, self.dataset)

    @cached_property
    def summary(self) -> RunSummary:
        return runs.load_summary(self.workspace, self.run)

    @cached_property
    def predictions(self) -> Predictions:
        return runs.load_predictions(self.workspace, self.run)

    @cached_property
    def model(self) -> Model:
        return runs.load_model(self.workspace, self.run)

    @cached_property
    def point(self) -> OperatingPoint | None:
        """The operating point that is saved for the run, or else the one with which it is live."""
        with self.workspace.database.read() as connection:
            if saved := find_point(connection, self.run.id):
                return saved
            live = live_promotion(connection, self.run.project)
        return live.point if live and live.point.run == self.run.id else None

    def validated_rows(self, columns: Iterable[str]) -> pl.DataFrame:
        """Some columns of the rows that were scored out of fold, which keeps the holdout out of sight."""
        frame = datasets.load_frame(self.workspace, self.dataset, list(dict.fromkeys(columns)))
        return frame[self.predictions.row]

    def progress(self, fraction: float, message: str) -> None:
        if self.attempt:
            self.attempt.progress(fraction, message)


def open_run(workspace: Workspace, run_id: int, attempt: Attempt | None = None) -> Source:
    return Source(workspace, runs.get_run(workspace, run_id), attempt)
