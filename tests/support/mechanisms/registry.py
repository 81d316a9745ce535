"""The list of checks, and the switches that several methods share."""

from collections.abc import Callable
from typing import NamedTuple

from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.engines.neural.training.optimiser import Optimiser


class Mechanism(NamedTuple):
    check: Callable
    """Asserts something of a `Built`."""
    switch_off: Callable
    """Given pytest's `monkeypatch`, it makes the method run without its own contribution."""
    is_prompted: bool
    """It then talks to a stand-in for a language model, so its score means nothing."""


MECHANISMS = {}


def mechanism(name, off, is_prompted=False):
    def register(check):
        MECHANISMS[name] = Mechanism(check, off, is_prompted)
        return check

    return register


def replaced(owner, name, value):
    return lambda monkeypatch: monkeypatch.setattr(owner, name, value)


def unfed(kind=Translate, domain="in"):
    """The steps stay as they are, but such objectives never give the trainer a batch."""
    feed = kind.feed
    return replaced(
        kind, "feed", lambda it, *rest: None if it.domain == domain else feed(it, *rest)
    )


FROZEN = replaced(Optimiser, "step", lambda *_, **__: None)
