"""The mixtures. `finetune` forgets the general nouns, and `unadapted` lacks the domain's."""

from dataclasses import replace

import torch

from damt_bench.methods.engines.neural.decoding.mixed_scorer import MixedScorer
from damt_bench.methods.interpolation import fillup, weights
from mechanisms.registry import mechanism, replaced


def only_scorer(number):
    """Whatever weights are fitted, the search hears one scorer."""
    make = MixedScorer.__init__

    def made(it, scorers, _, mixing):
        make(it, [scorers[number]], [1], mixing)

    return replaced(MixedScorer, "__init__", made)


def has_the_best_of_both(it):
    assert it.gain("shifted") > 0.5
    assert it.gain("general", over="finetune") > 0.2


def hears_both_models(it, mixing):
    assert (it.system.mixing, min(it.system.weights) > 0.005) == (mixing, True)
    sources = list(it.data.in_test.pairs.source)
    for shares, kind in (([0.9, 0.1], "general"), ([0.1, 0.9], "shifted")):
        outputs = replace(it.system, weights=shares).translate(sources)
        assert it.recall(kind, outputs) > 0.6


@mechanism("interp-linear", off=only_scorer(-1))
def mixes_probabilities(it):
    hears_both_models(it, "linear")
    assert it.system.weights[1] > 0.5


@mechanism("interp-loglinear", off=only_scorer(-1))
def mixes_logarithms(it):
    hears_both_models(it, "log-linear")
    has_the_best_of_both(it)


@mechanism("interp-fillup", off=replaced(fillup, "GRID", (0.0,)))
def sends_uncovered_sentences_to_the_base_model(it):
    assert 0.4 < it.notes["share of dev sent in-domain"] < 0.95
    has_the_best_of_both(it)


@mechanism("interp-weights", off=replaced(weights, "GRID", (1.0,)))
def is_the_best_of_the_points_between_two_models(it):
    weight, whole = it.notes["in-domain weight"], it.others["finetune"].changes_from("unadapted")
    scores = it.notes.get("dev BLEU by in-domain weight", {})
    assert len(set(scores.values())) > 3
    assert scores[f"{weight:g}:"] == max(scores.values())
    for name, change in it.changes_from("unadapted").items():
        torch.testing.assert_close(change, weight * whole[name])


@mechanism("lm-fusion", off=only_scorer(0))
def prefers_the_domains_translations(it):
    assert it.system.weight > 0
    assert it.gain("rare") > 0.2
