"""Stack search with future costs, cube pruning and recombination.

Stack n holds partial translations that cover n source words. A cube is a list of sibling nodes
against a span's options, both best first. The cubes are explored together, best estimate first,
and the language models are asked only about what comes off the queue. A stack is done when no
estimate comes near the worst of the nodes that it holds.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.phrase.compiling import inlined, kernel, widen
from damt_bench.methods.engines.phrase.decoding.heap import ITEM, Heap, drop_top, push, top
from damt_bench.methods.engines.phrase.decoding.lattice import (
    NONE,
    ROOT,
    Lattice,
    Problem,
    cover,
    extend,
    plant_root,
    score_without_language,
)
from damt_bench.methods.engines.phrase.decoding.log_linear_model import LANGUAGE
from damt_bench.methods.engines.phrase.keys import LONGEST_PHRASE

# How much more a language model may give a phrase in context than alone, and still be waited for.
_CONTEXT_GAIN = 1.0
_TRIES_PER_NODE = 3
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Stacks(NamedTuple):
    """The search's working memory. Stack n has the `beam + 1` nodes from `n * (beam + 1)` on."""

    beam: int
    future: NDArray[np.float64]  # By start and length, the best estimate for a span.
    rest: NDArray[np.float64]  # By start, that for the rest of the sentence.
    heads: NDArray[np.int32]  # By stack, the best node of each list of siblings.
    head_counts: NDArray[np.int64]
    queue: Heap
    kept: Heap  # The stack being filled, with the worst on top.
    ranked: NDArray[np.int64]
    slot_keys: NDArray[np.uint64]  # A hash table of nodes.
    slot_nodes: NDArray[np.int64]

    @classmethod
    def allocate(cls, longest: int, beam: int, distortion_limit: int) -> "Stacks":
        slots = 1 << (2 * beam).bit_length()
        return cls(
            beam,
            np.empty((longest + 1, distortion_limit + 1)),
            np.empty(longest + 1),
            np.empty((longest + 1, beam), np.int32),
            np.empty(longest + 1, np.int64),
            np.empty(beam * (LONGEST_PHRASE * (distortion_limit + 1) + _TRIES_PER_NODE), ITEM),
            np.empty(beam + 1, ITEM),
            np.empty(beam, np.int64),
            np.empty(slots, np.uint64),
            np.empty(slots, np.int64),
        )


@kernel
def search(problem: Problem, lattice: Lattice, stacks: Stacks) -> int:
    """Fill the lattice, and return its best complete node."""
    words = len(problem.options.spans)
    _estimate_future(problem, stacks)
    plant_root(problem, lattice)
    stacks.heads[0, 0], stacks.head_counts[0] = ROOT, 1
    for covered in range(1, words + 1):
        queued = _queue_corners(problem, lattice, stacks, covered)
        kept = _explore(problem, lattice, stacks, covered, queued)
        _recombine(problem, lattice, stacks, covered, kept)
    return int(stacks.heads[words, 0])


@inlined
def _estimate_future(problem: Problem, stacks: Stacks) -> None:
    spans, future, rest = problem.options.spans, stacks.future, stacks.rest
    words = len(spans)
    rest[words] = future[words, 0] = 0.0
    for start in range(words - 1, -1, -1):
        rest[start], future[start, 0] = -np.inf, 0.0
        for length in range(1, future.shape[1]):
            future[start, length] = -np.inf
        for first in range(1, LONGEST_PHRASE + 1):
            if spans[start, first - 1] == NONE:
                continue
            estimate = problem.options.rows[spans[start, first - 1]].estimate
            rest[start] = max(rest[start], estimate + rest[start + first])
            for length in range(first, min(future.shape[1], words - start + 1)):
                whole = estimate + future[start + first, length - first]
                future[start, length] = max(future[start, length], whole)


@inlined
def _future(stacks: Stacks, gap: int, window: int) -> float:
    """Return the estimate for all that is not covered."""
    total, length = 0.0, 0
    while window >> length:
        if window >> length & 1:
            total += stacks.future[gap, length]
            gap, window, length = gap + length + 1, window >> (length + 1), 0
        else:
            length += 1
    return float(total + stacks.rest[gap])


@inlined
def _priority(
    problem: Problem, lattice: Lattice, previous: int, option: int, start: int, stop: int
) -> float:
    row = problem.options.rows[option]
    score = score_without_language(problem, lattice, previous, option, start, stop)
    return float(score + row.estimate - row.score)


@inlined
def _queue_corners(problem: Problem, lattice: Lattice, stacks: Stacks, covered: int) -> int:
    """Queue the best corner of each cube that leads to this stack. Returns their number."""
    spans, limit, queued = problem.options.spans, problem.distortion_limit, 0
    for length in range(1, min(LONGEST_PHRASE, covered) + 1):
        for place in range(stacks.head_counts[covered - length]):
            head = widen(stacks.heads[covered - length, place])
            node = lattice.nodes[head]
            # Past the first gap, the jump back from the phrase's end must be within the limit too.
            last = min(node.gap + max(limit - length, 0), node.stop + limit, len(spans) - length)
            for start in range(node.gap, last + 1):
                option = spans[start, length - 1]
                if option == NONE or node.window >> (start - node.gap) & ((1 << length) - 1):
                    continue
                gap, window = cover(widen(node.gap), node.window, start, length)
                priority = _priority(problem, lattice, head, option, start, start + length)
                priority += _future(stacks, gap, window)
                queued = push(stacks.queue, queued, priority, (head, option, start))
    return queued


