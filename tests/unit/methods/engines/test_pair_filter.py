import pytest

from damt_bench.base.context import StepContext, running
from damt_bench.base.corpus import Parallel, Text
from damt_bench.datasets.preparation.pair_filter import PairFilter, sound_pairs

TARGET = "The ferry leaves the harbour at noon"
FAULTS = {
    "Die Fähre verlässt den Hafen am Mittag": None,
    " ": "empty or unfinished",
    "the ferry  leaves the harbour at noon": "copied",
    "Die Fähre am Hafen am Hafen am Hafen": "looping",
    "Die Fähre verlässt den Hafenenenenenen": "looping",
    "Die Fähre": "lopsided",
    "Die Fähre verlässt den Hafen am Mittag, und niemand weiß, wann sie wieder da ist": "lopsided",
}


@pytest.mark.parametrize(("source", "fault"), FAULTS.items())
def test_each_fault_is_named(source, fault):
    assert PairFilter().fault(source, TARGET) == fault
    assert PairFilter(strict=False).fault(source, TARGET) == (None if source.strip() else fault)


def test_a_texts_own_repeats_and_short_labels_stay():
    assert (
        PairFilter().fault("Hurra, hurra, hurra, hurra!", "Hooray, hooray, hooray, hooray!") is None
    )
    assert PairFilter().fault("Weiter", "Go") is None


def test_lengths_are_judged_by_real_pairs_of_the_two_scripts(tmp_path):
    chinese = "渡轮中午离开港口"
    real = Parallel(Text.write([chinese], "zh", tmp_path), Text.write([TARGET], "en", tmp_path))
    assert PairFilter().fault(chinese, TARGET) == "lopsided"
    for pairs, made in [(real, []), (real.reversed(), []), (None, real)]:
        assert PairFilter.measured(pairs, made, "en", True).fault(chinese, TARGET) is None


def test_what_goes_is_counted(tmp_path):
    sources, targets = Text.write(FAULTS, "de", tmp_path), Text.write([TARGET] * 7, "en", tmp_path)
    with running(StepContext(tmp_path)) as context:
        assert list(sound_pairs(sources, targets, None, True)) == [(next(iter(FAULTS)), TARGET)]
    counts = {"empty or unfinished": 1, "copied": 1, "looping": 2, "lopsided": 2}
    left_out = {f"back-translated and left out as {fault}": n for fault, n in counts.items()}
    assert context.notes == {"back-translated": 7, **left_out}
    assert "6 of 7" in context.warnings[0]
