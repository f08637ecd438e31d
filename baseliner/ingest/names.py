"""Column names: making them usable, and finding the one that a user means."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from baseliner.errors import UserError


def normalise_name(text: str) -> str:
    """The key that is shared by spellings which differ only in case or spaces."""
    return " ".join(text.split()).casefold()


def match_column(name: str, names: Sequence[str]) -> str | None:
    if name in names:
        return name
    key = normalise_name(name)
    return next((other for other in names if normalise_name(other) == key), None)


def find_column(name: str, names: Iterable[str]) -> str:
    """The column of this name in any letter case, or a refusal that suggests the nearest."""
    names = list(names)
    if (found := match_column(name, names)) is not None:
        return found
    by_key = {normalise_name(other): other for other in names}
    if nearest := get_close_matches(normalise_name(name), by_key, n=1):
        raise UserError(f"There is no column '{name}'. Did you mean '{by_key[nearest[0]]}'?")
    raise UserError(f"There is no column '{name}'. Choose one of {listed(names, 20)}.")


def match_columns(names: Sequence[str], known: Iterable[str]) -> dict[str, str]:
    """Pair each name with a known one, at most once. An exact match goes before one in another case."""
    free = dict.fromkeys(known)
    pairs = {name: name for name in names if name in free}
    by_key = {normalise_name(other): other for other in free if other not in pairs}
    for name in names:
        if name not in pairs and normalise_name(name) in by_key:
            pairs[name] = by_key.pop(normalise_name(name))
    return pairs


def unnamed(position: int) -> str:
    return f"column_{position + 1}"


def usable_names(header: Sequence[str]) -> list[str]:
    """Name the blank cells of a header by their position, and number the names that repeat."""
    # Polars takes "*" and "^...$" for patterns, which would select other columns than the one meant.
    tidy = [" ".join(cell.replace("\ufeff", "").split()) for cell in header]
    tidy = [f"({name})" if name == "*" or (name[:1], name[-1:]) == ("^", "$") else name for name in tidy]
    given = set(tidy)
    names: dict[str, None] = {}
    for position, cell in enumerate(tidy):
        name = stem = cell or unnamed(position)
        copy = 1
        while name in names or (name != cell and name in given):
            copy += 1
            name = f"{stem}_{copy}"
        names[name] = None
    return list(names)


def listed(items: Sequence[object], most: int = 3) -> str:
    """A few names or cells in quotes, for a message."""
    shown = ", ".join(f"'{shortened(str(item))}'" for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def shortened(text: str, most: int = 60) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
