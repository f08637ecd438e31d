"""Propose a schema from a table. What the user has said always wins, and docs/schema.md gives the rules."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec.structs import replace

from baseliner.ingest.ids import ID, ROW_NUMBER, has_id_name, id_subject
from baseliner.ingest.labels import truth
from baseliner.ingest.names import match_column
from baseliner.ingest.records import Column, Profile
from baseliner.modeling.records import (
    KEY_ROLES,
    MAX_DELAY_DAYS,
    ProjectSettings,
    RowKind,
    Schema,
    TrainingSettings,
)

if TYPE_CHECKING:
    import polars as pl

# Whether these columns tell the table's rows apart. It stands for the cells, which are dear to load.
KeyTest = Callable[[tuple[str, ...]], bool]
# For an id, a time, a target and any positive label: how long an id stays positive.
SpanTest = Callable[[str, str, str, str | None], float | None]
Roles = dict[str, str | None]

MAX_REPEATS = 0.1  # the share of rows that duplicates can explain; past it, a key really repeats
MAX_CLASHES = 0.001  # the share of rows that may repeat a key with other cells, as a corrected row does
MAX_BLANK_IDS = 0.1
MAX_BLANK_TIMES = 0.01  # a training leaves out the rows that have no time
MIN_PANEL_FILL = 0.25  # of all pairs of an id and a date; events fill far fewer

_OUTCOME_WORDS = re.compile(
    r"target|label|class|outcome|y|churn(ed)?|default(ed)?|(is)?fraud|exited|attrition|response"
    r"|species|diagnosis|survived|converted"
)
_BOOKKEEPING_WORDS = re.compile(r"train|test|split|fold|year|month|day|weight")


@dataclass(frozen=True)
class Proposal:
    settings: TrainingSettings
    proposed: tuple[str, ...]  # the fields whose values are ours and not the user's


def propose_target(profile: Profile) -> str:
    """The last column that is named like an outcome, or else the last that could be one."""

    def promise(column: Column) -> tuple[bool, ...]:
        words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", column.name) or [""]
        last = words[-1].lower()
        usable = column.left_out is None and column.type in ("number", "category")
        named = _OUTCOME_WORDS.fullmatch(last) is not None and (column.distinct == 2 or len(words) == 1)
        return usable, named, not _BOOKKEEPING_WORDS.fullmatch(last)

    return max(reversed(profile.columns), key=promise).name


def label_counts(column: Column) -> dict[str, int]:
    """Each label's rows, or nothing where the column has too many values for the profile to list."""
    if len(column.bars) != column.distinct or column.type == "date":
        return {}
    labels = column.spellings or [bar.label for bar in column.bars]
    return {label: bar.count for label, bar in zip(labels, column.bars, strict=False)}


def yes_label(labels: Iterable[str]) -> str | None:
    """The label that says yes, if another says no. Beside a 2, a 1 is only a code."""
    answers = {truth(label): label for label in labels}
    return answers.get(True) if False in answers else None


def likely_positive(counts: Mapping[str, int]) -> str:
    """The label that says yes, or else the rarest."""
    return yes_label(counts) or min(counts, key=lambda label: counts[label])


def propose_positive(schema: Schema, target: Column) -> str | None:
    """The schema's own, if the target still has that label. Two labels always need one."""
    counts = label_counts(target)
    if schema.task == "regression" or not counts:
        return schema.positive
    if kept := schema.positive and match_column(schema.positive, list(counts)):
        return kept
    return likely_positive(counts) if len(counts) == 2 or schema.task == "binary" else None


def propose_rows(stated: ProjectSettings, profile: Profile, is_key: KeyTest) -> Proposal:
    """Fills in the id, time, group and kind of row. `stated` spells its columns as the table does."""
    settings = replace(stated.for_training(), **_Table(stated, profile, is_key).roles())
    if stated.row is None:
        settings = replace(settings, row=row_kind(settings, profile))
    fields = (*KEY_ROLES, "row")
    return Proposal(
        settings, tuple(field for field in fields if getattr(settings, field) != getattr(stated, field))
    )


