import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from damt_bench.methods.engines.neural.kernels.product_kernels import add_product, packed
from damt_bench.methods.engines.neural.networks.encoder.int8_linear import Int8Linear, has_int8

needs_int8 = pytest.mark.skipif(not has_int8(torch.device("cpu")), reason="It is for x86.")


@given(st.integers(1, 11), st.integers(1, 40), st.integers(1, 70))
def test_a_packed_product_is_numpys(count, inputs, outputs):
    draw = np.random.default_rng(0).standard_normal
    rows, weight, into = (
        draw(shape, np.float32) for shape in ((count, inputs), (outputs, inputs), (count, outputs))
    )
    expected = into + rows @ weight.T
    np.testing.assert_allclose(add_product(into, rows, packed(weight)), expected, atol=1e-4)


@needs_int8
@torch.no_grad()
def test_int8_is_near_the_float_result_and_the_same_in_any_batch():
    torch.manual_seed(0)
    layer, states = (
        torch.nn.Linear(64, 48),
        torch.randn(37, 64) * torch.logspace(-2, 2, 37)[:, None],
    )
    states[5] = 0
    found, expected = Int8Linear(layer)(states), layer(states)
    assert ((found - expected).norm(dim=1) < 0.02 * expected.norm(dim=1)).all()
    assert torch.equal(Int8Linear(layer)(states[3:6]), found[3:6])


@needs_int8
@torch.no_grad()
def test_the_largest_products_do_not_overflow():
    layer = torch.nn.Linear(256, 4)
    layer.weight.fill_(1)
    torch.testing.assert_close(Int8Linear(layer)(torch.ones(2, 256)), layer(torch.ones(2, 256)))
