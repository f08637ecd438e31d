"""Turning an upload into a dataset, read in the way that the project remembers."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import IO, TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from baseliner.db import datasets, deletion
from baseliner.db.datasets import Dataset, Upload
from baseliner.db.projects import ensure_project
from baseliner.db.schema import now
from baseliner.errors import Conflict, NotFound, TooLarge, UserError
from baseliner.ingest.records import Column, Profile, ReadOptions
from baseliner.services.core import jobs
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.data import uploads
from baseliner.services.data.datasets import (
    PROFILE_FILE,
    TABLE_FILE,
    get_dataset,
    list_datasets,
    load_frame,
    load_profile,
)
from baseliner.services.data.projects import check_name

if TYPE_CHECKING:
    from baseliner.ingest.reader import Table

NO_OPTIONS = ReadOptions()


class Accepted(Struct, frozen=True):
    job: int
    dataset: str
    project: str


class ReadRequest(Struct, frozen=True):
    project: str
    dataset: str
    sources: tuple[Upload, ...]
    options: ReadOptions
    follows: str | None = None  # the dataset whose options and column types carry over
    extends: bool = False  # its rows carry over too
    rereads: str | None = None  # the dataset that this one reads in another way


class Inspection(Profile, frozen=True, kw_only=True):
    dataset: str


def submit_upload(
    workspace: Workspace,
    project: str,
    stream: IO[bytes],
    filename: str,
    options: ReadOptions = NO_OPTIONS,
    extend: bool = False,
) -> Accepted:
    request = receive_request(workspace, project, stream, filename, options, extend)
    job = jobs.submit(workspace, READ, request, project=project, scratch=request.sources[-1].key)
    return Accepted(job, request.dataset, project)


def submit_reread(workspace: Workspace, dataset_id: str, options: ReadOptions) -> Accepted:
    """The new dataset takes the old one's place among the versions. The old one stays if it has runs."""
    old = get_dataset(workspace, dataset_id)
    request = ReadRequest(
        old.project, _identify(old.project, old.sources, options), old.sources, options, rereads=old.id
    )
    return Accepted(jobs.submit(workspace, READ, request, project=old.project), request.dataset, old.project)


def assembled_id(project_id: int, upload: Upload) -> str:
    """The id of a table that a retraining has put together."""
    return hashlib.sha256(f"{project_id} {upload.sha256}".encode()).hexdigest()[:16]


def uploaded_datasets(workspace: Workspace, project: str) -> list[Dataset]:
    """Newest first. A retraining's may hold only a window, with rows repeated, so it is a last resort."""
    found = list_datasets(workspace, project)
    return [one for one in found if one.id != assembled_id(one.project_id, one.sources[0])] or found


def receive_request(
    workspace: Workspace,
    project: str,
    stream: IO[bytes],
    filename: str,
    options: ReadOptions,
    extend: bool = False,
) -> ReadRequest:
    """Stores the file, and settles which dataset it will be."""
    earlier = uploaded_datasets(workspace, check_name(project))
    if extend and any(
        job.state in ("queued", "running") for job in jobs.project_jobs(workspace, project, READ.name)
    ):
        raise Conflict("The last upload is still being read. Add more rows once it is done.")
    if extend and not earlier:
        raise NotFound("This project has no dataset to extend. Upload the file as a new one.")
    upload = uploads.receive(workspace, stream, filename, project)
    if not earlier:
        return ReadRequest(project, _identify(project, (upload,), options), (upload,), options)
    newest = earlier[0]
    if extend and upload.sha256 in _digests(newest.sources):
        return ReadRequest(project, newest.id, (upload,), options)  # a file that is sent twice counts once
    sources = (*newest.sources, upload) if extend else (upload,)
    same = (
        d.id
        for d in earlier
        if _digests(d.sources) == _digests(sources) and overridden(d.options, options) == d.options
    )
    dataset_id = next(same, None) or _identify(project, sources, overridden(newest.options, options))
    return ReadRequest(project, dataset_id, sources, options, follows=newest.id, extends=extend)


