"""The steps that translate a text with a finished system, and that choose among the results."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from damt_bench.base.context import DivergedError, step_context
from damt_bench.base.corpus import Text
from damt_bench.base.deferred import Failed
from damt_bench.base.stored_values import Stored
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.systems.system import System
from damt_bench.methods.systems.wrappers.standard import (
    DomainRuns,
    labelled_segments,
    scored_translations,
)
from damt_bench.metrics.criterion import Judge


def translate_text(
    system: System, text: Text, language: str, protect: bool = False, domains: DomainRuns = ()
) -> Text:
    """Return the text in `language`, line for line. The step's record gets each line's flags."""
    context = step_context()
    segments, pair = labelled_segments(text, domains), Pair(text.language, language)
    translations = scored_translations(system, segments, pair, protect)
    for number, translation in enumerate(translations):
        for flag in sorted(translation.flags):
            context.flags.setdefault(flag.value, []).append(number)
    return Text.write((translation.text for translation in translations), language, context.folder)


def translate_candidate(make: Callable[..., System], inputs: Sequence[Any], *how: Any) -> Text:
    """Translate with `make(*inputs)`, a system that is tried on dev and not worth storing."""
    return translate_text(make(*inputs), *how)


def pick_best(
    candidates: Mapping[str, Stored[System] | Failed],
    outputs: Mapping[str, Stored[Text] | Failed],
    judge: Judge,
) -> Stored[System]:
    """Return the candidate with the best outputs, unopened. One that diverged is a lost trial."""
    lost = {name: output.problem for name, output in outputs.items() if isinstance(output, Failed)}
    if len(lost) == len(outputs):
        raise DivergedError(f"Every trial diverged. The first: {next(iter(lost.values()))}")
    for name, problem in lost.items():
        step_context().warn(f"The trial {name} diverged, and counts as lost ({problem})")
    scores = {
        name: judge.score(output.load())
        for name, output in outputs.items()
        if isinstance(output, Stored)
    }
    chosen = candidates[judge.best("chosen trial", scores)]
    assert isinstance(chosen, Stored)
    return chosen
