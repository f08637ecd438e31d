"""What changed from one version of a table to the next."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from baseliner.ingest.names import counted, listed, match_columns
from baseliner.ingest.records import Change, Column, Profile

_MISSING_SHIFT = 0.1


def changes(earlier: Profile, later: Profile) -> list[Change]:
    before = {column.name: column for column in earlier.columns}
    after = {column.name: column for column in later.columns}
    was = match_columns(list(after), before)
    found = []
    if more := later.rows - earlier.rows:
        message = f"The rows went from {earlier.rows:,} to {later.rows:,} ({more:+,})."
        found.append(Change("rows", None, message))
    kept = set(was.values())
    found += [Change("added", name, f"'{name}' is new.") for name in after if name not in was]
    found += [Change("removed", name, f"'{name}' is gone.") for name in before if name not in kept]

    # One column that moves shifts the place of many. The longest run that keeps its order has not moved.
    order = [name for name in after if name in was]
    matcher = SequenceMatcher(
        None, [was[name] for name in order], [name for name in before if name in kept], False
    )
    stayed = {
        name for start, _, size in matcher.get_matching_blocks() for name in order[start : start + size]
    }
    for place, name in enumerate(after, 1):
        if name in was:
            if name not in stayed:
                found.append(Change("moved", name, f"'{name}' moved, and is now column {place}."))
            found += _column_changes(before[was[name]], earlier.rows, after[name], later.rows)
    return found


def _column_changes(old: Column, old_rows: int, new: Column, new_rows: int) -> Iterator[Change]:
    name = new.name
    if old.type != new.type:
        yield Change("retyped", name, f"'{name}' changed type from {old.type} to {new.type}.")
        return
    was_missing, is_missing = old.missing / old_rows, new.missing / new_rows
    if abs(is_missing - was_missing) >= _MISSING_SHIFT:
        yield Change("shifted", name, f"'{name}' went from {was_missing:.0%} to {is_missing:.0%} missing.")
    levels = set(old.spellings)
    if len(levels) == old.distinct and (fresh := [level for level in new.spellings if level not in levels]):
        yield Change("shifted", name, f"'{name}' has {counted(len(fresh), 'new level')}: {listed(fresh)}.")
