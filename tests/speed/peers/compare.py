"""Our engine beside eole and CTranslate2: the same subwords, model size, batch and one thread.

Usage: python tests/speed/peers/compare.py FOLDER. The peers are installed into FOLDER.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from typing import NamedTuple

import sacrebleu
import torch

from damt_bench.base.context import StepContext, running
from damt_bench.base.locations import cache_folder
from damt_bench.base.models.hardware import has_fast_bf16
from damt_bench.datasets.suites.opening import open_suite
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.networks.transformer.transformer_backbone import (
    TransformerBackbone,
)
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.subword_vocabulary import SubwordVocabulary
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.engines.neural.training.trainer import Trainer
from damt_bench.planning.presets import resolve_settings

PEERS = ["eole==0.6.4", "ctranslate2", "aiohttp"]
QUICK, ROUTE = resolve_settings("quick", {"backbone": "transformer"}), Route("de", "en", "out")
TARGET_BLEU, WARMUP, EVERY, MOST_UPDATES = 20, 200, 100, 5000
if IS_SHORT := bool(os.environ.get("DAMT_BENCH_TINY")):
    TARGET_BLEU, WARMUP, EVERY, MOST_UPDATES = 0, 10, 50, 50
OUR_RATES = {"muon": 0.015, "adamw": 0.003}
EOLE_TRIALS = [("adamw", 0.001), ("adamw", 0.002), ("adamw", 0.004), ("adafactor", 0.02)]
PRECISIONS = ["fp32", "bf16"] if has_fast_bf16("cpu") else ["fp32"]


class Point(NamedTuple):
    """Seconds are those of training alone: scoring and saving are left out on both sides."""

    updates: int
    tokens: int
    seconds: float
    bleu: float


class TargetReachedError(Exception):
    pass


class Bench:
    def __init__(self, python, folder):
        self.python, self.folder = python, folder
        suite, pair = open_suite("starter", cache_folder()), Pair("de", "en")
        self.task = task = suite.task(pair, *suite.default_tasks(pair)[0])
        texts = [task.out_mono_source, task.out_mono_target]
        self.vocabulary = SubwordVocabulary.learn(texts, QUICK.vocabulary)
        self.to_generate = list(task.out_test.pairs.source)[:: 20 if IS_SHORT else 1]
        longest = 128  # Subwords. Both sides train on the same pairs.
        sources, targets = self.numbered(task.out_parallel)
        kept = [p for p in zip(sources, targets, strict=True) if max(map(len, p)) <= longest]
        files = {
            "source": [source for source, _ in kept],
            "target": [target for _, target in kept],
            "dev": self.numbered(task.out_dev.pairs)[0],
            "generate": list(self.vocabulary.encode(self.to_generate)),
            "vocabulary": [[number] for number in range(len(self.vocabulary))],
        }
        for name, rows in files.items():
            (folder / name).write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))

    def numbered(self, texts):
        return [list(self.vocabulary.encode(list(side))) for side in (texts.source, texts.target)]

    def bleu(self, outputs):
        return sacrebleu.corpus_bleu(
            outputs, [list(self.task.out_dev.pairs.target)], force=True
        ).score

    def train_ours(self, optimiser):
        """The model at the target, and its last point."""
        torch.manual_seed(1)
        model = TransformerBackbone(self.vocabulary, QUICK.model, ["de", "en"])
        race = {"updates": MOST_UPDATES, "schedule": "inverse-sqrt", "optimiser": optimiser}
        race |= {"warmup": WARMUP / MOST_UPDATES, "learning_rate": OUR_RATES[optimiser]}
        settings, points = QUICK.base.model_copy(update=race), [Point(0, 0, 0.0, 0.0)]
        greedy, dev = QUICK.decoding.model_copy(update={"beam": 1}), self.task.out_dev.pairs.source

        def after(update, _):
            nonlocal since
            if update % EVERY == 0:
                seconds = points[-1].seconds + time.process_time() - since
                bleu = self.bleu(model.generate(ROUTE, list(dev), greedy).lines)
                points.append(Point(update, update * settings.batch_tokens, seconds, bleu))
                note(f"ours, {optimiser}", points[-1])
                if bleu >= TARGET_BLEU:
                    raise TargetReachedError
                since = time.process_time()

        context = StepContext(Path(tempfile.mkdtemp(dir=self.folder)), threads=1, progress=after)
        with running(context), contextlib.suppress(TargetReachedError):
            trainer = Trainer(model, [Translate(self.task.out_parallel, domain="out")], settings)
            since = time.process_time()
            trainer.train()
        return model, points[-1]

    def generate_ours(self, model, beam):
        decoding = QUICK.decoding.model_copy(update={"beam": beam})
        with running(StepContext(self.folder, threads=1)):
            began = time.process_time()
            outputs = model.generate(ROUTE, self.to_generate, decoding).lines
            seconds = time.process_time() - began
        return int((self.vocabulary.encode(outputs).lengths + 1).sum()) / seconds

    def peer(self, work, name, **asked):
        """Yields each set of figures that the peers' side prints. It waits in between."""
        script, model = Path(__file__).with_name("eole_side.py"), self.folder / name
        command = [self.python, script, work, self.folder, model, json.dumps(asked)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with (
            (self.python.parent.parent / "log.txt").open("a") as log,
            subprocess.Popen(command, stderr=log, **pipes) as process,
        ):
            for line in process.stdout:
                if line.startswith("FIGURES"):
                    yield json.loads(line.removeprefix("FIGURES"))
                    print(file=process.stdin, flush=True)
        sys.exit(f"The peers' side stopped early. See {log.name}.")

    def train_eole(self, optimiser, rate, batch_size, precision, scored=True):
        name = f"eole, {optimiser} at {rate}"
        asked = {"optimiser": optimiser, "rate": rate, "batch_size": batch_size, "warmup": WARMUP}
        asked |= {"precision": precision, "scored": scored, "every": EVERY if scored else 50}
        for told in self.peer("train", name, shape=QUICK.model.model_dump(), **asked):
            rows = [[int(w) for w in line.split() if w.isdigit()] for line in told.pop("outputs")]
            bleu = self.bleu(self.vocabulary.decode(Sentences.of(rows))) if scored else 0.0
            note(name, point := Point(**told, bleu=bleu))
            yield name, point

    def race_eole(self, screening_seconds):
        """Every trial trains for a while, and the one ahead goes on to the target."""
        size = QUICK.base.batch_tokens
        probes = {p: next(self.train_eole(*EOLE_TRIALS[0], size, p, False))[1] for p in PRECISIONS}
        precision = min(probes, key=lambda kind: probes[kind].seconds)
        # eole counts padding and the longer side, so its batches need to be nominally larger.
        size = round(size * size * probes[precision].updates / probes[precision].tokens)
        screened = []
        for trial in EOLE_TRIALS:
            curve = self.train_eole(*trial, size, precision)
            name, point = next(it for it in curve if it[1].seconds >= screening_seconds)
            screened.append((name, point, curve))
        name, point, curve = max(screened, key=lambda entry: entry[1].bleu)
        while point.bleu < TARGET_BLEU and point.updates < MOST_UPDATES:
            _, point = next(curve)
        return name, point


def note(name, point):
    print(f"{name}: {point}", file=sys.stderr, flush=True)


def install_peers(folder):
    python = folder / "bin" / "python"
    if not python.exists():
        venv.create(folder, with_pip=True)
    pinned = f"torch=={torch.__version__}"
    subprocess.run([python, "-m", "pip", "install", "--quiet", pinned, *PEERS], check=True)
    return python


def measure(bench):
    model, ours = bench.train_ours("muon")
    name, eole = bench.race_eole(ours.seconds)
    _, ours_with_adamw = bench.train_ours("adamw")
    generation = next(bench.peer("generate", name, precisions=PRECISIONS))
    generation |= {f"ours, beam {beam}": bench.generate_ours(model, beam) for beam in (1, 5)}
    finishes = {"ours, muon": ours, "ours, adamw": ours_with_adamw, name: eole}
    return {
        "training": {
            who: {**point._asdict(), "tokens a second": point.tokens / point.seconds}
            for who, point in finishes.items()
        },
        "generated tokens a second": generation,
    }


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    python = install_peers(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(measure(Bench(python, Path(folder))), indent=2))
