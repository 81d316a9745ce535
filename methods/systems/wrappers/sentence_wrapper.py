"""The wrapper that gives a system one sentence at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from damt_bench.base.options import Options
from damt_bench.base.segments import Segment, Translation
from damt_bench.datasets.text.by_sentence import by_sentence
from damt_bench.methods.systems.system import checked_decode
from damt_bench.methods.systems.wrappers.wrapper import Wrapper


@dataclass
class SentenceSplitting(Wrapper):
    """Translates each sentence of a line alone.

    It belongs directly around an engine, because a memory above it needs whole lines.
    """

    source_language: str
    target_language: str

    def decode(
        self, segments: Sequence[Segment], search: Options | None = None
    ) -> list[Translation]:
        decode = partial(checked_decode, self.system, search=search)
        return by_sentence(decode, segments, self.source_language, self.target_language)
