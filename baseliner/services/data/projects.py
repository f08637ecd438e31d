"""Projects, and what they remember."""

from itertools import chain, count

from baseliner.db import projects
from baseliner.db.projects import Project
from baseliner.errors import NotFound, UserError
from baseliner.ingest.names import listed
from baseliner.services.core.workspace import Workspace

MAX_NAME_LENGTH = 80


def _allowed(character: str) -> bool:
    return character.isprintable() and character not in "/\\"


def check_name(name: str) -> str:
    """A name is one segment of a URL, so it has no slash and is more than dots."""
    if (
        not name.strip(". ")
        or name != name.strip()
        or len(name) > MAX_NAME_LENGTH
        or not all(map(_allowed, name))
    ):
        raise UserError(
            f"{name[:MAX_NAME_LENGTH]!r} cannot name a project. "
            f"Use 1 to {MAX_NAME_LENGTH} characters, with no slash and no space at either end."
        )
    return name


def name_from_file(filename: str) -> str:
    stem = filename.lstrip(".").split(".")[0]
    return "".join(filter(_allowed, stem))[:MAX_NAME_LENGTH].strip() or "project"


def unused_name(workspace: Workspace, wanted: str) -> str:
    taken = {project.name for project in list_projects(workspace)}
    numbered = (f"{wanted[: MAX_NAME_LENGTH - 8]} {number}" for number in count(2))
    return next(name for name in chain([wanted], numbered) if name not in taken)


def list_projects(workspace: Workspace) -> list[Project]:
    with workspace.database.read() as connection:
        return projects.all_projects(connection)


def only_project(workspace: Workspace) -> Project:
    found = list_projects(workspace)
    if not found:
        raise NotFound("There is no project yet. Train on a table to start one.")
    if len(found) > 1:
        raise UserError(f"Name the project: one of {listed([project.name for project in found], 20)}.")
    return found[0]


def get_project(workspace: Workspace, name: str) -> Project:
    with workspace.database.read() as connection:
        project = projects.find_project(connection, check_name(name))
    if project is None:
        raise NotFound(f"There is no project named {name!r}. Check the name, or upload a table to start one.")
    return project


def confirm_columns(workspace: Workspace, name: str, columns: list[str]) -> None:
    """Records that these columns are known when the decision is made."""
    project = get_project(workspace, name)
    with workspace.database.write() as connection:
        projects.update_project(connection, project.id, confirmed=sorted({*project.confirmed, *columns}))
