"""A stand-in for a value that a step will compute."""

from dataclasses import dataclass
from typing import Generic, TypeVar

Value = TypeVar("Value")
Value_co = TypeVar("Value_co", covariant=True)


class Deferred(Generic[Value_co]):
    """What engines know of a `Step`: it is replaced by its value before they run."""


@dataclass(frozen=True)
class Failed:
    """Why a step has no value."""

    problem: str
    diverged: bool = False
    """Whether every further attempt would end the same way."""


def ready(value: Value | Deferred[Value]) -> Value:
    if isinstance(value, Deferred):
        raise TypeError("A step has no value inside `build`. Pass it to `workspace.step`.")
    return value
