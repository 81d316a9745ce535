import pytest
import torch
from torch import nn

from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.training.low_rank import LowRank


class Tied(nn.Module):
    hidden_matrices = Backbone.hidden_matrices

    def __init__(self):
        super().__init__()
        self.table, self.hidden, self.output = nn.Embedding(9, 8), nn.Linear(8, 8), nn.Linear(8, 9)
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

    assert model().allclose(output)
    assert model.output.weight is model.table.weight
    changes = {name: t - before.pop(name) for name, t in model.state_dict().items()}
    assert not before
    assert torch.linalg.matrix_rank(changes["hidden.weight"], atol=1e-4) == 2
    assert torch.linalg.matrix_rank(changes["table.weight"], atol=1e-4) == 2 * embeddings
    assert not changes["hidden.bias"].any()
