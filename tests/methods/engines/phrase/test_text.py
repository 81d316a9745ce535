import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacremoses import MosesTruecaser

from damt_bench.methods.engines.phrase.tokenising import detokenise, tokenise
from damt_bench.methods.engines.phrase.truecasing import SENTENCE_ENDS, Truecaser, recase


@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("en", "Dr. Lee said: \"It's 3.5% (or more), isn't it?\""),
        ("en-US", "Take 5 mg/ml at 12:30, see https://example.org/a_b?x=1."),
        ("en", "Set {user_name} to A&B [now]."),
        ("de", "Die Dosis beträgt z.B. 7,5 mg."),
        ("el", "Χολέρα, μη καθορισμένη."),
        ("xx", "A language that Moses lacks."),
    ],
)
def test_detokenising_undoes_tokenising(language, line):
    assert tokenise(line, language) != line
    assert detokenise(tokenise(line, language), language, source=line) == line


def test_only_what_the_source_had_in_one_piece_is_rejoined():
    assert detokenise("5 mg / ml or a / b", "en", source="5 mg/ml oder a / b") == "5 mg/ml or a / b"


@given(st.text())
def test_no_token_can_pass_for_markup_of_a_table_or_model(line):
    assert not set(tokenise(f"{line} ||| <s>", "en")) & set("|<>\n\r\t")


LINES = st.lists(
    st.lists(st.sampled_from([*"aAbB.?:(", "&quot;", "Ab", "AB", "7"]), max_size=8).map(" ".join),
    max_size=6,
)


@given(LINES, LINES)
def test_truecasing_is_sacremoses_own(training, lines):
    theirs = MosesTruecaser()
    theirs.SENT_END = SENTENCE_ENDS
    theirs.train(map(str.split, training))
    ours = Truecaser.train(training)
    for line in lines:
        assert ours.apply(line) == theirs.truecase(line, return_str=True, use_known=True)


def test_a_first_word_gets_its_usual_case_and_then_its_capital_back(tmp_path):
    Truecaser.train(["We saw the house in Paris ."]).save(tmp_path)
    line = "The house . Paris : the end"
    truecased = Truecaser.load(tmp_path).apply(line)
    assert truecased == "the house . Paris : the end"
    assert recase(truecased, "Das Haus") == line


@pytest.mark.parametrize(
    ("output", "source", "expected"),
    [
        ("per day", "pro Tag", "per day"),
        ("( per day )", "(Pro Tag)", "( Per day )"),
        ("mRNA works", "Die mRNA wirkt", "mRNA works"),
        ("3 days", "3 Tage", "3 days"),
        ("", "", ""),
    ],
)
def test_recasing_follows_the_source(output, source, expected):
    assert recase(output, source) == expected
