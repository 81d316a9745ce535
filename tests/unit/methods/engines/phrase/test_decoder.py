import moses_oracle
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phrase_twin import exhaustive_search, offered, random_corpus, table_of

from damt_bench.methods.engines.ngram.estimation import estimate
from damt_bench.methods.engines.ngram.mixture import Mixture
from damt_bench.methods.engines.ngram.vocabulary import Vocabulary
from damt_bench.methods.engines.phrase.decoding.candidates import Candidates
from damt_bench.methods.engines.phrase.decoding.decoder import decode, spell
from damt_bench.methods.engines.phrase.decoding.log_linear_model import LogLinearModel
from damt_bench.methods.engines.phrase.phrase_settings import PhraseSettings
from damt_bench.methods.engines.phrase.tables.combination import TranslationModel


def random_model(seed, kind="plain", pairs=4):
    corpora = {"in": random_corpus(seed, pairs), "out": random_corpus(seed + 1, pairs)}
    tables = {name: table_of(corpus) for name, corpus in corpora.items()}
    language = {
        name: estimate([" ".join(pair[1]) for pair in corpus], 3, Vocabulary("wxyz"))
        for name, corpus in corpora.items()
    }
    reordering = [tables["in"]]
    if kind == "log-linear":
        return LogLinearModel(TranslationModel(tables, reordering), language)
    if kind == "fill-up":
        mixture = Mixture(tuple(language.values()), np.array([0.3, 0.7]))
        return LogLinearModel(TranslationModel(tables, reordering, kind), {"mixture": mixture})
    return LogLinearModel(
        TranslationModel({"in": tables["in"]}, reordering), {"in": language["in"]}
    )


def translations(model, lines, count=1, threads=1, **settings):
    candidates = Candidates.look_up(model, lines)
    found = decode(candidates, model.start_weights(), PhraseSettings(**settings), count, threads)
    return [[spell(candidates, each, rank) for rank in range(len(each.scores))] for each in found]


@pytest.mark.parametrize("kind", ["plain", "log-linear", "fill-up"])
@given(
    seed=st.integers(0, 1000),
    words=st.lists(st.sampled_from("abcdq"), min_size=1, max_size=5),
    limit=st.integers(0, 5),
)
def test_without_pruning_the_n_best_are_those_of_exhaustive_search(kind, seed, words, limit):
    model = random_model(seed, kind, pairs=3)
    words = words if limit < 4 and kind == "plain" else words[:3]
    weights = np.random.default_rng(seed).normal(0.2, 0.5, len(model.features))
    settings = PhraseSettings(beam=20_000, table_limit=1000, distortion_limit=limit)
    candidates = Candidates.look_up(model, [" ".join(words)])
    (found,) = decode(candidates, weights, settings, count=50)
    expected = exhaustive_search(model, weights, words, limit)
    ranked = sorted((score for score, _ in expected.values()), reverse=True)
    assert len(found.scores) >= min(len(ranked), 5)
    assert found.scores == pytest.approx(ranked[: len(found.scores)], abs=1e-3)
    for rank, features in enumerate(found.features):
        score, their_features = expected.pop(spell(candidates, found, rank))
        assert found.scores[rank] == pytest.approx(score, abs=1e-3)
        assert features @ weights == pytest.approx(their_features @ weights, abs=1e-3)


def test_each_table_keeps_its_own_best_options():
    model = random_model(1, "log-linear", pairs=40)
    candidates, weights = Candidates.look_up(model, ["a"]), model.start_weights()
    assert min(map(len, offered(model.translation, "a"))) > 2
    every, kept = candidates.best(weights, 1000), candidates.best(weights, 2)
    is_in = every.features[:, -8:-4].any(axis=1)
    best = [*every.rows["estimate"][is_in][:2], *every.rows["estimate"][~is_in][:2]]
    assert kept.rows["estimate"].tolist() == sorted(best, reverse=True)


def test_an_unknown_word_is_copied_and_counted():
    model = random_model(1, pairs=20)
    assert "Ωmega" in translations(model, ["a Ωmega b"])[0][0].split()
    assert Candidates.look_up(model, ["a Ωmega b", "Ωmega"]).unknown_rate == 0.5


@pytest.mark.parametrize("lines", [[], [""], ["", "q", ""]])
def test_empty_input_has_empty_output(lines):
    assert translations(random_model(1), lines, count=3) == [[line] for line in lines]


@pytest.mark.parametrize("settings", [{}, {"beam": 1}, {"distortion_limit": 50, "beam": 20}])
def test_every_word_of_a_long_sentence_is_translated_once(settings):
    words = [f"q{n}" if n % 5 == 0 else "abcd"[n % 4] for n in range(500)]
    ((output,),) = translations(random_model(1, pairs=20), [" ".join(words)], **settings)
    assert sorted(word for word in output.split() if word[0] == "q") == sorted(words[::5])


def test_neither_threads_nor_the_rest_of_the_batch_change_a_translation():
    model, lines = random_model(2, pairs=30), [" ".join(pair[0] * 3) for pair in random_corpus(9)]
    alone = [translations(model, [line], 10, beam=10)[0] for line in lines]
    assert translations(model, lines, 10, threads=3, beam=10) == alone


@pytest.mark.slow
def test_search_is_as_good_as_moses(shared):
    gains = moses_oracle.gains_over_moses(shared, 300)
    assert np.mean(gains >= 0) >= 0.97
    assert np.mean(gains == 0) >= 0.9  # A scoring error could also look like a gain.
