from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from damt_bench.base.corpus import Text
from damt_bench.methods.engines.neural.neural_settings import NoiseSettings
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.subword_vocabulary import SubwordVocabulary
from damt_bench.methods.engines.neural.training.noise import add_noise

MASK = 999
# Multiples of ten begin a word.
TOKENISER = SimpleNamespace(mask=MASK, starts_word=np.arange(1000) % 10 == 0)


def noised(rows, jitter, drop, blank):
    draws = SimpleNamespace(random=lambda shape: np.array([jitter, drop, blank]))
    return list(add_noise(Sentences.of(rows), TOKENISER, NoiseSettings(), draws))


def test_a_hand_worked_sentence():
    # The sort keys are 2.7, 1.0, 2.3 and 3.0. Word 30 is dropped and word 40 blanked.
    assert noised(
        [[10, 11, 20, 30, 31, 40, 41, 42]],
        jitter=[0.9, 0.0, 0.1, 0.0],
        drop=[0.5, 0.5, 0.05, 0.5],
        blank=[0.5, 0.5, 0.5, 0.05],
    ) == [[20, 10, 11, MASK]]


def test_one_word_always_stays_and_none_changes_sentence():
    assert noised(
        [[10, 20], [], [31, 40]], jitter=[0.9, 0.9, 0, 0], drop=[0.01, 0.02, 1, 1], blank=[1] * 4
    ) == [[20], [], [31, 40]]


@given(st.integers(0, 1000), st.integers(1, 40))
def test_shuffling_moves_no_word_more_than_two_places(seed, words):
    only_shuffle = NoiseSettings(drop=0, blank=0)
    clean = Sentences.of([range(0, 10 * words, 10)])
    (order,) = add_noise(clean, TOKENISER, only_shuffle, np.random.default_rng(seed))
    assert sorted(order) == list(clean.tokens)
    assert max(abs(word // 10 - place) for place, word in enumerate(order)) <= 2


def test_a_tenth_is_dropped_and_a_tenth_of_the_rest_blanked():
    clean = Sentences.of([range(0, 200, 10)] * 1000)
    tokens = add_noise(clean, TOKENISER, NoiseSettings(), np.random.default_rng(0)).tokens
    assert abs(len(tokens) / 20_000 - 0.9) < 0.01
    assert abs(np.mean(tokens == MASK) - 0.1) < 0.01


@pytest.mark.parametrize(
    ("line", "words"), [("你好世界", 4), ("สวัสดี", 4), ("यह किताब है", 3), ("ein Haus", 2)]
)
def test_words_begin_where_the_script_says(line, words, tmp_path):
    letters = Text.write(line, "xx", tmp_path)  # One to a line, so that no two are merged.
    vocabulary = SubwordVocabulary.learn([letters], 300)
    tokens = vocabulary.encode([line]).tokens
    # The mark of the line's beginning may be a piece of its own.
    assert vocabulary.starts_word[tokens].sum() - words in ((0,) if " " in line else (0, 1))
