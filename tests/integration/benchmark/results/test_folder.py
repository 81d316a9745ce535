import dataclasses
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from made_up_runs import TERMS, make_record, make_run, make_task, sentences

from damt_bench.analysis.result_frames import load_results
from damt_bench.base.errors import InputError
from damt_bench.base.files import file_digest
from damt_bench.results.run_files import safe_name, system_name
from damt_bench.results.run_writer import RunWriter

CONTRACT = (
    "pair out_domain in_domain method label options backbone start size seed reads status "
    "bleu chrf2 chrf1 ter dev_bleu out_bleu updates seconds"
)


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return make_task(tmp_path_factory.mktemp("text"), test=sentences(12, 1))


@pytest.fixture
def folder(tmp_path, task):
    return make_run(tmp_path / "run", [task], [make_record(task, "ibt+back")])


def snapshot(folder):
    files = (
        path
        for path in folder.path.rglob("[!.]*")
        if path.is_file() and path.name != "manifest.json"
    )
    return {path: path.stat().st_mtime_ns for path in files}


def test_every_score_can_be_recomputed_from_the_outputs(folder):
    results = folder.results()
    assert set(CONTRACT.split()) <= set(results)
    for split, column in (("", "bleu"), ("dev", "dev_bleu"), ("out-test", "out_bleu")):
        place = folder.path / "outputs/de-en/news--medical" / split
        source, reference, output = (
            (place / f"{name}.txt").read_text().splitlines()
            for name in ("source", "reference", "ibt+back.1")
        )
        assert len(source) == len(output)
        assert results[column][0] == sacrebleu.corpus_bleu(output, [reference]).score


def test_the_same_command_again_writes_nothing(folder, task):
    before = snapshot(folder)
    make_run(folder.path, [task], [make_record(task, "ibt+back")])
    assert snapshot(folder) == before


def test_a_later_command_adds_rows_and_keeps_the_earlier_settings(folder, task):
    later = RunWriter.start(folder.path, {"seeds": (2,)}, TERMS)
    later.add_system(make_record(task, "ibt+back", seed=2))
    manifest = json.loads((folder.path / "manifest.json").read_text())
    assert list(later.results()["seed"]) == [1, 2]
    assert [command["settings"]["seeds"] for command in (*manifest["earlier"], manifest)] == [
        [1],
        [2],
    ]
    assert (
        manifest["tasks"][0]["data"]["in-test-target"]["sha256"] == task.in_test.pairs.target.digest
    )


def test_commands_side_by_side_lose_no_row(tmp_path, task):
    def add(seed):
        make_run(tmp_path / "run", [task], [make_record(task, "back", seed=seed)])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(4)))
    assert sorted(load_results(tmp_path / "run")["seed"]) == [0, 1, 2, 3]


def test_other_terms_data_or_options_are_refused_and_nothing_is_lost(folder, task, tmp_path):
    before = snapshot(folder)
    with pytest.raises(InputError, match=r'preset is "smoke" there and "base" here.*--overwrite'):
        make_run(folder.path, [], preset="base")
    with pytest.raises(InputError, match=r"other data \(.*in-test-target"):
        folder.add_task(make_task(tmp_path, test=sentences(12, 2)))
    with pytest.raises(InputError, match=r"options\.noise is null there and true here"):
        folder.check_system(make_record(task, "ibt+back", seed=2, options={"noise": True}))
    with pytest.raises(InputError, match="letter case"):
        folder.check_system(make_record(task, "IBT+back"))
    assert snapshot(folder) == before


def test_overwriting_removes_only_what_a_run_wrote(folder, task):
    mine = folder.path / "outputs" / "mine.txt"
    mine.write_text("keep")
    fresh = RunWriter.start(folder.path, {}, {**TERMS, "preset": "base"}, overwrite=True)
    assert fresh.results().empty
    assert list(folder.path.rglob("*.txt")) == [mine]
    with pytest.raises(InputError, match="other terms"):
        folder.add_system(make_record(task, "back"))


