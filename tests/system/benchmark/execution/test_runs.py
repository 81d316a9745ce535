"""Nothing is lost by the real command: training, reruns, damage, full disks and run folders."""

import itertools
import json
import re
import shutil
import signal
from pathlib import Path

import pandas as pd
import pytest
from small_runs import copy_cache, products
from sudden_death import dies_doing

from damt_bench.execution.step_list import StepList
from damt_bench.execution.step_store import StepStore
from damt_bench.methods.engines.neural.training import training_state

TIMES = ["seconds", "cpu_seconds", "sentences_per_second"]


def key_of(run, label):
    return next(step.key for step in StepList.read(run).steps if step.label == label)


def results(run):
    return pd.read_csv(run / "results.csv").drop(columns=TIMES).set_index("label").sort_index()


@pytest.mark.slow
def test_ibt_killed_and_stopped_ends_as_if_unbroken(
    run, cli, start, unbroken, filled, tmp_path, monkeypatch
):
    longer, folder = "--set=adaptation.updates=24", tmp_path / "run"

    def paused_at(update):
        marker = tmp_path / f"at-{update}"
        arguments = [*unbroken.arguments, longer, "--methods=paused-ibt", "--jobs=1"]
        pause = {"TOY_PAUSE": json.dumps([update, str(marker)])}
        program = start("-m", "damt_bench", *arguments, "--out", folder, environment=pause)
        program.reach(marker.exists)
        return program

    program = paused_at(11)
    assert re.search(r"paused-ibt: train +1 +running", cli("status", folder).out)
    program.kill()
    status = cli("status", folder)
    assert re.search(r"paused-ibt: train +1 +waiting +stopped at", status.out)
    assert "carries on" in status.err

    program = paused_at(14)
    program.process.send_signal(signal.SIGTERM)
    assert program.finish() == 130
    assert program.err.endswith("Stopped. The same command carries on from here.\n")
    assert not program.family()

    with monkeypatch.context() as patch:
        patch.setattr(training_state, "time", training_state.time)  # The plugin replaces it.
        patch.setenv("TOY_PAUSE", json.dumps([19, None]))  # Ctrl-C, with no worker.
        assert run("paused-ibt", longer).code == 130

    assert run("paused-ibt", longer).code == 0
    log = cli("status", folder, "--log", "paused-ibt: train").out
    killed, *stopped = map(int, re.findall(r"Carrying on from update (\d+)", log))
    assert 0 < (11 - killed) * 10 <= 60  # Each update seemed to take ten seconds.
    assert stopped == [14, 19]

    copy_cache(unbroken.cache, tmp_path / "other-cache", monkeypatch)
    assert run("paused-ibt", longer, "--out", tmp_path / "whole").code == 0
    assert products(folder) == products(tmp_path / "whole")
    assert results(folder).equals(results(tmp_path / "whole"))


@pytest.mark.slow
def test_sigkill_while_writing_the_run_folder(run, tmp_path):
    folder = tmp_path / "run"
    assert run("toy").code == 0
    wanted, rows = products(folder), results(folder)
    for moment in itertools.count(0, 13):
        shutil.rmtree(folder)
        if not dies_doing(lambda: run("toy"), folder, moment):
            break
        assert run("toy").code == 0
        assert products(folder) == wanted
        assert results(folder).equals(rows)
    assert moment > 50


def steps_to_run(outcome):
    rows = [re.split(r"  +", line) for line in outcome.out.splitlines()]
    return {row[1] for row in rows if "to run" in row}


def outputs_of(*methods):
    splits = itertools.product(("translate", "score"), ("test", "dev", "out-test"))
    work = ("assemble", *map(" ".join, splits))
    return {f"{method}: {name}" for method in methods for name in work}


BACK = {"back: train", *outputs_of("back")}
SYNTHETIC = {"back-translate", "back-translate: filter pairs", *BACK}
EVERY_METHOD = ("source", "unadapted", "toy", "back")
SCORING = {f"{method}: score test" for method in EVERY_METHOD}


