import csv
import errno
import gzip
import json
import os
from pathlib import Path

import pytest
from ngram_twin import domain_lines, need_kenlm

from damt_bench.base.locations import cache_path
from damt_bench.methods.engines.ngram.arpa import write_arpa
from damt_bench.methods.engines.ngram.estimation import estimate

BINARY = Path(__file__).parents[3] / "support/pets.binary"
HIDDEN = 100


def write(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def read(name):
    return Path(name).read_bytes().decode().split("\n")[:-1]


def rows(folder="out"):
    return list(csv.DictReader(read(f"{folder}/scores.tsv"), delimiter="\t"))


def chosen(folder="out"):
    return [int(row["line"]) for row in rows(folder) if row["chosen"] == "1"]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    """A pool of 400 pairs, of which the first hundred are in-domain."""
    monkeypatch.chdir(tmp_path)
    for seed, language in enumerate(["de", "en"]):

        def text(domain, count, seed=seed, language=language):
            lines = domain_lines(domain, count, seed)
            return [f"{line.replace('w', language).capitalize()}." for line in lines]

        write(f"pool.{language}", [line for d in ("law", *"abc") for line in text(d, HIDDEN)])
        write(f"in.{language}", text("law", 200, seed + 10))
        write(f"dev.{language}", text("law", 50, seed + 20))


@pytest.fixture
def select(cli):
    return lambda arguments, to="out": cli("select", *arguments.split(), "--to", to)


@pytest.mark.parametrize(
    "ranker",
    [
        "--in-domain in.en",
        "--in-domain in.en --in-domain in.de",
        "--in-domain in.de --method tfidf",
    ],
)
def test_hidden_pairs_are_written_best_first_and_unchanged(select, ranker):
    outcome = select(f"pool.de pool.en {ranker} --keep 25%")
    assert (outcome.code, outcome.out) == (0, "Chose 100 of 400 lines, and wrote them to out\n")
    assert sum(line <= HIDDEN for line in chosen()) > 80
    for language in ("de", "en"):
        pool = read(f"pool.{language}")
        assert read(f"out/selected.{language}") == [pool[line - 1] for line in chosen()]
    scores = [float(row["score"]) for row in rows()]
    assert len(scores) == 400
    assert scores == sorted(scores)


def test_dev_text_chooses_the_cut(select):
    outcome = select("pool.de pool.en --in-domain in.de --dev dev.en")
    summary = json.loads(Path("out/selection.json").read_text())
    assert (summary["chosen"], len(summary["curve"])) == (HIDDEN, 7)
    assert "cut of pool.en" in outcome.err
    assert "25.0%: dev perplexity" in outcome.out


@pytest.mark.parametrize(("keep", "count"), [("7", 7), ("7%", 28), ("0.1%", 1), ("999", 400)])
def test_keep_is_a_number_or_a_share(select, keep, count):
    select(f"pool.en --method random --keep {keep}")
    assert len(read("out/selected.en")) == count


def test_saturation_drops_repeats(select):
    write("same.en", ["One line"] * 30 + ["Another line", ""])
    select("same.en --method random --keep 100% --saturate")
    assert sorted(read("out/selected.en")) == ["Another line"] + ["One line"] * 10


def test_files_named_alike_are_matched_by_position(select):
    for name in ("pool.de", "pool.en", "in.de"):
        write(f"{name}.txt", read(name))
    select("pool.de.txt pool.en.txt --in-domain in.de.txt --keep 9")
    select("pool.de pool.en --in-domain in.de --keep 9", to="expected")
    assert read("out/selected.2.txt") == read("expected/selected.en")


def test_a_packed_windows_file_gives_the_same_result(select):
    text = "\r\n".join(read("pool.en"))
    Path("saved.en.gz").write_bytes(gzip.compress(text.encode("utf-8-sig")))
    select("saved.en.gz --in-domain in.en --keep 100%")
    select("pool.en --in-domain in.en --keep 100%", to="expected")
    assert (rows(), read("out/selected.en")) == (rows("expected"), read("expected/selected.en"))


def test_a_users_arpa_files_rank_the_text_as_it_stands(select):
    write_arpa(estimate(["The cat"], 2), Path("in.arpa"))
    write_arpa(estimate(["the cat"], 2), Path("general.arpa.gz"))
    write("cats.en", ["the cat", "The cat"])
    select("cats.en --models in.arpa general.arpa.gz --keep 1")
    assert read("out/selected.en") == ["The cat"]


def test_a_users_kenlm_binary_ranks(cli):
    need_kenlm()
    write_arpa(estimate(["shares fell", "the bank sees a loss"], 2), Path("general.arpa"))
    write("mixed.en", ["shares fell", "the cat sleeps", "the bank"])
    cli("select", "mixed.en", "--models", BINARY, "general.arpa", "--keep", 1, "--to", "out")
    assert read("out/selected.en") == ["the cat sleeps"]


def test_kenlm_chooses_the_same_lines(select):
    need_kenlm()
    select("pool.en --in-domain in.en --dev dev.en --kenlm")
    select("pool.en --in-domain in.en --dev dev.en", to="expected")
    assert chosen() == chosen("expected")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("pool.en --in-domain in.en", "--keep"),
        ("pool.en --in-domain in.en --keep 5 --dev dev.en", "one of --keep"),
        ("pool.en --in-domain in.en --keep 0.1", "--keep 0.1"),
        ("pool.en --in-domain in.en --keep 0", "--keep 0"),
        ("pool.en --in-domain in.en --keep 101%", "--keep 101%"),
        ("pool.en --keep 5", "needs --in-domain"),
        ("pool.en --in-domain in.en --method axelrod --keep 5", "twice"),
        ("pool.de pool.en --in-domain in.en --in-domain dev.en --keep 5", "its own language"),
        ("pool.en --in-domain in.en --method tfidf --order 3 --keep 5", "Leave out --order"),
        ("pool.en --in-domain in.en --models a b --keep 5", "Leave out --in-domain"),
        ("pool.en --models in.en dev.en --keep 5", "in.en: there is no \\data\\"),
        ("pool.de dev.en --in-domain in.en --keep 5", "400 lines, and dev.en has 50"),
        ("pool.en --in-domain blank.en --keep 5", "blank.en has no words"),
        ("missing.en --in-domain in.en --keep 5", "missing.en: No such file"),
    ],
)
def test_bad_input_is_explained_and_nothing_is_written(select, arguments, message):
    write("blank.en", ["", " "])
    outcome = select(arguments)
    assert outcome.code == 2
    assert message in outcome.err
    assert not Path("out").exists()


