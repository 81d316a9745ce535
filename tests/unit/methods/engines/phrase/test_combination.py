import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from moses_format import read_lexicon, read_phrase_table
from phrase_twin import aligned_pairs, offered, random_corpus, table_of

from damt_bench.methods.engines.phrase.tables.combination import TranslationModel


def word_table(*pairs):
    """Each of `pairs` is two letters: a word and its translation."""
    return table_of([([source], [target], [(0, 0)]) for source, target in pairs])


def scores(model, phrase):
    (options,) = offered(model, phrase)
    return {target: np.exp(features) for target, features, _ in options}


@pytest.fixture
def tables():
    return {"in": word_table("ax", "ax", "ax", "ay"), "out": word_table("ay", "az")}


def test_log_linear_tables_each_offer_their_own_options(tables):
    inside, outside = offered(TranslationModel(tables), "a")
    assert {target: features[2] for target, features, _ in inside} == pytest.approx(
        {"x": math.log(3 / 4), "y": math.log(1 / 4)}
    )
    assert {target: features[6] for target, features, _ in outside} == pytest.approx(
        {"y": math.log(1 / 2), "z": math.log(1 / 2)}
    )
    assert not any(features[4:].any() for _, features, _ in inside)
    assert not any(features[:4].any() for _, features, _ in outside)


def test_fill_up_takes_each_pair_from_the_first_table_that_has_it(tables):
    model = TranslationModel(tables, mode="fill-up")
    found = {target: (each[2], each[4]) for target, each in scores(model, "a").items()}
    assert found == {"x": (0.75, 1), "y": (0.25, 1), "z": (0.5, math.e)}
    assert model.features[4:] == ["from out"]


def test_reordering_tables_fill_up_too():
    first, second = word_table("ax"), word_table("ax", "ax", "ay", "ay")
    model = TranslationModel({"all": word_table("ax", "ay", "az")}, [first, second])
    monotone = {target: np.exp(row[0]) for target, _, row in next(offered(model, "a"))}
    assert monotone == pytest.approx({"x": 1.5 / 2.5, "y": 2.5 / 3.5, "z": 1})


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("counts", {"x": 3 / 10, "y": 4 / 10, "z": 3 / 10}),
        ("probabilities", {"x": 3 / 16, "y": 7 / 16, "z": 6 / 16}),
    ],
)
def test_linear_interpolation_by_hand(tables, mode, expected, tmp_path):
    TranslationModel(tables, mode=mode, weights=[[1, 3]] * 4).save(tmp_path)
    found = scores(TranslationModel.load(tmp_path), "a")
    assert {target: each[2] for target, each in found.items()} == pytest.approx(expected)


@given(*[st.lists(aligned_pairs(), min_size=1, max_size=3)] * 2)
def test_counts_weighted_alike_are_concatenation(first, second):
    parts = {"first": table_of(first), "second": table_of(second)}
    combined = TranslationModel(parts, mode="counts", weights=[[1, 1]] * 4)
    whole = TranslationModel({"all": table_of(first + second)})
    for phrase in ("a", "b", "a b", "c c"):
        ours, expected = scores(combined, phrase), scores(whole, phrase)
        assert ours.keys() == expected.keys()
        assert all(np.allclose(ours[target][::2], expected[target][::2]) for target in ours)


@pytest.mark.parametrize(("mode", "weight"), [("counts", 3 / 2), ("probabilities", 3)])
def test_fitting_finds_the_dev_sets_proportions(mode, weight):
    model = TranslationModel({"in": word_table("ax"), "out": word_table("ay", "ay")}, mode=mode)
    fitted = model.fitted(word_table("ax", "ay", "ay", "ay", "bz"))
    assert fitted.weights[2] == fitted.weights[3] == pytest.approx([1, weight], rel=1e-3)


def test_without_a_pair_in_common_the_weights_stay_equal():
    model = TranslationModel({n: table_of(random_corpus(n)) for n in "12"}, mode="counts")
    assert model.fitted(word_table("qq")).weights == [[1, 1]] * 4


@pytest.fixture
def tmcombine(shared):
    return shared / "oracles" / "tmcombine"


@pytest.fixture
def tmcombine_tables(tmcombine):
    def read(folder):
        lexicon = read_lexicon(folder / "lex.counts.e2f", folder / "lex.counts.f2e")
        return read_phrase_table(folder / "phrase-table", lexicon)

    return {name: read(tmcombine / name / "model") for name in ("model1", "model2")}


def listed(path):
    rows = (line.split(" ||| ") for line in path.read_text("utf-8").splitlines())
    return {(row[0], row[1]): list(map(float, row[2].split())) for row in rows}


WEIGHTS = [[0.1, 0.9], [0.1, 1], [0.2, 0.8], [0.5, 0.5]]


@pytest.mark.parametrize(
    ("test", "mode", "weights"),
    [
        (1, "probabilities", [[0.5, 0.5]] * 4),
        (2, "probabilities", WEIGHTS),
        (3, "counts", WEIGHTS),
        (4, "counts", [[1]] * 4),
    ],
)
def test_tmcombine_is_reproduced(tmcombine, tmcombine_tables, test, mode, weights):
    tables = dict(list(tmcombine_tables.items())[: len(weights[0])])
    model = TranslationModel(tables, mode=mode, weights=weights)
    for (source, target), expected in listed(tmcombine / f"phrase-table_test{test}").items():
        assert scores(model, source)[target] == pytest.approx(expected, rel=2e-5)


def test_fitted_weights_are_as_good_as_tmcombines(tmcombine, tmcombine_tables):
    # Of the pairs in its file `extract`, the tables hold only these.
    known = [("pass", "col"), ("sitzung", "séance")]
    model = TranslationModel(tmcombine_tables, mode="counts")
    fitted, theirs = model.fitted(word_table(*known)), listed(tmcombine / "phrase-table_test5")

    def likelihood(model):
        return np.prod([scores(model, source)[target] for source, target in known], axis=0)

    expected = np.prod([theirs[pair] for pair in known], axis=0)
    assert likelihood(fitted) == pytest.approx(expected, rel=1e-3)
    assert likelihood(replace(model, weights=[[1, 1]] * 4)) != pytest.approx(expected, rel=1e-2)
    # The first score's likelihood rises for ever with its weight. The others have one best weight.
    for (source, target), row in theirs.items():
        assert scores(fitted, source)[target][1:] == pytest.approx(row[1:], rel=2e-2)