@pytest.mark.parametrize(
    ("change", "rerun"),
    [
        ("in/mono.en", SYNTHETIC),
        ("in/mono.de", set()),
        ("in/test.en", SCORING),
        ("in/test.de", SCORING | {f"{method}: translate test" for method in EVERY_METHOD}),
        ("--set=back.sampling=0.5", SYNTHETIC),
        ("--set=adaptation.learning_rate=0.001", BACK),
        ("--set=decoding.beam=2", outputs_of("unadapted", "back")),
    ],
)
def test_a_change_reruns_exactly_what_depends_on_it(run, unbroken, filled, tmp_path, change, rerun):
    if not change.startswith("--"):
        suite = shutil.copytree(unbroken.cache.with_name("suite"), tmp_path / "suite")
        path = suite / "de-en" / change
        path.write_text("Zzyzx " + path.read_text("utf-8"), "utf-8")
        change = f"--suite={suite}"
    before = set((filled / "steps").iterdir())
    assert steps_to_run(run("toy,back", change, "--dry-run")) == rerun
    assert run("toy,back", change).code == 0
    built = set((filled / "steps").iterdir()) - before
    assert {StepStore(filled).record(path.name).label for path in built} == rerun


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[-2] ^= 1
    path.write_bytes(content)


def test_damaged_steps_are_rebuilt(run, unbroken, filled, tmp_path):
    damages = {
        "toy: translate test": ("value/*.txt", flip_a_byte),
        "toy: translate dev": ("value/value.json", Path.unlink),
        "source: translate test": ("step.json", lambda path: path.write_bytes(b"\0" * 40)),
        "back: assemble": ("value/**/*.safetensors", lambda path: path.write_bytes(b"")),
        "back: train": ("value/**/*.safetensors", flip_a_byte),
    }
    for label, (pattern, damage) in damages.items():
        damage(next(StepStore(filled).folder(key_of(unbroken.run, label)).glob(pattern)))
    outcome = run("toy,back")
    assert outcome.code == 0
    assert f"{len(damages)} of " in outcome.err, outcome.err
    assert products(tmp_path / "run") == products(unbroken.run)


def test_damaged_prepared_data_is_prepared_again(run, unbroken, filled, tmp_path):
    reference = next(unbroken.run.glob("outputs/*/*/reference.txt")).read_bytes()
    flip_a_byte(next(p for p in filled.glob("prepared/*.txt") if p.read_bytes() == reference))
    outcome = run("toy,back")
    assert "so the data is prepared again" in outcome.err
    assert "0 of " in outcome.err
    assert products(tmp_path / "run") == products(unbroken.run)


needs_a_full_disk = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@needs_a_full_disk
def test_a_full_disk_fails_a_step_clearly(run, cli, unbroken, filled, tmp_path, monkeypatch):
    shutil.rmtree(StepStore(filled).folder(key_of(unbroken.run, "toy: turn")))
    with monkeypatch.context() as patch:
        patch.setenv("TOY_TROUBLE", "/dev/full")
        outcome = run("toy,back")
    assert outcome.code == 1
    assert f"toy: turn FAILED: The disk that holds {filled} is full" in outcome.err
    assert results(tmp_path / "run")["bleu"].isna().to_dict() == {
        method: method == "toy" for method in EVERY_METHOD
    }
    status = cli("status", tmp_path / "run")
    assert (status.code, "toy: turn failed: The disk" in status.out) == (1, True)
    log = cli("status", tmp_path / "run", "--log", "toy: turn").out
    assert "Turning round." in log
    assert "Traceback" in log

    assert "Kept the steps of the unfinished run" in cli("cache", "prune").out
    assert "1 of " in run("toy,back").err
    assert results(tmp_path / "run").equals(results(unbroken.run))


@needs_a_full_disk
def test_a_full_disk_under_the_run_folder_is_named(run, tmp_path, monkeypatch):
    write, full = Path.write_bytes, Path("/dev/full")
    with monkeypatch.context() as patch:
        patch.setattr(
            Path, "write_bytes", lambda p, data: write(full if "outputs" in p.parts else p, data)
        )
        outcome = run("toy")
    assert (outcome.code, "is full. Free some space" in outcome.err) == (2, True)
    assert run("toy").code == 0


def test_a_run_adds_to_a_folder_or_refuses(run, cli, unbroken, tmp_path):
    folder = tmp_path / "run"
    assert [run("toy").code, run("back").code] == [0, 0]
    assert results(folder).equals(results(unbroken.run))
    for change in ("--set=decoding.beam=2", "--set=back.sampling=0.5"):
        outcome = run("back", change)
        assert (outcome.code, "--overwrite" in outcome.err) == (2, True)
    assert results(folder).equals(results(unbroken.run))
    assert products(folder) == products(unbroken.run)
    assert "unfinished" not in cli("cache", "prune").out


