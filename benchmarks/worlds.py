"""Tables of customers whose chance of leaving is known, each with the rows that come later."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from scipy.special import expit

from baseliner.modeling.intervals import Floats

PERIODS_A_YEAR = {"1mo": 12, "1w": 52}


@dataclass(frozen=True)
class World:
    customers: int = 2000  # in each period
    periods: int = 12
    step: Literal["1mo", "1w"] = "1mo"
    delay: int = 1  # the outcome is "leaves within this many periods"
    log_odds: float = -3.9  # of leaving in one period, for an average customer
    season: float = 0.0  # how far the log-odds swing either way over a year
    returning: bool = True  # if not, each row is another customer and the table has no id or date


@dataclass(frozen=True)
class Drawn:
    table: pl.DataFrame
    later: pl.DataFrame  # a year of rows or more, from the day on which the table's last outcomes are known
    chance: Floats  # of each later row's outcome


def draw_world(world: World, seed: int, extra_periods: int = 0) -> Drawn:
    """A customer keeps the same cells, so a tree can recognise one, and has a risk that no column shows."""
    rng, year = np.random.default_rng(seed), PERIODS_A_YEAR[world.step]
    first_later = world.periods + world.delay - 1
    total, phase = first_later + year + extra_periods, rng.random()
    numbers = np.arange(total + world.delay)
    season = world.season * np.sin(2 * np.pi * (numbers / year + phase))

    # Each seat holds one customer at a time, and a new one follows whoever leaves.
    ids = np.empty((len(numbers), world.customers), np.int64)
    leaves = np.empty(ids.shape, bool)
    fee, usage, age, hidden = rng.normal(size=(4, 2 * ids.size))
    monthly = rng.random(len(fee)) < 0.5
    odds = world.log_odds + 0.4 * fee - 0.5 * usage + 0.8 * (monthly - 0.5) + 0.5 * hidden
    # The first are drawn by how long they stay, so that the mix of customers is steady from the start.
    stay = 1 + np.exp(-odds[: ids.size]) * world.returning
    seated = rng.choice(ids.size, world.customers, replace=False, p=stay / stay.sum())
    for period, swing in enumerate(season):
        ids[period], leaves[period] = seated, rng.random(world.customers) < expit(odds[seated] + swing)
        newcomers = ids.size + period * world.customers + np.arange(world.customers)
        seated = np.where(leaves[period] | (not world.returning), newcomers, seated)

    windows = [slice(ahead, ahead + total) for ahead in range(world.delay)]
    who = ids[windows[0]]
    left = np.any([leaves[window] & (ids[window] == who) for window in windows], axis=0)
    stays = np.prod([expit(-odds[who] - season[window, None]) for window in windows], axis=0)
    start = pl.datetime(2020, 1, 1, time_unit="us")
    dates = pl.select(pl.datetime_range(start, start.dt.offset_by("20y"), world.step)).to_series()
    who = who.ravel()
    rows = pl.DataFrame(
        {
            "customer_id": "C" + pl.Series(who).cast(pl.String),
            "date": dates.gather(np.arange(total).repeat(world.customers)),
            "fee": fee[who].round(2),
            "usage": usage[who].round(2),
            "age": age[who].round(2),
            "contract": pl.Series(["annual", "monthly"]).gather(monthly[who].astype(int)),
            "left": left.ravel().astype(float),
        }
    )
    rows = rows if world.returning else rows.drop("customer_id", "date")
    later = first_later * world.customers
    return Drawn(rows.head(world.periods * world.customers), rows[later:], 1 - stays.ravel()[later:])
