import gzip
import random
import sys
from pathlib import Path

import numpy as np
import pytest
from ngram_twin import domain_lines, need_kenlm

from damt_bench.base.errors import InputError
from damt_bench.methods.engines.ngram.arpa import read_arpa
from damt_bench.methods.engines.ngram.estimation import estimate
from damt_bench.methods.engines.ngram.kenlm_model import KenlmModel, open_model
from damt_bench.methods.engines.ngram.ranking import best_first, moore_lewis
from damt_bench.methods.engines.ngram.selection import choose_cut

# Made by KenLM's `build_binary trie` from our trigram model of BINARY_TEXT.
BINARY = Path(__file__).parents[4] / "support/pets.binary"
BINARY_TEXT = ["the cat sleeps", "the dog sleeps", "a cat sees the dog"]


@pytest.fixture(autouse=True)
def _kenlm():
    need_kenlm()


@pytest.mark.parametrize("order", [2, 5])
@pytest.mark.parametrize("train", [[""], [*domain_lines("law", 100), "<s> a\u00a0b </s> <unk> δ"]])
def test_our_queries_equal_kenlms(train, order):
    model = estimate(train, order)
    lines = [*train, *domain_lines("it", 50), "", "unseen <s>"]
    expected = KenlmModel.of(model).word_scores(lines)
    assert model.word_scores(lines) == pytest.approx(expected, abs=1e-5)


def test_our_queries_equal_kenlms_on_real_text(shared, tmp_path):
    folder = shared / "oracles/moses"
    path = tmp_path / "medical.arpa"
    path.write_bytes(gzip.decompress((folder / "medical.arpa.gz").read_bytes()))
    lines = gzip.decompress((folder / "test.en.gz").read_bytes()).decode().splitlines()
    difference = read_arpa(path).word_scores(lines) - KenlmModel(path).word_scores(lines)
    assert np.abs(difference).max() < 1e-5


@pytest.mark.parametrize("name", ["test.arpa", "test_nounk.arpa"])
def test_our_queries_equal_kenlms_on_its_own_hard_cases(shared, name):
    path = shared / "oracles/kenlm" / name
    model = read_arpa(path)
    ngrams = [line.split("\t")[1] for line in path.read_text().splitlines() if "\t" in line]
    draw = random.Random(0)
    lines = [" ".join(draw.choices(ngrams, k=3)).replace("<s>", "") for _ in range(2000)]
    expected = KenlmModel(path).word_scores(lines)
    assert np.allclose(model.word_scores(lines), expected, atol=1e-4)


def test_a_users_binary_is_recognised_and_queried():
    lines = ["the cat sees a bird", *BINARY_TEXT]
    expected = estimate(BINARY_TEXT, 3).word_scores(lines)
    assert open_model(BINARY).word_scores(lines) == pytest.approx(expected, abs=1e-5)


def test_selection_is_the_same_on_kenlm():
    inside, dev = domain_lines("law", 50), domain_lines("law", 20, seed=1)
    pool = domain_lines("it", 100) + domain_lines("law", 30, seed=2)
    scores = moore_lewis(inside, pool)
    assert moore_lewis(inside, pool, kenlm=True) == pytest.approx(scores, abs=1e-5)
    ours, theirs = (choose_cut(pool, best_first(scores), dev, kenlm=on) for on in (False, True))
    assert np.allclose(ours.curve, theirs.curve)


def test_what_kenlm_cannot_do_is_explained(tmp_path, monkeypatch):
    (tmp_path / "cut.binary").write_bytes(BINARY.read_bytes()[:200])
    with pytest.raises(InputError, match=r"cut\.binary: KenLM cannot load"):
        open_model(tmp_path / "cut.binary")
    with pytest.raises(InputError, match="orders 2 to 6"):
        KenlmModel.of(estimate(["a"], 1))
    monkeypatch.setitem(sys.modules, "kenlm", None)
    with pytest.raises(InputError, match=r"pip install .\.\[kenlm\]"):
        open_model(BINARY)
