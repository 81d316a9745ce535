import functools
import itertools
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from random_backbones import ROUTE, random_backbone

from damt_bench.methods.engines.neural.decoding import search
from damt_bench.methods.engines.neural.decoding.search import beam_search, greedy_search
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.scorer import Scores
from damt_bench.methods.engines.neural.sentences import Sentences

END, A, B = 0, 1, 2
ONE, SEEDS = Sentences.of([[0]]), st.integers(0, 10_000)


class TableScorer:
    """`chances(source token, prefix)` gives the next token's probabilities."""

    end = END

    def __init__(self, chances):
        self.chances = chances

    def start(self, sources):
        self.rows = [(source[0], ()) for source in sources]

    def step(self, previous):
        if previous is not None:
            grown = zip(self.rows, previous.tolist(), strict=True)
            self.rows = [(source, (*prefix, token)) for (source, prefix), token in grown]
        table = np.array([self.chances(*row) for row in self.rows], np.float32)
        return Scores(torch.from_numpy(table).log(), torch.zeros(len(table), 1))

    def reorder(self, rows):
        self.rows = [self.rows[row] for row in rows.tolist()]


def garden_path(source, prefix):
    # "A" ends with 0.6 x 0.4 = 0.24, and "B" with 0.39 x 0.9 = 0.35.
    table = {(): [0.01, 0.6, 0.39], (A,): [0.4, 0.35, 0.25], (B,): [0.9, 0.05, 0.05]}
    return table.get(prefix, [0.98, 0.01, 0.01])


def random_chances(seed):
    return lambda source, prefix: np.random.default_rng(
        (seed, source, len(prefix), *prefix)
    ).dirichlet([1, 2, 2])


def test_beam_search_finds_what_greedy_search_misses():
    assert list(greedy_search(TableScorer(garden_path), ONE, np.array([5]))) == [[A]]
    assert list(beam_search(TableScorer(garden_path), ONE, np.array([5]), 2)) == [[B]]


def test_the_length_penalty_decides_between_short_and_long():
    # Ending at once has 0.4. "A" has 0.6 x 0.5 = 0.3, but 0.55 for each of its two tokens.
    scorer = TableScorer(lambda _, prefix: [0.5, 0.3, 0.2] if prefix else [0.4, 0.6, 1e-9])
    assert list(beam_search(scorer, ONE, np.array([5]), 2, length_penalty=0)) == [[]]
    assert list(beam_search(scorer, ONE, np.array([5]), 2, length_penalty=1)) == [[A]]


def test_search_goes_on_while_a_live_output_can_win():
    # Two poor outputs have ended by the second step, while "A A A" is all but certain.
    scorer = TableScorer(lambda _, seen: [0.06, 0.9, 0.04] if len(seen) < 3 else [0.98, 0.01, 0.01])
    assert list(beam_search(scorer, ONE, np.array([9]), 2, stop="count")) == [[A]]
    assert list(beam_search(scorer, ONE, np.array([9]), 2, stop="bound")) == [[A, A, A]]


@given(SEEDS, st.sampled_from([0.0, 1.0]))
def test_stopping_at_the_bound_equals_never_stopping(seed, penalty):
    chances, live, ended = random_chances(seed), [(0.0, ())], []
    for length in range(8):
        grown = [(s + math.log(p), (*o, t)) for s, o in live for t, p in enumerate(chances(0, o))]
        grown.sort(reverse=True)
        for score, output in grown if length == 7 else grown[:2]:
            ended += [(score / (length + 1) ** penalty, output[:-1])] * (output[-1] == END)
        live = [it for it in grown if it[1][-1] != END][:2]
    (found,) = beam_search(TableScorer(chances), ONE, np.array([7]), 2, penalty)
    assert tuple(found) == max(ended)[1]


@given(SEEDS, st.sampled_from([1, 3]))
def test_every_output_has_its_least_length(seed, beam):
    scorer, sources = TableScorer(random_chances(seed)), Sentences.of([[n] for n in range(4)])
    least, limits = np.array([2, 0, 9, 4]), np.array([2, 12, 11, 9])
    search_with = functools.partial(beam_search, beam=beam) if beam > 1 else greedy_search
    lengths = search_with(scorer, sources, limits, least=least).lengths
    assert ((least <= lengths) & (lengths <= limits)).all()


@given(SEEDS)
def test_beam_one_equals_greedy_by_the_rule_of_stored_systems(seed):
    scorer, sources = TableScorer(random_chances(seed)), Sentences.of([[n] for n in range(5)])
    limits = np.array([1, 2, 12, 4, 9])
    greedy = greedy_search(scorer, sources, limits)
    assert list(beam_search(scorer, sources, limits, 1, stop="count")) == list(greedy)
    assert (greedy.lengths <= limits).all()


@given(SEEDS, st.sampled_from([0.0, 1.0]))
def test_a_beam_that_holds_everything_equals_exhaustive_search(seed, penalty):
    chances = random_chances(seed)

    def score(output):
        steps = enumerate((*output, END))
        total = sum(math.log(chances(0, output[:place])[token]) for place, token in steps)
        return total / (len(output) + 1) ** penalty

    outputs = [o for length in range(4) for o in itertools.product([A, B], repeat=length)]
    (found,) = beam_search(TableScorer(chances), ONE, np.array([3]), 40, penalty)
    assert tuple(found) == max(outputs, key=score)


@given(SEEDS)
def test_dropping_finished_rows_less_often_changes_nothing(seed):
    scorer, sources = TableScorer(random_chances(seed)), Sentences.of([[n] for n in range(4)])
    limits = np.array([2, 12, 4, 9])

    def both():
        found = greedy_search(scorer, sources, limits), beam_search(scorer, sources, limits, 3)
        return [list(outputs) for outputs in found]

    every_step = both()
    with pytest.MonkeyPatch.context() as as_on_a_gpu:
        as_on_a_gpu.setattr(search, "_sweep_due", lambda step, device: step % 8 == 7)
        assert both() == every_step


@pytest.mark.parametrize(("temperature", "share_of_a"), [(1.0, 0.75), (0.5, 0.9)])
def test_sampling_draws_by_the_probabilities(temperature, share_of_a):
    scorer, sources = TableScorer(lambda *_: [0, 0.75, 0.25]), Sentences.of([[0]] * 3000)

    def drawn(seed):
        return greedy_search(scorer, sources, np.ones(3000, int), temperature, seed).tokens

    assert np.mean(drawn(1) == A) == pytest.approx(share_of_a, abs=0.025)
    assert list(drawn(1)) == list(drawn(1)) != list(drawn(2))


@pytest.mark.parametrize("beam", [1, 3])
def test_lines_keep_their_places_whatever_the_batching(beam):
    backbone, lines = random_backbone(), ["ein", "", "viel längerer Satz hier", " ", "zwei drei"]
    together = backbone.generate(ROUTE, lines, DecodingSettings(beam=beam)).lines
    assert (
        together
        == backbone.generate(ROUTE, lines, DecodingSettings(beam=beam, batch_tokens=1)).lines
    )
    assert [bool(output) for output in together] == [True, False, True, False, True]