def test_a_folder_of_other_files_is_refused(tmp_path):
    (tmp_path / "thesis.tex").write_text("keep")
    with pytest.raises(InputError, match="is not a run folder"):
        make_run(tmp_path, [])
    RunWriter.start(tmp_path, {}, TERMS, overwrite=True)
    assert (tmp_path / "thesis.tex").read_text() == "keep"


def test_a_failure_has_no_score_and_gives_way_to_a_later_success(folder, task, capsys):
    failed = make_record(task, "back", status="failed", problem="loss\nis nan")
    folder.add_system(failed)
    row = folder.results().iloc[1]
    assert row[["bleu", "ter", "dev_bleu"]].isna().all()
    assert row["problem"] == "loss is nan"
    folder.add_system(make_record(task, "back"))
    assert "Replacing back, seed 1" in capsys.readouterr().err
    folder.add_system(failed)
    assert list(folder.results()["status"]) == ["ok", "ok"]


def test_a_new_key_replaces_the_row_aloud_and_a_lost_output_comes_back(folder, task, capsys):
    perfect = make_record(task, "ibt+back", share=0)
    folder.add_system(perfect)
    assert "Replacing ibt+back" in capsys.readouterr().err
    (folder.path / "outputs/de-en/news--medical/ibt+back.1.txt").unlink()
    folder.add_system(perfect)
    assert list(load_results(folder.path, "summary")["bleu"]) == [pytest.approx(100)]


def test_outputs_keep_one_line_for_each_sentence(folder, task):
    record = make_record(task, "back", outputs={"test": ["a\nb\u2028c\r"] * 12})
    folder.add_system(record)
    assert folder.lines(folder.rows()[0].task, "test", "back.1") == ["a b\u2028c "] * 12
    with pytest.raises(ValueError, match="1 lines for 12"):
        folder.add_system(dataclasses.replace(record, outputs={"test": ["a"]}))


@pytest.mark.parametrize("label", ["NA", "007", "=1+1", "'=x", "../../up", 'a,"b"', "ü" * 300])
def test_any_label_comes_back_as_it_was(folder, task, label):
    folder.add_system(make_record(task, label, size=7))
    assert list(load_results(folder.path, "summary")["label"]) == ["ibt+back", label]
    path = folder.system_path("en-US:pt-BR", "..", "a/b", label, 1, 7)
    assert len(path.resolve().relative_to(folder.path.resolve() / "systems").parts) == 3


NAMES = st.text("a.-@%/: 1", min_size=1, max_size=4)


@given(st.lists(st.tuples(NAMES, NAMES, st.sampled_from([None, 1])), unique=True, max_size=30))
def test_different_names_get_different_files(names):
    domains = {(out, inside): f"{safe_name(out)}--{safe_name(inside)}" for out, inside, _ in names}
    systems = {(label, size): system_name(label, 1, size) for label, _, size in names}
    for files in (domains, systems):
        assert len(set(files.values())) == len(files)
        assert not any(set(name) & set("/: ") or name.startswith(".") for name in files.values())


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("manifest.json", lambda text: text[:50], "manifest.json is damaged"),
        ("manifest.json", lambda text: "{}", "terms: Field required"),
        ("manifest.json", lambda text: '{"format_version": 99}', "Upgrade damt-bench"),
        ("results.csv", lambda text: "", "lacks the column 'pair'"),
        ("results.csv", lambda text: text[:-40], "line 2 has"),
        ("results.csv", lambda text: text.replace(",ok,", ",fine,"), "line 2, status"),
        ("results.csv", lambda text: text + text.splitlines()[1], "line 3 repeats"),
        ("outputs/de-en/news--medical/ibt+back.1.txt", lambda text: "a\n", "1 lines instead of 12"),
        ("details/de-en/news--medical/task.json", lambda text: "[]", "task.json is damaged"),
    ],
)
def test_damage_is_named(cli, folder, name, damage, message):
    path = folder.path / name
    path.write_text(damage(path.read_text()))
    outcome = cli("report", folder.path)
    assert outcome.code == 2
    assert message in outcome.err


def test_no_run_and_an_empty_run_are_named(cli, tmp_path):
    assert "does not exist" in cli("report", tmp_path / "absent").err
    assert "no results yet" in cli("report", make_run(tmp_path, []).path).err


