import numpy as np
import pytest
import torch
from backbone_checks import check_scorer_agrees_with_predict
from random_backbones import ROUTE, fixture_batch, random_backbone

from damt_bench.base.models import hardware
from damt_bench.base.models.hardware import autocast
from damt_bench.methods.engines.neural.batches import Batch, Route
from damt_bench.methods.engines.neural.networks.transformer import attention
from damt_bench.methods.engines.neural.networks.transformer.compiled_scorer import CompiledScorer
from damt_bench.methods.engines.neural.networks.transformer.transformer_backbone import (
    TransformerBackbone,
)
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.training.loss import cross_entropy
from damt_bench.methods.engines.neural.training.low_rank import LowRank

STYLES = pytest.mark.parametrize("style", ["pre-norm", "xlm"])


@pytest.fixture(params=["compiled", "filled", "fused"])
def kernels(request, monkeypatch):
    """`fused` is the path that a GPU takes, and `filled` that of a CPU in bf16."""
    monkeypatch.setattr(attention, "is_compiled", lambda device: request.param != "fused")
    monkeypatch.setattr(hardware, "new_shapes_are_slow", lambda device: request.param == "filled")


def loss_and_gradients(backbone, batch):
    prediction = backbone.predict(batch)
    loss = cross_entropy(prediction.logits, prediction.labels, 0.1)
    return [loss, *torch.autograd.grad(loss, list(backbone.parameters()))]


@STYLES
@pytest.mark.parametrize("heads", [2, 8])
def test_our_attention_equals_torchs_forwards_and_backwards(style, heads, monkeypatch):
    backbone, batch = random_backbone(style=style, heads=heads), fixture_batch()
    ours = loss_and_gradients(backbone, batch)
    monkeypatch.setattr(attention, "is_compiled", lambda device: False)
    torch.testing.assert_close(ours, loss_and_gradients(backbone, batch), atol=2e-3, rtol=1e-3)


@pytest.fixture
def flash_on_the_cpu():
    """A plain twin of the CUDA kernel, under torch's own signature and rule of differentiation."""

    def plain(queries, keys, values, asking, asked, longest_asking, longest_asked, _, causal):
        assert asking.dtype == asked.dtype == torch.int32
        assert (asking.diff().max(), asked.diff().max()) == (longest_asking, longest_asked)
        runs = zip((queries, keys, values), (asking, asked, asked), strict=True)
        for query, key, value in zip(*(x.split(at.diff().tolist()) for x, at in runs), strict=True):
            scores = torch.einsum("qhw,khw->hqk", query, key) / query.shape[2] ** 0.5
            if causal:
                scores = scores + torch.full_like(scores, -torch.inf).triu(1)
            yield query, key, value, scores.softmax(2)

    def forward(*given):
        outputs = [torch.einsum("hqk,khw->qhw", w, value) for *_, value, w in plain(*given[:9])]
        return torch.cat(outputs), *(torch.empty(0) for _ in range(4))

    def backward(gradient, queries, keys, values, output, _, *rest):
        found, parts = [], gradient.split(rest[0].diff().tolist())
        for (q, k, v, w), part in zip(plain(queries, keys, values, *rest[:6]), parts, strict=True):
            to_weights = torch.einsum("qhw,khw->hqk", part, v)
            to_scores = w * (to_weights - (to_weights * w).sum(2, keepdim=True)) / q.shape[2] ** 0.5
            factors = (to_scores, k), (to_scores.mT, q), (w.mT, part)
            found.append([torch.einsum("hab,bhw->ahw", *pair) for pair in factors])
        return tuple(map(torch.cat, zip(*found, strict=True)))

    library = torch.library.Library("aten", "IMPL")
    library.impl("_flash_attention_forward", forward, "CPU")
    library.impl("_flash_attention_backward", backward, "CPU")
    yield
    library._destroy()


@STYLES
@pytest.mark.usefixtures("flash_on_the_cpu")
def test_the_call_of_flash_attention_on_unpadded_runs(style, monkeypatch):
    backbone, batch = random_backbone(style=style), fixture_batch()
    ours = loss_and_gradients(backbone, batch)
    monkeypatch.setattr(attention, "is_compiled", lambda device: False)
    monkeypatch.setattr(attention, "takes_unpadded", lambda *_: True)
    monkeypatch.delattr(attention, "scaled_dot_product_attention")
    torch.testing.assert_close(ours, loss_and_gradients(backbone, batch), atol=2e-3, rtol=1e-3)


def test_padding_sends_no_gradient_to_any_token():
    layout = attention.Layout(Sentences.of([[5], [5] * 9]), torch.device("cpu"))
    tokens = torch.ones(10, 2, 4, requires_grad=True)
    assert torch.equal(torch.autograd.grad(layout.padded(tokens).sum(), tokens)[0], tokens)


