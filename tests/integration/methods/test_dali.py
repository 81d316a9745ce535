import sys

import numpy as np
import pytest
from backbone_checks import BRIEF, value_of, workspace_on
from extras import import_extra
from hypothesis import given
from hypothesis import strategies as st
from step_arguments import arguments

from damt_bench.base.context import StepError
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.errors import InputError
from damt_bench.datasets.suites import fixture
from damt_bench.methods.engines.lexicon import mapping
from damt_bench.methods.engines.lexicon.lexicon import Entry, Lexicon
from damt_bench.methods.engines.lexicon.seed_lexicon import seed_lexicon
from damt_bench.methods.engines.lexicon.vectors import train_vectors
from damt_bench.methods.engines.lexicon.word_finding import folded_words
from damt_bench.testing import fixture_task


def test_it_finds_the_words_that_only_the_in_domain_has():
    import_extra("gensim")
    system = workspace_on("transformer", BRIEF).system("dali")
    found = {entry.source: entry.target for entry in value_of(arguments(system)["lexicon"]).entries}
    true, own = fixture.lexicon(), fixture.lexicon(domain=fixture.IN_DOMAIN)
    assert len(found.items() & true.items()) / len(found) > 0.9
    assert len(found.items() & own.items()) >= 15
    assert not own.keys() & seed_lexicon(fixture_task().out_parallel).keys()
    assert value_of(system).lexicon == value_of(arguments(system)["lexicon"])


def test_word_vectors_are_repeatable_and_need_words(tmp_path):
    import_extra("gensim")
    texts = [fixture_task().in_dev.pairs.source]
    first, second = (train_vectors(texts, 8, 2, 2) for _ in range(2))
    assert np.array_equal(first.matrix, second.matrix)
    with pytest.raises(StepError, match="No de word occurs 3 times"):
        train_vectors([Text.write(["eins zwei", ""], "de", tmp_path)], 8, 3, None)


def test_the_extra_is_named_in_planning(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    with pytest.raises(InputError, match=r"pip install .\.\[dali\]"):
        workspace_on("transformer").system("dali")


def test_seeds_are_one_to_one_and_the_commonest_link_wins(tmp_path):
    pairs = [("Haus", "house")] * 3 + [("Heim", "house"), ("Haus", "home"), ("...", "cat")]
    source, target = zip(*pairs, strict=True)
    text = Parallel(Text.write(source, "de", tmp_path), Text.write(target, "en", tmp_path))
    assert seed_lexicon(text) == {"haus": "house"}


def test_a_rotation_is_recovered_from_a_few_noisy_seeds():
    random = np.random.default_rng(0)
    source, order = random.normal(size=(300, 12)).astype(np.float32), random.permutation(300)
    rotation = np.linalg.qr(random.normal(size=(12, 12)))[0].astype(np.float32)
    target = np.empty_like(source)
    target[order] = source @ rotation
    seeds = np.column_stack([np.arange(30), [*order[:20], *order[100:110]]])
    right = [
        (order[pairs[:, 0]] == pairs[:, 1]).sum()
        for pairs, _ in (mapping.match(source, target, seeds, n, 10) for n in (0, 5))
    ]
    assert right[0] < right[1] == 300


@given(st.integers(1, 30), st.integers(1, 30), st.integers(0, 99))
def test_csls_in_blocks_is_its_definition(lefts, rights, seed):
    source, target = np.split(np.random.default_rng(seed).normal(size=(lefts + rights, 5)), [lefts])
    cosines = source @ target.T
    csls = 2 * cosines - np.sort(cosines)[:, -10:].mean(1)[:, None]
    csls -= np.sort(cosines, 0)[-10:].mean(0)
    best = np.argwhere((csls == csls.max(1, keepdims=True)) & (csls == csls.max(0)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mapping, "_BLOCK_CELLS", 50)
        pairs, scores = mapping.mutual_neighbours(source, target, 10)
    assert pairs.tolist() == best.tolist()
    np.testing.assert_allclose(scores, csls[*best.T], atol=1e-9)


@given(st.text())
def test_an_empty_lexicon_copies(line):
    assert Lexicon([]).into_source(line) == line


def test_words_are_replaced_in_place():
    lexicon = Lexicon([Entry("die", "the", 1.0), Entry("Dosis", "dose", 0.5)])
    line = "The dose  (10 mg/ml), THE DOSE; the overdose."
    assert lexicon.into_source(line) == "Die Dosis  (10 mg/ml), DIE DOSIS; die overdose."
    assert folded_words("हिन्दी भाषा, 中文 Ab_c") == ["हिन्दी", "भाषा", "中", "文", "ab", "c"]


@pytest.mark.parametrize(
    ("entries", "line", "expected"),
    [
        ({"你": "you", "好": "good"}, "你好吗，好 OK", "you good 吗，good OK"),
        ({"you": "你", "good": "好"}, "You good, you two", "你好, 你 two"),
        ({"किताब": "book", "है": "is"}, "यह किताब है।", "यह book is।"),
        ({"ดี": "good"}, "ดีดี", "good good"),
    ],
)
def test_words_are_found_and_spaced_as_each_script_needs(entries, line, expected):
    lexicon = Lexicon([Entry(source, target, 1.0) for target, source in entries.items()])
    assert lexicon.into_source(line) == expected
