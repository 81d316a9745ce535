"""Whole runs into scripts that `13a` and `\\w+` get wrong, and against several references."""

import pytest
import sacrebleu
from sample_data import DE_EN, pairs, text, write, write_split

from damt_bench import load_results
from damt_bench.datasets.suites.fixture import lexicon
from damt_bench.datasets.suites.opening import open_suite
from damt_bench.testing import fixture_task

BRIEF = ("--preset", "smoke", "--jobs", 0, "--set=training.updates=2", "--set=vocabulary=600")


def chinese(number):
    return chr(0x4E00 + 2 * number) + chr(0x4E01 + 2 * number)


def hindi(number):
    """Three syllables, each with a vowel sign. Cut at those, many words would be alike."""
    vowels = ("ािीुूेो"[number // 7**place % 7] for place in range(3))
    return "".join(map("".join, zip("कमल", vowels, strict=True)))


def run(cli, folder, *flags):
    outcome = cli("run", "--suite", folder / "suite", *BRIEF, *flags, "--out", folder / "run")
    assert outcome.code == 0, outcome.err
    return folder / "run"


def added(cli, run, name, lines):
    path = write(run.with_name(f"{name}.txt"), text(lines))
    assert cli("add", run, "--name", name, "--output", path).code == 0
    return load_results(run).set_index("label").loc[name]


@pytest.mark.parametrize(
    ("language", "spell", "space", "stop", "tokenize"),
    [("zho_Hans", chinese, "", "。", "zh"), ("hi", hindi, " ", "।", "13a")],
    ids=["Chinese", "Hindi"],
)
def test_a_run_into_another_script(cli, tmp_path, language, spell, space, stop, tokenize):
    task = fixture_task()
    words = {word: spell(number) for number, word in enumerate(lexicon().values())}
    parts = {
        "out/train": list(task.out_parallel)[:200],
        "in/train": list(task.in_parallel)[:400],
        "in/dev": list(task.in_dev.pairs)[:20],
        "in/test": list(task.in_test.pairs)[:30],
    }
    for name, rows in parts.items():
        parts[name] = [(en, space.join(map(words.get, en.split())) + stop) for _, en in rows]
        write_split(tmp_path / "suite" / f"en:{language}", name, parts[name], ("en", language))
    folder = run(cli, tmp_path, "--domains", "out:in", "--methods", "pb-in")

    row = load_results(folder).set_index("label").loc["pb-in"]
    outputs = next(folder.glob("outputs/*/*/pb-in.1.txt")).read_text("utf-8").splitlines()
    references = [target for _, target in parts["in/test"]]
    expected = sacrebleu.corpus_bleu(outputs, [references], tokenize=tokenize).score
    assert (row["status"], row["bleu"]) == ("ok", pytest.approx(expected, abs=0.01))
    assert min(row["bleu"], row["dev_bleu"]) > 80
    assert row["ter"] < 15
    assert sum(map(str.__eq__, outputs, references)) > 20
    perfect = added(cli, folder, "perfect", references)
    assert (perfect["status"], round(perfect["bleu"]), perfect["ter"]) == ("ok", 100, 0)


def test_a_run_scores_against_every_reference(cli, tmp_path):
    task = fixture_task()
    test = list(task.in_test.pairs)[:12]
    second = ["", *(" ".join(reversed(en.split())) for _, en in test[1:])]
    write_split(tmp_path / "suite/de-en/out", "train", list(task.out_parallel)[:200])
    write_split(tmp_path / "suite/de-en/in", "train", list(task.in_parallel)[:100])
    given = [*write_split(tmp_path, "test", test), write(tmp_path / "test.en.ref2", text(second))]
    flags = ("--pair", "de-en", "--domain", "in", "--to", tmp_path / "suite")
    assert "with 11 further references" in cli("data", "import", *given, *flags).out
    folder = run(cli, tmp_path, "--domains", "out:in", "--methods", "source")

    outputs = [test[0][1], *second[1:]]
    row = added(cli, folder, "second", outputs)
    assert (round(row["bleu"]), round(row["chrf2"]), row["ter"]) == (100, 100, 0)
    assert "nrefs:var" in (folder / "manifest.json").read_text()
    assert cli("report", folder).code == 0


def test_every_reference_is_kept_out_of_training_and_of_dev(tmp_path):
    domain = tmp_path / "suite/de-en/in"
    write_split(tmp_path / "suite/de-en/out", "train", [*pairs(50), ("Etwas", "Another wording!")])
    write_split(domain, "train", [*pairs(20, "in"), ("Noch etwas", "a dev wording")])
    write_split(domain, "test", pairs(2, "test"))
    write(domain / "test.ref2.en", "another wording\n\n")
    write_split(domain, "dev", pairs(3, "dev"))
    write(domain / "dev.ref2.en", "\nanother wording\na dev wording\n")
    suite = open_suite(str(tmp_path / "suite"), tmp_path / "cache")

    task = suite.task(DE_EN, "out", "in")
    assert list(map(list, task.in_test.further_references)) == [["another wording", ""]]
    assert list(task.in_dev.pairs) == pairs(3, "dev")[::2]
    assert list(map(list, task.in_dev.further_references)) == [["", "a dev wording"]]
    assert "Another wording!" not in list(task.out_parallel.target)
    assert list(task.in_parallel) == pairs(20, "in")
    back = suite.task(DE_EN.reversed(), "out", "in")
    assert (back.in_test.further_references, len(back.in_parallel)) == ((), 20)
    write_split(tmp_path / "suite/de-en/other", "train", pairs(50, "other"))
    pooled = open_suite(suite.name, tmp_path / "cache").task(DE_EN, "out+in", "other").out_test
    assert list(pooled.further_references[0]) == [""] * 5 + ["another wording", ""]
