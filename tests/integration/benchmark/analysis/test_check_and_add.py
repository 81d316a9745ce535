import dataclasses
import json
import re
import shutil
import unicodedata
from xml.etree import ElementTree

import pytest
from made_up_runs import make_record, make_run, make_task, sentences, spoiled

import damt_bench
from damt_bench.analysis import publishing
from damt_bench.analysis.result_frames import load_results

TASK = "de-en news:medical"


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return make_task(
        tmp_path_factory.mktemp("text"), test=[f"{it} café" for it in sentences(12, 1)]
    )


@pytest.fixture
def folder(tmp_path, task, monkeypatch):
    monkeypatch.setattr(publishing, "USUAL_FORMATS", ())
    records = [make_record(task, "unadapted", 0.6), make_record(task, "back", 0.1)]
    return make_run(tmp_path / "run", [task], records)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "expected.json"


@pytest.fixture
def check(cli, folder, file):
    return lambda *options: cli("check", folder.path, "--against", file, *options)


def test_a_run_meets_its_own_expectations_and_a_worse_one_does_not(check, folder, task):
    assert check("--update").code == 0
    assert "All 3 checks hold" in check().out
    folder.add_system(make_record(task, "back", 0.6))
    outcome = check()
    assert outcome.code == 1
    assert "2 of 3 checks failed: back bleu; back over unadapted" in outcome.out


@pytest.mark.parametrize("status", ["failed", "collapsed"])
def test_a_changed_status_fails(check, folder, task, status):
    check("--update")
    folder.add_system(dataclasses.replace(make_record(task, "back", 0.1), status=status, key="new"))
    assert re.search(f"back bleu +failed +(its run )?{status}", check().out)


def test_a_missing_system_fails_and_a_new_one_only_if_it_failed(check, folder, file, task):
    check("--update")
    folder.add_system(make_record(task, "copy"))
    assert check().code == 0
    folder.add_system(make_record(task, "ibt", status="failed"))
    before = file.read_text()
    assert (check().code, check("--update").code) == (1, 1)
    assert file.read_text() == before
    file.write_text(before.replace('"back"', '"gone"'))
    assert re.search("gone bleu +failed +missing", check().out)


def test_updating_keeps_tolerances_and_orderings(check, folder, file):
    score = {"task": TASK, "system": "back", "metric": "ter", "expected": 99, "tolerance": 0}
    ordering = {"task": TASK, "better": "back", "worse": "unadapted", "metric": "ter", "margin": 5}
    file.write_text(json.dumps({"scores": [score], "orderings": [ordering]}), "utf-8-sig")
    assert check().code == 1
    assert check("--update").code == 0
    written = json.loads(file.read_text())
    assert written["orderings"] == [ordering]
    assert [it["tolerance"] for it in written["scores"]] == [0, 1]
    assert written["scores"][0]["expected"] == folder.results()["ter"][1]
    assert check("--update", "--tolerance", 3).code == 0
    assert [it["tolerance"] for it in json.loads(file.read_text())["scores"]] == [3, 3]


def test_a_diagnostic_can_have_a_floor_which_an_update_keeps(check, folder, file, task):
    floor = {"task": TASK, "system": "back", "metric": "numbers_kept", "floor": 95}
    file.write_text(json.dumps({"scores": [floor]}))
    references = list(task.in_test.pairs.target)
    folder.add_system(make_record(task, "back", outputs={"test": references}))
    assert check("--update").code == 0
    without = [re.sub(r"\d", "", line) for line in references]
    folder.add_system(make_record(task, "back", key="new", outputs={"test": without}))
    assert "back numbers_kept failed at least 95 0.00" in " ".join(check().out.split())
    file.write_text(json.dumps({"scores": [floor | {"metric": "numbers"}]}))
    assert "Did you mean 'numbers_kept'" in check().err


def test_a_few_harmed_sentences_fail_against_an_earlier_run(cli, tmp_path, monkeypatch):
    task = make_task(tmp_path / "text", test=[f"{it} not <b>" for it in sentences(300, 1)])
    good = list(task.in_test.pairs.target)
    harmed = [line.replace(" not", "") if n % 40 == 0 else line for n, line in enumerate(good)]
    old, new = (
        make_run(tmp_path / name, [task], [make_record(task, "ours", outputs={"test": lines})]).path
        for name, lines in {"old": good, "new": harmed}.items()
    )
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary := tmp_path / "summary.md"))
    summary.write_text("Earlier steps.")
    outcome = cli("check", new, "--against", old, "--junit", tmp_path / "junit.xml")
    assert outcome.code == 1
    assert "8 of 300 sentences changed" in " ".join(outcome.out.split())
    failure = ElementTree.parse(tmp_path / "junit.xml").find(
        ".//testcase[@name='ours bleu']/failure"
    )
    line = int(re.match(r"line (\d+)", failure.text)[1])
    assert f"after: {harmed[line - 1]}" in failure.text
    assert harmed[line - 1] != good[line - 1]
    assert summary.read_text().startswith("Earlier steps.\n## damt-bench check")
    assert "not &lt;b&gt;" in summary.read_text()

    gain = cli("check", old, "--against", new, "--format", "json")
    assert (gain.code, json.loads(gain.out)[0]["moved"] > 0) == (0, True)
    assert damt_bench.check(old, shutil.copytree(old, tmp_path / "same"))["holds"].all()


@pytest.fixture
def against(tmp_path):
    """Check one system, given as the outputs of each of its seeds before and after a change."""

    def check(task, old, new, status="ok", **options):
        runs = []
        for name, seeds in {"new": new, "old": old}.items():
            records = [
                make_record(task, "ours", seed=seed, outputs={"test": lines}, status=status)
                for seed, lines in enumerate(seeds)
            ]
            runs.append(make_run(tmp_path / name, [task], records).path)
        return damt_bench.check(*runs, **options)

    return check


