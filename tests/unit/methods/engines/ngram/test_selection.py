import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ngram_twin import domain_lines

from damt_bench.base.corpus import Text
from damt_bench.base.errors import InputError
from damt_bench.methods.engines.ngram import perplexity as perplexity_module
from damt_bench.methods.engines.ngram.estimation import estimate
from damt_bench.methods.engines.ngram.perplexity import perplexity
from damt_bench.methods.engines.ngram.ranking import (
    axelrod,
    best_first,
    cross_entropy_difference,
    moore_lewis,
    random_scores,
    tfidf,
)
from damt_bench.methods.engines.ngram.selection import choose_cut, saturate, take
from damt_bench.methods.engines.ngram.vocabulary import Vocabulary
from damt_bench.methods.engines.ngram.words import Words

HIDDEN = 200


def language(seed):
    """In-domain text, and a pool whose last eighth is in-domain."""
    others = [line for domain in "abcdefg" for line in domain_lines(domain, HIDDEN, seed)]
    return domain_lines("law", 300, seed + 1), others + domain_lines("law", HIDDEN, seed)


INSIDE, POOL = language(0)


def precision(scores, hidden=HIDDEN):
    return np.mean(best_first(scores)[:hidden] >= len(scores) - hidden)


@pytest.mark.parametrize("ranker", [moore_lewis, tfidf])
def test_hidden_lines_are_found(ranker, tmp_path):
    assert precision(ranker(*(Text.write(text, "en", tmp_path) for text in (INSIDE, POOL)))) > 0.8


def test_two_languages_find_more_hidden_pairs_than_one():
    other_inside, other_pool = language(10)
    both = precision(axelrod([INSIDE, other_inside], [POOL, other_pool]))
    assert both > precision(moore_lewis(INSIDE, POOL))
    assert both > precision(moore_lewis(other_inside, other_pool))


def test_the_control_is_chance_and_follows_its_seed():
    assert precision(random_scores(len(POOL))) == pytest.approx(1 / 8, abs=0.07)
    assert (random_scores(9, 1) == random_scores(9, 1)).all()
    assert (random_scores(9, 1) != random_scores(9, 2)).all()


def test_hidden_pairs_are_found_in_real_text(shared):
    def read(domain, split, language):
        path = shared / "corpora/de-en" / domain / f"{split}.{language}"
        return list(Words(path.read_text().split("\n")[:1000]))

    inside = [read("law", "train", side) for side in ("de", "en")]
    pool = [
        [line for other in ("it", "medical", "news") for line in read(other, "train", side)]
        + read("law", "test", side)[:300]
        for side in ("de", "en")
    ]
    assert precision(axelrod(inside, pool), 300) > 0.5
    assert precision(tfidf(inside[1], pool[1]), 300) > 0.5


def test_the_score_is_a_difference_of_cross_entropies_per_word():
    # The probabilities are those worked by hand in test_estimation.py.
    scores = cross_entropy_difference(estimate(["a b"], 2), estimate(["b a"], 2), ["a b", "b a"])
    assert scores == pytest.approx([-math.log(31 / 7), math.log(31 / 7)])


def test_no_line_is_scored_by_a_general_model_that_saw_it():
    # The pool is so small that all of it is sampled. A line known by heart would score high.
    pool, vocabulary = POOL[-HIDDEN:], Vocabulary.of(INSIDE, min_count=2)
    inside, general = (estimate(text, 4, vocabulary) for text in (INSIDE, pool))
    assert cross_entropy_difference(inside, general, pool).mean() > 0.5
    assert moore_lewis(INSIDE, pool, order=4).mean() < 0


def test_scores_follow_the_seed_and_not_the_batch_size(monkeypatch):
    scores = moore_lewis(INSIDE, POOL)
    monkeypatch.setattr(perplexity_module, "BATCH_LINES", 7)
    assert (moore_lewis(INSIDE, POOL) == scores).all()
    assert (moore_lewis(INSIDE, POOL, seed=2) != scores).any()


@pytest.mark.parametrize("ranker", [moore_lewis, tfidf])
@pytest.mark.parametrize(
    "pool", [[], [""], ["a b"] * 9, ["a", " ", "unseen", "<s> </s>"], ["a b " * 250]]
)
def test_degenerate_pools_are_ranked_with_blank_lines_last(ranker, pool):
    scores = ranker(["a b", "a c", "", "b"], pool)
    assert np.isfinite(scores).tolist() == [bool(line.strip()) for line in pool]
    assert not np.isnan(scores).any()


@pytest.mark.parametrize("ranker", [moore_lewis, tfidf])
def test_blank_lines_change_no_other_score(ranker):
    assert (ranker(["", *INSIDE], [" ", *POOL, ""])[1:-1] == ranker(INSIDE, POOL)).all()


@pytest.mark.parametrize("ranker", [moore_lewis, tfidf])
def test_blank_in_domain_text_is_refused(ranker):
    with pytest.raises(InputError, match="in-domain text"):
        ranker(["", " "], ["a"])


def test_the_cut_is_where_the_hidden_lines_end():
    dev, ranking = domain_lines("law", 100, seed=5), np.arange(len(POOL))[::-1]
    cut = choose_cut(POOL, ranking, dev)
    assert (cut.kept, cut.fraction) == (HIDDEN, 1 / 8)
    assert [fraction for fraction, _ in cut.curve] == [2.0**power for power in range(-6, 1)]
    model = estimate(POOL[-HIDDEN:], 4, Vocabulary.of(POOL, dev))
    assert cut.curve[3][1] == pytest.approx(perplexity(model, dev))


def test_a_pool_that_is_all_in_domain_is_kept_whole():
    assert choose_cut(INSIDE, np.arange(len(INSIDE)), POOL[-HIDDEN:]).fraction == 1


def test_the_cut_of_a_tiny_pool_keeps_a_line():
    assert choose_cut(["b", "", "a", "b"], np.array([2, 0, 3, 1]), ["a"]).kept == 1
    with pytest.raises(InputError, match="no lines"):
        choose_cut([], np.arange(0), ["a"])


LINE = st.lists(st.sampled_from("abcde"), max_size=4).map(" ".join)


@given(st.lists(st.tuples(LINE, LINE), min_size=1), st.integers(1, 4), st.randoms())
def test_saturation_equals_a_plain_walk(pairs, times, draw):
    ranking = draw.sample(range(len(pairs)), draw.randint(0, len(pairs)))
    seen, expected = Counter(), []
    for number in ranking:
        words = [(side, word) for side, line in enumerate(pairs[number]) for word in line.split()]
        if any(seen[word] < times for word in words):
            seen.update(words)
            expected.append(number)
    kept = saturate(list(zip(*pairs, strict=True)), np.array(ranking, np.intp), times)
    assert kept.tolist() == expected
    assert list(take(pairs, kept)) == [pairs[number] for number in sorted(expected)]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("Don't pay €5,50!", "don ' t pay € 5 , 50 !"),
        ("Cafe\u0301\u00a0Ta\u00adblette", "café tablette"),
        ("हिन्दी में।", "हिन्दी में ।"),
        ("日本語のtext", "日 本 語 の text"),
        ("หนึ่งเม็ด ๑๐", "ห นึ่ ง เ ม็ ด ๑๐"),
        ("يُرجى تناول", "يُرجى تناول"),
    ],
)
def test_raw_text_is_split_into_words(line, words):
    assert [text.split() for text in Words([line])] == [words.split()]


def test_the_words_that_stored_systems_hold_can_still_be_made():
    assert [text.split() for text in Words(["เม็ด, 人々"], version=1)] == [[*"เม็ด,人々"]]
