import pytest
from hypothesis import given
from hypothesis import strategies as st

from damt_bench.metrics.metric import Metric
from damt_bench.metrics.metric_registry import metric_named
from damt_bench.scoring.judgement import Difference, Finding, Judgement


def judgement(low, high, p, direction=1, sentences=500):
    return Judgement(Difference((low + high) / 2, low, high, p, 0.5), p, direction, 1.0, sentences)


@pytest.mark.parametrize(
    ("found", "answer"),
    [
        (judgement(1, 3, 0.01), "better"),
        (judgement(1, 3, 0.01, direction=-1), "worse"),
        (judgement(-0.4, -0.2, 0.01), "worse"),
        (judgement(-0.9, 0.5, 0.5), "equal"),
        (judgement(-0.9, 0.5, 0.5, sentences=20), "undecided"),
        (judgement(-90, 1, 0.07), "undecided"),
    ],
)
def test_there_are_three_answers(found, answer):
    assert found.answer == answer


@given(st.floats(-5, 5), st.floats(0, 5), st.floats(0, 1), st.floats(0.01, 5))
def test_noise_never_decides_a_question(low, width, p, deviation):
    before = judgement(low, low + width, p)
    after = before.with_noise(deviation)
    assert after.p >= before.p
    assert before.answer is not Finding.UNDECIDED or after.answer is Finding.UNDECIDED


def test_a_point_is_a_hundredth_of_a_metrics_scale():
    assert [metric_named(name).point(0.5) for name in ("bleu", "ter", "comet")] == [1, 1, 0.01]
    assert Metric().point(40) == 1
