import pytest
from hypothesis import given
from hypothesis import strategies as st

from damt_bench.datasets.text.sentence_splitting import cut_to_fit, joined, sentences_in


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("de", "Das gilt z. B. Kindern.|Er bekam 9,5 mg i. v. Morphin am 3. Mai.|Dr. Ott kam."),
        ("de", "Man gibt 9,5 mg i. v. über zwei Stunden, evtl. auch mit Wasser bzw. mit Saft."),
        ("de", "1. Art. 5 Abs. 2 Nr. 3 gilt weiter."),
        ("de", "na gife zege gelu.|Lodin na keri fa Lodin.|na gife zege veri.|fi foka feko."),
        ("en-GB", "It then takes approx. five more days, e.g. at home.|Ask Ms. Lee!|Why not?"),
        ("en", "open the account.|then read www.example.org/a?b=1 first."),
        ("de", "Er kam erst gestern.|3 Tage später, am 4. 5. 2020, ging er."),
        ("en", "This is in para. 3 of the act."),
        ("de", "Es entstand im 19. Jahrhundert.|Der Saal liegt im 2. Stock.|Ab 3. Kind frei."),
        ("de", "Siehe Tabelle 3.|Die Preise gelten inkl. Frühstück und zzgl. Kurtaxe."),
        ("de", "Er nahm 5 mg.|Patienten ab 12 nehmen tägl. Tabletten.|Das war 1990.|Kinder kamen."),
        ("fr", "M. Dupont habite ici.|Il voit M. Roy et Mme. Roy."),
        ("en", "Read README.Debian first.|Then run ./configure there."),
        ("zh", "你好。|我是谁？|好的！"),
        ("hi", "यह घर है।|वह बड़ा है।"),
        ("el", "Τι κάνεις;|Καλά είμαι."),
    ],
)
def test_sentences_end_where_a_reader_would_say(language, marked):
    sentences = marked.split("|")
    assert sentences_in(joined(sentences, language), language) == sentences


@given(
    st.text('aßŉİB好😀\u0301 .!?。,"(1\t', max_size=60), st.sampled_from(["de", "en", "ja", "xx"])
)
def test_splitting_and_cutting_lose_no_character(line, language):
    sentences = sentences_in(line, language)
    pieces = [piece for one in sentences for piece in cut_to_fit(one, lambda text: len(text) <= 7)]
    assert "".join("".join(pieces).split()) == "".join(line.split())
    assert all(len(piece) <= 7 for piece in pieces)


def test_a_long_sentence_is_cut_between_clauses_before_words():
    pieces = cut_to_fit("one two, three four five six seven", lambda text: len(text) < 20)
    assert list(pieces) == ["one two,", "three four", "five six seven"]


def test_only_spaced_scripts_are_joined_with_spaces():
    assert joined(["好。", "", "是。"], "zh-TW") == "好。是。"
    assert joined(["Ja.", "", "Nein."], "de") == "Ja. Nein."
