import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from random_backbones import fixture_vocabulary

from damt_bench.base.context import StepError
from damt_bench.base.corpus import Text
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.subword_vocabulary import SubwordVocabulary

AWKWARD = st.sampled_from(["▁", "\ue000", "\ue001", " ", "<s>", "</s>", "<mask>", "<0x0A>", "a"])
LINES = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\n"))


@given(LINES | st.lists(AWKWARD).map("".join))
@example("10⁶ IU")
@example("  two  spaces\tand a tab ")
@example("ﬁ Ａ ș ş ά ά \r \x85 \u2028 \x00")
def test_any_line_comes_back_as_it_went_in(line):
    vocabulary = fixture_vocabulary()
    assert vocabulary.decode(vocabulary.encode([line])) == [line]


def test_text_that_spells_a_special_token_is_ordinary_text():
    vocabulary = fixture_vocabulary()
    tokens = vocabulary.encode(["<unk> </s> <mask> <tag0>"]).tokens
    assert not {0, vocabulary.end, vocabulary.mask, *vocabulary.tags} & set(tokens)


def test_no_piece_decodes_to_a_line_feed():
    vocabulary = fixture_vocabulary()
    every_piece = Sentences.of([[piece] for piece in range(len(vocabulary))])
    assert "\n" not in "".join(vocabulary.decode(every_piece))


def test_a_corpus_is_encoded_into_a_mapped_file(tmp_path):
    vocabulary, lines = fixture_vocabulary(), ["one two", "", "three"] * 8000
    corpus = vocabulary.encode_corpus(iter(lines), tmp_path)
    assert isinstance(corpus.tokens, np.memmap)
    assert vocabulary.decode(corpus.take(np.array([23_999, 1, 0]))) == ["three", "", "one two"]


def test_the_size_named_as_the_cure_is_enough(tmp_path):
    text = Text.write(["the quick brown fox jumps over the lazy dog"], "en", tmp_path)
    with pytest.raises(StepError, match=r"at least \d+") as refusal:
        SubwordVocabulary.learn([text], 270)
    size = int(str(refusal.value).split()[-1].rstrip("."))
    assert len(SubwordVocabulary.learn([text], size)) <= size