@pytest.mark.parametrize("lost", [1, 5])
def test_a_loss_beyond_the_margin_fails_though_too_few_documents_show_it(against, tmp_path, lost):
    task = make_task(tmp_path, test=sentences(60, 1), groups=[n // 5 for n in range(60)])
    good = list(task.in_test.pairs.target)
    blanked = [""] * 5 * lost + good[5 * lost :]
    found = against(task, [good], [blanked])
    assert (set(found["answer"]), found["holds"].any()) == ({"undecided"}, False)
    assert found["sentences"][0][0]["after"] == ""
    assert against(task, [good], [blanked], margin=60)["holds"].all()


def test_a_loss_beyond_the_margin_fails_though_two_seeds_cannot_show_it(against, tmp_path):
    task = make_task(tmp_path)
    old, new = (
        [spoiled(task.in_test.pairs.target, share) for share in shares]
        for shares in ((0.05, 0.06), (0.2, 0.5))
    )
    found = against(task, old, new)
    assert (set(found["answer"]), found["holds"].any()) == ({"undecided"}, False)


def test_a_small_change_passes_and_says_whether_it_is_shown_to_be_small(against, tmp_path):
    task = make_task(tmp_path, test=sentences(300, 1))
    good = list(task.in_test.pairs.target)
    old, new = ["x", *good[1:]], [good[0], "x", *good[2:]]
    for margin, answer in {3: "equal", 0.3: "undecided"}.items():
        found = against(task, [old], [new], margin=margin)
        assert (set(found["answer"]), found["holds"].all()) == ({answer}, True)


def test_a_system_that_was_collapsed_before_fails_still(against, task):
    found = against(task, [[""] * 12], [[""] * 12], status="collapsed")
    assert found[["holds", "remark"]].to_numpy().tolist() == [[False, "collapsed"]]


def test_a_system_that_failed_before_cannot_be_shown_to_have_lost_nothing(task, tmp_path):
    new, old = (
        make_run(tmp_path / status, [task], [make_record(task, "ours", status=status)]).path
        for status in ("ok", "failed")
    )
    (found,) = damt_bench.check(new, old).itertuples()
    assert (found.holds, "failed in the earlier run" in found.remark) == (False, True)


@pytest.mark.parametrize("margin", ["-1", "nan", "inf"])
def test_a_margin_is_a_number_and_needs_a_run(check, margin):
    assert "--margin must be a number" in check("--margin", margin).err
    assert "--margin needs an earlier run" in check("--margin", 1).err


def test_an_earlier_run_must_pair_up_and_lose_no_system(cli, folder, task, tmp_path):
    fewer = make_run(tmp_path / "fewer", [task], [make_record(task, "unadapted", 0.6)]).path
    assert "back failed missing" in " ".join(
        cli("check", fewer, "--against", folder.path).out.split()
    )
    assert cli("check", folder.path, "--against", fewer).code == 0
    other = make_task(tmp_path / "text", test=sentences(12, 2))
    unpaired = make_run(tmp_path / "other", [other], [make_record(other, "back")]).path
    for against, message in {unpaired: "other test sets", folder.path: "than itself"}.items():
        outcome = cli("check", folder.path, "--against", against)
        assert (outcome.code, message in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "is not JSON"),
        ("[]", "does not hold expectations"),
        ("{}", "expects nothing"),
        ('{"score": []}', "score: Extra inputs"),
        ('{"format_version": 9}', "Upgrade"),
        ('{"scores": [{"task": "", "system": "", "expected": 1, "tolerance": NaN}]}', "tolerance"),
    ],
)
def test_a_bad_file_is_named_and_never_replaced(check, file, content, message):
    file.write_text(content)
    for outcome in (check(), check("--update")):
        assert outcome.code == 2
        assert message in outcome.err
    assert file.read_text() == content


@pytest.fixture
def add(cli, folder, tmp_path):
    def call(lines, *options, name="vendor"):
        (tmp_path / "out.txt").write_text("\r\n".join(lines), "utf-8-sig")
        return cli("add", folder.path, "--name", name, "--output", tmp_path / "out.txt", *options)

    return call


def test_an_outside_system_is_scored_in_our_normal_form_and_shown_apart(add, folder, task):
    outcome = add([unicodedata.normalize("NFD", line) for line in task.in_test.pairs.target])
    assert "External: training data unknown\n  vendor" in outcome.out
    vendor = load_results(folder.path, "summary").iloc[-1]
    assert (vendor["bleu"], vendor["baseline"]) == (pytest.approx(100), "unadapted")


def test_only_blank_lines_after_the_last_sentence_are_dropped(add, folder):
    lines = ["a"] * 11 + [""]
    assert add([*lines, "", " "]).code == 0
    assert add([*lines, ""]).code == 0, "other translations would need --overwrite"
    assert "has 13 lines, but" in add(["", *["a"] * 12]).err


def test_adding_replaces_nothing_unasked(add, folder, task, tmp_path):
    assert "has 1 lines, but" in add(["a"]).err
    assert "is a system of this run" in add(["a"] * 12, "--overwrite", name="back").err
    assert [add(["a"] * 12).code, add(["a"] * 12).code, add(["b"] * 12).code] == [0, 0, 2]
    assert add(["b"] * 12, "--overwrite").code == 0
    folder.add_task(make_task(tmp_path, in_domain="law", test=sentences(3, 1)))
    assert "--pair de-en --domains news:law" in add(["a"] * 3).err
    assert add(["a"] * 3, "--domains", "news:law").code == 0
    assert list(folder.results()["in_domain"]) == ["medical"] * 3 + ["law"]
