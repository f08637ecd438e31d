"""Routes for projects and their datasets."""

from typing import IO, TYPE_CHECKING

from msgspec import UNSET, Struct, UnsetType

from baseliner.api.partial import given_settings, partial_settings
from baseliner.api.routing import Routes
from baseliner.db.datasets import Dataset
from baseliner.db.projects import Project
from baseliner.ingest.records import Profile, ReadOptions
from baseliner.modeling.records import Schema
from baseliner.services.admin import deletion
from baseliner.services.core.workspace import Workspace
from baseliner.services.data import datasets, projects, reading, schema
from baseliner.services.data.reading import Accepted

routes = Routes()

SCHEMA = """Only the fields that are given change, and a list replaces the earlier list.

`row` is "case" if an id occurs once, and "snapshot" if it comes again each period. `outcome_delay_days` is
how long after a row its outcome is known: null has it proposed, and 0 says at once. `time_zone` is an IANA
name. `confirmed` lists the columns that are known when the decision is made. Null for `id`, `time` or `group`
says that there is none."""

if TYPE_CHECKING:
    SchemaChange = Struct
else:
    _confirmed = ("confirmed", tuple[str, ...] | UnsetType, UNSET)
    SchemaChange = partial_settings("SchemaChange", Schema, SCHEMA, _confirmed)


class Projects(Struct):
    projects: list[Project]


class Datasets(Struct):
    datasets: list[Dataset]


@routes.get("/projects")
def list_projects(workspace: Workspace) -> Projects:
    """All projects, newest first."""
    return Projects(projects.list_projects(workspace))


@routes.post("/projects", status=202)
def start_project(
    workspace: Workspace, upload: IO[bytes], options: ReadOptions, filename: str = "table"
) -> Accepted:
    """Upload a table into a new project, which is named after the file."""
    project = projects.unused_name(workspace, projects.name_from_file(filename))
    return reading.submit_upload(workspace, project, upload, filename, options)


@routes.get("/projects/<project>")
def get_project(workspace: Workspace, project: str) -> Project:
    """A project, with the settings that it remembers."""
    return projects.get_project(workspace, project)


@routes.get("/projects/<project>/schema")
def get_schema(workspace: Workspace, project: str) -> schema.ProjectSchema:
    """What a project's rows and columns mean, in fields and in sentences, and which parts are proposed."""
    return schema.describe_schema(workspace, project)


@routes.patch("/projects/<project>/schema")
def change_schema(workspace: Workspace, project: str, body: SchemaChange) -> schema.ProjectSchema:
    """Change a project's schema, for the trainings to come."""
    return schema.change_schema(workspace, project, given_settings(body))


@routes.delete("/projects/<project>")
def delete_project(workspace: Workspace, project: str) -> None:
    """Delete a project with its datasets, runs and files."""
    deletion.delete_project(workspace, project)


@routes.post("/projects/<project>/datasets", status=202)
def upload_dataset(
    workspace: Workspace,
    project: str,
    upload: IO[bytes],
    options: ReadOptions,
    filename: str = "table",
    extend: bool = False,
) -> Accepted:
    """Upload a table, as the request's body.

    The dataset, and the project if it is new, exist once the job is done. With `extend`, the rows are added
    to those of the project's newest dataset.
    """
    return reading.submit_upload(workspace, project, upload, filename, options, extend)


@routes.get("/projects/<project>/datasets")
def list_datasets(workspace: Workspace, project: str) -> Datasets:
    """A project's datasets, newest first."""
    return Datasets(datasets.list_datasets(workspace, projects.get_project(workspace, project).name))


@routes.get("/datasets/<dataset>")
def inspect_dataset(workspace: Workspace, dataset: str) -> Profile:
    """How a dataset was read: its columns and findings."""
    return datasets.load_profile(workspace, datasets.get_dataset(workspace, dataset))


@routes.post("/datasets/<dataset>/readings", status=202)
def reread_dataset(workspace: Workspace, dataset: str, body: ReadOptions) -> Accepted:
    """Read a dataset's file again with other options, as a new dataset."""
    return reading.submit_reread(workspace, dataset, body)


@routes.delete("/datasets/<dataset>")
def delete_dataset(workspace: Workspace, dataset: str) -> None:
    """Delete a dataset with its runs and files."""
    deletion.delete_dataset(workspace, dataset)
