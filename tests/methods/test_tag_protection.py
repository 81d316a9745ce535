import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from damt_bench.base.context import StepContext, running
from damt_bench.datasets.text.inline_codes import codes_in, gives_back
from damt_bench.methods.systems.wrappers.tag_protection import RESTORED, UNTRANSLATED, TagProtection

WORDS = {"Click": "Klicke", "the": "den", "red": "roten", "button": "Knopf", "now": "jetzt"}


class Function:
    def __init__(self, function):
        self.function, self.asked = function, []

    def translate(self, sentences):
        self.asked += sentences
        return list(map(self.function, sentences))


def careless(line):
    """Knows a few words, puts the last first, and cannot write signs."""
    words = "".join(it if it.isalnum() else " " for it in line).split()
    return " ".join(WORDS.get(word, word) for word in sorted(words, key=lambda it: it != "now"))


@pytest.mark.parametrize(
    ("line", "codes"),
    [
        ('<a href="x>y" hidden>go</a><br/>', ['<a href="x>y" hidden>', "</a>", "<br/>"]),
        ("%1%2 of %s, %1$d, %(n)s, %.2f %@", ["%1", "%2", "%s", "%1$d", "%(n)s", "%.2f", "%@"]),
        (
            "{0} {{ user }} ${a.b} {n:.2f} <0>a</0>",
            ["{0}", "{{ user }}", "${a.b}", "{n:.2f}", "<0>", "</0>"],
        ),
        ("eine 5%ige Lösung, 20 % der, 100%s, %50, %%d", []),
        ("a < b > c, (<1/100, >1/1000), <Name of the product>, <me@example.org> {a b}", []),
    ],
)
def test_what_is_a_code(line, codes):
    assert codes_in(line) == codes


@pytest.mark.parametrize(
    ("source", "output", "is_right"),
    [
        ("<b>a</b> <i>b</i> %1 %2", "%2 <i>b</i> %1 <b>a</b>", True),
        ("</b> a<br>", "</b> b<br>", True),
        ("<b><i>a</i></b>", "<b><i>a</b></i>", False),
        ("<b>a</b>", "</b>a<b>", False),
        ("%1", "%1 %1", False),
        ("%1", "%1 %2", False),
        ("%s has %d", "%d hat %s", False),
        ('<a href="x">a</a>', '<a href="y">a</a>', False),
    ],
)
def test_what_gives_codes_back(source, output, is_right):
    assert gives_back(source, output) == is_right


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("Click the <b>red button</b> now", "jetzt Klicke den <b>roten Knopf</b>"),
        ("<p>Click <i>now</i></p>", "<p><i>jetzt</i> Klicke</p>"),
        ("Click {name} now", "jetzt Klicke {name}"),
        ("Click 71 %s %d now", "jetzt Klicke 71 %s %d"),
        ("%1 <br/>", "%1 <br/>"),
    ],
)
def test_codes_go_back_to_their_words(source, wanted):
    assert TagProtection(Function(careless)).translate([source]) == [wanted]


def test_a_lost_placeholder_is_put_in_and_counted(tmp_path):
    system = Function(lambda line: "" if "lost" in line else "Datei nicht gefunden")
    with running(StepContext(tmp_path)) as context:
        outputs = TagProtection(system).translate(["File %1 is not found", "lost %1"])
    assert outputs == ["Datei %1 nicht gefunden", "lost %1"]
    assert context.notes == {RESTORED: 1, UNTRANSLATED: 1}


def test_right_lines_are_untouched_and_asked_for_once():
    system, lines = Function(str.title), ["no tags", "", "copy %1 here"]
    assert TagProtection(system).translate(lines) == ["No Tags", "", "Copy %1 Here"]
    assert system.asked == lines


PIECES = [*codes_in("<b></b><i></i><br>%s %d %1 {0}"), "a", "word", *"字7 %<}."]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), st.integers(0, 99))
def test_no_system_can_lose_a_code(source, seed):
    def chaotic(line):
        draw, words = random.Random(seed), [*line.split(), *PIECES[:9], "71", "72"]
        return draw.choice(["", " "]).join(draw.choices(words, k=draw.randrange(9)))

    (output,) = TagProtection(Function(chaotic)).translate([source])
    assert not codes_in(source) or gives_back(source, output)


@given(st.lists(st.sampled_from(["<b>w</b>", "<i><b>w w</b></i>", "%s", "{0}", "<br>", "w"])))
def test_ordinary_lines_are_never_left_untranslated(pieces):
    def shuffling(line):
        return " ".join(["übersetzt", *careless(line).split()[::-2]])

    source = " ".join(["Click", *pieces])
    (output,) = TagProtection(Function(shuffling)).translate([source])
    assert output != source
