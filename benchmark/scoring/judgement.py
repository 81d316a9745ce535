"""What a test shows: that two systems differ, that they are equal within a margin, or neither.

Tables, checks, curves and the verdict all take their answers from here.
"""

import math
from dataclasses import dataclass, replace
from enum import StrEnum
from statistics import NormalDist
from typing import NamedTuple, Self

ALPHA = 0.05
MARGIN = 1.0
"""In points. A difference that is shown to be smaller counts as none."""
LEAST_SENTENCES = 50
"""A smaller test set gives intervals too narrow to show that two systems are equal."""
_NORMAL = NormalDist()
_ROUNDING = 1e-9


class Finding(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    EQUAL = "equal"
    UNDECIDED = "undecided"


class Difference(NamedTuple):
    gain: float
    """The system's score minus the baseline's, with its 95% interval in `low` and `high`."""
    low: float
    high: float
    p: float
    wins: float
    """The share of resamples in which the system is the better one. With several seeds, it is the
    confidence that the system is better, where that is less."""


@dataclass(frozen=True)
class Judgement:
    """A judgement says how a system stands against a baseline, by one metric."""

    difference: Difference
    p: float
    """The p-value, corrected for the comparisons that were made together with this one."""
    direction: int
    margin: float
    """On the metric's own scale."""
    sentences: int

    @property
    def answer(self) -> Finding:
        if self.p < ALPHA:
            return Finding.BETTER if self.lead > 0 else Finding.WORSE
        return Finding.EQUAL if self.within_margin else Finding.UNDECIDED

    @property
    def lead(self) -> float:
        """The gain, with a positive sign if the system is the better one."""
        return self.direction * self.difference.gain

    @property
    def greatest_loss(self) -> float:
        """The greatest loss that the interval allows."""
        return -min(self.direction * self.difference.low, self.direction * self.difference.high)

    @property
    def within_margin(self) -> bool:
        """Whether the whole interval lies within the margin, as that of a small real gain may."""
        reach = max(abs(self.difference.low), abs(self.difference.high))
        return self.sentences >= LEAST_SENTENCES and not self.exceeds_margin(reach)

    def exceeds_margin(self, amount: float) -> bool:
        return amount > self.margin + _ROUNDING

    def with_noise(self, deviation: float) -> Self:
        """Return the judgement after adding noise with this standard deviation to the gain."""
        if not deviation:
            return self
        gain, low, high, _, _ = self.difference
        z = _NORMAL.inv_cdf(1 - ALPHA / 2)
        error = math.hypot((high - low) / (2 * z), deviation)
        widened = self.difference._replace(low=gain - z * error, high=gain + z * error)
        p = max(self.p, 2 * _NORMAL.cdf(-abs(gain) / error))
        return replace(self, difference=widened, p=p)
