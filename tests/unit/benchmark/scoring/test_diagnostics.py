import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from damt_bench.base.corpus import Text
from damt_bench.scoring.diagnostics import collapse_reason, diagnose
from damt_bench.scoring.overlap import fuzzy_matches, in_domain_only_words


def test_mostly_empty_output_is_a_collapse_but_blank_for_blank_is_not():
    assert collapse_reason(["a"] * 3, ["", " ", "x"], ["x"] * 3) == "2 of 3 outputs are empty"
    assert collapse_reason(["a"] * 2, ["", "x"], ["x"] * 2) is None
    assert collapse_reason(["", "", "a"], ["", "", "x"], ["", "", "x"]) is None
    assert collapse_reason([], [], []) is None


def test_copying_is_judged_against_the_references():
    source, reference = ["a b c d e"], ["a v w x y"]
    assert collapse_reason(source, ["a b w x y"], reference) is None
    assert "60% of its words are copied" in collapse_reason(source, ["A, b c x y"], reference)
    assert collapse_reason(source, source, ["a b c d y"]) is None


def test_diagnostics_of_a_worked_case():
    sources = ["Nimm 1.000,5 mg Aspirin für %s", "Drei {name} 3 Dosen"]
    references = ["Take 1,000.5 mg aspirin for %s", "Three {name} three doses daily vein"]
    output = ["Take 1,000.5 mg for %d", "{name} doses Dosen 4"]
    (found,) = diagnose(sources, [output], references, {"doses", "vein", "aspirin"})
    assert found == {
        "in_domain_recall": 50,
        "length_ratio": 9 / 12,
        "copy_rate": pytest.approx(100 * 6 / 11),
        "numbers_kept": 100,
        "placeholders_kept": 50,
    }
    assert math.isnan(diagnose(["a"], [["b"]], ["b"], set())[0]["numbers_kept"])


def test_in_domain_words_are_in_its_training_text_and_no_other(tmp_path):
    inside, outside = (Text.write([it], "en", tmp_path) for it in ("The Dose, 5 veins", "(the)"))
    assert in_domain_only_words(["the dose of 5"], [inside], [outside]) == {"dose"}


LINES = st.lists(st.lists(st.sampled_from("abcdef"), min_size=1, max_size=6), max_size=5)


@given(LINES, LINES)
def test_fuzzy_matches_equal_a_plain_search(tests, memory):
    def best(words):
        distances = [(Levenshtein.distance(words, it), max(len(words), len(it))) for it in memory]
        share = max((100 * (length - edits) // length for edits, length in distances), default=0)
        return share if share >= 50 else 0

    found = fuzzy_matches([" ".join(it) for it in tests], map(" ".join, memory))
    assert found == list(map(best, tests))


SOURCES = ["Ventil zu", "Pumpe an", "Öl prüfen", "Tür auf"]
REFERENCES = {
    "en": ["Close the valve.", "Start the pump.", "Check the oil.", "Open the door."],
    "zh": ["关闭阀门。", "启动水泵。", "检查油位。", "请打开门。"],
    "hi": ["वाल्व बंद करें।", "पंप चालू करें।", "तेल जाँचें।", "दरवाज़ा खोलें।"],
    "th": ["ปิดวาล์ว", "เริ่มปั๊ม", "ตรวจน้ำมัน", "เปิดประตู"],
}


@pytest.mark.parametrize("references", REFERENCES.values(), ids=REFERENCES)
def test_repeating_is_a_collapse_in_any_script(references):
    assert collapse_reason(SOURCES, references, references) is None
    assert "the same line for 4 of 4" in collapse_reason(SOURCES, references[:1] * 4, references)
    for looping in (
        [f"{line[:3]} " * 6 for line in references],
        [line[:3] * 6 for line in references],
        [f"{line} " * 3 for line in references],
        [line + f" {line[:4]}," * 9 for line in references],
        [mark * 9 for mark in ".,-!"],
    ):
        assert "4 of 4 outputs repeat" in collapse_reason(SOURCES, looping, references)
        assert collapse_reason(SOURCES, looping, looping) is None
        assert collapse_reason(SOURCES, [*looping[:2], *references[2:]], references) is None


def test_a_stutter_on_every_line_is_a_collapse():
    references = [f"{it} Then wait until all of the pressure has gone." for it in REFERENCES["en"]]
    stuttering = [it.replace("of the", "of the of the of the") for it in references]
    assert "outputs repeat" in collapse_reason(SOURCES, stuttering, references)


def test_repetitive_references_may_be_followed():
    assert collapse_reason(SOURCES, ["Yes."] * 4, ["Yes.", "yes", "Yes!", "Yes."]) is None
    lines = ["OK"] * 20 + REFERENCES["en"]
    assert collapse_reason(["Gut"] * 20 + SOURCES, lines, lines) is None


def test_no_real_output_has_collapsed(shared):
    folder = shared / "oracles/wmt17"
    reference, *outputs = (
        path.read_text("utf-8").split("\n")[:300]
        for path in (folder / "reference.de", *folder.glob("newstest*"))
    )
    sources = [f"source{number}" for number in range(300)]
    assert [collapse_reason(sources, lines, reference) for lines in outputs] == [None] * 16


def test_spaces_around_latin_terms_change_nothing_in_chinese():
    source, reference, output = (
        ["Open PDF in Firefox"],
        ["在Firefox中打开PDF。"],
        ["在 Firefox 中打开 PDF。"],
    )
    assert collapse_reason(source, output, reference) is None
    assert diagnose(source, [output], reference, set())[0]["length_ratio"] == 1
    assert fuzzy_matches(["请关闭阀门"], ["请关上阀门"]) == [80]


def test_hindi_words_keep_their_vowel_signs(tmp_path):
    inside = Text.write(["कृपया दवा लें"], "hi", tmp_path)
    assert in_domain_only_words(["कृपया रुकें"], [inside], []) == {"कृपया"}


def test_a_lost_shell_variable_is_a_lost_placeholder():
    (found,) = diagnose(["Setze $HOME auf %s"], [["Set it to %s"]], ["Set $HOME to %s"], set())
    assert found["placeholders_kept"] == 50