@pytest.mark.parametrize("cell", ["checked by hand", "4.5"])
@pytest.mark.parametrize("command", ["add a system", "overwrite"])
def test_a_column_that_the_user_added_is_kept(folder, task, capsys, command, cell):
    header, row = (folder.path / "results.csv").read_text().splitlines()
    (folder.path / "results.csv").write_text(edited := f"{header},mine\n{row},{cell}\n")
    later = RunWriter.start(folder.path, {}, TERMS, overwrite=command == "overwrite")
    later.add_task(task)
    for label in ("back", "ibt"):
        later.add_system(make_record(task, label))
    (kept,) = folder.path.glob("set-aside/*/*")
    assert kept.read_text() == edited
    assert f"as {kept}" in capsys.readouterr().err


def test_an_edited_table_is_kept_beside_the_rows_that_are_set_aside(folder):
    (table := folder.path / "results.csv").write_text(edited := table.read_text() + "\n\n")
    rows = folder.rows()
    folder.set_aside(rows, "they are old")
    assert (folder.path / "set-aside/1/results.edited.csv").read_text() == edited
    assert list(load_results(folder.path / "set-aside/1")["label"]) == ["ibt+back"]


def test_a_rows_facts_come_back(folder, task):
    facts = {"in_pairs": 40, "role": "unadapted", "trained_parameters": 7_000_000_000}
    listed = {"in_pairs_from": ["in-parallel", "in-dev"], "engine_settings": ["phrase"]}
    folder.add_system(make_record(task, "mine", flags={"cut": [0, 11]}, **facts, **listed))
    plain, row = folder.rows()
    assert {name: getattr(row, name) for name in facts} == facts
    assert {name: getattr(row, name).split() for name in listed} == listed
    assert (folder.flags(row), folder.flags(plain)) == ({"cut": [0, 11]}, {})
    assert (plain.in_pairs, plain.test_domain) == (None, "medical")


def test_other_domains_and_wrong_labels_have_a_table_of_their_own(folder, task, tmp_path):
    law = make_task(tmp_path, test=sentences(9, 3))
    law = dataclasses.replace(law, tested_on="law")
    folder.add_task(law)
    folder.add_system(make_record(law, "ibt+back", share=0, test_domain="law"))
    folder.add_system(make_record(task, "ibt+back, no label", domain_label="none"))
    (main,), (on_law, unlabelled) = folder.rows(), folder.other_rows()
    assert (main.test_domain, unlabelled.task) == ("medical", main.task)
    assert str(on_law.task) == "de-en news:medical@law"
    assert folder.lines(on_law.task, "test", on_law.name) == list(law.in_test.pairs.target)
    assert len(folder.lines(main.task, "test", main.name)) == 12

    folder.model_path(main).mkdir(parents=True)
    folder.set_aside([on_law], "it is old")
    assert folder.model_path(on_law).exists()
    assert [row.label for row in folder.other_rows()] == [unlabelled.label]
    assert [row.task for row in RunWriter.open(folder.path / "set-aside/1").other_rows()] == [
        on_law.task
    ]
    assert RunWriter.start(folder.path, {}, TERMS, overwrite=True).all_rows() == []


def test_a_large_file_that_rows_share_is_stored_once(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("damt_bench.results.ledger.SHARED_FROM_BYTES", 100)
    (cached := tmp_path / "cached").mkdir()
    (cached / "frozen").write_text("x" * 100)
    (cached / "settings").write_text("x")
    digests = {path.name: file_digest(path) for path in cached.iterdir()}
    edited, first, second = (folder.path / "systems" / name for name in "abc")
    folder.ledger.copy_folder(cached, digests, edited)
    (edited / "frozen").write_text("y" * 100)
    for place in (first, second):
        folder.ledger.copy_folder(cached, digests, place)
    assert (first / "frozen").samefile(second / "frozen")
    assert (second / "frozen").read_text() == "x" * 100
    assert not (second / "frozen").stat().st_mode & 0o222
    assert [(cached / "frozen").stat().st_nlink, (second / "settings").stat().st_nlink] == [1, 1]
