"""A schema in plain sentences, the same on the page, on the command line and over HTTP."""

from collections.abc import Collection, Sequence
from datetime import datetime

from baseliner.ingest.ids import id_subject
from baseliner.ingest.names import listed
from baseliner.ingest.records import Column, Profile
from baseliner.modeling.records import Schema

_PERIOD_DAYS = {"day": (1, 1), "week": (7, 7), "month": (28, 31), "quarter": (89, 92), "year": (365, 366)}


def target_sentence(schema: Schema) -> str:
    positive = "" if schema.positive is None else f", and its positive label is {listed([schema.positive])}"
    return f"The target is {listed([schema.target])}{positive}."


def row_sentences(schema: Schema, profile: Profile) -> list[str]:
    """What a row is, and the columns that say so."""
    roles = [
        f"the {role} is {listed([name])}"
        for role in ("id", "time", "group")
        if (name := getattr(schema, role))
    ]
    named = " and ".join(filter(None, (", ".join(roles[:-1]), *roles[-1:])))
    sentences = [_what_a_row_is(schema, profile), f"T{named[1:]}." if named else "No column is its id."]
    if schema.group is not None:
        sentences.append(f"Several rows may share one {subject_of(schema.group)}, and they stay in one fold.")
    return sentences


def days_in_words(days: float) -> str:
    return f"{days:,g} day{'s' * (days != 1)}"


def delay_sentences(schema: Schema, proposed: Collection[str]) -> list[str]:
    if (days := schema.outcome_delay_days) is None:
        return []
    known = f"The outcome is known {f'after {days_in_words(days)}' if days else 'at once'}."
    if "outcome_delay_days" not in proposed:
        return [known]
    return [
        known,
        f"That is proposed from how long one {subject_of(schema.id or '')} stays positive.",
        "Validation leaves that gap, and monitoring waits that long before it judges a period.",
    ]


def outcome_sentences(schema: Schema, proposed: Collection[str], confirmed: Sequence[str]) -> list[str]:
    """When things are known. What is neither said nor proposed gets no sentence."""
    sentences = delay_sentences(schema, proposed)
    if schema.time_zone is not None:
        sentences.append(f"Days are counted in the time zone {schema.time_zone}.")
    if confirmed:
        sentences.append(f"Known when the decision is made, and so no leak: {listed(confirmed, 10)}.")
    return sentences


def subject_of(name: str) -> str:
    """The word "customer" for the column customer_id, and else the column's name."""
    subject = id_subject(name)
    return subject.noun if subject else listed([name])


def _what_a_row_is(schema: Schema, profile: Profile) -> str:
    subject = schema.id and subject_of(schema.id)
    if schema.row != "snapshot":
        return f"One row for each {subject or 'case'}, which occurs once."
    if subject is None:
        return "Each row is a snapshot, and the same ones may come again in later files."
    if schema.time is None:
        return f"One row for each {subject} and period: the same {subject} comes again in later files."
    return f"One row for each {subject} and {_period(profile.column(schema.time))}."


def _period(time: Column) -> str:
    """The word "month" for dates that lie a month apart on average."""
    if time.type != "date" or time.distinct < 2:
        return listed([time.name])
    span = datetime.fromisoformat(str(time.max)) - datetime.fromisoformat(str(time.min))
    gap = span.total_seconds() / 86_400 / (time.distinct - 1)
    return next((name for name, (low, high) in _PERIOD_DAYS.items() if low <= gap <= high), "date")
