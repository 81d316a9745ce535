"""The steps that tune a system's weights, and that choose among tuned systems."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import chain, count

from sacrebleu.metrics.bleu import BLEU

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Text
from damt_bench.base.stored_values import Stored
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.normalisation import normalise
from damt_bench.datasets.text.sentence_splitting import sentences_in
from damt_bench.datasets.text.writing import writing_of
from damt_bench.methods.engines.phrase.decoding.log_linear_model import (
    LanguageModel,
    LogLinearModel,
)
from damt_bench.methods.engines.phrase.phrase_settings import PhraseSettings
from damt_bench.methods.engines.phrase.tables.combination import TranslationModel
from damt_bench.methods.engines.phrase.text.tokenising import Spacing
from damt_bench.methods.engines.phrase.text.truecasing import Truecaser
from damt_bench.methods.engines.phrase.tuning.rounds import best, tune
from damt_bench.methods.phrase_based.phrase_system import PhraseSystem
from damt_bench.metrics.criterion import Judge

StoredSystems = Mapping[str, Stored[PhraseSystem]]


def tune_system(
    translation: TranslationModel,
    language: dict[str, LanguageModel],
    truecaser: Truecaser,
    spacing: Spacing,
    judge: Judge,
    references: Text,
    settings: PhraseSettings,
    split_sentences: bool,
) -> PhraseSystem:
    """Tune on the judge's pairs. `references` is their target side, tokenised and truecased."""
    context, model, dev = step_context(), LogLinearModel(translation, language), judge.dev
    pair, start = Pair(dev.source.language, dev.target.language), model.start_weights()
    system = PhraseSystem(pair, truecaser, model, model.named(start), settings, spacing=spacing)
    text, sources, done = system.text, list(dev.source), count(1)
    split = bleu_splitter(pair.target)

    def quality(outputs: list[str]) -> float:
        """Score the finished text, as the run will."""
        context.progress(next(done), settings.rounds + 1)
        return judge.score(map(text.finish, outputs, sources))

    candidates = system.look_up(list(map(text.prepare, sources)))
    rounds = tune(
        candidates,
        [" ".join(split(line)) for line in dev.target],
        start,
        settings,
        quality,
        context.seed,
        context.threads,
        lambda output, sentence: split(text.finish(output, sources[sentence])),
    )
    kept = best(rounds)
    weights = model.named(kept.weights)
    system, score = replace(system, weights=weights, split_sentences=split_sentences), kept.quality
    if split_sentences and any(len(sentences_in(line, pair.source)) > 1 for line in sources):
        # N-best lists are of whole lines, as references are. Systems are compared as they are used.
        score = judge.score(system.translate(sources))
    context.notes["feature weights"] = weights
    context.notes[judge.title] = {"start weights": rounds[0].quality, "tuned": kept.quality}
    context.notes["out-of-vocabulary dev tokens (%)"] = {
        "source": 100 * candidates.unknown_rate,
        "reference": 100 * _unknown_rate(references, set(translation.spellings.values())),
    }
    return replace(system, dev_bleu=score)


def bleu_splitter(language: str) -> Callable[[str], list[str]]:
    """Return a function that splits a line into the words that BLEU counts."""
    tokeniser = BLEU(tokenize=writing_of(language).tokenize).tokenizer
    if not writing_of(language).spaced:
        return lambda line: list(tokeniser(normalise(line, language)).split())
    # Its rules stop at spaces, and an n-best list has the same few words over and over.
    split = lru_cache(maxsize=1 << 16)(lambda word: tokeniser(word).split())
    return lambda line: list(chain(*map(split, normalise(line, language).split())))


def best_translation_model(systems: StoredSystems, judge: Judge) -> TranslationModel:
    return _best_model("table method", systems, judge).translation


def best_language_models(systems: StoredSystems, judge: Judge) -> dict[str, LanguageModel]:
    return _best_model("language model method", systems, judge).language


def _best_model(kind: str, systems: StoredSystems, judge: Judge) -> LogLinearModel:
    scores = {name: system.load().dev_bleu for name, system in systems.items()}
    best = systems[judge.best(kind, scores)]
    step_context().follows = best.key
    return best.load().model


def _unknown_rate(text: Text, known: set[str]) -> float:
    unknown = [word not in known for line in text for word in line.split()]
    return sum(unknown) / max(len(unknown), 1)
