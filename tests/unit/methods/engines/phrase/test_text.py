import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.engines.phrase.text.marked_text import MarkedText
from damt_bench.methods.engines.phrase.text.moses_text import MosesText
from damt_bench.methods.engines.phrase.text.segmenting import TokenKind, kind_of, segment
from damt_bench.methods.engines.phrase.text.tokenising import (
    detokenise,
    learn_spacing,
    tokenise,
    tokenise_source,
)
from damt_bench.methods.engines.phrase.text.truecasing import Truecaser

NO_CASING = Truecaser({}, frozenset())


@pytest.mark.parametrize(
    ("language", "line", "tokens"),
    [
        ("en", "Dr. Lee doesn’t (“Open”).", "Dr. Lee doesn ￭’t (￭ “￭ Open ￭” ￭) ￭."),
        ("en-US", "Take 2.5mg/ml, e.g. at 12:30…", "Take 2.5 ￭mg ￭/￭ ml ￭, e.g. at 12:30 ￭…"),
        ("de", "„Am 3. Mai“ – 7,5 %", "„￭ Am 3. Mai ￭“ – 7,5 %"),
        ("fr", "«\xa0L’eau\xa0»\u202f! 5\xa0mg", "«⍽ L’￭ eau ⍽» ⌴! 5 ⍽mg"),
        ("es", "¿Qué?—dijo", "¿￭ Qué ￭? ￭—￭ dijo"),
        ("zh", "用Git保存，第3章。", "用 Git 保 存 ， 第 3 章 。"),
        ("ja", "「コーヒー」を飲む", "「 コ ー ヒ ー 」 を 飲 む"),
        ("th", "หนึ่ง เม็ด", "ห นึ่ ง ␣เ ม็ ด"),
        ("hi", "हिन्दी में लिखें।", "हिन्दी में लिखें ￭।"),
        ("ar", "يُرجى تناول قرص، يوميًا", "يُرجى تناول قرص ￭، يوميًا"),
        ("xx", "<b>A</b> | ￭", "&#60;b&#62;￭ A ￭&#60;/b&#62; &#124; &#65517;"),
    ],
)
def test_detokenising_undoes_tokenising(language, line, tokens):
    assert tokenise(line, language) == tokens
    assert detokenise(tokens, language) == line


def test_any_mix_of_scripts_marks_and_spaces_comes_back():
    pieces = [
        *"aZ5.,'’\"“«»()-—%/\\&#;<>{}@?￭␣中の，。นั\u0301\u200b\u200d😀ि",
        "&#38;",
        "%s",
        "www.",
    ]
    gaps, draw = ["", "", "", " ", " ", "\xa0", "\u202f", "\u2009", "\u3000"], random.Random(1)
    for _ in range(3000):
        line = "".join(draw.choice(gaps) + draw.choice(pieces) for _ in range(8)).strip()
        spacing = draw.sample(["NUMBER", "WORD", "VERBATIM"], draw.randrange(4))
        assert detokenise(tokenise(line, "en", spacing), "en", spacing) == line


def test_real_text_comes_back(shared):
    for path in (shared / "corpora").glob("*/*/*"):
        for line in path.read_text("utf-8").split("\n")[:100]:
            line, language = " ".join(filter(None, line.strip().split(" "))), path.suffix[1:]
            assert detokenise(tokenise(line, language), language) == line


@given(st.text())
def test_no_token_can_pass_for_markup_of_a_table_or_model(line):
    tokens = tokenise(f"{line} ||| <s>", "en")
    assert not set(tokens) & set("|<>")
    assert tokens.split() == tokens.split(" ")


@pytest.mark.parametrize(
    "text",
    [
        *("https://example.org/a_(b)?x=1&y=2#c", "www.example.org", "example.org/help?x=1"),
        *("a.b+c@example.org", "/etc/fstab", "~/.config/x.toml", "../a", "src/main.py"),
        *(r"C:\Program Files\App\a.exe", r"\\server\share", "%APPDATA%", "--dry-run"),
        *("%s", "%1$s", "%(name)d", "%-5.2f", "%1", "{0}", "{{ user }}", "${HOME}", "$PATH"),
        *('<a href="x y">', "</b>", "<br/>", "&nbsp;"),
    ],
)
@pytest.mark.parametrize("frame", ["See {}.", "(“{}”), then", "见{}，好"])
def test_addresses_paths_and_placeholders_are_one_token(text, frame):
    found = [each.text for each in segment(frame.format(text), "en")]
    assert [each for each in found if kind_of(each) is TokenKind.VERBATIM] == [text]


@pytest.mark.parametrize(
    "line",
    ["and/or 5 mg/ml", "eine 5%ige, 5 %ige Lösung", "Ein-/Ausgabe", "$5 or 1/2", "a < b > c"],
)
def test_ordinary_text_is_left_to_be_translated(line):
    assert TokenKind.VERBATIM not in {kind_of(each.text) for each in segment(line, "de")}


def test_source_tokens_do_not_depend_on_the_kind_of_space():
    assert tokenise_source("5\xa0mg\u202f! 用 Git", "fr") == tokenise_source("5 mg ! 用Git", "fr")
    assert tokenise_source('« a » ( b ) " c "', "fr") == tokenise_source('«a» (b) "c"', "fr")


@pytest.mark.parametrize(
    ("language", "training", "expected"),
    [
        ("zh", ["用 Vim 写第3章"], "用 Git 看7页"),
        ("zh", ["用Vim写第 3 章"], "用Git看 7 页"),
        ("zh", [], "用Git看7页"),
        ("en", [], "用 Git 看 7 页"),
    ],
)
def test_a_copied_word_is_set_off_as_in_the_training_text(language, training, expected):
    assert detokenise("用 Git 看 7 页", language, learn_spacing(training, language)) == expected


def test_a_first_word_gets_its_usual_case_and_then_its_capital_back(tmp_path):
    Truecaser.train([tokenise("We saw the house in Paris at /a/b.", "en")]).save(tmp_path)
    text = MarkedText(Pair("en", "de"), Truecaser.load(tmp_path), ())
    line = "The house. “Paris: the end.” The /a/B"
    assert text.prepare(line) == "the house ￭. “￭ Paris ￭: the end ￭. ￭” the /a/B"
    assert text.finish(text.prepare(line), "Das Haus") == line


@pytest.mark.parametrize(
    ("output", "source", "expected"),
    [
        ("per day", "pro Tag", "per day"),
        ("(￭ per day ￭)", "(Pro Tag)", "(Per day)"),
        ("“￭ why ￭? ￭” he asked", "Warum", "“Why?” he asked"),
        ("¿￭ qué ￭? sí", "Was", "¿Qué? Sí"),
        ("mRNA works", "Die mRNA wirkt", "mRNA works"),
        ("a@example.org ￭. setup.py", "An", "a@example.org. setup.py"),
        ("3 days", "3 Tage", "3 days"),
        ("", "", ""),
    ],
)
def test_recasing_follows_the_source(output, source, expected):
    assert MarkedText(Pair("de", "en"), NO_CASING, ()).finish(output, source) == expected


def test_version_1_stays_as_stored_systems_were_scored():
    text = MosesText(Pair("de", "en"), Truecaser({"das": "das"}, frozenset()))
    source = 'Das ist "5 mg/ml" & [mehr].'
    assert text.prepare(source) == "das ist &quot; 5 mg / ml &quot; &amp; &#91; mehr &#93; ."
    output = "it doesn ’ t take 5 mg / ml or a / b ? &quot; no &quot;"
    assert text.finish(output, source) == 'It doesn ’ t take 5 mg/ml or a / b? "No"'
