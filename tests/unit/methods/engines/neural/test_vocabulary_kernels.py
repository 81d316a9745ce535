import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from damt_bench.methods.engines.neural.kernels.vocabulary_kernels import (
    best_columns,
    log_softmax_in_place,
)
from damt_bench.methods.engines.neural.training.loss import cross_entropy

ROWS = st.builds(
    lambda seed, columns, spread: (
        spread * torch.randn(5, columns, generator=torch.Generator().manual_seed(seed))
    ),
    st.integers(0, 1000),
    st.integers(1, 300),
    st.sampled_from([0.0, 1.0, 30.0]),
)


@given(ROWS)
def test_log_softmax_is_torchs(logits):
    scores = logits.clone()
    log_softmax_in_place(scores.numpy())
    torch.testing.assert_close(scores, logits.log_softmax(1))


@pytest.mark.parametrize("threads", [1, 2], ids=["compiled", "torch"])
@given(logits=ROWS, smoothing=st.sampled_from([0.0, 0.1]))
def test_the_loss_and_its_gradients_are_torchs(threads, logits, smoothing):
    labels, before = torch.arange(5) % logits.shape[1], torch.get_num_threads()
    torch.set_num_threads(threads)
    ours = cross_entropy(logits.requires_grad_(), labels, smoothing)
    torch.set_num_threads(before)
    theirs = torch.nn.functional.cross_entropy(
        logits, labels, reduction="sum", label_smoothing=smoothing
    )
    torch.testing.assert_close(ours, theirs, rtol=1e-5, atol=1e-4)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in (ours, theirs)))


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_score_that_is_not_finite_shows_in_the_loss(value):
    logits = torch.zeros(2, 100)
    logits[1, 50] = value
    assert not cross_entropy(logits, torch.tensor([0, 0])).isfinite()


@given(ROWS, st.integers(1, 200))
def test_the_best_columns_are_those_of_a_stable_sort(scores, count):
    scores[scores < 0] = -np.inf
    count = min(count, scores.shape[1])
    expected = np.argsort(-scores.numpy(), stable=True)[:, :count]
    assert best_columns(scores.numpy(), count).tolist() == expected.tolist()
