"""Greedy, sampling and beam search over a scorer."""

import math
from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from damt_bench.methods.engines.neural.decoding.lengths import LOOP
from damt_bench.methods.engines.neural.kernels.vocabulary_kernels import best_columns
from damt_bench.methods.engines.neural.scorer import Scorer
from damt_bench.methods.engines.neural.sentences import Integers, Sentences, offsets_of

_LOG_HALF = math.log(0.5)


def _sweep_due(step: int, device: torch.device) -> bool:
    """Dropping finished rows makes the host wait for a GPU, so there it is done less often."""
    return device.type == "cpu" or step % 8 == 7


def _cut_at_end(outputs: Tensor, end: int) -> Sentences:
    table = outputs.cpu().numpy()
    kept = np.cumsum(table == end, axis=1) == 0
    return Sentences(table[kept], offsets_of(kept.sum(axis=1)))


def _least_on(device: torch.device, least: Integers | None, count: int) -> tuple[Tensor, int]:
    """Return each sentence's minimum length, and the greatest of them."""
    least = np.zeros(count, np.int64) if least is None else least
    return torch.as_tensor(least, device=device), int(least.max())


def _forbid_end(scores: Tensor, end: int, too_short: Tensor) -> Tensor:
    """Rule the end out for these rows, and return those of them that would rather have ended."""
    would_end = too_short & (scores[:, end] > _LOG_HALF)
    scores[:, end].masked_fill_(too_short, -math.inf)
    return would_end


def _best_tokens(scores: Tensor) -> Tensor:
    if scores.device.type == "cpu":  # numpy's is vectorised, and several times faster.
        return torch.from_numpy(scores.numpy().argmax(axis=1))
    return scores.argmax(1)


def _drawn_tokens(scores: Tensor, temperature: float, random: torch.Generator) -> Tensor:
    cumulative = (scores / temperature).softmax(1).cumsum(1)
    draws = torch.rand(len(scores), 1, generator=random, device=scores.device) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, draws, right=True)[:, 0].clamp_(max=scores.shape[1] - 1)


def ends_in_a_loop(outputs: Tensor) -> Tensor:
    """Return whether each row's last `LOOP` tokens repeat those up to `LOOP` places earlier."""
    windows = outputs[:, -2 * LOOP :].unfold(1, LOOP, 1)  # Rows by windows by tokens.
    return (windows[:, :-1] == windows[:, -1:]).all(2).any(1)


def greedy_search(
    scorer: Scorer,
    sources: Sentences,
    limits: Integers,
    temperature: float = 0.0,
    seed: int = 0,
    abandon_loops: bool = False,
    least: Integers | None = None,
    held: NDArray[np.bool_] | None = None,
) -> Sentences:
    """Take the best token at each step or, at a temperature above 0, draw one.

    With `abandon_loops`, an output that loops once it is longer than its source comes back empty.
    No output ends before it has its `least` tokens. `held` is set for each output that had to go
    on where the model gave the end more than half of its probability.
    """
    scorer.start(sources)
    scores = scorer.step(None).log_probabilities
    device, longest = scores.device, int(limits.max())
    random = torch.Generator(device).manual_seed(seed)
    outputs = torch.full((len(sources), longest), scorer.end, device=device)  # sentences by tokens
    rows = torch.arange(len(sources), device=device)  # The sentences that are still searched.
    room = torch.as_tensor(limits, device=device)
    source_lengths = torch.as_tensor(sources.lengths, device=device)
    shortest, all_may_end = _least_on(device, least, len(sources))
    was_held = torch.zeros_like(rows, dtype=torch.bool)
    for step in range(longest):
        if step < all_may_end:
            was_held[rows] |= _forbid_end(scores, scorer.end, shortest[rows] > step)
        tokens = _drawn_tokens(scores, temperature, random) if temperature else _best_tokens(scores)
        tokens.masked_fill_(room == 0, scorer.end)
        outputs[rows, step] = tokens
        room = (room - 1).masked_fill_(tokens == scorer.end, 0)
        if step + 1 == longest:
            break
        if abandon_loops and step >= LOOP and step % 4 == 3:
            looping = ends_in_a_loop(outputs[rows, : step + 1])
            looping &= (room > 0) & (source_lengths[rows] <= step)
            outputs[rows, 0] = outputs[rows, 0].masked_fill(looping, scorer.end)
            room.masked_fill_(looping, 0)
        if _sweep_due(step, device) and len(alive := room.nonzero()[:, 0]) < len(rows):
            if not len(alive):
                break
            rows, room, tokens = rows[alive], room[alive], tokens[alive]
            scorer.reorder(alive)
        scores = scorer.step(tokens).log_probabilities
    if held is not None:
        held[:] = was_held.cpu().numpy()
    return _cut_at_end(outputs, scorer.end)


