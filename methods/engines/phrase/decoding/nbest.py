"""The best distinct translations in a lattice.

Every path but the best is another path with one node exchanged for a rival, followed back from
there by each node's `previous`. Paths list their nodes last phrase first.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.phrase.compiling import inlined, kernel, widen
from damt_bench.methods.engines.phrase.decoding.candidates import TranslationOptions
from damt_bench.methods.engines.phrase.decoding.heap import ITEM, Heap, drop_top, push, top
from damt_bench.methods.engines.phrase.decoding.lattice import NONE, ROOT, Lattice, orientation
from damt_bench.methods.engines.phrase.decoding.log_linear_model import (
    BACKWARD,
    DISTORTION,
    FORWARD,
    LANGUAGE,
    PHRASES,
    WORDS,
)
from damt_bench.methods.engines.phrase.decoding.stack_search import mix
from damt_bench.methods.engines.phrase.keys import LONGEST_PHRASE

_PATHS_PER_TRANSLATION = 20  # Many paths spell the same words.


class Hypotheses(NamedTuple):
    """Translations of one sentence, best first."""

    words: NDArray[np.int32]  # A row for each, with anything after its length.
    lengths: NDArray[np.int64]
    features: NDArray[np.float64]
    scores: NDArray[np.float64]

    @classmethod
    def allocate(cls, count: int, longest: int, features: int) -> "Hypotheses":
        words = np.zeros((count, longest * LONGEST_PHRASE), np.int32)
        return cls(words, np.zeros(count, np.int64), np.zeros((count, features)), np.zeros(count))

    def first(self, count: int) -> "Hypotheses":
        words = self.words[:count, : self.lengths[:count].max()].copy()
        return Hypotheses(words, self.lengths[:count], self.features[:count], self.scores[:count])


class Paths(NamedTuple):
    nodes: NDArray[np.int32]  # A row for each path.
    queue: Heap  # Of a path, a place on it, and the rival to put there.
    seen: NDArray[np.uint64]  # A hash of each translation found.

    @classmethod
    def allocate(cls, count: int, longest: int) -> "Paths":
        paths = count * _PATHS_PER_TRANSLATION
        return cls(
            np.empty((paths, longest + 1), np.int32),
            np.empty(paths * (longest + 1), ITEM),
            np.empty(count, np.uint64),
        )


@kernel
def list_best(
    options: TranslationOptions, lattice: Lattice, goal: int, paths: Paths, out: Hypotheses
) -> int:
    """Fill `out` as far as the lattice allows, and return how far that is."""
    nodes, found = lattice.nodes, 0
    queued = push(paths.queue, 0, nodes[goal].score, (0, 0, goal))
    for number in range(len(paths.nodes)):
        if queued == 0 or found == len(out.scores):
            break
        score, (parent, fork, node) = paths.queue[0].priority, top(paths.queue)
        queued = drop_top(paths.queue, queued)
        path = paths.nodes[number]
        for place in range(fork):
            path[place] = paths.nodes[parent, place]
        length = fork
        while node != ROOT:
            path[length], rival = node, widen(nodes[node].rival)
            if rival != NONE:
                loss = nodes[node].score - nodes[rival].score
                queued = push(paths.queue, queued, score - loss, (number, length, rival))
            node, length = widen(nodes[node].previous), length + 1
        paths.seen[found] = _spell(options, lattice, path[:length], out, found)
        if _is_new(paths.seen, found):
            out.scores[found] = score
            _add_up_features(options, lattice, path[:length], out.features[found])
            found += 1
    return found


@inlined
def _spell(
    options: TranslationOptions,
    lattice: Lattice,
    path: NDArray[np.int32],
    out: Hypotheses,
    row: int,
) -> np.uint64:
    """Write the path's words, and return their hash."""
    length, key = 0, np.uint64(1)
    for place in range(len(path) - 1, -1, -1):
        option = lattice.nodes[path[place]].option
        for position in range(options.rows[option].length):
            out.words[row, length] = options.words[option, position]
            key = mix(key, options.words[option, position] + 2)
            length += 1
    out.lengths[row] = length
    return key


@inlined
def _is_new(seen: NDArray[np.uint64], last: int) -> bool:
    earlier = 0
    while seen[earlier] != seen[last]:
        earlier += 1
    return earlier == last


@inlined
def _add_up_features(
    options: TranslationOptions,
    lattice: Lattice,
    path: NDArray[np.int32],
    features: NDArray[np.float64],
) -> None:
    languages = lattice.fluency.shape[1]
    for place in range(len(path)):
        node = lattice.nodes[path[place]]
        is_first = place == len(path) - 1
        before = lattice.nodes[ROOT if is_first else path[place + 1]]
        own = options.features[node.option]
        turn = orientation(before.start, before.stop, node.start, node.stop)
        features[DISTORTION] -= abs(node.start - before.stop)
        features[WORDS] += own[WORDS]
        features[PHRASES] += 1
        features[BACKWARD + turn] += own[BACKWARD + turn]
        if not is_first:
            features[FORWARD + turn] += options.features[before.option, FORWARD + turn]
        for language in range(languages):
            features[LANGUAGE + language] += lattice.fluency[path[place], language]
        for feature in range(LANGUAGE + languages, len(features)):
            features[feature] += own[feature]
