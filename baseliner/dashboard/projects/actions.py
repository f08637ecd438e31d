"""What the controls of the home, data and train pages do."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
from dash import set_props
from msgspec.structs import asdict, replace

from baseliner.dashboard.progress import job_progress
from baseliner.dashboard.projects.controls import WAITING
from baseliner.dashboard.projects.draft import Draft, open_draft, with_remedy, with_role
from baseliner.dashboard.projects.settings_form import read_form
from baseliner.dashboard.routing import changed_url, navigate, notify, project_url, refresh, revise
from baseliner.errors import RemovalRefused, UserError
from baseliner.ingest.records import ReadOptions, Remedy
from baseliner.modeling.records import RowKind, TrainingSettings
from baseliner.services.admin import deletion
from baseliner.services.core.workspace import Workspace
from baseliner.services.data import projects, reading, sample, schema
from baseliner.services.evaluation import leakage_review
from baseliner.services.training import checks, trainings


def shown_draft(workspace: Workspace, context: dict[str, Any]) -> Draft:
    settings = msgspec.convert(context["settings"], TrainingSettings)
    draft = open_draft(workspace, context["project"], context["dataset"], settings)
    assert draft is not None, "a named dataset is found, or refused"
    return draft


@dataclass(frozen=True)
class Actions:
    """Each public method is an action, called with the arguments that its control carries."""

    workspace: Workspace
    context: dict[str, Any]
    form: dict[str, Any]  # the values of the page's settings fields

    def edit(self) -> None:
        if self._settings != self._draft.settings:
            self._save(self._settings)

    def assign_role(self, column: str, value: str) -> None:
        self._save(with_role(self._draft.settings, self._draft.profile.column(column), value))

    def answer_row(self, kind_of_row: RowKind) -> None:
        self._save(replace(self._settings, row=kind_of_row), "row")

    def remedy(self, remedy: dict[str, Any]) -> None:
        change = msgspec.convert(remedy, Remedy)
        if change.changes == "settings":
            self._save(with_remedy(self._settings, change))
        else:
            self._reread(with_remedy(self._draft.dataset.options, change))

    def retype(self, column: str, value: str) -> None:
        self.remedy({"label": "", "changes": "options", "field": "types", "value": {column: value}})

    def reread(self, fields: dict[str, Any]) -> None:
        given = {name: None if value == "" else value for name, value in fields.items()}
        try:
            options = msgspec.convert(asdict(self._draft.dataset.options) | given, ReadOptions, strict=False)
        except msgspec.ValidationError:
            raise UserError("The header row must be a whole number. Give 0 if there is no header.") from None
        self._reread(options)

    def train(self) -> None:
        check = checks.stored_check(self.workspace, self._draft.dataset, self._settings)
        if check and check.refusal:
            raise UserError(check.refusal)
        job = trainings.submit_training(self.workspace, self._draft.dataset.id, self._settings)
        checks.cancel_checks(self.workspace, self._project, before=job)
        navigate(project_url(self._project, "runs"))

    def confirm_known(self, columns: list[str]) -> None:
        projects.confirm_columns(self.workspace, self._project, columns)
        refresh()

    def take_back(self, column: str) -> None:
        others = set(projects.get_project(self.workspace, self._project).confirmed) - {column}
        schema.change_schema(self.workspace, self._project, {"confirmed": others})
        refresh()

    def retrain_without(self, column: str, training: int) -> None:
        leakage_review.retrain_without(self.workspace, training, column)
        navigate(project_url(self._project, "runs"))
        notify(f"Training again without “{column}”. The runs that used it have been archived.")

    def start_sample(self) -> None:
        project, accepted = sample.submit_sample(self.workspace)
        self._wait(accepted.job, "Making the sample", project_url(project, "data"))

    def delete_dataset(self, dataset: str) -> None:
        try:
            deletion.delete_dataset(self.workspace, dataset)
        finally:  # it is gone even where its files are not
            navigate(project_url(self._project, "data"))
        notify("The dataset has been deleted.")

    def delete_project(self) -> None:
        try:
            deletion.delete_project(self.workspace, self._project)
        except RemovalRefused:
            refresh()  # leaving the page would take the error along
            raise
        navigate("/")
        notify(f"“{self._project}” has been deleted.")

    @property
    def _project(self) -> str:
        return str(self.context["project"])

    @cached_property
    def _draft(self) -> Draft:
        return shown_draft(self.workspace, self.context)

    @cached_property
    def _settings(self) -> TrainingSettings:
        return read_form(self._draft, self.form)

    def _save(self, settings: TrainingSettings, *answered: str) -> None:
        edited = None if self.context["from_run"] else self._draft.settings
        schema.remember_settings(self.workspace, self._draft.dataset, settings, edited, answered)
        revise(self.context["after_edit"])

    def _reread(self, options: ReadOptions) -> None:
        newest = reading.uploaded_datasets(self.workspace, self._project)[0]
        accepted = reading.submit_reread(self.workspace, self._draft.dataset.id, options)
        shown = None if self._draft.dataset.id == newest.id else accepted.dataset
        self._wait(
            accepted.job, "Reading the file again", changed_url(self.context["after_reread"], dataset=shown)
        )

    def _wait(self, job: int, label: str, then: str) -> None:
        set_props(WAITING, {"children": job_progress(job, label, then)})
