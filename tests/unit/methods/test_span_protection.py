import random
import re

import pytest
from function_system import Function
from hypothesis import given, settings
from hypothesis import strategies as st

from damt_bench.base.segments import Flag, Segment, Translation
from damt_bench.datasets.text.inline_codes import codes_in, gives_back
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.protected_spans import spans_in
from damt_bench.methods.systems.wrappers.span_protection import SpanProtection
from damt_bench.metrics.metric import EvaluationSet
from damt_bench.metrics.metric_registry import metric_named

WORDS = {
    "Click": "Klicke",
    "the": "den",
    "red": "roten",
    "button": "Knopf",
    "now": "jetzt",
    "Save": "Sichere",
    "all": "alle",
    "file": "Datei",
    "files": "Dateien",
    "open": "offen",
}


def word_for_word(line):
    """Translate a few words, also inside spans, and lose every sign but a sentence's own."""
    line = re.sub(r"[^\w\s.,!?]|_", "", line)
    return " ".join(re.sub(r"\w+", lambda word: WORDS.get(word[0], word[0]), line).split())


def careless(line):
    """Translate word for word, and put "now" first."""
    return " ".join(sorted(word_for_word(line).split(), key=lambda word: word != "jetzt"))


def protected(function, source, keep=(), blind="", pair="en-de"):
    system = SpanProtection(Function(function, blind), Pair.parse(pair), keep)
    return system.decode([Segment(source)])[0]


@pytest.mark.parametrize(
    "marked",
    [
        '«<a href="x>y" hidden>»go«</a>»«<br/>» «<0>»a«</0>» «<name>»b«</name>»',
        "«%1»«%2» of «%10», «%s», «%1$d», «%(n)s», «%.2f» «%@» «%-10s» «%d»«%%» «%<PRIu64>»",
        "«{0}» «{{ user | upper }}» «${a.b}» «{n:.2f}» «{ $name }» «{% if a %}» «{n, number}»",
        "Hello «$1» and «$USER», «$(HOME)», «%PATH%», «:name» and «#{x}»",
        "Write to «a.b@example.org» or see «https://example.org/a?b=1&c=%20».",
        "See the «[»guide«](https://example.org/open-files.html)».",
        r"Copy «\\server\share» to «C:\Users\new.txt», «~/.config/a» or «/usr/bin/env».",
        "Run «`make clean`» with «--line=10» or «-v», and set «use_tabs» in «editor.conf».",
        r"One.«\n»Two«\t»three «&amp;» four «&&» five«&#160;»six",
        "eine 5%ige und 0,9 %ige Lösung, 28-%ig, 20 % der, 100%s, %50, 12 %in Bezug",
        "a < b > c, (<1/100, >1/1000), <Name of the product>, <Enter>, {a b}, {MM.JJJJ}",
        "and/or 5 mg/kg/day, $5 million, $2.50, R&D, well -- yes, 'a` or 'b`, -5 and z.B.",
    ],
)
def test_what_is_protected(marked):
    line = re.sub("[«»]", "", marked)
    assert [line[start:end] for start, end in spans_in(line)] == re.findall("«(.*?)»", marked)


PLURAL = "{n, plural, one {# file} other {# files}}"


@pytest.mark.parametrize(
    ("source", "output", "is_right"),
    [
        ("<b>a</b> <i>b</i> %1 %2", "%2 <i>b</i> %1 <b>a</b>", True),
        ("</b> a<br>", "</b> b<br>", True),
        ("<b><i>a</i></b>", "<b><i>a</b></i>", False),
        ("<b>a</b>", "</b>a<b>", False),
        ("%1", "%1 %1", False),
        ("%1", "%1 %2", False),
        ("a report", "%s-Bericht", False),
        ("%s has %d", "%d hat %s", False),
        ("%s has %d", "%2$d hat %1$s", True),
        ("%s has %d", "%1$d hat %2$s", False),
        ("%m/%d/%Y", "%d.%m.%Y", True),
        ('<a href="x">a</a>', '<a href="y">a</a>', False),
        (PLURAL, "{n, plural, one {plik} few {# pliki} other {# plików}}", True),
        (PLURAL, "{n, plural, eins {# Datei} other {# Dateien}}", False),
        (PLURAL, "n, plural, one # Datei other # Dateien", False),
        (PLURAL, "{n, plural, one {# Datei} other {# Dateien}", False),
    ],
)
def test_what_gives_codes_back(source, output, is_right):
    assert gives_back(source, output) == is_right


