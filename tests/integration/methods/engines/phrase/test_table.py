import json
from collections import Counter, defaultdict

import moses_oracle
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phrase_twin import (
    aligned_pairs,
    lexical_weight,
    offered,
    phrase_pairs,
    random_corpus,
    table_of,
)

from damt_bench.base.errors import InputError
from damt_bench.methods.engines.phrase.tables.combination import TranslationModel
from damt_bench.methods.engines.phrase.tables.phrase_scores import table_scores
from damt_bench.methods.engines.phrase.tables.phrase_table import PhraseTable


def all_scores(table):
    rows = np.arange(len(table))
    return np.hstack([table_scores(table, table.pairs(rows)), table.reordering(rows)])


def mirrored(source, target, links):
    return target, source, [(j, i) for i, j in links]


@given(st.lists(aligned_pairs(), min_size=1, max_size=4), st.integers(1, 4), st.integers(1, 3))
def test_the_table_is_that_of_the_definitions(corpus, max_length, threads):
    found = [each for pair in corpus for each in phrase_pairs(*pair, max_length)]
    sources, targets = Counter(each[0] for each in found), Counter(each[1] for each in found)
    occurrences = defaultdict(list)
    for source, target, *rest in found:
        occurrences[source, target].append(rest)
    table = table_of(corpus, max_length, threads)
    model = TranslationModel({"only": table}, [table])
    assert len(table) == len(occurrences)
    for source in sources:
        for target, features, reordering in next(offered(model, source)):
            links, before, after = zip(*occurrences[source, target], strict=True)
            count, commonest = len(links), max(Counter(links).values())
            pairs = [(source.split(), target.split(), each) for each in set(links)]
            expected = [
                [
                    count / targets[target],
                    lexical_weight([mirrored(*each) for each in corpus], *mirrored(*pair)),
                    count / sources[source],
                    lexical_weight(corpus, *pair),
                ]
                for pair in pairs
                if links.count(pair[2]) == commonest
            ]
            assert any(np.allclose(np.exp(features), scores) for scores in expected)
            turns = [side.count(turn) + 0.5 for side in (before, after) for turn in range(3)]
            assert np.exp(reordering) == pytest.approx(np.divide(turns, count + 1.5))


def test_a_stored_table_is_the_same_and_a_second_copy_takes_no_room(tmp_path):
    table = table_of(random_corpus(1))
    table.save(tmp_path / "first")
    PhraseTable.load(tmp_path / "first").save(tmp_path / "second")
    assert np.array_equal(all_scores(PhraseTable.load(tmp_path / "second")), all_scores(table))
    assert {path.stat().st_nlink for path in (tmp_path / "second").rglob("*.npy")} == {2}


def test_an_empty_table_can_be_stored_and_asked(tmp_path):
    table_of([]).save(tmp_path)
    table = PhraseTable.load(tmp_path)
    assert list(offered(TranslationModel({"only": table}, [table]), "a")) == [[]]


def test_another_format_is_refused(tmp_path):
    table_of(random_corpus(1)).save(tmp_path)
    (tmp_path / "phrase.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="newer damt-bench"):
        PhraseTable.load(tmp_path)


def test_from_its_alignment_the_table_is_moses_own(shared):
    sides = (map(str.split, moses_oracle.lines(shared, f"medical.{end}")) for end in ("de", "en"))
    ours = table_of(list(zip(*sides, moses_oracle.links(shared), strict=True)))
    moses = moses_oracle.model(shared).translation
    phrases, reordering = moses.tables["medical"], moses.reordering[0]
    pairs = ours.pairs(np.arange(len(ours)))
    rows, scores = phrases.find(pairs), all_scores(ours)
    assert sorted(rows) == list(range(240_591))
    assert np.array_equal(ours.counts, phrases.counts[rows])
    assert np.allclose(scores[:, [0, 2]], phrases.listed[rows][:, [0, 2]], rtol=1e-5, atol=0)
    assert np.allclose(scores[:, 4:], reordering.listed[reordering.find(pairs)], atol=1e-6)
    # Moses rounds its word probabilities, and breaks ties between a pair's alignments otherwise.
    lexical = np.isclose(scores[:, [1, 3]], phrases.listed[rows][:, [1, 3]], rtol=2e-3, atol=0)
    assert lexical.mean() > 0.999
