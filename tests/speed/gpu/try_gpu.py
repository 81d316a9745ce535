"""Check a GPU against the CPU for every backbone, then time it beside a plain loop.

Usage: python tests/speed/gpu/try_gpu.py FIGURES.json. It needs no network. It starts nothing new
after five minutes, and then exits with 3: the same command carries on. 1 means that a check failed.
"""

import argparse
import copy
import functools
import importlib.util
import json
import sys
import tempfile
import time
import traceback
from pathlib import Path

import numpy as np
import plain_loop
import torch

from damt_bench.base.context import StepContext, running
from damt_bench.base.files import write_file
from damt_bench.base.models.hardware import autocast, best_device, has_fast_bf16
from damt_bench.methods.engines.neural.batches import Batch, Route, Sampler
from damt_bench.methods.engines.neural.decoding.search import greedy_search
from damt_bench.methods.engines.neural.networks.transformer.transformer_backbone import (
    TransformerBackbone,
)
from damt_bench.methods.engines.neural.sentences import Sentences, offsets_of
from damt_bench.methods.engines.neural.training.loss import cross_entropy
from damt_bench.methods.engines.neural.training.objectives import Objective
from damt_bench.methods.engines.neural.training.trainer import Trainer
from damt_bench.planning.presets import resolve_settings
from damt_bench.testing import fixture_task

sys.path.append(str(Path(__file__).parents[2] / "support"))
import every_backbone
import made_up_encoders

ROUTE, UNFINISHED = Route("de", "en"), 3
OUR_TRANSFORMER = {"backbone": "transformer"}
ENCODERS = ["frozen-encoder", "copied-encoder"]
WARM_UP, GENERATED = 3, 24
LEAST_COSINE = {"fp32": 0.999, "bf16": 0.9}
LOSS_TOLERANCE = {"fp32": 1e-3, "bf16": 0.05}


def check(name, device, folder):
    """Loss and gradients in each precision, and greedy output in fp32."""
    build = made_up_encoders.build if name in ENCODERS else every_backbone.build
    on_cpu, pairs = build(name, folder), fixture_task().in_dev.pairs
    moved = copy.deepcopy(on_cpu).to(device)
    sides = zip(on_cpu.tokenisers(ROUTE), (pairs.source, pairs.target), strict=True)
    batch = Batch(ROUTE, *(cutter.encode(list(side)[:16]).truncated(40) for cutter, side in sides))

    def loss_and_gradient(backbone, precision):
        for module in backbone.modules():  # cuDNN's have no backward pass otherwise.
            module.training = isinstance(module, torch.nn.RNNBase)
        with autocast(backbone.device, precision):
            prediction = backbone.predict(batch)
            loss = cross_entropy(prediction.logits, prediction.labels, 0.1)
        weights = [weight for weight in backbone.parameters() if weight.requires_grad]
        gradients = torch.autograd.grad(loss, weights, materialize_grads=True)
        return loss.item(), torch.cat([gradient.flatten() for gradient in gradients]).cpu()

    def greedy(backbone):
        with torch.inference_mode():
            return list(greedy_search(backbone.eval().scorer(ROUTE), batch.source, np.full(16, 8)))

    loss, gradient = loss_and_gradient(on_cpu, "fp32")
    found, passed = {}, True
    for precision in ["fp32", "bf16"][: 1 + has_fast_bf16(device.type)]:
        other_loss, other = loss_and_gradient(moved, precision)
        error, cosine = (
            abs(other_loss / loss - 1),
            torch.cosine_similarity(gradient, other, 0).item(),
        )
        found[precision] = {"relative error of the loss": error, "cosine of the gradients": cosine}
        passed &= error < LOSS_TOLERANCE[precision] and cosine > LEAST_COSINE[precision]
    same = np.mean([a == b for a, b in zip(greedy(on_cpu), greedy(moved), strict=True)])
    # A random model has near ties, which rounding may break either way.
    return {**found, "share of equal greedy outputs": same, "passed": bool(passed and same > 0.85)}


