import pytest
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.training.low_rank import LowRank


class Tied(nn.Module):
    hidden_matrices = Backbone.hidden_matrices

    def __init__(self, words=9, width=8):
        super().__init__()
        self.table, self.hidden = nn.Embedding(words, width), nn.Linear(width, width)
        self.output = nn.Linear(width, words)
        self.output.weight = self.table.weight

    def forward(self):
        return self.output(self.hidden(self.table(torch.arange(9))))


@pytest.mark.parametrize("embeddings", [False, True])
def test_only_a_low_rank_change_is_trained_and_merging_keeps_the_output(embeddings):
    torch.manual_seed(1)
    model, lora = Tied(), LowRank(rank=2, alpha=4, embeddings=embeddings)
    before, output = {name: t.clone() for name, t in model.state_dict().items()}, model()

    lora.before(model)
    assert model().equal(output)
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    assert sum(map(torch.numel, trained)) == 2 * (8 + 8) + embeddings * 2 * (9 + 8)
    for parameter in trained:
        nn.init.normal_(parameter)
    output = model()
    lora.after(model)

    assert model().allclose(output, atol=1e-3)
    assert model.output.weight is model.table.weight
    changes = {name: t - before.pop(name) for name, t in model.state_dict().items()}
    assert not before
    assert torch.linalg.matrix_rank(changes["hidden.weight"], atol=1e-4) == 2
    assert torch.linalg.matrix_rank(changes["table.weight"], atol=1e-4) == 2 * embeddings
    assert not changes["hidden.bias"].any()


def cost_of_an_update(model):
    """Operations in products, and the bytes of what is kept for the backward pass."""
    own, kept = {weight.data_ptr() for weight in model.parameters()}, []

    def keep(tensor):
        kept.append(0 if tensor.data_ptr() in own else tensor.nbytes)
        return tensor

    with FlopCounterMode(display=False) as counter:
        with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
            loss = model().sum()
        loss.backward()
    return counter.get_total_flops(), sum(kept)


def test_it_takes_less_work_than_full_training_and_builds_no_full_matrix():
    full, _ = cost_of_an_update(Tied(words=500, width=256))
    LowRank(rank=2, alpha=4, embeddings=True).before(model := Tied(words=500, width=256))
    operations, kept = cost_of_an_update(model)
    assert operations < 0.7 * full
    assert kept < 256 * 256 * 4 / 4


@pytest.mark.parametrize("autocast", [False, True])
def test_float32_factors_train_over_frozen_bf16_weights(autocast):
    torch.manual_seed(1)
    model, lora = Tied().bfloat16(), LowRank(rank=2, alpha=4, embeddings=True)
    lora.before(model)
    factors = [weight for weight in model.parameters() if weight.requires_grad]
    for factor in factors:
        nn.init.normal_(factor, std=0.1)
    with torch.autocast("cpu", torch.bfloat16, autocast):
        output = model()
    output.float().square().sum().backward()
    assert all(factor.grad.dtype == torch.float32 and factor.grad.any() for factor in factors)
    lora.after(model)
    assert {weight.dtype for weight in model.parameters()} == {torch.bfloat16}
    torch.testing.assert_close(model(), output, atol=0.1, rtol=0.05)
