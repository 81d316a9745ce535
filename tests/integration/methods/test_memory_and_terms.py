import pytest
from brief_systems import brief_workspace, record_of
from function_system import Function

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.segments import Flag, Segment
from damt_bench.datasets.text.glossary import Glossary
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.baselines.fuzzy_match import fit_threshold
from damt_bench.methods.core.step import Step
from damt_bench.methods.engines.retrieval.translation_memory import TranslationMemory
from damt_bench.methods.systems.wrappers.memory import MemorySystem
from damt_bench.methods.systems.wrappers.standard import as_scored
from damt_bench.methods.systems.wrappers.term_annotation import annotated
from damt_bench.metrics.criterion import Judge
from damt_bench.metrics.metric import EvaluationSet
from damt_bench.metrics.metric_registry import metric_named
from damt_bench.testing import fixture_task

GLOSSARY = Glossary(
    [
        *[("file", "Datei"), ("file", "Akte"), ("file name", "Dateiname")],
        *[("IT", "EDV"), ("C++", "C++"), ("剂量", "dose")],
    ]
)


def parallel(pairs, folder):
    sources, targets = zip(*pairs, strict=True)
    return Parallel(Text.write(sources, "de", folder), Text.write(targets, "en", folder))


@pytest.mark.parametrize(
    ("sentence", "terms"),
    [
        ("The File name, and the file.", ["file name", "file"]),
        ("profile files {file} <file></file> http://a.org/open-file --file", []),
        ("it is IT in C++, not C", ["IT", "C++"]),
        ("增加剂量。", ["剂量"]),
    ],
)
def test_terms_are_whole_words_and_the_longest_wins(sentence, terms):
    assert [found.term for found in GLOSSARY.find(sentence)] == terms


def test_training_is_given_only_the_terms_that_its_reference_follows():
    line = "a file for IT"
    assert annotated(line, GLOSSARY, "replace") == "a Datei for EDV"
    assert annotated(line, GLOSSARY, "append", "eine Akte für uns") == "a file [Akte] for IT"


def test_inline_terms_trains_on_annotated_text():
    data = fixture_task(further=True)
    step = brief_workspace(data).system("inline-terms")
    terms = {term for term, translation in data.glossary if term != translation}
    annotatable = sum(not terms.isdisjoint(line.split()) for line in data.in_parallel.source)
    assert record_of(step).notes["training pairs with an annotated term"] == annotatable


@pytest.mark.parametrize(
    ("sentence", "translation"),
    [("Die Masse", "mass"), ("die maße", "dimensions"), ("GRÖSSE", "size"), ("Grösse", None)],
)
def test_sharp_s_is_not_ss_except_in_capitals(sentence, translation):
    glossary = Glossary([("Maße", "dimensions"), ("Masse", "mass"), ("Größe", "size")])
    found = [occurrence.translations[0] for occurrence in glossary.find(sentence)]
    assert found == ([translation] if translation else [])


LONG = "Move the first 3 panels of %s to the left edge"
MEMORY = [
    (LONG, "Die ersten 3 Leisten von %s nach links"),
    ("Enable the spell checker", "Prüfung einschalten"),
    ("_Open", "Ö_ffnen"),
    ("Close", "alt"),
    ("Close", "neu"),
    ("One. Two.\n", "Eins.\nZwei.\n"),
    ("Copy %s", "Kopieren"),
]


@pytest.mark.parametrize(
    ("text", "wanted", "score", "flags"),
    [
        (" _Open\n", " Ö_ffnen\n", 1, set()),
        ("Close", "neu", 1, {Flag.SEVERAL_MATCHES}),
        ("One. Two.", "Eins. Zwei.", 1, set()),
        ("Copy %s", "Kopieren", 1, {Flag.DOUBTFUL_SPAN}),
        ("close", "neu", 0.99, {Flag.FUZZY_MATCH}),
        (LONG.replace("edge", "side"), MEMORY[0][1], 0.909091, {Flag.FUZZY_MATCH}),
    ],
)
def test_a_match_says_how_good_it_is(text, wanted, score, flags):
    found = TranslationMemory(MEMORY).best(text)
    assert (found.text, found.origin, found.score, found.flags) == (wanted, "memory", score, flags)


@pytest.mark.parametrize(
    "text",
    [
        *(
            LONG.replace(*change)
            for change in [("3", "4"), ("%s", "%d"), ("%s", "it"), ("M", "&M")]
        ),
        *("Disable the spell checker", "Open", "Close...", "", "..."),
    ],
)
def test_a_weak_match_or_one_with_other_numbers_or_placeholders_is_not_taken(text):
    assert TranslationMemory(MEMORY).best(text) is None


def test_a_threshold_of_one_takes_only_exact_matches():
    assert TranslationMemory(MEMORY, 1.0).best("close") is None


def test_the_memory_stands_outside_protection_and_its_fallback_inside():
    model = Function(lambda line: line.replace("%", "").replace("Lost", "Weg"))
    system = as_scored(MemorySystem(MEMORY, 0.85, model), Pair("en", "de"), protect=True)
    assert system.translate(["_Open", "Lost %s"]) == ["Ö_ffnen", "Weg %s"]
    assert not any("Open" in segment.text for segment in model.asked)


def test_without_a_fallback_the_rest_is_flagged_as_untranslated():
    (output,) = MemorySystem(MEMORY, 0.85).decode([Segment("New")])
    assert (output.text, output.origin, output.flags) == ("New", "source", {Flag.UNTRANSLATED})


def test_the_threshold_is_the_safest_that_is_best_on_dev_and_never_weak(tmp_path):
    pairs = parallel([("a b c d e f g h i j", "q r s t u")], tmp_path)
    sources = ["a b c d e f g h i x", "a b c d e f g h x x"]
    dev = parallel([(source, "q r s t u") for source in sources], tmp_path)
    assert fit_threshold(pairs, Function(str), dev.source, Judge(dev)).threshold == 0.9


def test_fuzzy_match_shares_the_system_that_it_falls_back_on():
    workspace = brief_workspace(fixture_task())
    for options in ({}, {"threshold": 1.0}):
        step = workspace.system("fuzzy-match", over="finetune", **options)
        assert workspace.system("finetune").key in [
            given.key for given in step.inputs if isinstance(given, Step)
        ]


def test_untouched_and_edits_take_the_closest_reference():
    test = EvaluationSet([["abcd", "wxyz"], ["abce", None]])
    scores = {
        name: metric.score(metric.statistics([["abce", "wx"]], test)[0])
        for name in ("untouched", "edits")
        for metric in [metric_named(name)]
    }
    assert scores == {"untouched": 50, "edits": 25}
