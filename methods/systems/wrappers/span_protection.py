"""The wrapper that makes any system give back the protected spans of its input."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Self

from damt_bench.base.options import Options
from damt_bench.base.segments import Flag, Segment, Translation
from damt_bench.base.stored_values import load_value, save_value
from damt_bench.datasets.text.inline_codes import codes_in, gives_back
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.systems.system import System, checked_decode
from damt_bench.methods.systems.wrappers.tag_restoring import PlainSentence


@dataclass
class SpanProtection(System):
    """A line that the system gets right stays. Any other is translated again without its spans."""

    system: System
    pair: Pair
    keep: tuple[str, ...] = ()
    """Regular expressions for further spans to protect."""

    def decode(
        self, segments: Sequence[Segment], search: Options | None = None
    ) -> list[Translation]:
        outputs = checked_decode(self.system, segments, search)
        damaged = {
            line: PlainSentence(segment.text)
            for line, segment in enumerate(segments)
            if codes_in(segment.text) and not gives_back(segment.text, outputs[line].text)
        }
        again = [
            replace(segments[line], text=text)
            for line, plain in damaged.items()
            for text in plain.texts()
        ]
        translations = iter(checked_decode(self.system, again, search) if again else ())
        for line, plain in damaged.items():
            parts = list(islice(translations, len(plain.texts())))
            text = plain.restored([part.text for part in parts])
            if parts and text == segments[line].text:
                outputs[line] = Translation(text, frozenset({Flag.UNTRANSLATED}), "source")
            else:
                whole = parts[0] if parts else outputs[line]
                outputs[line] = replace(whole, text=text).flagged([Flag.SPANS_RESTORED])
        return outputs

    def save(self, folder: Path) -> None:
        save_value([self.system, str(self.pair), list(self.keep)], folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        system, pair, keep = load_value(folder)
        return cls(system, Pair.parse(pair), tuple(keep))
