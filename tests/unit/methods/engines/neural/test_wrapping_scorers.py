import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from damt_bench.methods.engines.neural.decoding import datastore
from damt_bench.methods.engines.neural.decoding.datastore import Datastore, NeighbourScorer
from damt_bench.methods.engines.neural.decoding.fusion import NgramScorer
from damt_bench.methods.engines.neural.decoding.mixed_scorer import (
    MixedScorer,
    log_linear_weights,
    sketch,
)
from damt_bench.methods.engines.neural.scorer import Scores
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.ngram.subwords import SubwordModel


class Fixed:
    end = 0

    def __init__(self, *probabilities):
        self.probabilities = torch.tensor([probabilities])

    def step(self, previous):
        return Scores(self.probabilities.log(), torch.zeros(1, 1))


def first_probabilities(scorer):
    return scorer.step(None).log_probabilities.exp()[0].tolist()


def test_mixtures_give_hand_worked_probabilities():
    parts = [Fixed(0.8, 0.2, 0.0), Fixed(0.2, 0.2, 0.6), Fixed(0.5, 0.25, 0.25)]
    linear = MixedScorer(parts, [0.5, 0.25, 0.25], "linear")
    assert first_probabilities(linear) == pytest.approx([0.575, 0.2125, 0.2125])
    log_linear = MixedScorer(parts, [0.5, 0.5, 0], "log-linear")
    assert first_probabilities(log_linear) == pytest.approx([2 / 3, 1 / 3, 0])
    without_the_zero = MixedScorer(parts, [0, 0, 2], "log-linear")
    assert first_probabilities(without_the_zero) == pytest.approx([2 / 3, 1 / 6, 1 / 6])


@pytest.mark.parametrize("truth", [(0.3, 0.9), (1.2, 0.0)])
def test_log_linear_weights_are_recovered_from_a_sketch(truth):
    random = torch.Generator().manual_seed(1)
    scores = (3 * torch.randn(1500, 1000, 2, generator=random)).log_softmax(1)
    labels = torch.multinomial((scores @ torch.tensor(truth)).softmax(1), 1, generator=random)[:, 0]
    sketches = [sketch(*part) for part in zip(scores.split(500), labels.split(500), strict=True)]
    _, kept, counts = sketches[0]
    assert kept.shape[1] < 200
    assert counts.exp().sum() == pytest.approx(1000)
    assert log_linear_weights(sketches) == pytest.approx(truth, abs=0.05)


def test_the_ngram_scorer_follows_reordered_rows():
    model = SubwordModel.estimate([[1, 2], [3, 4]] * 5, size=5, end=0, order=3)
    scorer = NgramScorer(model, torch.device("cpu"))
    scorer.start(Sentences.of([[1], [1]]))
    scorer.step(None)
    assert scorer.step(torch.tensor([1, 3])).log_probabilities.argmax(1).tolist() == [2, 4]
    scorer.reorder(torch.tensor([1, 1, 0]))
    found = scorer.step(torch.tensor([4, 2, 2])).log_probabilities
    for row, tokens in zip(found, [(3, 4), (3, 2), (1, 2)], strict=True):
        state = model.start(1)
        for token in tokens:
            state = model.advance(state, np.array([token]))
        assert row.tolist() == model.log_probabilities(state)[0].tolist()


@given(st.integers(1, 40), st.integers(1, 9), st.integers(1, 12))
def test_search_by_blocks_finds_the_true_neighbours(entries, queries, count):
    random = torch.Generator().manual_seed(entries)
    keys, states = (torch.randn(rows, 4, generator=random) for rows in (entries, queries))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(datastore, "_KEY_BLOCK", 7)
        patch.setattr(datastore, "_QUERY_BLOCK", 4)
        found = Datastore(keys, keys.square().sum(1), torch.arange(entries)).nearest(states, count)
    distances, places = (states[:, None] - keys).square().sum(2).sort(1)
    assert found.tokens.equal(places[:, :count])
    assert found.distances.allclose(distances[:, :count], atol=1e-4)


@pytest.mark.parametrize("weight", [0, 0.25, 1])
def test_neighbours_vote_by_distance(tmp_path, weight):
    # With squared distances 0, 1 and 1, and this temperature, the votes are 2:1:1.
    keys, tokens = torch.tensor([[0.0], [1.0], [-1.0], [9.0]]), torch.tensor([1, 1, 2, 0])
    Datastore.write(zip(keys.split(3), tokens.split(3), strict=True), tmp_path).save(tmp_path)
    own = Fixed(0.5, 0.3, 0.2)
    scorer = NeighbourScorer(own, Datastore.load(tmp_path), 3, 1 / np.log(2), weight)
    expected = (1 - weight) * np.array([0.5, 0.3, 0.2]) + weight * np.array([0, 0.75, 0.25])
    assert first_probabilities(scorer) == pytest.approx(expected)


def test_a_saved_datastore_keeps_no_trace_of_its_order_and_finds_the_same(tmp_path):
    random = torch.Generator().manual_seed(1)
    keys, tokens = torch.randn(500, 8, generator=random), torch.randint(9, (500,), generator=random)
    stored = []
    for name, order in (("a", torch.arange(500)), ("b", torch.randperm(500, generator=random))):
        (folder := tmp_path / name).mkdir()
        made = Datastore.write([(keys[order], tokens[order])], tmp_path)
        made.save(folder)
        stored.append({path.name: path.read_bytes() for path in folder.iterdir()})
    assert stored[0] == stored[1]
    queries = torch.randn(20, 8, generator=random)
    torch.testing.assert_close(Datastore.load(folder).nearest(queries, 5), made.nearest(queries, 5))
