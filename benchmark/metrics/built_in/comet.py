"""COMET (Rei et al. 2020), through its own command: its package pins old libraries."""

import functools
import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from damt_bench.base.errors import InputError
from damt_bench.metrics.metric import EvaluationSet, Metric, Numbers, model_signature
from damt_bench.metrics.metric_registry import register_metric

VARIABLE = "DAMT_BENCH_COMET"
DEFAULT_MODEL = "Unbabel/wmt22-comet-da"
_MAKE_ONE = (
    "python3 -m venv comet && comet/bin/pip install unbabel-comet 'setuptools<81' && "
    f"export {VARIABLE}=$PWD/comet"
)
_VERSION = "from importlib.metadata import version; print(version('unbabel-comet'))"
_FETCH = "import sys, huggingface_hub; huggingface_hub.snapshot_download(sys.argv[1])"


@register_metric
class Comet(Metric):
    """`--metrics comet:MODEL` names another model on the Hub, or a `.ckpt` file."""

    name, title = "comet", "COMET"
    decimals, gpu = 4, True

    @property
    def model(self) -> str:
        is_file = self.argument.endswith(".ckpt")
        return (
            str(Path(self.argument).expanduser().resolve())
            if is_file
            else self.argument or DEFAULT_MODEL
        )

    def check(self) -> None:
        programs = _programs()
        if not self.model.endswith(".ckpt"):
            _fetch(programs, self.model)
        elif not (path := Path(self.model)).is_file():
            raise InputError(f"COMET's checkpoint {path} does not exist.")
        elif not (path.parent.parent / "hparams.yaml").is_file():
            raise InputError(f"COMET needs hparams.yaml in the folder above that of {path}.")

    def lack(self, test: EvaluationSet) -> str | None:
        return "the source text (--source FILE)" if test.sources is None else None

    def signature(self, test: EvaluationSet) -> str:
        model, version = model_signature(self.model), _version(_programs())
        return f"nrefs:1|model:{model}|precision:fp16|version:{version}"

    def statistics(self, systems: Sequence[Sequence[str]], test: EvaluationSet) -> Numbers:
        """Against each sentence's first reference, as COMET takes one."""
        import torch

        assert test.sources is not None
        names = [f"output{number}" for number in range(len(systems))]
        texts = {"source": test.sources, "reference": [lines[0] for lines in test.choices()]}
        with tempfile.TemporaryDirectory(prefix="damt-bench-") as scratch:
            for name, lines in (texts | dict(zip(names, systems, strict=True))).items():
                content = "".join(f"{' '.join(line.splitlines())}\n" for line in lines)
                Path(scratch, name).write_text(content, "utf-8")
            flags = ["-s", "source", "-r", "reference", "-t", *names, "--model", self.model]
            flags += ["--gpus", str(int(torch.cuda.is_available())), "--num_workers", "0"]
            flags += ["--to_json", "scores.json", "--only_system", "--quiet"]
            _call([_programs() / "comet-score", *flags], "comet-score failed", scratch)
            scored = json.loads(Path(scratch, "scores.json").read_bytes())
        return np.array([[[it["COMET"], 1.0] for it in scored[name]] for name in names])


def _programs() -> Path:
    if not (named := os.environ.get(VARIABLE)):
        raise InputError(f"comet needs an environment of its own, named in {VARIABLE}: {_MAKE_ONE}")
    programs = Path(named).expanduser().absolute() / "bin"
    if not (programs / "comet-score").is_file():
        raise InputError(f"{VARIABLE} names {named}, which has no bin/comet-score: {_MAKE_ONE}")
    return programs


@functools.cache
def _version(programs: Path) -> str:
    return _call([programs / "python", "-c", _VERSION], f"{programs.parent} lacks COMET").strip()


@functools.cache
def _fetch(programs: Path, model: str) -> None:
    problem = f"The Hub did not give {model}. Check the name, or name a file as comet:MODEL.ckpt"
    _call([programs / "python", "-c", _FETCH, model], problem)


def _call(command: Sequence[str | Path], problem: str, folder: str | None = None) -> str:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        raise InputError(f"{problem}. It said: {(done.stderr.strip().splitlines() or [''])[-1]}")
    return done.stdout
