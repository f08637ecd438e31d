"""Labels: one spelling for each level, within a file and from one file to the next."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from baseliner.ingest.names import normalise_name

_PAIRS = (
    *(("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f"), ("1", "0")),
    *(("ja", "nein"), ("oui", "non"), ("sí", "no"), ("wahr", "falsch"), ("vrai", "faux")),
)
_TRUTH = {word: word == pair[0] for pair in _PAIRS for word in pair}
_UNANSWERED = ("na", "n/a")
_WHOLE = re.compile(r"(-?\d+)\.00?")


def truth(label: str) -> bool | None:
    """True for a spelling of yes, False for one of no, and None for any other label."""
    return _TRUTH.get(_key(label))


def respell(labels: Sequence[str], known: Sequence[str] = ()) -> dict[str, str | None]:
    """The level that each label stands for. Labels come commonest first; `known` are earlier levels.

    In a column of nothing but yes and no, NA can only mean that the answer is missing.
    """
    keys = {label: _key(label) for label in (*known, *labels)}
    levels: dict[str, str | None] = {}
    for label, key in keys.items():
        levels.setdefault(key, label)
    settled = [keys[label] for label in known or labels]
    if answers := _answers(settled):
        for key in levels.keys() & _TRUTH.keys():
            levels[key] = levels[answers.get(_TRUTH[key], key)]
        if all(key in _TRUTH or key in _UNANSWERED for key in settled):
            levels |= dict.fromkeys(set(_UNANSWERED) - {keys[label] for label in known})
    # A spreadsheet that has opened the file drops the leading zeros of codes.
    kept, earlier = set(known), {keys[label] for label in known}
    padded = [label for label in known if label.startswith("0") and label.isdecimal()]
    short = Counter(label.lstrip("0") or "0" for label in padded)
    for label in padded:
        if (key := label.lstrip("0") or "0") not in earlier and short[key] == 1:
            levels[key] = label
    return {label: label if label in kept else levels[keys[label]] for label in labels}


def _key(label: str) -> str:
    # A column of codes with a gap in it comes out of pandas as 1.0, 2.0.
    whole = _WHOLE.fullmatch(label)
    return whole[1] if whole else normalise_name(unicodedata.normalize("NFC", label))


def _answers(keys: Iterable[str]) -> dict[bool, str]:
    """The spellings that stand for yes and for no. Beside other levels, T, F and 1 are only codes."""
    levels = [key for key in keys if key not in _UNANSWERED]
    if all(key in _TRUTH for key in levels):
        pairs: Sequence[tuple[str, str]] = _PAIRS
    else:
        pairs = (("yes", "no"), ("true", "false")) if all(len(key) > 1 for key in levels) else ()
    if whole := [pair for pair in pairs if pair[0] in levels and pair[1] in levels]:
        yes, no = min(whole, key=lambda pair: (pair == ("1", "0"), sum(map(levels.index, pair))))
        return {True: yes, False: no}
    if pairs is _PAIRS and any(len(key) > 1 for key in levels):
        return {_TRUTH[key]: key for key in reversed(levels)}
    return {}
