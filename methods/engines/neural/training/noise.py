"""The corruption that denoising learns to undo."""

import numpy as np

from damt_bench.methods.engines.neural.neural_settings import NoiseSettings
from damt_bench.methods.engines.neural.sentences import Sentences, offsets_of
from damt_bench.methods.engines.neural.tokeniser import Tokeniser


def add_noise(
    sentences: Sentences, tokeniser: Tokeniser, noise: NoiseSettings, random: np.random.Generator
) -> Sentences:
    """Shuffle words locally, drop some, keeping at least one, then blank some."""
    starts = np.flatnonzero(tokeniser.starts_word[sentences.tokens] | (sentences.positions == 0))
    words = Sentences(sentences.tokens, np.append(starts, len(sentences.tokens)))
    rows = sentences.rows[starts]
    jitter, drop_draws, blank_draws = random.random((3, len(words)))

    order = np.lexsort((np.arange(len(words)) + jitter * noise.shuffle, rows))
    highest = np.zeros(len(sentences))
    np.maximum.at(highest, rows, drop_draws)
    kept = (drop_draws >= noise.drop) | (drop_draws == highest[rows])
    order = order[kept[order]]

    noisy = words.take(order)
    blanked = (blank_draws < noise.blank)[order][noisy.rows]
    shown = ~blanked | (noisy.positions == 0)
    tokens = np.where(blanked, tokeniser.mask, noisy.tokens)[shown]
    lengths = np.bincount(rows[order][noisy.rows][shown], minlength=len(sentences))
    return Sentences(tokens, offsets_of(lengths))
