"""The steps that end in a system."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import chain, count

from sacrebleu.metrics.bleu import BLEU

from damt_bench.datasets.corpus import Parallel, Text
from damt_bench.datasets.languages import Pair
from damt_bench.datasets.normalisation import normalise
from damt_bench.datasets.writing import writing_of
from damt_bench.methods.engines.context import step_context
from damt_bench.methods.engines.criterion import dev_bleu
from damt_bench.methods.engines.phrase.combination import TranslationModel
from damt_bench.methods.engines.phrase.model import LanguageModel, Model
from damt_bench.methods.engines.phrase.settings import PhraseSettings
from damt_bench.methods.engines.phrase.tokenising import Spacing
from damt_bench.methods.engines.phrase.truecasing import Truecaser
from damt_bench.methods.engines.phrase.tuning import best, tune
from damt_bench.methods.phrase_based.system import PhraseSystem


def tune_system(
    translation: TranslationModel,
    language: dict[str, LanguageModel],
    truecaser: Truecaser,
    spacing: Spacing,
    dev: Parallel,
    references: Text,
    settings: PhraseSettings,
) -> PhraseSystem:
    """`references` is the target side of `dev`, tokenised and truecased."""
    context, model = step_context(), Model(translation, language)
    pair, start = Pair(dev.source.language, dev.target.language), model.start_weights()
    system = PhraseSystem(pair, truecaser, model, model.named(start), settings, spacing=spacing)
    text, sources, done = system.text, list(dev.source), count(1)
    split = bleu_splitter(pair.target)

    def judge(outputs: list[str]) -> float:
        """As the run will: on the finished text."""
        context.progress(next(done), settings.rounds + 1)
        return dev_bleu(map(text.finish, outputs, sources), dev.target, pair.target)

    candidates = system.look_up(list(map(text.prepare, sources)))
    rounds = tune(
        candidates,
        [" ".join(split(line)) for line in dev.target],
        start,
        settings,
        judge,
        context.seed,
        context.threads,
        lambda output, sentence: split(text.finish(output, sources[sentence])),
    )
    kept = best(rounds)
    weights = model.named(kept.weights)
    context.notes["feature weights"] = weights
    context.notes["dev BLEU"] = {"start weights": rounds[0].quality, "tuned": kept.quality}
    context.notes["out-of-vocabulary dev tokens (%)"] = {
        "source": 100 * candidates.unknown_rate,
        "reference": 100 * _unknown_rate(references, set(translation.spellings.values())),
    }
    return replace(system, weights=weights, dev_bleu=kept.quality)


def bleu_splitter(language: str) -> Callable[[str], list[str]]:
    """From a line to the words that `dev_bleu` counts in it."""
    tokeniser = BLEU(tokenize=writing_of(language).tokenize).tokenizer
    if not writing_of(language).spaced:
        return lambda line: list(tokeniser(normalise(line, language)).split())
    # Its rules stop at spaces, and an n-best list has the same few words over and over.
    split = lru_cache(maxsize=1 << 16)(lambda word: tokeniser(word).split())
    return lambda line: list(chain(*map(split, normalise(line, language).split())))


def best_translation_model(
    systems: Mapping[str, PhraseSystem], keys: Mapping[str, str]
) -> TranslationModel:
    return _best_on_dev("table method", systems, keys).translation


def best_language_models(
    systems: Mapping[str, PhraseSystem], keys: Mapping[str, str]
) -> dict[str, LanguageModel]:
    return _best_on_dev("language model method", systems, keys).language


def _best_on_dev(kind: str, systems: Mapping[str, PhraseSystem], keys: Mapping[str, str]) -> Model:
    scores = {name: system.dev_bleu for name, system in systems.items()}
    winner = max(scores, key=scores.__getitem__)
    context = step_context()
    context.notes.update({kind: winner, f"dev BLEU of each {kind}": scores})
    context.follows = keys[winner]
    return systems[winner].model


def _unknown_rate(text: Text, known: set[str]) -> float:
    unknown = [word not in known for line in text for word in line.split()]
    return sum(unknown) / max(len(unknown), 1)
