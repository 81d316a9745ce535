"""How long a step will take, going by the last step like it that ran in the same place."""

import contextlib
import dataclasses
import hashlib
import heapq
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.files import write_file
from damt_bench.execution.scheduler import longest_chains_first
from damt_bench.execution.step_store import Timing
from damt_bench.methods.core.step import Given, Step

_STEP_KEY = re.compile(r"[0-9a-f]{32}")


class _Measurement(BaseModel):
    format_version: Literal[1] = 1
    timing: Timing
    lines: int


@dataclasses.dataclass
class _Profile:
    kind: str = ""
    """A hash that leaves out the data, the seed, the code version and the number of updates."""
    updates: int = 0
    lines: int = 0


class Timings:
    def __init__(self, cache: Path, place: str) -> None:
        self._folder, self._place = cache / "timings", place
        self._profiles: dict[str, _Profile] = {}

    def remember(self, step: Step[Any], timing: Timing) -> None:
        profile = self._profile(step)
        measured = _Measurement(timing=timing, lines=profile.lines)
        with contextlib.suppress(OSError):
            write_file(self._path(profile), measured.model_dump_json())

    def estimate(self, step: Step[Any]) -> float | None:
        """Return the seconds, scaled by a training's updates or by any other step's lines."""
        profile = self._profile(step)
        try:
            like = _Measurement.model_validate_json(self._path(profile).read_bytes())
        except (OSError, ValidationError):
            return None
        timing, scale = like.timing, profile.lines / like.lines if like.lines else 1
        if not profile.updates:
            return timing.seconds * scale
        if timing.seconds_each is None:
            return None
        updates = min(profile.updates, (timing.updates_by_epochs or math.inf) * scale)
        return max(0, timing.seconds + timing.seconds_each * (updates - timing.done))

    def _path(self, profile: _Profile) -> Path:
        return self._folder / f"{profile.kind}.json"

    def _profile(self, step: Step[Any]) -> _Profile:
        if step.key not in self._profiles:
            profile = _Profile()
            outline = [self._place, self._outline([step.function, step.inputs], profile)]
            profile.kind = hashlib.sha256(repr(outline).encode()).hexdigest()[:32]
            inherited = (self._profile(parent).lines for parent in step.parents)
            profile.lines = profile.lines or max(inherited, default=0)
            self._profiles[step.key] = profile
        return self._profiles[step.key]

    def _outline(self, value: Any, profile: _Profile) -> Any:
        """Return the value without its sizes, which are added to the profile."""
        match value:
            case Given():
                return self._outline(value.value, profile)
            case Step():
                return self._profile(value).kind
            case Text() | Parallel():
                profile.lines += len(value)
                return type(value).__name__
            case BaseModel():
                fields = dict(value)
                if isinstance(fields.get("updates"), int):
                    profile.updates += fields.pop("updates")
                return self._outline(fields, profile)
            case Mapping():
                return self._outline(list(value.items()), profile)
            case list() | tuple():
                return [self._outline(item, profile) for item in value]
            case set() | frozenset():
                return sorted(repr(self._outline(item, profile)) for item in value)
            case str():
                return _STEP_KEY.sub("", value)
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            parts = [getattr(value, field.name) for field in dataclasses.fields(value)]
            return self._outline([type(value), parts], profile)
        return (value.__module__, value.__qualname__) if callable(value) else repr(value)


def total_seconds(steps: Sequence[Step[Any]], seconds: Mapping[str, float], slots: int) -> float:
    """Return the time for these steps, parents first, when so many run at once."""
    waiting, unfinished = longest_chains_first(steps), {step.key for step in steps}
    ends: list[tuple[float, str]] = []
    now = 0.0
    while unfinished:
        for step in list(waiting):
            if len(ends) < slots and unfinished.isdisjoint(p.key for p in step.parents):
                waiting.remove(step)
                heapq.heappush(ends, (now + seconds.get(step.key, 0), step.key))
        now, key = heapq.heappop(ends)
        unfinished.remove(key)
    return now