class MadeUpVocabulary:
    end = 1

    def __init__(self, size):
        self.size = size

    def __len__(self):
        return self.size


class MadeUpPairs(Objective):
    """Random tokens, with the skewed lengths of real sentences: 25 subwords at the median."""

    def pairs(self, pieces):
        random = np.random.default_rng(0)
        lengths = random.lognormal(np.log(25), 0.6, 50_000).clip(2, 200)
        both = [lengths.astype(int), (lengths * random.uniform(0.8, 1.2, len(lengths))).astype(int)]
        return [Sentences(random.integers(2, pieces, n.sum()), offsets_of(n)) for n in both]

    def batches(self, pieces, tokens, pool):
        sources, targets = self.pairs(pieces)
        sampler = Sampler(np.arange(len(targets)), targets.lengths + 1, tokens, pool, (0,))
        whole = Batch(ROUTE, sources, targets)
        return lambda number: [whole.take(sampler.rows(number))]

    def feed(self, feeding):
        backbone = feeding.backbone
        tokens = feeding.settings.batch_tokens
        return self.batches(len(backbone.vocabulary), tokens, backbone.length_pool)


def clock(device):
    if device.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


@functools.cache
def peak_rate(device):
    """Operations a second in one large product."""
    size = 8192 if device.type == "cuda" else 1024
    kind = torch.bfloat16 if has_fast_bf16(device.type) else torch.float32
    matrix, best = torch.randn(size, size, device=device, dtype=kind), 0.0
    for _ in range(8):
        began = clock(device)
        matrix @ matrix
        best = max(best, 2 * size**3 / (clock(device) - began))
    return best


def time_training(preset, device, folder, updates):
    settings, stamps = resolve_settings(preset, OUR_TRANSFORMER), {}
    training = settings.base.model_copy(update={"updates": WARM_UP + updates})
    ours = TransformerBackbone(MadeUpVocabulary(settings.vocabulary), settings.model, ["de", "en"])

    def stamp(done, last):
        if done in (WARM_UP, last):
            stamps[done] = clock(device)

    with running(StepContext(folder, progress=stamp)):
        Trainer(ours.to(device), [MadeUpPairs()], training).train()
    seconds = stamps[training.updates] - stamps[WARM_UP]
    # Six operations for each weight and token, with as many tokens in sources as in targets.
    operations = (
        6 * sum(weight.numel() for weight in ours.parameters()) * training.batch_tokens * updates
    )

    plain = plain_loop.PlainModel(settings.model, settings.vocabulary).to(device)
    optimiser = torch.optim.AdamW(plain.parameters(), 1e-4, fused=True)
    # Its batches are of sentences of like length, as a careful user's would be.
    feed = MadeUpPairs().batches(settings.vocabulary, training.batch_tokens, pool=100)
    plain_tokens = 0
    for number in range(-WARM_UP, updates):
        if number == 0:
            began, plain_tokens = clock(device), 0
        (batch,) = feed(number + WARM_UP)
        plain_loop.update(plain, optimiser, batch.source, batch.target, has_fast_bf16(device.type))
        plain_tokens += batch.target_tokens
    rates = rates_of(
        training.batch_tokens * updates / seconds, plain_tokens / (clock(device) - began)
    )
    return {**rates, "share of the peak rate": operations / seconds / peak_rate(device)}


def time_generation(preset, device, folder):
    settings = resolve_settings(preset, OUR_TRANSFORMER)
    tokens = settings.decoding.batch_tokens if device.type == "cuda" else 1024
    (batch,) = MadeUpPairs().batches(settings.vocabulary, tokens, pool=1)(0)
    sources, limits = batch.source.truncated(64), np.full(len(batch.source), GENERATED)
    ours = TransformerBackbone(MadeUpVocabulary(settings.vocabulary), settings.model, ["de", "en"])
    ours.to(device).eval()
    plain = plain_loop.PlainModel(settings.model, settings.vocabulary).to(device).eval()

    def with_ours():
        with torch.inference_mode(), autocast(device, "auto"):
            greedy_search(ours.scorer(ROUTE), sources, limits, least=limits)

    def rate(generate):
        generate()
        began = clock(device)
        generate()
        return int(limits.sum()) / (clock(device) - began)

    mixed = has_fast_bf16(device.type)
    return rates_of(
        rate(with_ours), rate(lambda: plain_loop.greedy(plain, sources, GENERATED, mixed))
    )


