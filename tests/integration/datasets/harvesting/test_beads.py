import json
import random
import tempfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from translations import ToyEncoder, sentence_pairs, side

from damt_bench.datasets.harvesting.aligning import sentence_vectors
from damt_bench.datasets.harvesting.aligning.band import Band
from damt_bench.datasets.harvesting.aligning.beads import find_beads
from damt_bench.datasets.harvesting.bead_lists import bead_lines


def numbers(beads):
    return [(list(bead.source), list(bead.target)) for bead in beads]


def test_merges_splits_and_omissions_are_found(spool):
    draw, pairs = random.Random(1), iter(sentence_pairs(2000))
    source, target, gold = [], [], []
    for shape in draw.choices([(2, 1), (1, 2), (1, 3), (1, 0), (0, 1)], k=60):
        for sizes in (shape, (1, 1), (1, 1)):
            clauses, bead = [next(pairs) for _ in range(max(sizes))], []
            for index, (text, size) in enumerate(zip((source, target), sizes, strict=True)):
                own = side(clauses, index)
                bead.append(list(range(len(text), len(text) + size)))
                text += [" ".join(own)] if size == 1 else own[:size]
            gold.append(tuple(bead))
    found = numbers(find_beads([source], [target], spool))
    assert sum(bead in found for bead in gold) >= 0.97 * len(gold)


@pytest.mark.parametrize("start", [0, 250, 500])
def test_a_missing_chapter_costs_only_itself(spool, start):
    pairs = sentence_pairs(800)
    kept = [*range(start), *range(start + 300, 800)]
    found = numbers(find_beads([side(pairs, 0)], [[pairs[it][1] for it in kept]], spool))
    assert sum(([one], [other]) in found for other, one in enumerate(kept)) >= 495


def test_unrelated_sentences_score_lower_than_translations(spool):
    pairs = sentence_pairs(20)
    target = side(pairs, 1)
    target[10] = "A storm closed every road across those northern hills."
    scores = {bead.target: bead.score for bead in find_beads([side(pairs, 0)], [target], spool)}
    assert scores.pop(range(10, 11)) < 0.3
    assert min(score for span, score in scores.items() if span) > 0.7


LINES = st.lists(st.sampled_from(["", "?", "7", *sentence_pairs(1)[0], "x " * 300]), max_size=9)


@settings(max_examples=40)
@given(LINES, LINES)
def test_every_line_is_in_one_bead_in_order(source, target):
    with tempfile.TemporaryFile() as file:
        lines = list(
            bead_lines([source], [target], sentence_vectors.VectorSpool(ToyEncoder(), file))
        )
    for index, text in enumerate((source, target)):
        found = [number for line in lines for number in json.loads(line.split(":")[index])]
        assert found == list(range(len(text)))


def test_the_best_path_and_its_probabilities_are_those_of_a_full_search():
    shapes, end = np.array([(1, 0), (0, 1), (1, 1), (2, 1)]), (4, 3)
    band = Band.around(np.array([(0, 0), end]), 4)
    scores = np.random.default_rng(0).standard_normal((8, band.width, 4), np.float32)

    def paths(source, target):
        if (source, target) == (0, 0):
            yield [(0, 0)], 0.0
        for index, (a, b) in enumerate(shapes.tolist()):
            if source >= a and target >= b:
                score = scores[source + target, source - band.lowest[source + target], index]
                for path, total in paths(source - a, target - b):
                    yield [*path, (source, target)], total + float(score)

    every = list(paths(*end))
    best = max(every, key=lambda it: it[1])[0]
    path, probabilities = band.best_path(scores, shapes)
    assert list(map(tuple, path.tolist())) == best
    first = sum(np.exp(total) for path, total in every if path[1] == best[1])
    assert probabilities[0] == pytest.approx(first / sum(np.exp(total) for _, total in every))


def test_a_sentence_is_encoded_once_until_room_is_needed(monkeypatch):
    monkeypatch.setattr(sentence_vectors, "_MOST_KEPT_SENTENCES", 15)
    encoder, texts = ToyEncoder(), [sentence_pairs(5, seed) for seed in (0, 0, 1, 0)]
    counts = []
    with tempfile.TemporaryFile() as file:
        spool = sentence_vectors.VectorSpool(encoder, file)
        for pairs in texts:
            assert len(find_beads([side(pairs, 0)], [side(pairs, 1)], spool)) == 5
            counts.append(encoder.encoded)
    assert counts == [10, 10, 20, 30]
