import gzip
from array import array

import numpy as np
import pytest
from ngram_twin import domain_lines

from damt_bench.base.errors import InputError
from damt_bench.methods.engines.ngram.arpa import LN_10, read_arpa, write_arpa
from damt_bench.methods.engines.ngram.estimation import estimate

# Pruned: the context "b a" of the second trigram is missing, and so is <unk>.
PRUNED = """\\data\\
ngram 1=4
ngram 2=2
ngram 3=2

\\1-grams:
-99\t<s>\t-0.5
-1\t</s>
-0.3\ta\t-0.2
-0.6\tb\t-0.1

\\2-grams:
-0.25\t<s> a\t-0.05
-0.4\ta b\t-0.7

\\3-grams:
-0.01\t<s> a b
-0.02\tb a a

\\end\\
"""


def entries(path):
    """The n-grams in alphabetical order, and each one's score and back-off weight."""
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as file:
        values, ngrams = array("d"), []
        for score, ngram, *backoff in (line[:-1].split("\t") for line in file if "\t" in line):
            values.extend((float(score), float(*backoff)))
            ngrams.append(ngram)
    alphabetical = sorted(range(len(ngrams)), key=ngrams.__getitem__)
    return [ngrams[n] for n in alphabetical], np.reshape(values, (-1, 2))[alphabetical]


def largest_difference(ours, theirs):
    (our_ngrams, our_values), (their_ngrams, their_values) = entries(ours), entries(theirs)
    assert our_ngrams == their_ngrams
    return np.abs(our_values - their_values).max()


@pytest.mark.parametrize(
    "text",
    [
        PRUNED,
        PRUNED.replace("\n", "\r\n"),
        PRUNED.replace("\t", " "),
        f"\ufeff{PRUNED}",
        f"A comment\n\n{PRUNED.replace('=', ' =  ')}",
    ],
    ids=["clean", "crlf", "spaces", "bom", "comment"],
)
def test_a_pruned_model_backs_off_as_worked_by_hand(tmp_path, text):
    (tmp_path / "pruned.arpa").write_bytes(text.encode())
    scores = read_arpa(tmp_path / "pruned.arpa").word_scores(["a b a a unseen"]) / LN_10
    assert scores == pytest.approx([-0.25, -0.01, -0.7 - 0.1 - 0.3, -0.02, -0.2 - 100, -1])


@pytest.mark.parametrize(
    ("unigrams", "unseen", "capital"),
    [(["-2 <UNK>"], -2, -2), (["-2 <UNK>", "-3 <unk>"], -3, -2)],
    ids=["alone", "beside the usual one"],
)
def test_a_capital_unk_is_the_unknown_word_if_there_is_no_other(
    tmp_path, unigrams, unseen, capital
):
    text = PRUNED.replace("1=4", f"1={4 + len(unigrams)}").replace("2=2", "2=3")
    text = text.replace("-0.3\ta", "\n".join([*unigrams, "-0.3\ta"]))
    (tmp_path / "model.arpa").write_text(text.replace("-0.4\ta b", "-0.9 <UNK> b\n-0.4\ta b"))
    scores = read_arpa(tmp_path / "model.arpa").word_scores(["a b", "unseen", "<UNK> b"]) / LN_10
    assert scores[[0, 1, 3, 5, 6]] == pytest.approx(
        [-0.25, -0.01, unseen - 0.5, capital - 0.5, -0.9]
    )


@pytest.mark.parametrize("name", ["model.arpa", "model.arpa.gz"])
@pytest.mark.parametrize("order", [1, 3, 5])
@pytest.mark.parametrize(
    "train", [[""], [*domain_lines("law", 40), r"<s> \<s> </s> <unk> <UNK> \\<unk> \end\ δ"]]
)
def test_writing_and_reading_keeps_words_and_scores(tmp_path, name, order, train):
    model = estimate(train, order)
    write_arpa(model, tmp_path / name)
    copy = read_arpa(tmp_path / name)
    lines = [*train, *domain_lines("law", 10, seed=1)]
    assert (copy.order, copy.vocabulary) == (order, model.vocabulary)
    assert copy.word_scores(lines) == pytest.approx(model.word_scores(lines), abs=1e-5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "", r"no \\data\\"),
        ("\\end\\", "", r"ends before \\end\\"),
        ("ngram 2=2", "ngram 2=3", "promises 3 2-grams, and there are 2"),
        ("ngram 2=2", "ngram 2=x", "line 3"),
        ("-0.4\ta b", "-0,4\ta b", "line 14"),
        ("-0.4\ta b", "nan\ta b", "line 14"),
        ("-0.4\ta b", "0.4\ta b", "line 14"),
        ("-0.4\ta b", "-0.4\ta c", "line 14 has a word"),
        ("b a a", "b a", "line 18"),
        ("b a a", "<s> a b", "3-gram is listed twice"),
    ],
)
def test_a_damaged_file_is_named_with_the_place(tmp_path, old, new, message):
    (tmp_path / "bad.arpa").write_text(PRUNED.replace(old, new))
    with pytest.raises(InputError, match=f"bad.arpa: .*{message}"):
        read_arpa(tmp_path / "bad.arpa")


def test_the_model_is_lmplzs_on_real_text(shared, tmp_path):
    folder = shared / "oracles/moses"
    with gzip.open(folder / "medical.en.gz", "rt") as lines:
        write_arpa(estimate(lines), tmp_path / "ours.arpa")
    assert largest_difference(tmp_path / "ours.arpa", folder / "medical.arpa.gz") < 1e-5


@pytest.mark.parametrize("name", ["toy0", "toy1"])
def test_fallback_discounts_are_lmplzs(shared, tmp_path, name):
    folder = shared / "oracles/kenlm"
    write_arpa(estimate((folder / f"{name}.txt").read_text().splitlines(), 3), tmp_path / "ours")
    assert largest_difference(tmp_path / "ours", folder / f"{name}.arpa") < 1e-5
