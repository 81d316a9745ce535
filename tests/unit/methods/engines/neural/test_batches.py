import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from damt_bench.methods.engines.neural.batches import Batch, Route, Sampler
from damt_bench.methods.engines.neural.sentences import Sentences

ROWS = st.lists(st.lists(st.integers(2, 99), max_size=8), min_size=1, max_size=12)
SIZES = st.lists(st.integers(1, 40), min_size=1, max_size=60).map(np.array)


@given(ROWS)
def test_sentences_behave_like_lists(rows):
    sentences = Sentences.of(rows)
    assert list(sentences) == rows
    assert list(sentences.take(np.arange(len(rows))[::-1])) == rows[::-1]
    assert list(sentences.truncated(3)) == [row[:3] for row in rows]
    assert list(sentences.framed([0, 1], [1])) == [[0, 1, *row, 1] for row in rows]


@given(ROWS, st.integers(1, 5))
def test_splitting_keeps_every_pair(rows, parts):
    batch = Batch(Route("a", "b"), Sentences.of(rows), Sentences.of([row[::-1] for row in rows]))
    pieces = batch.split(parts)
    assert len(pieces) <= parts
    pairs = [pair for piece in pieces for pair in zip(piece.source, piece.target, strict=True)]
    assert sorted(pairs) == sorted(zip(batch.source, batch.target, strict=True))


@given(SIZES, st.integers(16, 100), st.sampled_from([1, 4]), st.integers(0, 50))
def test_a_batch_depends_on_its_number_alone(sizes, tokens, pool, number):
    used, fresh = (Sampler(np.arange(len(sizes)), sizes, tokens, pool, (7,)) for _ in range(2))
    for earlier in range(number):
        assert len(used.rows(earlier))
    assert list(used.rows(number)) == list(fresh.rows(number))


@given(SIZES, st.integers(40, 100))
def test_each_pass_sees_each_sentence_once_in_batches_of_the_size(sizes, tokens):
    sampler = Sampler(np.arange(len(sizes)), sizes, tokens, 1, (7,))
    batches = [sampler.rows(number) for number in range(2 * sizes.sum() // tokens + 1)]
    assert all(abs(sizes[rows].sum() - tokens) < sizes.max() for rows in batches)
    for one_pass in np.concatenate(batches)[: 2 * len(sizes)].reshape(2, -1):
        assert sorted(one_pass) == list(range(len(sizes)))
