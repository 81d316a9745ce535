import pytest
from brief_systems import brief_workspace, record_of, value_of

from damt_bench.base.corpus import Parallel, Text
from damt_bench.datasets.text.glossary import Glossary
from damt_bench.methods.baselines.fuzzy_match import MemorySystem, fit_threshold
from damt_bench.methods.baselines.inline_terms import annotated
from damt_bench.methods.baselines.source import Unchanged
from damt_bench.metrics.criterion import Judge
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
        ("profile files {file} <file>", []),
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


def test_inline_terms_trains_and_stops_on_annotated_text():
    data = fixture_task(further=True)
    step = brief_workspace(data).system("inline-terms")
    terms = {term for term, translation in data.glossary if term != translation}
    annotatable = sum(not terms.isdisjoint(line.split()) for line in data.in_parallel.source)
    assert record_of(step).notes["training pairs with an annotated term"] == annotatable
    validation = step.inputs[0].inputs[0].step.inputs[3]
    assert terms.isdisjoint(" ".join(value_of(validation.pairs).source).split())


def test_a_match_is_used_from_its_threshold_on(tmp_path):
    pairs = parallel([("a b c d e", "old"), ("a b c d e", "new"), ("A b c d e!", "loud")], tmp_path)
    lines = ["a b c d e", "A b c d x!", "a b c x y", "", "..."]
    found = MemorySystem(pairs, 0.8, Unchanged()).translate(lines)
    assert found == ["new", "loud", *lines[2:]]


def test_the_threshold_is_the_safest_that_is_best_on_dev(tmp_path):
    pairs = parallel([("a b c d e", "v w x y z")], tmp_path)
    dev = parallel([("a b c d f", "v w x y z"), ("a b c g h", "a b c g h")], tmp_path)
    assert fit_threshold(pairs, Unchanged(), Judge(dev)).threshold == 0.8
