"""The phrase-based methods, by what their tables and language models say of single words."""

from dataclasses import replace

import numpy as np

from damt_bench.base.segments import Translation
from damt_bench.methods.engines.ngram import mixture
from damt_bench.methods.engines.phrase.keys import phrase_keys, word_keys
from damt_bench.methods.engines.phrase.tables.combination import TranslationModel
from damt_bench.methods.phrase_based import (
    basic,
    best,
    fillup,
    linear,
    lm_loglinear,
    loglinear,
    selection_steps,
)
from damt_bench.methods.phrase_based.phrase_method import PhraseMethod
from damt_bench.methods.phrase_based.phrase_system import PhraseSystem
from mechanisms.built import NOUNS
from mechanisms.monolingual import SYNTHETIC, share_translated
from mechanisms.registry import mechanism, replaced
from mechanisms.selection import holds_the_hidden_lines, unranked


def features(it, word):
    """Of each option that the decoder gets for translating the one word as the other."""
    model = it.system.model.translation
    source, target = (phrase_keys(word_keys([side])[None]) for side in word)
    return [
        dict(zip(model.features, row, strict=True))
        for pairs, scores in model.options(source)
        for row in scores[pairs.target_keys == target]
    ]


def probability(it, kind):
    """The mean p(t|s) of such nouns' in-domain translations."""
    options = (features(it, word) for word in NOUNS[kind])
    return np.mean([np.exp(found[0]["p(t|s)"]) if found else 0 for found in options])


def leans_in_domain(it):
    return probability(it, "shifted") > 1.5 * probability(it.others["pb-concat"], "shifted")


def fit(it, language_model, kind):
    """Its mean score for the words of the test lines that have such a noun."""
    words = {word.en for word in NOUNS[kind]}
    lines = [line for line in it.data.in_test.pairs.target if words & set(line.split())]
    return it.system.model.language[language_model].word_scores(lines).mean()


def as_concatenation(method, *parts):
    def switch_off(monkeypatch):
        for part in parts:
            monkeypatch.setattr(method, part, getattr(PhraseMethod, part))

    return switch_off


@mechanism("pb-in", off=as_concatenation(basic.PbIn, "domains", "reads", "optional"))
def knows_only_the_in_domain(it):
    assert (probability(it, "general"), it.recall("general")) == (0, 0)
    assert min(it.recall("new"), it.recall("shifted")) > 0.5


@mechanism("pb-out", off=as_concatenation(basic.PbOut, "domains", "reads", "optional"))
def knows_only_the_out_domain(it):
    assert (probability(it, "new"), it.recall("new")) == (0, 0)
    assert it.recall("general") > 0.5


@mechanism("pb-concat", off=replaced(basic.PbConcat, "domains", ("out",)))
def counts_each_domain_by_its_size(it):
    assert min(it.recall("new"), it.recall("general")) > 0.5
    assert 0.02 < probability(it, "shifted") < 0.4


def copied(system, segments, search=None):
    return [Translation(segment.text) for segment in segments]


COPYING = replaced(PhraseSystem, "decode", copied)


@mechanism("pb-back", off=COPYING)
def counts_phrases_of_its_own_back_translations(it):
    assert probability(it, "rare") > 1.2 * probability(it.others["pb-out"], "rare")
    assert it.recall("general") > 0.5


@mechanism("pb-loglinear", off=as_concatenation(loglinear.PbLoglinear, "translation_model"))
def gets_an_option_from_each_table(it):
    assert {len(features(it, word)) for word in NOUNS["rare"]} == {2}
    assert min(it.recall("new"), it.recall("general")) > 0.5


@mechanism("pb-fillup", off=as_concatenation(fillup.PbFillup, "translation_model"))
def takes_only_what_the_in_domain_lacks(it):
    assert leans_in_domain(it)
    origins = {kind: features(it, NOUNS[kind][0])[0]["from out"] for kind in ("rare", "general")}
    assert origins == {"rare": 0, "general": 1}


def weights_the_in_domain_up(it, tables=2):
    assert len(it.system.model.translation.tables) == tables
    assert leans_in_domain(it)
    assert it.recall("general") > 0.5


UNFITTED = replaced(
    TranslationModel,
    "fitted",
    lambda model, _: replace(model, weights=[[1.0] * len(model.tables)] * 4),
)
mechanism("pb-linear2", off=UNFITTED)(weights_the_in_domain_up)


@mechanism("pb-linear-n", off=replaced(linear.PbLinearN, "tables", linear.PbLinear2.tables))
def weights_each_out_domain_by_its_use(it):
    weights_the_in_domain_up(it, tables=3)
    weights = it.notes["table weights, p(t|s)"]
    assert weights["out (market)"] > weights["out (harbour)"]


@mechanism("pb-select", off=unranked(selection_steps, "axelrod"))
def has_a_table_of_the_pairs_hidden_in_the_pool(it):
    assert list(it.system.model.translation.tables) == ["in", "selected", "rest"]
    holds_the_hidden_lines(it.value_of(selection_steps.select_pairs)[1].target, it)


@mechanism("pb-lm-linear", off=replaced(mixture, "MAX_ROUNDS", 0))
def fits_the_mixture_to_dev(it):
    (model,) = it.system.model.language.values()
    assert 0.55 < model.weights[0] < 0.95


@mechanism("pb-lm-loglinear", off=as_concatenation(lm_loglinear.PbLmLoglinear, "language_models"))
def has_a_language_model_for_each_domain(it):
    assert set(it.system.model.language) == {"in", "out"}
    assert fit(it, "in", "new") > fit(it, "out", "new")
    assert fit(it, "in", "general") < fit(it, "out", "general")


@mechanism("pb-lm-select", off=unranked(selection_steps, "moore_lewis"))
def has_a_language_model_of_the_lines_hidden_in_the_pool(it):
    assert set(it.system.model.language) == {"in", "selected"}
    holds_the_hidden_lines(it.value_of(selection_steps.select_lines), it)


@mechanism(
    "pb-best", off=as_concatenation(best.PbBest, "translation_model", "language_models", "trials")
)
def joins_the_two_that_are_best_on_dev(it):
    own = it.system.model
    for kind, part in (("table method", "translation"), ("language model method", "language")):
        assert kind in it.notes
        scores = it.notes[f"dev BLEU by {kind}"]
        chosen = it.others[it.notes[kind]].system
        assert chosen.dev_bleu == max(scores.values())
        assert parts_of(own, part) == parts_of(chosen.model, part)


def parts_of(model, part):
    tables = model.translation
    return list(model.language) if part == "language" else (list(tables.tables), tables.mode)


@mechanism("rnn+pb-back", off=COPYING)
def trains_on_its_teachers_back_translations(it):
    assert it.lessons == {"Translate in-parallel", SYNTHETIC}
    assert share_translated(it.fed(SYNTHETIC)) > 0.7
    assert it.recall("new") > 0.5