def read_request(workspace: Workspace, request: ReadRequest) -> tuple[Table, ReadOptions]:
    """The table, and the options that it was read with. Stores nothing."""
    from baseliner.ingest.append import append_table
    from baseliner.ingest.reader import Table

    read = partial(uploads.read_upload, workspace)
    with suppress(NotFound):
        known = get_dataset(workspace, request.dataset)
        return Table(load_frame(workspace, known), load_profile(workspace, known)), known.options
    if request.follows:
        earlier = get_dataset(workspace, request.follows)
        profile, options = load_profile(workspace, earlier), overridden(earlier.options, request.options)
        if request.extends:
            later = read(request.sources[-1], options, profile.columns)
            return append_table(load_frame(workspace, earlier), profile, later), options
        try:
            table = read(request.sources[0], options, profile.columns)
            like = _still_alike(profile, table.profile)
            if like is not None:
                if len(like) < len(profile.columns):
                    table = read(request.sources[0], options, like)
                return table, options
        except TooLarge:
            raise
        except UserError:
            pass  # what the project remembers does not fit this file
    table = read(request.sources[0], request.options)
    for source in request.sources[1:]:
        table = append_table(table.frame, table.profile, read(source, request.options, table.profile.columns))
    return table, request.options


def store_dataset(
    workspace: Workspace, attempt: Attempt, request: ReadRequest, table: Table, options: ReadOptions
) -> Inspection:
    storage, folder = workspace.storage, workspace.storage.new_folder("datasets")
    result = Inspection(dataset=request.dataset, **asdict(table.profile))
    with storage.removed_on_error(folder):
        with storage.writing(f"{folder}/{TABLE_FILE}") as path:
            table.frame.write_parquet(path, compression="lz4", statistics=False)
        storage.write(f"{folder}/{PROFILE_FILE}", msgspec.json.encode(table.profile))
        with attempt.transaction() as connection:
            project_id = ensure_project(connection, request.project)
            known = datasets.find_dataset(connection, request.dataset)
            shared = request.follows if request.extends else request.rereads
            origin = datasets.find_dataset(connection, shared) if shared else None
            if shared and not origin and not known:
                raise Conflict("The dataset has been deleted or read again. Open the newest one and retry.")
            # Reading a file again does not make it newer than the files that came after it.
            place = now()
            if request.rereads and (earlier := origin or known):
                place = datasets.place_after(connection, earlier)
            if known:
                datasets.move_dataset(connection, known.id, place)
            else:
                rows, sources = table.profile.rows, request.sources
                dataset = Dataset(
                    request.dataset, request.project, project_id, rows, place, options, sources, folder
                )
                datasets.insert_dataset(connection, dataset)
            unused = [folder, *([] if request.rereads else [request.sources[-1].key])] if known else []
            if request.rereads and request.rereads != request.dataset:
                unused += deletion.drop_if_untrained(connection, request.rereads)
            attempt.finish(connection, result)
    storage.remove(*unused)
    return result


def _read(workspace: Workspace, attempt: Attempt, request: ReadRequest) -> Inspection:
    attempt.progress(0.1, "Reading the table")
    table, options = read_request(workspace, request)
    attempt.progress(0.8, "Storing the table")
    return store_dataset(workspace, attempt, request, table, options)


READ = jobs.JobKind("reading", ReadRequest, _read)


def _digests(sources: Sequence[Upload]) -> list[str]:
    return [source.sha256 for source in sources]


def _identify(project: str, sources: Sequence[Upload], options: ReadOptions) -> str:
    content = msgspec.json.encode([project, _digests(sources), _said(options)], order="sorted")
    return hashlib.sha256(content).hexdigest()[:16]


def _said(options: ReadOptions) -> dict[str, object]:
    return {name: value for name, value in asdict(options).items() if value != getattr(NO_OPTIONS, name)}


def overridden(remembered: ReadOptions, given: ReadOptions) -> ReadOptions:
    return replace(remembered, **_said(given) | {"types": remembered.types | given.types})


def _still_alike(earlier: Profile, later: Profile) -> list[Column] | None:
    """The earlier columns whose types still suit, or None where the later file is another table."""
    columns = {column.name: column for column in later.columns}
    if 2 * sum(column.name in columns for column in earlier.columns) <= min(
        len(columns), len(earlier.columns)
    ):
        return None

    def suits(old: Column, new: Column) -> bool:
        became_open_ended = old.type == "category" and new.distinct > max(10 * old.distinct, later.rows / 2)
        return 2 * new.unreadable <= later.rows - new.missing + new.unreadable and not became_open_ended

    return [old for old in earlier.columns if old.name not in columns or suits(old, columns[old.name])]
