"""Runs of the real command that cost little: a few lines, a few updates, and toy methods."""

import shutil

from damt_bench.testing import fixture_task

# Sampled, since a model this young would otherwise write nothing.
SETTINGS = {
    "vocabulary": 300,
    "training.updates": 4,
    "training.batch_tokens": 128,
    "decoding.temperature": 1,
    **{f"{method}.sampling": 1 for method in ("back", "ibt", "paused-ibt")},
}

PLUGIN = '''
import json
import os
import signal
import time
import types
from dataclasses import dataclass
from pathlib import Path

from damt_bench.methods import Ibt, Method, StepError, System, register, step_context
from damt_bench.methods.engines.neural.training import training_state
from damt_bench.methods.engines.neural.training.modifier import Modifier


class Backwards(System):
    def translate(self, sentences):
        return [" ".join(reversed(sentence.split())) for sentence in sentences]

    def save(self, folder):
        (folder / "about.txt").write_text("Words in reverse.")

    @classmethod
    def load(cls, folder):
        return cls()


def backwards():
    print("Turning round.")
    if trouble := os.environ.get("TOY_TROUBLE"):
        Path(trouble).write_text("more than the disk holds")
    return Backwards()


@register
class Toy(Method):
    """Reverse the words."""

    name = "toy"
    reads = frozenset()

    def build(self, task, workspace):
        return workspace.step(backwards, label="toy: turn")


@dataclass(frozen=True)
class Pause(Modifier):
    """Makes each update seem to take ten seconds, and waits for a signal after one of them."""

    def before(self, backbone):
        if "TOY_PAUSE" not in os.environ:
            return
        update, marker = json.loads(os.environ["TOY_PAUSE"])
        context, clock = step_context(), [0]
        report = context.progress
        training_state.time = types.SimpleNamespace(monotonic=lambda: clock[0])

        def progress(done, total):
            clock[0] += 10
            report(done, total)
            if done == update:
                Path(marker).touch() if marker else signal.raise_signal(signal.SIGINT)
                while not context.stop_requested.is_set():
                    time.sleep(0.05)

        context.progress = progress


@register
class PausedIbt(Ibt):
    """IBT that a test can stop at a known update."""

    name = "paused-ibt"

    def build(self, task, workspace):
        return workspace.adapt(self.objectives(task, workspace), modifier=Pause())
'''


def write_study(folder):
    """A suite cut from the fixture, and the plugin. Returns the arguments of `run` for them."""
    task = fixture_task()
    parts = {
        "out/train": (task.out_parallel, 200),
        "out/dev": (task.out_dev.pairs, 8),
        "out/test": (task.out_test.pairs, 8),
        "in/train": (task.in_parallel, 20),
        "in/dev": (task.in_dev.pairs, 8),
        "in/test": (task.in_test.pairs, 12),
    }
    texts = [
        (n, side, k) for n, (pairs, k) in parts.items() for side in (pairs.source, pairs.target)
    ]
    texts += [("in/mono", text, -80) for text in (task.in_mono_source, task.in_mono_target)]
    for name, text, kept in texts:
        path = folder / "suite" / "de-en" / f"{name}.{text.language}"
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = list(text)[:kept] if kept > 0 else list(text)[kept:]
        path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    (folder / "toys.py").write_text(PLUGIN)
    return [
        *("run", "--suite", folder / "suite", "--domains", "out:in", "--preset", "smoke"),
        *("--plugin", folder / "toys.py"),
        *(f"--set={key}={value}" for key, value in SETTINGS.items()),
    ]


def products(run):
    """Every output and model file of a run folder."""
    return {
        str(path.relative_to(run)): path.read_bytes()
        for part in ("outputs", "systems")
        for path in (run / part).rglob("*")
        if path.is_file() and not any(name.startswith(".") for name in path.relative_to(run).parts)
    }


def copy_cache(source, target, monkeypatch):
    shutil.copytree(source, target)
    monkeypatch.setenv("DAMT_BENCH_CACHE", str(target))
    return target
