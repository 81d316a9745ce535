"""Corpora that are not what they claim to be."""

import itertools
import random

import pytest
from sample_data import pairs

from damt_bench.base.errors import InputError
from damt_bench.datasets.preparation import plausibility
from damt_bench.datasets.preparation.plausibility import Sample, refuse
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.datasets.readers.rows import Row
from damt_bench.datasets.suites.fixture import PAIR, SIZES, FixtureSuite

SENTENCES = [
    (
        "Bitte schließen Sie das Ventil, bevor Sie die Pumpe öffnen.",
        "Please close the valve before you open the pump.",
        "Veuillez fermer la vanne avant d'ouvrir la pompe.",
    ),
    (
        "Der Zug nach Norden fährt heute leider eine Stunde später ab.",
        "Unfortunately the train to the north leaves an hour later today.",
        "Le train pour le nord part malheureusement une heure plus tard aujourd'hui.",
    ),
    (
        "Wir haben gestern im Garten hinter dem Haus Äpfel gepflückt.",
        "Yesterday we picked apples in the garden behind the house.",
        "Hier, nous avons cueilli des pommes dans le jardin derrière la maison.",
    ),
    (
        "Meine Schwester möchte wissen, ob du morgen mitkommst.",
        "My sister would like to know whether you are coming tomorrow.",
        "Ma sœur voudrait savoir si tu viens avec nous demain.",
    ),
    (
        "Diese Tabletten dürfen nicht zusammen mit Milch eingenommen werden.",
        "These tablets should not be taken together with milk.",
        "Ces comprimés ne doivent pas être pris avec du lait.",
    ),
    (
        "Niemand konnte erklären, warum die Brücke gesperrt war.",
        "Nobody could explain why the bridge had been closed.",
        "Personne ne pouvait expliquer pourquoi le pont était fermé.",
    ),
]
GERMAN, ENGLISH, FRENCH = zip(*SENTENCES, strict=True)


def doubts(sources, targets=None, languages=("de", "en")):
    rows = list(map(Row, sources, targets or itertools.repeat("")))
    sample = Sample(languages)
    assert list(sample.watch(rows)) == rows
    return sample.doubts()


def refusal(*given, **options):
    (doubt,) = doubts(*given, **options)
    assert doubt.refuses
    return doubt.message


def generated(count, seed=0):
    """Two sides with no numbers, whose lengths agree."""
    draw = random.Random(seed)
    sizes = [draw.randint(2, 25) for _ in range(count)]
    return [[word * (size + draw.randint(0, 2)) for size in sizes] for word in ("kuvo ", "tam ")]


@pytest.mark.parametrize(("count", "offset"), [(30, 1), (300, 1), (300, 7), (7000, 2)])
def test_a_shift_is_refused_with_its_size_and_direction(count, offset):
    sources, targets = generated(count, seed=offset)
    assert not doubts(sources, targets)
    assert f"target {offset} line" in (late := refusal(sources[offset:], targets))
    assert "from the start" in late
    assert "below" in late
    assert "above" in refusal(sources, targets[offset:])


def test_numbers_show_a_shift_where_lengths_cannot():
    sources, targets = ([f"{word} {n}" for n in range(100, 140)] for word in ("Nr.", "no."))
    assert "1 line above" in refusal(sources, targets[1:])


def test_a_shift_near_the_end_of_a_long_corpus_is_found_in_a_bounded_sample(monkeypatch):
    monkeypatch.setattr(plausibility, "MAX_BLOCKS", 16)
    sources, targets = generated(5000)
    del targets[4400]
    sample = Sample(("de", "en"))
    for _ in sample.watch(map(Row, sources, targets)):
        assert len(sample._blocks) <= 16
    (doubt,) = sample.doubts()
    assert doubt.refuses
    assert "between pairs 4,161 and 4,520" in doubt.message


def test_a_short_stretch_out_of_step_is_only_a_warning():
    sources, targets = generated(2000)
    targets[400:480] = targets[401:481]
    (doubt,) = doubts(sources, targets)
    assert not doubt.refuses
    assert "in at least 4% of the sample" in doubt.message


def test_sides_in_no_common_order_are_refused():
    sources, targets = generated(200)
    assert "do not seem to translate each other" in refusal(sources, targets[::-1])


def test_the_same_text_is_refused_unless_it_is_names_or_of_two_regions():
    assert "same text in 100%" in refusal(GERMAN, [line.upper() for line in GERMAN])
    assert not doubts(["Radio", "Hotel", "Taxi"], ["radio", "hotel", "taxi"])
    assert not doubts(ENGLISH, ENGLISH, ("en-US", "en-GB"))


@pytest.mark.parametrize("languages", [("de", "en"), ("deu", "en_GB"), ("gsw", "en")])
def test_swapped_sides_are_refused(languages):
    assert not doubts(GERMAN, ENGLISH, languages)
    assert "swapped" in refusal(ENGLISH, GERMAN, languages)


def test_another_language_is_refused_and_a_share_of_it_is_a_warning():
    assert "given as de seems to be in another language, French" in refusal(FRENCH, ENGLISH)
    assert "French" in refusal(FRENCH, languages=["en"])
    (doubt,) = doubts(GERMAN + FRENCH, languages=["de"])
    assert not doubt.refuses
    assert "About 50%" in doubt.message


@pytest.mark.parametrize("language", ["wa-Cyrl", "pcd", "xx", "zh_simplified_1"])
def test_a_language_that_the_identifier_does_not_know_is_not_judged(language):
    assert not doubts(FRENCH, languages=[language])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (".", " .", "tokenised"),
        ("e ", "@@ e ", "subwords"),
        (".", "&quot;.", "escaped"),
        (".", "\\u201d.", "escaped"),
        (".", "â€œ.", "wrong encoding"),
    ],
)
def test_processed_text_gets_a_warning(old, new, cause):
    (doubt,) = doubts(GERMAN, [line.replace(old, new) for line in ENGLISH])
    assert not doubt.refuses
    assert doubt.message.startswith("The en text")
    assert cause in doubt.message


def test_only_a_clear_fault_raises_and_names_the_way_on():
    refuse("a.de", doubts(GERMAN + FRENCH, languages=["de"]), "--force")
    with pytest.raises(InputError, match=r"a\.de: The sides are swapped.*add --force"):
        refuse("a.de", doubts(ENGLISH, GERMAN), "--force")


@pytest.mark.parametrize("count", [0, 1, 5, 40, 41, 500])
def test_text_made_from_one_pattern_raises_no_doubt(count):
    rows = pairs(count)
    assert not doubts([row[0] for row in rows], [row[1] for row in rows])


@pytest.mark.parametrize("domain", SIZES)
def test_generated_languages_raise_no_doubt_until_they_are_shifted(tmp_path, domain):
    rows = list(FixtureSuite("fixture", tmp_path).raw_domain(PAIR, domain).pairs["train"]())
    sources, targets = [row.source for row in rows], [row.target for row in rows]
    assert not doubts(sources, targets)
    assert "shifted" in refusal(sources, targets[1:])


@pytest.mark.slow
def test_real_corpora_raise_no_doubt_until_they_are_shifted(shared):
    files = sorted((shared / "corpora").glob("*/*/[at][le]*.en"))
    assert files
    for english in files:
        language = english.parts[-3][:2]
        sides = [list(read_lines(path)) for path in (english.with_suffix(f".{language}"), english)]
        assert not doubts(*sides, (language, "en")), english
    assert "shifted" in refusal(sides[0], sides[1][1:], (language, "en"))