@STYLES
def test_filler_changes_neither_the_loss_nor_its_gradients(style, monkeypatch):
    backbone, batch = random_backbone(style=style), fixture_batch()
    plain = loss_and_gradients(backbone, batch)
    monkeypatch.setattr(hardware, "new_shapes_are_slow", lambda device: True)
    assert len(hardware.zero_padded(torch.ones(batch.target_tokens))) > batch.target_tokens
    torch.testing.assert_close(loss_and_gradients(backbone, batch), plain, atol=2e-3, rtol=1e-3)


def test_in_bf16_runs_of_tokens_have_few_lengths_and_little_filler():
    with autocast(torch.device("cpu"), "bf16"):
        lengths = {count: len(hardware.zero_padded(torch.ones(count))) for count in range(1, 4097)}
    assert len(set(lengths.values())) <= 80
    assert all(0 <= length - count < max(16, count / 16) for count, length in lengths.items())
    assert len(hardware.zero_padded(torch.ones(17))) == 17


@STYLES
@pytest.mark.usefixtures("kernels")
def test_cached_decoding_equals_uncached_through_reordering(style):
    backbone, sources = random_backbone(style=style), fixture_batch().source
    random, scorer = np.random.default_rng(0), backbone.scorer(ROUTE)
    origins, prefixes = np.arange(len(sources)), np.zeros((len(sources), 0), np.int64)
    with torch.no_grad():
        scorer.start(sources)
        scores = scorer.step(None)
        for length in range(1, 45):
            rows = random.integers(len(origins), size=random.integers(3, 9))
            tokens = random.integers(2, 400, size=len(rows))
            origins, prefixes = origins[rows], np.column_stack([prefixes[rows], tokens])
            scorer.reorder(torch.from_numpy(rows))
            scores = scorer.step(torch.from_numpy(tokens))
            whole = backbone.predict(Batch(ROUTE, sources.take(origins), Sentences.of(prefixes)))
            expected = whole.logits[length :: length + 1].log_softmax(1)
            torch.testing.assert_close(scores.log_probabilities, expected, atol=2e-4, rtol=0)


def test_the_compiled_scorer_serves_only_layers_that_it_can_read():
    backbone = random_backbone(encoder_feed_forward=False)
    for weight in backbone.parameters():  # The norms' too.
        torch.nn.init.normal_(weight, std=0.3)
    assert isinstance(backbone.scorer(ROUTE), CompiledScorer)
    check_scorer_agrees_with_predict(backbone)
    LowRank(2, 4.0, False).before(backbone)
    assert not isinstance(backbone.scorer(ROUTE), CompiledScorer)


@pytest.mark.usefixtures("kernels")
def test_a_sentence_is_scored_the_same_alone_and_in_a_batch():
    backbone, batch = random_backbone(), fixture_batch()
    alone = [backbone.predict(batch.take(np.array([row]))).logits for row in range(6)]
    torch.testing.assert_close(backbone.predict(batch).logits, torch.cat(alone), atol=1e-4, rtol=0)


def test_languages_and_route_vectors_reach_the_output(tmp_path):
    backbone, batch = random_backbone(), fixture_batch()

    def logits(*route):
        return backbone.predict(Batch(Route(*route), batch.source, batch.target)).logits

    plain = logits("de", "en")
    assert not torch.equal(plain, logits("en", "en"))
    assert not torch.equal(plain, logits("de", "de"))
    backbone.model.add_route_vectors()
    assert torch.equal(plain, logits("de", "en"))
    torch.nn.init.normal_(backbone.model.route_vectors)
    shifted = logits("de", "en")
    assert not torch.equal(shifted, logits("de", "en", "out"))
    assert not torch.equal(shifted, logits("de", "en", "in", "denoise"))
    backbone.save(tmp_path)
    assert torch.equal(shifted, TransformerBackbone.load(tmp_path).predict(batch).logits)


@pytest.mark.usefixtures("kernels")
def test_bf16_is_close_to_fp32():
    backbone, batch = random_backbone(), fixture_batch()
    exact = loss_and_gradients(backbone, batch)
    with autocast(backbone.device, "bf16"):
        prediction = backbone.predict(batch)
        loss = cross_entropy(prediction.logits, prediction.labels, 0.1)
    assert prediction.logits.dtype == torch.bfloat16
    assert loss.item() == pytest.approx(exact[0].item(), rel=0.01)
    rough = torch.autograd.grad(loss, list(backbone.parameters()))
    flat = [
        torch.cat([gradient.flatten() for gradient in gradients])
        for gradients in (rough, exact[1:])
    ]
    assert torch.cosine_similarity(*flat, dim=0) > 0.95