def propose_delay(found: Proposal, profile: Profile, span_of: SpanTest) -> Proposal:
    """Fills in the outcome delay, where an id stays positive for more than one period."""
    settings = found.settings
    if settings.outcome_delay_days is not None or settings.task in ("regression", "multiclass"):
        return found
    if not (settings.id and settings.time and repeats(profile, settings.id)) or settings.group:
        return found
    if profile.column(settings.time).type != "date":
        return found
    if (days := span_of(settings.id, settings.time, settings.target, settings.positive)) is None:
        return found
    settings = replace(settings, outcome_delay_days=min(days, MAX_DELAY_DAYS))
    return Proposal(settings, (*found.proposed, "outcome_delay_days"))


def stays_positive(
    read: Callable[[list[str]], pl.DataFrame], name: str, time: str, target: str, positive: str | None
) -> float | None:
    from baseliner.ingest.cells import as_text
    from baseliner.modeling.delay import positive_span

    cells = read(list({name, time, target}))
    outcomes = cells[target]
    if positive and outcomes.drop_nulls().n_unique() > 2:
        labels = as_text(outcomes)
        spelt = match_column(positive, labels.drop_nulls().unique().to_list())
        outcomes = labels.eq(spelt or positive)
    return positive_span(cells[name], cells[time], outcomes)


def row_kind(schema: Schema, profile: Profile) -> RowKind:
    """Where no id repeats and the table holds one moment, only the id's name gives a hint."""
    if schema.id is None:
        return "case"
    if repeats(profile, schema.id):
        return "snapshot"
    if schema.time is not None and profile.column(schema.time).distinct > 1:
        return "case"
    subject = id_subject(schema.id)
    return "snapshot" if subject and subject.kind == "person" else "case"


def row_is_open(found: Proposal, profile: Profile) -> bool:
    """Whether the kind of row is worth a question: the user has not said, and the table does not show it."""
    settings = found.settings
    if "row" not in found.proposed or (settings.time and profile.column(settings.time).distinct > 1):
        return False
    if settings.id is None:
        return settings.group is not None
    return not repeats(profile, settings.id) and _kind(settings.id) != "event"


def is_unique(profile: Profile, name: str, is_key: KeyTest) -> bool:
    """Duplicate rows aside. The profile settles most columns, and then no cell is read."""
    column = profile.column(name)
    if column.distinct == profile.rows - column.missing:
        return True
    return not repeats(profile, name) and is_key((name,))


def repeats(profile: Profile, name: str) -> bool:
    column = profile.column(name)
    return column.distinct < (1 - MAX_REPEATS) * (profile.rows - column.missing)


def tells_rows_apart(
    profile: Profile, read: Callable[[list[str]], pl.DataFrame], key: tuple[str, ...]
) -> bool:
    """Whether rows that share the key are duplicates, bar a very few. Rows with a blank key do not count."""
    cells = read(list(key)).drop_nulls()
    distinct = cells.n_unique()
    if distinct == cells.height or distinct < (1 - MAX_REPEATS) * cells.height:
        return distinct == cells.height
    compared = [c.name for c in profile.columns if c.left_out != ROW_NUMBER or c.name in key]
    different = read(compared).drop_nulls(list(key)).hash_rows().n_unique()
    return different - distinct <= MAX_CLASHES * different


def complete_older(schema: Schema, profile: Profile, uploaded: Profile) -> Schema:
    """The id, group and kind of row of a training from before schemas had a `row`.

    Its model has been monitored by the first column that looks like an id, and that must not change.
    `uploaded` describes the table that its line of retrained models began with.
    """
    name = schema.id or schema.group or next((c.name for c in profile.columns if c.left_out == ID), None)
    dated = schema.id and schema.time and profile.column(schema.time).type == "date"
    if (
        name is None
        or name == schema.group
        or (not dated and name in uploaded.names and repeats(uploaded, name))
    ):
        return replace(schema, id=None, group=schema.group or name, row="case")
    schema = replace(schema, id=name)
    return replace(schema, row=row_kind(schema, profile))


