"""Small random models over the fixture suite's text."""

import functools

import torch

from damt_bench.methods.engines.neural.batches import Batch, Route
from damt_bench.methods.engines.neural.networks.transformer.transformer_backbone import (
    TransformerBackbone,
)
from damt_bench.methods.engines.neural.neural_settings import ModelSettings
from damt_bench.methods.engines.neural.scorer import Scores
from damt_bench.methods.engines.neural.subword_vocabulary import SubwordVocabulary
from damt_bench.testing import fixture_task

ROUTE = Route("de", "en")


@functools.cache
def fixture_vocabulary():
    task = fixture_task()
    return SubwordVocabulary.learn([task.out_mono_source, task.out_mono_target], 400)


def random_backbone(seed=0, **shape):
    """No weight is zero, so every path through the model counts."""
    torch.manual_seed(seed)
    shape = {"width": 32, "heads": 2, "feed_forward": 48, **shape}
    backbone = TransformerBackbone(fixture_vocabulary(), ModelSettings(**shape), ["de", "en"])
    for matrix in backbone.hidden_matrices():
        torch.nn.init.normal_(matrix, std=0.3)
    return backbone.eval()


class ScriptedScorer:
    """Writes `script(source)`, a list of tokens, for each source."""

    def __init__(self, script):
        self.script, self.end, self.steps = script, fixture_vocabulary().end, 0

    def start(self, sources):
        self.left = [self.script(source) for source in sources]

    def step(self, previous):
        self.steps += 1
        scores = torch.full((len(self.left), len(fixture_vocabulary())), -50.0)
        scores[range(len(scores)), [(left or [self.end])[0] for left in self.left]] = 0
        self.left = [left[1:] for left in self.left]
        return Scores(scores, scores)

    def reorder(self, rows):
        self.left = [self.left[row] for row in rows.tolist()]


def scripted_backbone(script=list, **shape):
    """It trains as a random one does, but translates by the script: by default, it copies."""
    backbone = random_backbone(**shape)
    backbone.scorer = lambda route: ScriptedScorer(script)
    return backbone


def fixture_batch(lines=6):
    pairs, vocabulary = fixture_task().in_dev.pairs, fixture_vocabulary()
    sides = (vocabulary.encode(list(side)[:lines]) for side in (pairs.source, pairs.target))
    return Batch(ROUTE, *sides)
