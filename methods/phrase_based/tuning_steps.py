"""The steps that end in a system."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import count

from sacrebleu.metrics.bleu import BLEU

from damt_bench.datasets.corpus import Parallel, Text
from damt_bench.datasets.languages import Pair
from damt_bench.methods.engines.context import step_context
from damt_bench.methods.engines.phrase.candidates import Candidates
from damt_bench.methods.engines.phrase.combination import TranslationModel
from damt_bench.methods.engines.phrase.model import LanguageModel, Model
from damt_bench.methods.engines.phrase.settings import PhraseSettings
from damt_bench.methods.engines.phrase.truecasing import Truecaser
from damt_bench.methods.engines.phrase.tuning import best, tune
from damt_bench.methods.phrase_based.system import PhraseSystem


def tune_system(
    translation: TranslationModel,
    language: dict[str, LanguageModel],
    truecaser: Truecaser,
    dev: Parallel,
    references: Text,
    settings: PhraseSettings,
) -> PhraseSystem:
    """`references` is the target side of `dev`, tokenised and truecased."""
    context, model = step_context(), Model(translation, language)
    pair, start = Pair(dev.source.language, dev.target.language), model.start_weights()
    system = PhraseSystem(pair, truecaser, model, model.named(start), settings)
    sources, done = list(dev.source), count(1)
    metric = BLEU(force=True, references=[list(dev.target)])

    def judge(outputs: list[str]) -> float:
        """As the run will: on the finished text."""
        context.progress(next(done), settings.rounds + 1)
        return float(metric.corpus_score(list(map(system.finish, outputs, sources)), None).score)

    candidates = Candidates.look_up(model, list(map(system.prepare, sources)))
    rounds = tune(
        candidates, list(references), start, settings, judge, context.seed, context.threads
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
