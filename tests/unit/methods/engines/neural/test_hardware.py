import pytest
import torch

from damt_bench.base.context import StepContext, running
from damt_bench.base.models import hardware


@pytest.mark.parametrize(
    ("features", "fast"),
    [
        pytest.param({"avx512bf16", "sse4a"}, True, id="Zen 4"),
        pytest.param({"sse4a"}, False, id="Zen 3"),
        pytest.param({"avx512bf16", "amx-bf16"}, True, id="Intel with AMX"),
        pytest.param({"avx512bf16"}, False, id="Intel without AMX"),
        pytest.param(set(), False, id="unknown"),
    ],
)
def test_bf16_is_chosen_only_on_processors_where_it_is_faster(monkeypatch, features, fast):
    monkeypatch.setattr(hardware, "get_host_cpu_features", lambda: dict.fromkeys(features, True))
    assert hardware.has_fast_bf16.__wrapped__("cpu") is fast


@pytest.mark.parametrize(
    ("built", "card", "cure"),
    [
        ("sm_75 sm_80 sm_90 sm_120 compute_120", (7, 0), "cu126"),
        ("sm_75 sm_80 sm_90 sm_120 compute_120", (6, 1), "cu126"),
        ("sm_75 sm_80 sm_90 sm_120 compute_120", (8, 9), None),
        ("sm_50 sm_60 sm_70 sm_90", (6, 1), None),
        ("sm_50 sm_60 sm_70 sm_90", (12, 0), "newer CUDA"),
        ("sm_80 sm_90a compute_90", (12, 0), None),
        ("gfx90a gfx942", (9, 4), None),
    ],
)
def test_a_card_without_kernels_is_named_and_not_used(monkeypatch, tmp_path, built, card, cure):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_arch_list", built.split)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: card)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Old Card")
    with running(StepContext(tmp_path)) as context:
        assert hardware.best_device().type == ("cpu" if cure else "cuda")
    assert [cure in said and "Old Card" in said for said in context.warnings] == [True] * bool(cure)


def test_only_an_accelerator_error_for_want_of_memory_is_survived():
    def fail(message):
        raise getattr(torch, "AcceleratorError", RuntimeError)(f"CUDA error: {message}")

    assert hardware.unless_out_of_memory(lambda: fail("out of memory")) is None
    with pytest.raises(RuntimeError, match="illegal"):
        hardware.unless_out_of_memory(lambda: fail("an illegal memory access was encountered"))