@inlined
def _explore(problem: Problem, lattice: Lattice, stacks: Stacks, covered: int, queued: int) -> int:
    """Make the stack's nodes. Returns their number."""
    queue, nodes, kept = stacks.queue, lattice.nodes, 0
    spare = covered * (stacks.beam + 1)
    slack = 0.0
    for feature in range(lattice.fluency.shape[1]):
        slack += _CONTEXT_GAIN * abs(problem.weights[LANGUAGE + feature])
    for _ in range(_TRIES_PER_NODE * stacks.beam):
        full = kept == stacks.beam
        if queued == 0 or (full and queue[0].priority + slack < -stacks.kept[0].priority):
            break
        previous, option, start = top(queue)
        queued = drop_top(queue, queued)
        stop = start + covered - nodes[previous].covered
        extend(problem, lattice, previous, option, start, stop, spare)
        future = _future(stacks, widen(nodes[spare].gap), nodes[spare].window)

        # Only the first column steps down, so that each cell is reached once.
        if not problem.options.rows[option].is_last:
            priority = _priority(problem, lattice, previous, option + 1, start, stop) + future
            queued = push(queue, queued, priority, (previous, option + 1, start))
        sibling = widen(nodes[previous].sibling)
        if sibling != NONE and option == problem.options.spans[start, stop - start - 1]:
            priority = _priority(problem, lattice, sibling, option, start, stop) + future
            queued = push(queue, queued, priority, (sibling, option, start))

        total = nodes[spare].score + future
        if not full:
            kept = push(stacks.kept, kept, -total, (spare, 0, 0))
            spare += 1
        elif total > -stacks.kept[0].priority:
            evicted = top(stacks.kept)[0]
            push(stacks.kept, drop_top(stacks.kept, kept), -total, (spare, 0, 0))
            spare = evicted
    return kept


@inlined
def _recombine(problem: Problem, lattice: Lattice, stacks: Stacks, covered: int, kept: int) -> None:
    """Chain each node to its rivals, and the survivors to their siblings."""
    nodes, complete = lattice.nodes, covered == len(problem.options.spans)
    _clear_slots(stacks)
    for rank in range(kept):  # Worst first, so each node displaces the one that it beats.
        node = stacks.ranked[rank] = top(stacks.kept)[0]
        drop_top(stacks.kept, kept - rank)
        key = np.uint64(0) if complete else _state_key(problem, lattice, node)
        nodes[node].rival, nodes[node].sibling = _displace(stacks, key, node), NONE
        if nodes[node].rival != NONE:
            nodes[nodes[node].rival].sibling = ROOT  # Marks it as beaten.
    _clear_slots(stacks)
    for rank in range(kept):
        node = stacks.ranked[rank]
        if nodes[node].sibling == NONE:
            nodes[node].sibling = _displace(stacks, _cube_key(lattice, node), node)
    heads = 0
    for slot in range(len(stacks.slot_nodes)):
        if stacks.slot_nodes[slot] != NONE:
            stacks.heads[covered, heads] = stacks.slot_nodes[slot]
            heads += 1
    stacks.head_counts[covered] = heads


@inlined
def mix(key: np.uint64, value: int) -> np.uint64:
    mixed = (key ^ np.uint64(value)) * _MIXER
    return mixed ^ (mixed >> np.uint64(32))


@inlined
def _cube_key(lattice: Lattice, index: int) -> np.uint64:
    node = lattice.nodes[index]
    return mix(mix(_MIXER, node.gap << 32 | node.stop), node.window)


@inlined
def _state_key(problem: Problem, lattice: Lattice, index: int) -> np.uint64:
    """Return a key that is equal for nodes which any continuation would score alike."""
    node = lattice.nodes[index]
    key = mix(_cube_key(lattice, index) ^ problem.options.rows[node.option].forward_key, 0)
    # The phrase's start matters only if a swap could end there.
    if node.start > node.gap and not node.window >> (node.start - 1 - node.gap) & 1:
        key = mix(key, widen(node.start))
    for part in range(lattice.states.shape[1]):
        key = mix(key, widen(lattice.states[index, part]))
    return key


@inlined
def _clear_slots(stacks: Stacks) -> None:
    for slot in range(len(stacks.slot_nodes)):
        stacks.slot_nodes[slot] = NONE


@inlined
def _displace(stacks: Stacks, key: np.uint64, node: int) -> int:
    """Store the node under the key, and return the one that was there."""
    mask = len(stacks.slot_nodes) - 1
    slot = widen(key) & mask
    while stacks.slot_nodes[slot] != NONE and stacks.slot_keys[slot] != key:
        slot = (slot + 1) & mask
    displaced = stacks.slot_nodes[slot]
    stacks.slot_keys[slot], stacks.slot_nodes[slot] = key, node
    return int(displaced)