def test_the_metric_fails_an_invented_placeholder_and_passes_a_references():
    test = EvaluationSet([["a", "%s", "{number}", "b"]], ["a", "%s", "{Nummer}", "b"])
    metric = metric_named("tags")
    (statistics,) = metric.statistics([["%s-a", "%s", "{number}", "b"]], test)
    assert statistics.tolist() == [[0, 1], [100, 1], [100, 1], [0, 0]]


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("Click the <b>red button</b> now", "jetzt Klicke den <b>roten Knopf</b>"),
        ("<p>Click <i>now</i></p>", "<p><i>jetzt</i> Klicke</p>"),
        ("Click {name} now", "jetzt Klicke {name}"),
        ("Click 71 %s %d now", "jetzt Klicke 71 %s %d"),
        ("%1 <br/>", "%1 <br/>"),
        (
            "<b>Click the file.</b> <i>Save all.</i>",
            "<b>Klicke den Datei.</b> <i>Sichere alle.</i>",
        ),
        ("<p>Click the file.</p><p>Save all.</p>", "<p>Klicke den Datei.</p><p>Sichere alle.</p>"),
        ("Click [the file](http://a.org/file) now", "jetzt Klicke [den Datei](http://a.org/file)"),
        ("Save --all to ~/open/file.", "Sichere --all to ~/open/file."),
        (r"Save all.\nClick now", r"Sichere alle.\njetzt Klicke"),
        ("  the file:  ", "  den Datei  "),
        ("the file\tall\r\n\nSave\n", "den Datei\talle\r\n\nSichere\n"),
        ("Save the red file. %s", "Sichere den roten Datei. %s"),
        ("  -a, --all  Save all", "  -a, --all  Sichere alle"),
        ("Sa_ve all files", "_Sichere alle Dateien"),
        ("Save &all files", "Sichere &alle Dateien"),
        ("Save user_id", "Sichere user_id"),
        ("SAVE ALL %s FILES", "SICHERE ALLE %s DATEIEN"),
        (
            "Save {n, plural, =0 {all} other {# <b>files</b>}} now",
            "{n, plural, =0 {jetzt Sichere alle} other {jetzt Sichere # <b>Dateien</b>}}",
        ),
    ],
)
def test_spans_and_layout_go_back_to_their_words(source, wanted):
    assert protected(careless, source).text == wanted


def test_a_placeholder_after_a_sentence_is_kept_from_the_model():
    system = Function(word_for_word)
    SpanProtection(system, Pair("en", "de")).translate(["Save the file. %s", "No. %d"])
    assert [segment.text for segment in system.asked[2:]] == ["Save the file.", "No. 71"]


def test_a_wrapped_sentence_is_translated_whole_and_wrapped_again():
    source = "Click the red button, Click the red button,\nthe file now"
    assert protected(careless, source).text.split() == careless(source).split()
    assert protected(careless, source).text.count("\n") == 1


def test_an_accelerator_follows_text_in_a_script_without_case():
    assert protected(lambda _: "保存...", "&Save...").text == "保存(&S)..."


def test_what_the_model_cannot_read_passes_through():
    source = "⚠️ Save all😊 files in Łódź for 5 ¥ or 10⁶ if <3 👍"
    output = protected(word_for_word, source, blind="⚠\ufe0f😊Łź¥⁶<👍")
    assert output.text == "⚠️ Sichere alle😊 Dateien in Łódź for 5 ¥ or 10⁶ if <3 👍"
    assert output.flags == {Flag.SPANS_RESTORED, Flag.UNREADABLE}


def test_a_users_own_spans_are_kept_even_if_the_model_loses_their_mask():
    assert protected(careless, "Click red button", ("red",)).text == "Klicke red Knopf"
    assert protected(lambda _: "Klicke Knopf", "Click red button", ("red",)).text.count("red") == 1


@pytest.mark.parametrize(
    ("source", "answer", "wanted", "flag"),
    [
        ("File %1 is lost", "Datei ist weg", "Datei %1 ist weg", Flag.SPANS_RESTORED),
        ("Weekly report", "%s Bericht", "Bericht", Flag.SPANS_RESTORED),
        ("lost %1", "", "lost %1", Flag.UNTRANSLATED),
        ("It costs $5.", "Es kostet 5 $.", "Es kostet 5 $.", Flag.DOUBTFUL_SPAN),
        ("Open example.txt", "Öffne Beispiel.txt", "Öffne Beispiel.txt", Flag.DOUBTFUL_SPAN),
        (f"{PLURAL} in {PLURAL}", "kaputt", f"{PLURAL} in {PLURAL}", Flag.UNTRANSLATED),
        ("{n, plural, one {file", "kaputt", "{n, plural, one {file", Flag.UNTRANSLATED),
    ],
)
def test_whatever_is_not_plainly_right_is_flagged(source, answer, wanted, flag):
    output = protected(lambda _: answer, source)
    assert (output.text, output.flags) == (wanted, {flag})


def test_a_copied_sentence_is_flagged():
    output = protected(lambda line: line, "%1$@ shared %2$lld photos with you.")
    assert (output.origin, output.flags) == ("source", {Flag.UNTRANSLATED})


