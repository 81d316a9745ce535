"""The steps that put trained weights together with a search."""

from collections import Counter

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.models.hardware import best_device
from damt_bench.base.stored_values import Stored
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.decoding.lengths import with_measured_ratio
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.tokeniser import Tokeniser
from damt_bench.methods.systems.neural_system import NeuralSystem
from damt_bench.methods.systems.system import System

_SHOWN_CHARACTERS = 8


def assemble(
    weights: Stored[Backbone],
    route: Route,
    decoding: DecodingSettings,
    length_pairs: Parallel | None = None,
    dev: Parallel | None = None,
) -> System:
    """Return the weights as a system, with a warning if they cannot write the dev references."""
    backbone = weights.load()
    if dev:
        _warn_of_unwritable_text(backbone.tokenisers(route)[1], dev.target)
    decoding = with_measured_ratio(decoding, backbone, route, length_pairs)
    return NeuralSystem(backbone, route, decoding, step_context().seed).saved_as(weights)


def _warn_of_unwritable_text(writer: Tokeniser, references: Text) -> None:
    counts = Counter("".join(references))
    lost = Counter({character: counts[character] for character in sorted(writer.lost(counts))})
    if not lost:
        return
    commonest = [character for character, _ in lost.most_common(_SHOWN_CHARACTERS)]
    shown = " ".join(
        character if character.isprintable() else ascii(character) for character in commonest
    )
    others = " and others" if len(lost) > len(commonest) else ""
    step_context().warn(
        f"The model cannot write {lost.total():,} of the {counts.total():,} characters of the dev "
        f"references ({lost.total() / counts.total():.2%}): {shown}{others}. A Hugging Face model "
        "gains missing characters by training on text that has them."
    )


def back_translate(
    backbone: Backbone, text: Text, into: str, decoding: DecodingSettings, dev: Parallel | None
) -> Text:
    """Return the translated text, blank where a translation loops or reaches its length limit."""
    context, route = step_context(), Route(text.language, into)
    decoding = with_measured_ratio(decoding, backbone, route, dev)
    backbone.to(best_device())
    lines = backbone.generate(
        route,
        list(text),
        decoding,
        seed=context.seed,
        progress=context.progress,
        abandon_loops=True,
    ).finished()
    return Text.write((line.replace("\r", " ") for line in lines), into, context.folder)
