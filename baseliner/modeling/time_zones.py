"""The names of time zones."""

from difflib import get_close_matches
from functools import cache
from zoneinfo import available_timezones

from baseliner.errors import UserError
from baseliner.ingest.names import listed


@cache
def time_zone_names() -> tuple[str, ...]:
    return tuple(sorted(available_timezones() - {"Factory", "localtime"}))


def find_time_zone(name: str) -> str:
    """The IANA name, from any letter case. Python and Polars each have a list, and both must know it."""
    import polars as pl

    known = {zone.casefold(): zone for zone in time_zone_names()}
    key = name.strip().casefold().replace(" ", "_")
    if key not in known:
        cities = {zone.rpartition("/")[2]: zone for zone in known}
        nearest = get_close_matches(key.rpartition("/")[2], cities, n=1, cutoff=0.8)
        hint = (
            f"Did you mean '{known[cities[nearest[0]]]}'?"
            if nearest
            else "Give an IANA name, such as 'Europe/Berlin' or 'UTC'."
        )
        raise UserError(f"There is no time zone {listed([name])}. {hint}")
    try:
        pl.Series([0], dtype=pl.Datetime("us", "UTC")).dt.convert_time_zone(known[key])
    except pl.exceptions.ComputeError as error:
        raise UserError(
            f"The time zone '{known[key]}' cannot be used here. Name another with the same clock."
        ) from error
    return known[key]
