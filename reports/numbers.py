"""How numbers are written in tables. A missing one is an empty cell."""

import math


def number(value: float, form: str = ".2f") -> str:
    return "" if math.isnan(value) else format(value, form)


def interval(low: float, high: float, form: str = "+z.2f") -> str:
    return "" if math.isnan(low) else f"{low:{form}} to {high:{form}}"


def probability(value: float, at_limit: bool) -> str:
    """Write a p-value, as a bound if no resample was as extreme and more might give less."""
    return (
        f"<{math.ceil(1000 * value) / 1000:.3f}"
        if at_limit or value < 0.001
        else number(value, ".3f")
    )


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