def test_pruning_breaks_no_run_folder(run, cli, filled, tmp_path, monkeypatch):
    folder, mine = tmp_path / "run", filled / "work" / "my-notes"
    mine.mkdir()
    assert run("toy,back").code == 0
    before, steps = products(folder), len(list((filled / "steps").iterdir()))
    shown = cli("cache").out
    assert f"{steps} finished steps" in shown
    assert cli("cache", "prune", "--older-than=1").out.startswith("Removed 0 steps")
    assert cli("cache", "prune", "--dry-run").out.startswith(f"Would remove {steps} steps")
    assert cli("cache", "prune").out.startswith(f"Removed {steps} steps")
    assert (filled / "prepared").exists()
    cli("cache", "prune", "--all")
    assert re.search(r"total +0 bytes", cli("cache").out)
    assert mine.exists()

    assert products(folder) == before
    assert f"{steps} done." in cli("status", folder).out
    with next(folder.glob("outputs/*/*/source.txt")).open() as source:
        monkeypatch.setattr("sys.stdin", source)
        translated = cli("translate", folder, "--method", "back").out
    assert translated == next(folder.glob("outputs/*/*/back.1.txt")).read_text("utf-8")


def test_a_dry_run_estimates_only_from_like_steps(run, filled):
    before = set((filled / "steps").iterdir())
    another_seed = run("toy,back", "--seeds=2", "--dry-run").out
    assert "unknown" not in another_seed
    assert re.search(r"Estimated time: \d+:\d\d, 1 at once", another_seed)
    assert re.search(r"vocabulary +stored +unadapted, back", another_seed)
    wider = run("back", "--set=model.width=128", "--dry-run").out
    assert re.search(r"back: train +1 +to run +unknown", wider)
    assert "Estimated time: unknown" in wider
    assert set((filled / "steps").iterdir()) == before


def test_a_dry_run_foresees_that_epochs_end_a_training(run, filled):
    epochs = "--set=adaptation.epochs=2", "--set=adaptation.updates=10000000"
    assert run("back", *epochs).code == 0
    assert re.search(
        r"back: train +2 +to run +\d:\d\d ", run("back", *epochs, "--seeds=2", "--dry-run").out
    )


def test_status_and_cache_import_no_torch(start, unbroken, filled):
    script = (
        "import contextlib, sys; from damt_bench.cli import main\n"
        "for arguments in (['status', sys.argv[1]], ['cache'], ['cache', 'prune']):\n"
        "    with contextlib.suppress(SystemExit): main(arguments)\n"
        "sys.exit('torch' in sys.modules)"
    )
    program = start("-c", script, unbroken.run)
    assert program.finish() == 0
    assert "Removed" in program.out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--executor=slrum"], "Did you mean 'slurm'"),
        (["--executor-option=gpus=1"], "needs --executor ray"),
        (["--executor=ray", "--executor-option=gpus"], "is not KEY=VALUE"),
        (["--executor=ray", "--executor-option=adress=auto"], "Did you mean 'address'"),
        (["--executor=ray", "--jobs=0"], "Give 1 or more"),
        (["--executor=slurm", "--executor-option=time=4h"], "4:00:00"),
        (["--executor=slurm", "--executor-option=partition=a\nb"], "without spaces"),
        (["--executor=slurm"], "--executor slurm needs"),
    ],
)
def test_bad_placements_are_refused_before_any_work(
    cli, unbroken, filled, tmp_path, monkeypatch, flags, message
):
    monkeypatch.setenv("PATH", str(tmp_path))
    outcome = cli(*unbroken.arguments, "--methods=toy", "--out", tmp_path / "run", *flags)
    assert (outcome.code, message in outcome.err) == (2, True)
    assert not (tmp_path / "run").exists()


def test_status_of_no_run(cli, tmp_path):
    assert "is not a run folder" in cli("status", tmp_path).err
    (tmp_path / "plan.json").write_text("{")
    outcome = cli("status", tmp_path)
    assert (outcome.code, "is damaged" in outcome.err) == (2, True)