@pytest.mark.parametrize(
    ("pair", "source", "right"),
    [
        ("de-en", "Mit 0,9 %iger Lösung verdünnen.", "Dilute with 0.9% saline."),
        ("de-en", "Drücken Sie <Eingabe>.", "Press <Enter>."),
        ("de-en", "Verwendbar bis {MM.JJJJ}", "Use by {MM.YYYY}"),
        ("tr-en", "Hastaların %5 kadarı iyileşti.", "About 5% of the patients recovered."),
        ("tr-en", "%1 ile %25 arasında", "between 1% and 25%"),
        ("en-tr", "About 5% recovered.", "Yaklaşık %5 iyileşti."),
    ],
)
def test_a_right_translation_of_ordinary_text_stays(pair, source, right):
    assert protected(lambda line: right if line == source else "", source, pair=pair).text == right


def test_right_lines_are_asked_for_once_and_pieces_keep_domain_and_context():
    system = Function(str.title)
    segments = [Segment(text, "it", ("hint",)) for text in ("no tags", "", "copy %1", "a %s")]
    outputs = SpanProtection(system, Pair("en", "de")).decode(segments)
    assert [output.text for output in outputs] == ["No Tags", "", "Copy %1", "A %s"]
    assert [segment.text for segment in system.asked] == ["no tags", "copy %1", "a %s", "a 71"]
    assert {(segment.domain, segment.context) for segment in system.asked} == {("it", ("hint",))}


def test_a_line_with_thousands_of_tags_is_repaired_in_short_pieces():
    system = Function(word_for_word)
    source = " ".join(["<b>red</b>"] * 1000)
    (output,) = SpanProtection(system, Pair("en", "de")).translate([source])
    assert output.count("roten") == 1000
    assert gives_back(source, output)
    assert max(len(segment.text) for segment in system.asked[1:]) <= 600


CODES = codes_in("<b></b><i></i><br>%s %d %1 {0} {{ a }} %%")
LITERALS = [
    "https://a.org/file",
    "--all",
    "`open file`",
    "~/all/files",
    r"\n",
    "&amp;",
    "😊",
    "Łódź",
]
PIECES = [*CODES, *LITERALS, PLURAL, "a", "word", "WORDS", *"字7 %<{}.&_#\t\n"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), st.integers(0, 99))
def test_no_system_can_lose_or_invent_a_code_or_change_the_ends(source, seed):
    def chaotic(line):
        draw, words = random.Random(seed), [*line.split(), *CODES, "71", "72"]
        return draw.choice(["", " "]).join(draw.choices(words, k=1 + draw.randrange(9)))

    output = protected(chaotic, source, blind="😊Łź")
    assert gives_back(source, output.text)
    assert re.findall(r"\A\s+|\s+\Z", output.text) == re.findall(r"\A\s+|\s+\Z", source)


SPANS = ["<b>red</b>", "<i><b>red file</b></i>", "%s", "{0}", "<br>", "\t", "\n", *LITERALS]


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*SPANS, "file", "all."]), max_size=10))
def test_a_model_that_copies_numbers_translates_every_word_and_no_span(pieces):
    source = " ".join(["Click", *pieces])
    wanted = [
        piece if piece in LITERALS else re.sub("red|file|all", lambda word: WORDS[word[0]], piece)
        for piece in pieces
    ]
    output = protected(word_for_word, source, blind="😊Łź")
    assert (
        re.sub("</?[bi]>", "", output.text).split()
        == re.sub("</?[bi]>", "", " ".join(["Klicke", *wanted])).split()
    )
    assert gives_back(source, output.text)
    assert re.findall("[\t\n]", output.text) == re.findall("[\t\n]", source)


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from([piece for piece in PIECES if piece != PLURAL]), max_size=12).map(
        "".join
    )
)
def test_the_copied_source_stays_the_source(source):
    assert protected(lambda line: line, source).text == source


@pytest.mark.slow
def test_human_translations_are_left_as_they_are(shared):
    class Human(Function):
        def decode(self, segments, search=None):
            return [Translation(segment.context[0]) for segment in segments]

        def count_subwords(self, text):
            return 0

    total = changed = 0
    for path in sorted((shared / "corpora").glob("*/*/*.*")):
        source, (target,) = path.suffix[1:], {*path.parts[-3].split("-")} - {path.suffix[1:]}
        lines, references = (
            [line.strip() for line in side.read_text("utf-8").split("\n")[:-1]]
            for side in (path, path.with_suffix(f".{target}"))
        )
        total += len(lines)
        # A pair of plain words has nothing that protection could act on.
        segments = [
            Segment(line, None, (reference,))
            for line, reference in zip(lines, references, strict=True)
            if re.search(r"[%$<{\[_&\\@`/\t]|   | -\w|--|\.[a-z]| :\w", f" {line} {reference}")
        ]
        outputs = SpanProtection(Human(None), Pair(source, target)).decode(segments)
        changed += sum(
            output.text != segment.context[0]
            for segment, output in zip(segments, outputs, strict=True)
        )
    assert 0 < changed <= total / 1000
