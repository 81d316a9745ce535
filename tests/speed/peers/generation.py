"""Our generation beside CTranslate2's, on one thread, with equal work on both sides.

Usage: python tests/speed/peers/generation.py. It needs the package ctranslate2.

Both models have random weights and the shape of `quick`, with the encoder's feed-forward blocks
that CTranslate2 cannot do without. Both sides get the same batches, and each output is made
exactly as long as the longest source of its batch.
"""

import json
import tempfile
import time

import ctranslate2
import numpy as np
import torch
from ctranslate2.specs import TransformerSpec

from damt_bench.base.locations import cache_folder
from damt_bench.datasets.suites.opening import open_suite
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.decoding.search import beam_search, greedy_search
from damt_bench.methods.engines.neural.networks.transformer.transformer_backbone import (
    TransformerBackbone,
)
from damt_bench.methods.engines.neural.subword_vocabulary import SubwordVocabulary
from damt_bench.planning.presets import resolve_settings

QUICK, ROUTE = resolve_settings("quick", {"backbone": "transformer"}), Route("de", "en")
BATCH_ROWS, ROUNDS, LONGEST = (32, 128, 512), 3, 64


def peer_model(folder, pieces):
    shape, random = QUICK.model, np.random.default_rng(0)
    spec = TransformerSpec.from_config((shape.encoder_layers, shape.decoder_layers), shape.heads)
    width = shape.width

    def matrix(rows, columns=width):
        return random.normal(0, columns**-0.5, (rows, columns)).astype(np.float32)

    def fill(part, *matrices):
        fill_norm(part.layer_norm)
        linears = part.linear if hasattr(part, "linear") else (part.linear_0, part.linear_1)
        for linear, weight in zip(linears, matrices, strict=True):
            linear.weight = weight

    def fill_norm(norm):
        norm.gamma, norm.beta = np.ones(width, np.float32), np.zeros(width, np.float32)

    table = matrix(pieces)
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = table
    spec.decoder.projection.weight = table
    for stack in (spec.encoder, spec.decoder):
        fill_norm(stack.layer_norm)
        for layer in stack.layer:
            fill(layer.self_attention, matrix(3 * width), matrix(width))
            fill(layer.ffn, matrix(shape.feed_forward), matrix(width, shape.feed_forward))
            if stack is spec.decoder:
                fill(layer.attention, matrix(width), matrix(2 * width), matrix(width))
    words = ["<unk>", "<s>", "</s>", *map(str, range(3, pieces))]
    spec.register_source_vocabulary(words)
    spec.register_target_vocabulary(words)
    spec.validate()
    spec.optimize()
    spec.save(folder)
    return ctranslate2.Translator(folder, compute_type="float32", intra_threads=1)


def with_peer(model, batch, beam):
    length = int(batch.lengths.max())
    words = [["</s>", *map(str, row), "</s>"] for row in batch]  # As our encoder frames them.
    limits = {"min_decoding_length": length, "max_decoding_length": length}
    found = model.translate_batch(words, beam_size=beam, **limits)
    return sum(len(it.hypotheses[0]) for it in found)


def with_ours(model, batch, beam):
    limits = np.full(len(batch), batch.lengths.max())
    with torch.inference_mode():
        if beam == 1:
            return len(greedy_search(model.scorer(ROUTE), batch, limits, least=limits).tokens)
        return len(beam_search(model.scorer(ROUTE), batch, limits, beam, least=limits).tokens)


def compare(vocabulary, lines, folder):
    """Output tokens a CPU second, for each beam and number of rows. The best of three rounds."""
    sources = vocabulary.encode(lines).truncated(LONGEST)
    order = np.argsort(sources.lengths, kind="stable")
    shape = QUICK.model.model_copy(update={"encoder_feed_forward": True})
    ours = TransformerBackbone(vocabulary, shape, ["de", "en"]).eval()
    for matrix in ours.hidden_matrices():
        torch.nn.init.normal_(matrix, std=matrix.shape[1] ** -0.5)
    sides = {
        "ours": (with_ours, ours),
        "ctranslate2": (with_peer, peer_model(folder, len(vocabulary))),
    }
    rates = {}
    for beam in (1, 5):
        for rows in BATCH_ROWS:
            batches = [sources.take(part) for part in np.array_split(order, -(-len(order) // rows))]
            best = dict.fromkeys(sides, 0.0)
            for name, (generate, model) in [*sides.items()] * ROUNDS:
                began = time.process_time()
                tokens = sum(generate(model, batch, beam) for batch in batches)
                best[name] = max(best[name], tokens / (time.process_time() - began))
            best["ratio"] = best["ours"] / best["ctranslate2"]
            rates[f"beam {beam}, {rows} sentences a batch"] = best
    return rates


if __name__ == "__main__":
    torch.set_num_threads(1)
    suite, pair = open_suite("starter", cache_folder()), Pair("de", "en")
    task = suite.task(pair, *suite.default_tasks(pair)[0])
    learnt = SubwordVocabulary.learn([task.out_mono_source, task.out_mono_target], QUICK.vocabulary)
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(compare(learnt, list(task.out_test.pairs.source)[::3], scratch), indent=2))
