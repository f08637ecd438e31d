"""What a training says about its schema: what was proposed, and what that changes."""

from collections.abc import Iterable

from baseliner.db import runs
from baseliner.ingest.names import listed, normalise_name
from baseliner.ingest.records import Finding, Profile
from baseliner.modeling.proposal import KeyTest, Proposal, is_unique
from baseliner.modeling.records import KEY_ROLES, Schema
from baseliner.modeling.sentences import delay_sentences, row_sentences
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.reading import uploaded_datasets

_NO_KEY = (
    "In monitoring, a later file replaces the earlier rows of the same id and time. If these rows are "
    "separate cases, make the column the group instead."
)


def proposal_findings(found: Proposal, profile: Profile) -> list[Finding]:
    """Nothing for a table with no id, time or group, whose rows are plain cases."""
    settings = found.settings
    if not found.proposed or not any(getattr(settings, role) for role in KEY_ROLES):
        return []
    sentences = row_sentences(settings, profile)
    words = {role: role for role in KEY_ROLES} | {"row": "kind of row"}
    if fields := [word for f, word in words.items() if f in found.proposed and getattr(settings, f)]:
        sentences.append(f"Proposed from the table: {', '.join(fields)}.")
    if "outcome_delay_days" in found.proposed:
        sentences += delay_sentences(settings, found.proposed)
    message = f"{' '.join(sentences)} If that is wrong, change the schema and train again."
    return [Finding("schema", settings.id or settings.group, message)]


def schema_warnings(
    workspace: Workspace, project: str, found: Proposal, profile: Profile, is_key: KeyTest
) -> list[Finding]:
    messages = {
        "key": _contradiction(found, profile, is_key),
        "split-changed": _changed_split(workspace, project, found),
    }
    return [Finding(kind, None, message, "warning") for kind, message in messages.items() if message]


def _contradiction(found: Proposal, profile: Profile, is_key: KeyTest) -> str | None:
    """Where the table contradicts the role that the user gave a column."""
    name, time = found.settings.id, found.settings.time
    if name is None or is_unique(profile, name, is_key):
        return None
    shared = f"different rows share one {listed([name])}"
    if "id" in found.proposed:
        if "group" in found.proposed and found.settings.group is None:
            return (
                f"{listed([name])} has one row for each {listed([time])}, so it is taken as the id and not "
                "as a group. To keep it a group, say that there is no id."
            )
    elif found.settings.row == "case":
        return f"A case occurs once, but {shared}. {_NO_KEY}"
    elif time is None and "row" in found.proposed:
        return f"Several {shared}, and no time column tells them apart. {_NO_KEY}"
    elif time is not None and time != name and not is_key((name, time)):
        return f"Several {shared} at one {listed([time])}. {_NO_KEY}"
    return None


def _changed_split(workspace: Workspace, project: str, found: Proposal) -> str | None:
    """Where a proposal gives other folds and another holdout than the last training had."""
    datasets = [dataset.id for dataset in uploaded_datasets(workspace, project)]
    with workspace.database.read() as connection:
        last = runs.latest_training(connection, datasets, found.settings.target)
    if last is None or _split(last.settings) == _split(found.settings):
        return None
    changed = [
        f"the {role} {listed([name])}"
        for role in KEY_ROLES
        if role in found.proposed
        and (name := getattr(found.settings, role)) not in (None, getattr(last.settings, role))
    ]
    if not changed:
        return None
    return (
        f"With {' and '.join(changed)}, as proposed, the folds and the holdout differ from those of the last "
        "training. To compare an earlier run with the new ones, train its model again."
    )


def unanswered(findings: Iterable[Finding], schema: Schema) -> list[Finding]:
    """An id that repeats is no fault once the schema says what it is."""
    return [f for f in findings if f.kind != "repeated_id" or f.column not in (schema.id, schema.group)]


def _split(schema: Schema) -> list[str]:
    """The columns that decide the folds and the holdout."""
    names = (schema.time, schema.group if schema.time else schema.group or schema.id)
    return [normalise_name(name or "") for name in names]
