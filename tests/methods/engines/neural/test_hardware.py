import pytest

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
