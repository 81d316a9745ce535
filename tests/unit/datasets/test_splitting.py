import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from damt_bench.datasets.preparation.cleaning import pair_fault
from damt_bench.datasets.preparation.splitting import Part, SplitCandidates, cut


def split(group_sizes):
    """The parts and groups of pairs in groups of these sizes."""
    random = np.random.default_rng(0)
    groups = np.repeat(random.integers(1, 2**63, len(group_sizes), np.uint64), group_sizes)
    everything = np.ones(len(groups), bool)
    folded = random.integers(1, 2**63, (len(groups), 2), np.uint64)
    return cut(
        SplitCandidates(folded, groups, everything, everything), [Part.TEST, Part.DEV]
    ), groups


@given(st.lists(st.integers(1, 200), min_size=1, max_size=40))
def test_no_group_is_on_both_sides_of_a_cut_by_group(sizes):
    result, groups = split(sizes)
    training = np.isin(result.parts, [Part.A, Part.B])
    assert training.any()
    assert (result.parts == Part.TEST).any() or sum(sizes) < 10
    if result.by_group:
        sides = [training, result.parts == Part.DEV, result.parts == Part.TEST]
        assert sum(len(set(groups[side])) for side in sides) == len(sizes)


@pytest.mark.parametrize(
    ("pairs", "test", "dev"), [(320, 32, 16), (14_000, 1_000, 500), (100_000, 2_000, 2_000)]
)
def test_sizes(pairs, test, dev):
    counts = np.bincount(split([1] * pairs)[0].parts)
    half = (pairs - test - dev) // 2
    assert counts.tolist() == [0, half, half, dev, test]


def test_the_halves_keep_groups_whole():
    result, groups = split([7, 3, 20, 11, 5] * 20)
    assert not set(groups[result.parts == Part.A]) & set(groups[result.parts == Part.B])


def test_a_giant_group_stays_in_training():
    result, _ = split([5_000] + [20] * 60)
    assert result.by_group
    assert np.isin(result.parts[:5_000], [Part.A, Part.B]).all()


@pytest.mark.parametrize("sizes", [[500], [500, 500], [1, 1, 900], [20_000] * 3])
def test_groups_that_cannot_give_a_fair_cut_are_set_aside(sizes):
    result, _ = split(sizes)
    assert not result.by_group
    assert not (result.parts == Part.UNUSED).any()


@pytest.mark.parametrize(
    ("source", "target", "fault"),
    [
        ("", "a", "empty"),
        ("a " * 251, "b " * 251, "too long"),
        ("a" * 2_001, "b" * 2_000, "too long"),
        ("Ja", "Yes, and then a whole other sentence follows", "lopsided"),
        ("药" * 420, "薬" * 420, "too long"),
        ("药" * 400, "word " * 240, None),
        ("ยา" * 500, "word " * 200, None),
        ("药" * 60, "Take one tablet a day.", "lopsided"),
        ("ยา" * 10, "word " * 25, "lopsided"),
        ("药" * 40, "ยา" * 75, None),
        ("药" * 40, "слово " * 37, None),
        ("FAQ", "Häufig gestellte Fragen", None),
        (
            "政府昨天公布了新的经济政策",
            "The government announced its new economic policies yesterday.",
            None,
        ),
    ],
    ids=lambda value: str(value)[:9],
)
def test_faults_of_training_pairs(source, target, fault):
    assert pair_fault(source, target) == pair_fault(target, source) == fault
