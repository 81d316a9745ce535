import random

import moses_oracle
import numpy as np
import pytest
from phrase_twin import ibm2_links

from damt_bench.methods.engines.phrase.alignment import ibm2
from damt_bench.methods.engines.phrase.alignment.word_alignment import (
    WordAlignment,
    align,
    symmetrise,
)
from damt_bench.methods.engines.phrase.tokenised_text import TokenisedText


def word_for_word(pairs, seed=1):
    """Upper case translates lower case, and the first two words change places."""
    chance = random.Random(seed)
    sources = [chance.sample("abcdefghijklmnop", chance.randint(2, 7)) for _ in range(pairs)]
    targets = [[word.upper() for word in [s[1], s[0], *s[2:]]] for s in sources]
    return sources, targets


def sentences(lists):
    return TokenisedText.of(map(" ".join, lists))


def test_words_are_linked_to_their_translations_off_the_diagonal_too():
    sources, targets = word_for_word(200)
    alignment = align(sentences(sources), sentences(targets))
    for pair, source in enumerate(sources):
        assert alignment.links(pair) == [(0, 1), (1, 0), *((n, n) for n in range(2, len(source)))]


def test_the_model_is_ibm_2_with_a_diagonal_prior(monkeypatch):
    monkeypatch.setattr(ibm2, "_fit_tension", lambda tension, *_: tension + 1)
    given, explained = word_for_word(40, seed=1)[0], word_for_word(40, seed=2)[1]
    ours = ibm2.best_links(sentences(given), sentences(explained), threads=1)
    assert np.mean(ours == ibm2_links(given, explained, [4, 4, 5, 6, 7])) > 0.99


@pytest.mark.parametrize(("distance", "rises"), [(0.0, True), (12.0, False)])
def test_the_tension_follows_the_distance_from_the_diagonal(distance, rises):
    text = TokenisedText.of(["a b c d e f"] * 5)
    assert (ibm2._fit_tension(4.0, distance, text, text) > 4) == rises


def test_threads_change_nothing():
    source, target = sentences(word_for_word(60, 1)[0]), sentences(word_for_word(60, 2)[1])
    assert np.array_equal(align(source, target, 1).positions, align(source, target, 3).positions)


def test_grow_diag_final_and():
    source, target = TokenisedText.of(["a b c d e f"]), TokenisedText.of(["u v w x y z"])
    forward, backward = np.int32([0, 1, -1, 0, -1, 5]), np.int32([0, 0, 1, -1, -1, -1])
    # 0-0 is agreed on. 0-1, 1-1 and 1-2 grow from it. 5-5 joins two free words, and 3-0 does not.
    assert symmetrise(source, target, forward, backward).links(0) == [
        (0, 0),
        (0, 1),
        (1, 1),
        (1, 2),
        (5, 5),
    ]


@pytest.mark.parametrize("pairs", [[], [("", "")], [("a", ""), ("", "x")]])
def test_empty_sides_have_no_links(pairs):
    source, target = (TokenisedText.of(pair[side] for pair in pairs) for side in (0, 1))
    assert align(source, target).positions.shape == (0, 2)


def test_parts_and_stored_alignments_keep_their_links(tmp_path):
    sources, targets = word_for_word(20)
    whole = align(sentences(sources), sentences(targets))
    whole.save(tmp_path / "whole")
    WordAlignment.load(tmp_path / "whole").part(5, 9).save(tmp_path / "part")
    part = WordAlignment.load(tmp_path / "part")
    assert [part.links(n) for n in range(len(part))] == [whole.links(n) for n in range(5, 9)]
    words = [part.source.vocabulary[word] for word in part.source.words]
    assert words == [word for source in sources[5:9] for word in source]


def test_mismatched_input_is_refused():
    one, two = TokenisedText.of(["a"]), TokenisedText.of(["a", "b"])
    with pytest.raises(ValueError, match="cannot pair"):
        align(one, two)
    with pytest.raises(ValueError, match="outside its sentence"):
        WordAlignment.of(one, one, [[(0, 1)]])


def test_links_agree_with_fast_align(shared):
    sides = (TokenisedText.of(moses_oracle.lines(shared, f"medical.{end}")) for end in ("de", "en"))
    ours, theirs = align(*sides), moses_oracle.links(shared)
    common = sum(len(set(ours.links(pair)) & set(links)) for pair, links in enumerate(theirs))
    assert common / max(len(ours.positions), sum(map(len, theirs))) > 0.94