@pytest.mark.parametrize("pool", ["pool.de longer.en", "longer.en pool.de"])
def test_blank_lines_after_the_last_pair_are_ignored(select, pool):
    write("longer.en", [*read("pool.en"), "", " "])
    assert select(f"{pool} --in-domain in.en --keep 100%").code == 0
    select("pool.de pool.en --in-domain in.en --keep 100%", to="expected")
    assert (rows(), read("out/selected.en")) == (rows("expected"), read("expected/selected.en"))


@pytest.mark.parametrize("to", ["new/out", "empty"])
@pytest.mark.parametrize("full_at", ["selected.en", "scores.tsv", "selection.json", ".partial"])
def test_a_full_disk_is_named_and_nothing_is_left(select, monkeypatch, to, full_at):
    def open_until_full(path, mode="r", *arguments, opener=Path.open, **options):
        file = opener(path, mode, *arguments, **options)
        if "w" in mode and path.name.endswith(full_at):
            file.close()
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return file

    Path("empty").mkdir()
    before, arguments = set(Path().rglob("*")), "pool.de pool.en --method random --keep 5"
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", open_until_full)
        outcome = select(arguments, to)
    place = cache_path() if full_at == ".partial" else to
    assert (outcome.code, f"{place}: No space left" in outcome.err) == (2, True)
    assert set(Path().rglob("*")) == before
    assert select(arguments, to).code == 0


def test_a_folder_in_use_is_left_alone(select):
    outcome = select("pool.en --method random --keep 5", to=".")
    assert (outcome.code, Path("scores.tsv").exists()) == (2, False)