def _top_tokens(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    if scores.device.type != "cpu":
        best, tokens = scores.topk(count)
        return best, tokens
    tokens = torch.from_numpy(best_columns(scores.float().contiguous().numpy(), count))
    return scores.gather(1, tokens), tokens


class _Extensions(NamedTuple):
    """Hypotheses, each one token longer than its parent. Sentences by hypotheses, best first."""

    log_probabilities: Tensor
    parents: Tensor
    """Rows of the scorer."""
    tokens: Tensor

    def taken(self, sentences: Tensor) -> "_Extensions":
        return _Extensions(*(tensor[sentences] for tensor in self))

    def best_unfinished(self, count: int, end: int) -> "_Extensions":
        going_on = self.log_probabilities.masked_fill(self.tokens == end, -math.inf)
        best, places = going_on.topk(min(count, going_on.shape[1]))
        return _Extensions(best, self.parents.gather(1, places), self.tokens.gather(1, places))


def _first_rows(so_far: Tensor) -> Tensor:
    """Return the scorer's row for each sentence's first hypothesis."""
    return torch.arange(len(so_far), device=so_far.device) * so_far.shape[1]


def _extend(so_far: Tensor, scores: Tensor, count: int) -> _Extensions:
    """`so_far` is sentences by hypotheses, and `scores` has a row for each of those."""
    best, tokens = _top_tokens(scores, min(count, scores.shape[1]))  # rows by tokens
    candidates = (best + so_far.view(-1, 1)).view(len(so_far), -1)  # sentences by candidates
    log_probabilities, places = candidates.topk(min(count, candidates.shape[1]))
    parents = _first_rows(so_far)[:, None] + places // best.shape[1]
    return _Extensions(log_probabilities, parents, tokens.view(len(so_far), -1).gather(1, places))


def beam_search(
    scorer: Scorer,
    sources: Sentences,
    limits: Integers,
    beam: int,
    length_penalty: float = 1.0,
    least: Integers | None = None,
    stop: Literal["count", "bound"] = "bound",
    held: NDArray[np.bool_] | None = None,
) -> Sentences:
    """Find the output with the best log probability over length to the power `length_penalty`.

    By the rule `bound`, a sentence is done when no live hypothesis can overtake its best finished
    one. By `count`, it is done when `beam` have finished among its `beam` best extensions.
    `least` and `held` are as in `greedy_search`.
    """
    scorer.start(sources)
    scores = scorer.step(None).log_probabilities  # rows by vocabulary
    device, longest, end = scores.device, int(limits.max()), scorer.end
    outputs = torch.full((len(sources), longest), end, device=device)  # all sentences by tokens
    # These four have an entry for each sentence that is still searched.
    sentences = torch.arange(len(sources), device=device)
    last_steps = torch.as_tensor(limits, device=device)
    best_score = torch.full((len(sources),), -math.inf, device=device)
    to_finish = torch.full_like(sentences, beam)
    so_far = torch.zeros(len(sources), 1, device=device)  # sentences by hypotheses
    prefixes = outputs[:, :0]  # rows by tokens
    shortest, all_may_end = _least_on(device, least, len(sources))
    was_held = torch.zeros_like(sentences, dtype=torch.bool)
    prefix_was_held = was_held.clone()
    for step in range(longest + 1):
        if step < all_may_end:
            too_short = (shortest[sentences] > step).repeat_interleave(so_far.shape[1])
            prefix_was_held |= _forbid_end(scores, end, too_short)
        # At the length limit every hypothesis finishes, however unlikely that is.
        at_limit = last_steps == step
        forced, forced_place = (so_far + scores[:, end].view_as(so_far)).max(1)
        extended = _extend(so_far, scores, 2 * beam)
        finishes = extended.tokens[:, :beam] == end  # sentences by beam
        free, place = extended.log_probabilities[:, :beam].masked_fill(~finishes, -math.inf).max(1)
        free_row = extended.parents.gather(1, place[:, None])[:, 0]

        score = torch.where(at_limit, forced, free) / (step + 1) ** length_penalty
        row = torch.where(at_limit, _first_rows(so_far) + forced_place, free_row)
        is_better = (score > best_score) & (to_finish > 0)
        best_score = torch.where(is_better, score, best_score)
        kept = outputs[sentences, :step]
        outputs[sentences, :step] = prefixes[row].where(is_better[:, None], kept)
        was_held[sentences] = prefix_was_held[row].where(is_better, was_held[sentences])
        if step == longest:
            break

        live = extended.best_unfinished(beam, end)
        if stop == "count":
            to_finish = (to_finish - finishes.sum(1)).clamp_(min=0)
        else:
            # Its log probability can only fall, and its length only reach the limit.
            at_best = live.log_probabilities[:, 0] / (last_steps + 1) ** length_penalty
            to_finish.masked_fill_(at_best <= best_score, 0)
        to_finish.masked_fill_(at_limit, 0)
        if _sweep_due(step, device) and len(left := to_finish.nonzero()[:, 0]) < len(sentences):
            if not len(left):
                break
            sentences, last_steps = sentences[left], last_steps[left]
            best_score, to_finish, live = best_score[left], to_finish[left], live.taken(left)
        so_far, parents = live.log_probabilities, live.parents.flatten()
        prefixes = torch.cat([prefixes[parents], live.tokens.view(-1, 1)], 1)
        prefix_was_held = prefix_was_held[parents]
        scorer.reorder(parents)
        scores = scorer.step(live.tokens.flatten()).log_probabilities
    if held is not None:
        held[:] = was_held.cpu().numpy()
    return _cut_at_end(outputs, end)
