"""Random search on equal terms: every method gets the same number of trials."""

import itertools
import math
import warnings
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from damt_bench.base.options import Options, checked

MOST_TRIALS = 1000


class Range(Options):
    """Whole numbers if both ends are."""

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be below high, and above 0 with log")
        return self

    def rvs(self, random_state: Any) -> int | float:
        """Draw a value for scikit-learn's sampler. Three digits keep a trial's name readable."""
        whole = isinstance(self.low, int) and isinstance(self.high, int)
        low, high = self.low, self.high + whole
        if self.log:
            drawn = math.exp(random_state.uniform(math.log(low), math.log(high)))
        else:
            drawn = random_state.uniform(low, high)
        rounded = math.floor(drawn) if whole else float(f"{drawn:.3g}")
        return min(max(rounded, self.low), self.high)


def _leaves(tree: Any, prefix: str = "") -> Any:
    """Flatten TOML's nested tables into dotted keys, but keep each range whole."""
    if not isinstance(tree, Mapping):
        return tree
    flat = {}
    for key, value in tree.items():
        if not isinstance(value, Mapping):
            flat[prefix + key] = value
        elif value.keys() & {"low", "high"}:
            flat[prefix + key] = checked(Range, value, f"search: {prefix}{key}.")
        else:
            flat |= _leaves(value, f"{prefix}{key}.")
    return flat


Space = Annotated[
    dict[str, Range | Annotated[list[Any], Field(min_length=1)]], BeforeValidator(_leaves)
]


class RandomSearch(Options):
    trials: Annotated[int, Field(ge=1, le=MOST_TRIALS)]
    seed: NonNegativeInt = 0
    settings: Space = Field(default_factory=dict)
    """The settings that are drawn for every method."""
    methods: dict[str, Space] = Field(default_factory=dict)

    def points(self, method: str, fixed: Collection[str]) -> list[dict[str, Any]]:
        """Return the defaults and then random draws, with equal settings for every method."""
        shared, own = self._drawn(self.settings), self._drawn(self.methods.get(method, {}), 1)
        drawn = (first | second for first, second in zip(shared, own, strict=True))
        return [{}, *({k: v for k, v in point.items() if k not in fixed} for point in drawn)]

    def _drawn(self, space: Space, stream: int = 0) -> list[dict[str, Any]]:
        from sklearn.model_selection import ParameterSampler

        count = self.trials - 1
        # It warns where lists have fewer points than that.
        with warnings.catch_warnings(action="ignore"):
            points = list(ParameterSampler(space, count, random_state=2 * self.seed + stream))
        return list(itertools.islice(itertools.cycle(points), count))
