"""How a model is shown a segment's context, in training and in search alike."""

from damt_bench.base.context import StepError
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.tokeniser import Tokeniser


def with_context(sources: Sentences, contexts: Sentences, reader: Tokeniser) -> Sentences:
    """Return each source followed by a reserved token and its context, if it has any."""
    if not len(contexts.tokens):
        return sources
    if not reader.tags:
        raise StepError("This model cannot be shown context: it has no token to spare as a mark.")
    return Sentences.of(
        [
            [*source, reader.tags[-1], *context] if source and context else source
            for source, context in zip(sources, contexts, strict=True)
        ]
    )
