"""How large a figure can come out by chance, when nothing has changed."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from baseliner.monitoring.reference_records import ColumnReference, Reference, Spread

FALSE_ALARMS = 0.01  # the share of unchanged batches that may raise any alert, divided among all the tests
TESTS_OF_A_COLUMN = 3  # drift, missing values, strays
OTHER_TESTS = 6  # score, flag rate, volume, relation, calibration, threshold
FOLDED_TAIL = 1.25  # the size of a signed change has a longer tail than its standard deviation suggests


@dataclass(frozen=True)
class Noise:
    chance: float  # that one test is passed by chance
    units: int
    reference_units: int
    spread: Spread | None = None

    @cached_property
    def z(self) -> float:
        return -NormalDist().inv_cdf(self.chance / 2)

    @property
    def _variance(self) -> float:
        return 1 / self.units + 1 / self.reference_units

    def drift(self, column: ColumnReference, figure: str) -> float:
        """Tail bounds that hold at any number of rows, where a chi-squared test fails on few."""
        surprise = -math.log(self.chance)
        if column.bins.type == "category":
            shares = np.array(column.shares)
            # McDiarmid's inequality, around a bound on the mean distance.
            size = np.sqrt(shares * (1 - shares)).sum() / 2 + math.sqrt(surprise / 2)
        else:
            size = 2.0
            for _ in range(3):  # Kuiper: the tail is 2 (4 x² − 1) exp(−2 x²)
                size = math.sqrt((surprise + math.log(8 * size**2 - 2)) / 2)
        return self.widened(figure, float(size) * math.sqrt(self._variance), ceiling=1.0)

    def share(self, expected: float, figure: str | None = None) -> float:
        """How far a share can move. On the arcsine scale the noise is the same for rare and common ones."""
        near = min(expected, 1 - expected)
        angle = math.asin(math.sqrt(near)) + math.sqrt(-math.log(self.chance) * self._variance / 2)
        sampling = math.sin(min(angle, math.pi / 2)) ** 2 - near
        return sampling if figure is None else self.widened(figure, sampling, ceiling=1.0)

    def widened(self, figure: str, sampling: float, ceiling: float = math.inf) -> float:
        """Rows near in time are alike, so periods differ by more than sampling explains."""
        if self.spread is None or (seen := self.spread.figures.get(figure)) is None:
            return sampling
        between = seen.mean + FOLDED_TAIL * self.prediction_factor(seen.periods) * seen.sd
        # Few periods put the bound past anything possible, which would blind the check for good.
        between = min(between, (seen.largest + ceiling) / 2)
        fewer_rows = sampling * math.sqrt(max(0.0, 1 - self.units / self.spread.rows))
        return max(sampling, math.hypot(between, fewer_rows))

    def between(self, figure: str, error: float) -> float:
        """The standard deviation of a gap between periods, as far as sampling clearly does not explain it."""
        if self.spread is None or (seen := self.spread.figures.get(figure)) is None:
            return 0.0
        sampling = error**2 * self.units / self.spread.rows
        # Its variance is within so many times the sampling variance in 19 references out of 20.
        by_chance = 1 + 2 * math.sqrt(2 / seen.periods)
        return math.sqrt(max(0.0, seen.sd**2 - by_chance * sampling))

    def prediction_factor(self, periods: int) -> float:
        """By how many standard deviations of so many periods the next one may differ from their mean."""
        from scipy.special import stdtrit

        return -float(stdtrit(periods - 1, self.chance / 2)) * math.sqrt(1 + 1 / periods)


def noise_for(reference: Reference, units: int, span: float | None) -> Noise:
    """`span` is the time that the rows cover. Without it, the periods nearest in size stand in."""
    chance = FALSE_ALARMS / (TESTS_OF_A_COLUMN * len(reference.columns) + OTHER_TESTS)
    spreads = reference.spreads
    shorter = [s for s in spreads if (s.rows <= 1.5 * units if span is None else s.span <= 1.5 * span)]
    spread = shorter[-1] if shorter else spreads[0] if spreads else None
    return Noise(chance, units, reference.units, spread)
