"""Judge a user's inputs while they are read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from damt_bench.datasets.preparation.plausibility import Sample, refuse
from damt_bench.datasets.readers.inputs import Input
from damt_bench.datasets.readers.rows import Doubt, Row
from damt_bench.datasets.text.languages import Pair

FLAG = "--force"
# Among many inputs, the small ones are judged together: alone, some would look odd by chance.
_FEW_INPUTS = 12
_ROWS_OF_A_SMALL_INPUT = 100


def screened(inputs: Sequence[Input], pair: Pair, force: bool) -> Iterator[Row]:
    """Yield the rows of one target's inputs. Note doubts, and refuse a clear fault."""
    if inputs[0].split == "glossary":  # Single terms show neither their language nor a shift.
        yield from chain.from_iterable(each.rows() for each in inputs)
        return
    languages = [inputs[0].language] if inputs[0].language else list(pair.languages)
    small: list[Input] = []
    together = Sample(languages)

    def report(each: Input, doubts: list[Doubt]) -> None:
        if not force:
            refuse(each.name, doubts, FLAG)
        each.findings.doubts += doubts

    for each in inputs:
        rows = each.rows()
        head = list(islice(rows, _ROWS_OF_A_SMALL_INPUT))
        if len(inputs) > _FEW_INPUTS and len(head) < _ROWS_OF_A_SMALL_INPUT:
            small.append(each)
            yield from together.watch(head)
        else:
            sample = Sample(languages)
            yield from sample.watch(chain(head, rows))
            report(each, sample.doubts())
    if small:
        others = f"Judged with {len(small) - 1:,} other small inputs. " if len(small) > 1 else ""
        doubts = [replace(doubt, message=others + doubt.message) for doubt in together.doubts()]
        report(small[0], doubts)
