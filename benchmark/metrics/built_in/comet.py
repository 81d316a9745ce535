"""COMET (Rei et al. 2020), in an environment of its own, since it pins old libraries."""

import functools
import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from damt_bench.base.errors import InputError
from damt_bench.base.models import comet_script
from damt_bench.metrics.metric import EvaluationSet, Metric, Numbers, model_signature
from damt_bench.metrics.metric_registry import register_metric

VARIABLE = "DAMT_BENCH_COMET"
DEFAULT_MODEL = "Unbabel/wmt22-comet-da"
_MAKE_ONE = (
    "python3 -m venv comet && comet/bin/pip install unbabel-comet 'setuptools<81' && "
    f"export {VARIABLE}=$PWD/comet"
)
_VERSION = "from importlib.metadata import version; print(version('unbabel-comet'))"
_SCRIPT = Path(comet_script.__file__)


@register_metric
class Comet(Metric):
    """COMET's score. `--metrics comet:MODEL` names another model on the Hub, or a `.ckpt` file."""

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
        _version(_python())
        if (path := Path(self.model)).suffix == ".ckpt":
            if not path.is_file():
                raise InputError(f"COMET's checkpoint {path} does not exist.")
            if not (path.parent.parent / "hparams.yaml").is_file():
                raise InputError(f"COMET needs hparams.yaml in the folder above that of {path}.")
        _score_one_sentence(_python(), self.model)

    def lack(self, test: EvaluationSet) -> str | None:
        return "the source text (--source FILE)" if test.sources is None else None

    def signature(self, test: EvaluationSet) -> str:
        model, version = model_signature(self.model), _version(_python())
        return f"nrefs:1|model:{model}|precision:fp16|version:{version}"

    def statistics(self, systems: Sequence[Sequence[str]], test: EvaluationSet) -> Numbers:
        """Score against each sentence's first reference, since COMET takes only one."""
        from damt_bench.base.models.hardware import best_device

        assert test.sources is not None
        references = [lines[0] for lines in test.choices()]
        rows = [list(zip(test.sources, lines, references, strict=True)) for lines in systems]
        distinct = list(dict.fromkeys(row for of_system in rows for row in of_system))
        found = _scores(_python(), self.model, distinct, gpu=best_device().type == "cuda")
        scores = dict(zip(distinct, found, strict=True))
        return np.array([[[scores[row], 1.0] for row in of_system] for of_system in rows])


def _python() -> Path:
    if not (named := os.environ.get(VARIABLE)):
        raise InputError(f"comet needs an environment of its own, named in {VARIABLE}: {_MAKE_ONE}")
    python = Path(named).expanduser().absolute() / "bin" / "python"
    if not python.is_file():
        raise InputError(f"{VARIABLE} names {named}, which has no bin/python: {_MAKE_ONE}")
    return python


@functools.cache
def _version(python: Path) -> str:
    problem = f"{python.parents[1]} lacks COMET. Make an environment with: {_MAKE_ONE}"
    return _call(python, ["-c", _VERSION], problem).strip()


@functools.cache
def _score_one_sentence(python: Path, model: str) -> None:
    """Prove that the environment can fetch the model and run it, before any work depends on it."""
    _scores(python, model, [("Ja.", "Yes.", "Yes.")], gpu=False)


def _scores(
    python: Path, model: str, rows: Sequence[tuple[str, str, str]], gpu: bool
) -> list[float]:
    """Return the score of each source, output and reference."""
    lines = ([" ".join(line.splitlines()).strip() for line in row] for row in rows)
    samples = [dict(zip(("src", "mt", "ref"), row, strict=True)) for row in lines]
    with tempfile.TemporaryDirectory(prefix="damt-bench-") as scratch:
        request = {"model": model, "gpu": gpu, "samples": samples}
        Path(scratch, "request.json").write_text(json.dumps(request), "utf-8")
        problem = f"COMET cannot score with {model} in the environment {python.parents[1]}"
        _call(python, [str(_SCRIPT)], problem, scratch)
        return list(json.loads(Path(scratch, "scores.json").read_bytes()))


def _call(python: Path, arguments: Sequence[str], problem: str, folder: str | None = None) -> str:
    # Lightning would take a Slurm job's tasks for processes of its own, and wait for them.
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("SLURM_")
    }
    done = subprocess.run(
        [python, "-I", *arguments],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        said = done.stderr.rpartition("\n    ")[2].partition("\n")[2] or done.stderr
        raise InputError(f"{problem}. It said: {' '.join(said.split())[-500:]}")
    return done.stdout