@dataclass(frozen=True)
class _Table:
    stated: ProjectSettings
    profile: Profile
    is_key: KeyTest

    def roles(self) -> Roles:
        """The roles that differ from those stated."""
        stated = self.stated
        if stated.id is not None:
            return self._snapshots([stated.id]) if stated.group is None else {}
        if "id" in stated.declined:
            return {}
        if (
            stated.group is not None
            and stated.time is not None
            and (found := self._snapshots([stated.group]))
        ):
            return found | {"group": None}

        ids = self._ids()
        unique = next((name for name in ids if self._is_unique(name)), None)
        if stated.group is not None:
            return {"id": unique}
        # Any varied text passes for an id, and surnames repeat too. One that repeats needs an id's name.
        repeated = [name for name in ids if has_id_name(name) and not self._is_unique(name)]
        repeated.sort(key=lambda name: _kind(name) != "person")
        if found := self._snapshots(repeated, MIN_PANEL_FILL if unique else 0):
            return found
        if unique is not None:  # a payment's merchant describes it, but its customer may give it away
            repeated = [name for name in repeated if _kind(name) == "person"]
        elif repeated and stated.row == "snapshot" and self._is_undated():  # the periods' files, stacked
            return {"id": repeated[0]}
        # With a time, a group is scored in one period only, which is too great a change to propose.
        ungrouped = stated.time is not None or "group" in stated.declined
        return {"id": unique, "group": None if ungrouped else next(iter(repeated), None)}

    def _snapshots(self, ids: Iterable[str], min_fill: float = 0) -> Roles:
        """The first of these ids that has one row for each time, with that time."""
        stated, profile = self.stated, self.profile
        if stated.row == "case":
            return {}
        times = [profile.column(stated.time)] if stated.time is not None else self._dates()
        for name in ids:
            if not repeats(profile, name) and (stated.time is None or self._is_unique(name)):
                continue
            for time in times:
                pairs = profile.column(name).distinct * time.distinct
                if time.name != name and profile.rows >= min_fill * pairs and self.is_key((name, time.name)):
                    return {"id": name, "time": None if "time" in stated.declined else time.name}
        return {}

    def _ids(self) -> list[str]:
        """The likeliest first: an application's id goes before that of its customer."""
        names = [c.name for c in self._free(MAX_BLANK_IDS) if c.left_out == ID]
        order = {"event": 0, "person": 1, None: 2}
        return sorted(names, key=lambda name: (not has_id_name(name), order[_kind(name)]))

    def _dates(self) -> list[Column]:
        """Those with the fewest values first: a snapshot's date goes before the date of a last payment."""
        dates = [c for c in self._free(MAX_BLANK_TIMES) if c.type == "date"]
        return sorted((c for c in dates if c.left_out is None), key=lambda column: column.distinct)

    def _free(self, max_blank: float) -> list[Column]:
        """The columns that the user has given no role."""
        stated = self.stated
        taken = {
            stated.target,
            stated.id,
            stated.time,
            stated.group,
            stated.amount,
            stated.scores,
            *stated.include,
        }
        limit = max_blank * self.profile.rows
        return [c for c in self.profile.columns if c.name not in taken and c.missing <= limit]

    def _is_undated(self) -> bool:
        return self.stated.time is None and all(column.type != "date" for column in self.profile.columns)

    def _is_unique(self, name: str) -> bool:
        return is_unique(self.profile, name, self.is_key)


def _kind(name: str) -> str | None:
    return subject.kind if (subject := id_subject(name)) else None