def time_frozen_encoder(device, folder, updates):
    """Time the default of `quick`, with random weights of the same shape."""
    settings = resolve_settings("quick", {"backbone": "encoder:any"})
    backbone = made_up_encoders.of_quick_size(settings).to(device)
    training = settings.adaptation.model_copy(update={"updates": WARM_UP + updates})
    backbone.expect_text([(ROUTE.target, MadeUpPairs().pairs(len(backbone.vocabulary))[1])])
    stamps = {}

    def stamp(done, last):
        if done in (WARM_UP, last):
            stamps[done] = clock(device)

    with running(StepContext(folder, progress=stamp)):
        Trainer(backbone, [MadeUpPairs()], training).train()
    seconds = stamps[training.updates] - stamps[WARM_UP]
    return {"tokens a second": training.batch_tokens * updates / seconds}


def rates_of(ours, plain):
    return {"tokens a second": ours, "of the plain loop": plain, "ratio": ours / plain}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path)
    parser.add_argument("--cpu", action="store_true", help="rehearse without a GPU")
    parser.add_argument("--backbones", nargs="*", default=[*every_backbone.NAMES, *ENCODERS])
    parser.add_argument("--presets", nargs="*", default=["quick", "base", "paper"])
    parser.add_argument("--updates", type=int, default=50)
    parser.add_argument("--minutes", type=float, default=5, help="after which nothing is started")
    asked = parser.parse_args(arguments)
    device = torch.device("cpu") if asked.cpu else best_device()
    if device.type == "cpu" and not asked.cpu:
        parser.error("torch can use no GPU here. --cpu rehearses without one.")
    card = torch.cuda.get_device_name() if device.type == "cuda" else "cpu"
    has_hf = importlib.util.find_spec("transformers")
    parts = {}
    for name in asked.backbones:
        if has_hf or name in (*every_backbone.OUR_OWN, *ENCODERS):
            parts[f"check {name}"] = functools.partial(check, name)
        else:
            print(f"Not checking {name}, which needs the extra `hf`.")
    for preset in asked.presets:
        parts[f"train {preset}"] = functools.partial(time_training, preset, updates=asked.updates)
        parts[f"generate {preset}"] = functools.partial(time_generation, preset)
    if "quick" in asked.presets:
        parts["train frozen-encoder"] = functools.partial(
            time_frozen_encoder, updates=asked.updates
        )

    stored = {"format_version": 1, "devices": {}}
    if asked.figures.exists():
        stored = json.loads(asked.figures.read_bytes())
    done = stored["devices"].setdefault(f"{card}, torch {torch.__version__}", {})
    # What failed is tried again, but last, so that it cannot use up every slice.
    left = [name for name in parts if name not in done]
    left += [name for name in parts if name in done and not done[name].get("passed", True)]
    deadline = time.monotonic() + 60 * asked.minutes
    for name in left:
        with tempfile.TemporaryDirectory() as folder:
            try:
                done[name] = parts[name](device, Path(folder))
            except Exception as error:
                traceback.print_exc()
                done[name] = {"passed": False, "error": repr(error)}
        write_file(asked.figures, json.dumps(stored, indent=2))
        print(f"{name}: {json.dumps(done[name])}", flush=True)
        if time.monotonic() > deadline and parts.keys() - done.keys():
            print("Time is up. The same command carries on.")
            return UNFINISHED
    return int(not all(done[name].get("passed", True) for name in parts))


if __name__ == "__main__":
    sys.exit(main())
