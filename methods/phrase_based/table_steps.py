"""The steps that turn text into tables and language models."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import TypeVar

from damt_bench.base.context import StepError, step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.methods.engines.ngram.estimation import estimate
from damt_bench.methods.engines.ngram.mixture import Mixture
from damt_bench.methods.engines.ngram.model import NgramModel
from damt_bench.methods.engines.ngram.vocabulary import Vocabulary
from damt_bench.methods.engines.phrase.alignment.word_alignment import WordAlignment, align
from damt_bench.methods.engines.phrase.tables.combination import Mode, TranslationModel
from damt_bench.methods.engines.phrase.tables.counting import train_table
from damt_bench.methods.engines.phrase.tables.phrase_scores import SCORES
from damt_bench.methods.engines.phrase.tables.phrase_table import PhraseTable
from damt_bench.methods.engines.phrase.text import tokenising
from damt_bench.methods.engines.phrase.text.truecasing import Truecaser
from damt_bench.methods.engines.phrase.tokenised_text import TokenisedText

Item = TypeVar("Item")
AlignedParts = tuple[WordAlignment, list[int]]
"""An alignment of several corpora, and the line numbers at the borders of their parts."""


def learn_spacing(texts: Sequence[Text], language: str) -> list[str]:
    return tokenising.learn_spacing(chain(*texts), language)


def tokenise_source(text: Text) -> Text:
    return _rewritten(text, lambda line: tokenising.tokenise_source(line, text.language))


def tokenise_target(text: Text, spacing: tokenising.Spacing) -> Text:
    return _rewritten(text, lambda line: tokenising.tokenise(line, text.language, spacing))


def train_truecaser(texts: Sequence[Text]) -> Truecaser:
    return Truecaser.train(chain(*texts))


def truecase_text(text: Text, truecaser: Truecaser) -> Text:
    return _rewritten(text, truecaser.apply)


def align_words(corpora: Sequence[Parallel], max_sentence: int) -> AlignedParts:
    alignment, bounds = _align_what_fits(corpora, max_sentence)
    _warn_of_unaligned("training", len(alignment), sum(map(len, corpora)), max_sentence)
    return alignment, bounds


def _align_what_fits(corpora: Sequence[Parallel], max_sentence: int) -> AlignedParts:
    def fits(pair: tuple[str, str]) -> bool:
        return all(0 < len(line.split()) <= max_sentence for line in pair)

    kept: list[tuple[str, str]] = []
    bounds = [0]
    for corpus in corpora:
        pairs = iter(corpus)
        for size in [size for _, size in corpus.parts] or [len(corpus)]:
            kept += filter(fits, islice(pairs, size))
            bounds.append(len(kept))
    if not kept:
        raise StepError(
            f"No training pair has 1 to {max_sentence} tokens on both sides. "
            "Split the text into sentences, or raise phrase.max_sentence."
        )
    source, target = (TokenisedText.of(pair[side] for pair in kept) for side in (0, 1))
    del kept
    return align(source, target, step_context().threads), bounds


def _warn_of_unaligned(kind: str, aligned: int, total: int, max_sentence: int) -> None:
    if aligned < total:
        step_context().warn(
            f"{total - aligned:,} of {total:,} {kind} pairs give no phrases: a side is empty, or "
            f"has more tokens than phrase.max_sentence ({max_sentence:,})."
        )


def count_phrases(aligned: AlignedParts, first: int, stop: int, max_phrase: int) -> PhraseTable:
    """Return the table of the parts from `first` up to `stop`, where -1 is the end."""
    alignment, bounds = aligned
    part = alignment.part(bounds[first], bounds[stop])
    return train_table(part, max_phrase, step_context().threads)


def count_dev_phrases(
    corpora: Sequence[Parallel], dev: Parallel, max_sentence: int, max_phrase: int
) -> PhraseTable:
    """Return the dev set's table. Dev is too small to align alone, so the corpora join it."""
    alignment, bounds = _align_what_fits([*corpora, dev], max_sentence)
    _warn_of_unaligned("dev", bounds[-1] - bounds[-2], len(dev), max_sentence)
    return count_phrases((alignment, bounds), -2, -1, max_phrase)


def combine_tables(
    tables: Mapping[str, PhraseTable],
    reordering: Sequence[PhraseTable],
    mode: Mode,
    dev: PhraseTable | None,
) -> TranslationModel:
    """Combine the tables. The weights of a linear interpolation are fitted to `dev`."""
    filled = {name: table for name, table in tables.items() if len(table)}
    if not filled:
        raise StepError("The training pairs yield no phrase pair. Are they translations?")
    model = TranslationModel(filled, reordering, mode)
    if dev is not None:
        model = model.fitted(dev)
        for score, weights in zip(SCORES, model.weights, strict=True):
            step_context().notes[f"table weights, {score}"] = dict(
                zip(filled, weights, strict=True)
            )
    return model


def estimate_language(texts: Sequence[Text], order: int) -> NgramModel:
    return estimate(chain(*texts), order)


def mix_languages(domains: Mapping[str, Sequence[Text]], dev: Text, order: int) -> Mixture:
    vocabulary = Vocabulary.of(*chain(*domains.values()))
    models = [estimate(chain(*texts), order, vocabulary) for texts in domains.values()]
    mixture = Mixture.fit(models, dev)
    weights = dict(zip(domains, mixture.weights.tolist(), strict=True))
    step_context().notes["language model weights"] = weights
    return mixture


def _rewritten(text: Text, rewrite: Callable[[str], str]) -> Text:
    lines = map(rewrite, _with_progress(text, len(text)))
    return Text.write(lines, text.language, step_context().folder)


def _with_progress(items: Iterable[Item], total: int) -> Iterator[Item]:
    progress = step_context().progress
    for done, item in enumerate(items):
        if done % 5000 == 0:
            progress(done, total)
        yield item
