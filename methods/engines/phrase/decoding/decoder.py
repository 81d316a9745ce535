"""Translating tokenised sentences."""

import numpy as np

from damt_bench.methods.engines.phrase.compiling import in_threads
from damt_bench.methods.engines.phrase.decoding.candidates import Candidates
from damt_bench.methods.engines.phrase.decoding.lattice import NODE, Lattice, Problem
from damt_bench.methods.engines.phrase.decoding.log_linear_model import Weights
from damt_bench.methods.engines.phrase.decoding.nbest import Hypotheses, Paths, list_best
from damt_bench.methods.engines.phrase.decoding.stack_search import Stacks, search
from damt_bench.methods.engines.phrase.phrase_settings import PhraseSettings


def decode(
    candidates: Candidates,
    weights: Weights,
    settings: PhraseSettings,
    count: int = 1,
    threads: int = 1,
) -> list[Hypotheses]:
    """Return up to `count` distinct translations of each sentence. An empty one stays empty."""
    text, languages = candidates.text, candidates.languages
    options = candidates.best(weights, settings.table_limit)
    longest = int(text.lengths.max(initial=0))
    results: dict[int, Hypotheses] = {}
    waiting = iter(range(len(text)))

    def work(_: int) -> None:
        nodes = (longest + 1) * (settings.beam + 1)
        lattice = Lattice(
            np.empty(nodes, NODE),
            np.empty((nodes, len(languages.shares)), np.int32),
            np.empty((nodes, len(languages.first_part) - 1)),
            np.array([len(candidates.vocabulary)], np.int32),
        )
        stacks = Stacks.allocate(longest, settings.beam, settings.distortion_limit)
        paths = Paths.allocate(count, longest)
        for sentence in waiting:
            spans = options.spans[text.offsets[sentence] : text.offsets[sentence + 1]]
            own = options._replace(spans=spans)
            problem = Problem(own, languages, weights, settings.distortion_limit)
            out = Hypotheses.allocate(count, len(spans), len(weights))
            goal = search(problem, lattice, stacks)
            results[sentence] = out.first(list_best(own, lattice, goal, paths, out))

    in_threads(work, range(threads), threads)
    return [results[sentence] for sentence in range(len(text))]


def spell(candidates: Candidates, hypotheses: Hypotheses, rank: int = 0) -> str:
    words = hypotheses.words[rank, : hypotheses.lengths[rank]]
    return " ".join(candidates.vocabulary[word] for word in words.tolist())
