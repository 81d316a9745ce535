"""Greedy, sampling and beam search over a scorer."""

import math

import numpy as np
import torch
from torch import Tensor

from damt_bench.methods.engines.neural.scorer import Scorer
from damt_bench.methods.engines.neural.sentences import Integers, Sentences, offsets_of
from damt_bench.methods.engines.neural.vocabulary_kernels import best_columns

_LOOP = 16


def _sweep_due(step: int, device: torch.device) -> bool:
    """Dropping finished rows makes the host wait for a GPU, so there it is done less often."""
    return device.type == "cpu" or step % 8 == 7


def _cut_at_end(outputs: Tensor, end: int) -> Sentences:
    table = outputs.cpu().numpy()
    kept = np.cumsum(table == end, axis=1) == 0
    return Sentences(table[kept], offsets_of(kept.sum(axis=1)))


def _best_tokens(scores: Tensor) -> Tensor:
    if scores.device.type == "cpu":  # numpy's is vectorised, and several times faster.
        return torch.from_numpy(scores.numpy().argmax(axis=1))
    return scores.argmax(1)


def _drawn_tokens(scores: Tensor, temperature: float, random: torch.Generator) -> Tensor:
    cumulative = (scores / temperature).softmax(1).cumsum(1)
    draws = torch.rand(len(scores), 1, generator=random, device=scores.device) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, draws, right=True)[:, 0].clamp_(max=scores.shape[1] - 1)


def ends_in_a_loop(outputs: Tensor) -> Tensor:
    """For each row, whether its last `_LOOP` tokens repeat those at most `_LOOP` places earlier."""
    windows = outputs[:, -2 * _LOOP :].unfold(1, _LOOP, 1)  # Rows by windows by tokens.
    return (windows[:, :-1] == windows[:, -1:]).all(2).any(1)


def greedy_search(
    scorer: Scorer,
    sources: Sentences,
    limits: Integers,
    temperature: float = 0.0,
    seed: int = 0,
    abandon_loops: bool = False,
) -> Sentences:
    """Take the best token at each step or, at a temperature above 0, draw one.

    With `abandon_loops`, an output that loops once it is longer than its source comes back empty.
    """
    scorer.start(sources)
    scores = scorer.step(None).log_probabilities
    device, longest = scores.device, int(limits.max())
    random = torch.Generator(device).manual_seed(seed)
    outputs = torch.full((len(sources), longest), scorer.end, device=device)
    rows = torch.arange(len(sources), device=device)
    room = torch.as_tensor(limits, device=device)
    source_lengths = torch.as_tensor(sources.lengths, device=device)
    for step in range(longest):
        tokens = _drawn_tokens(scores, temperature, random) if temperature else _best_tokens(scores)
        tokens.masked_fill_(room == 0, scorer.end)
        outputs[rows, step] = tokens
        room = (room - 1).masked_fill_(tokens == scorer.end, 0)
        if step + 1 == longest:
            break
        if abandon_loops and step >= _LOOP and step % 4 == 3:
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
    return _cut_at_end(outputs, scorer.end)


def _top_tokens(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    if scores.device.type != "cpu":
        best, tokens = scores.topk(count)
        return best, tokens
    tokens = torch.from_numpy(best_columns(scores.float().contiguous().numpy(), count))
    return scores.gather(1, tokens), tokens


def _best_extensions(scores: Tensor, totals: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """For each sentence, its best extensions' totals, parent rows and tokens."""
    sentences, width = totals.shape
    best, tokens = _top_tokens(scores, min(count, scores.shape[1]))
    candidates = (best + totals.view(-1, 1)).view(sentences, -1)
    chosen_totals, chosen = candidates.topk(min(count, candidates.shape[1]))
    first_rows = torch.arange(sentences, device=scores.device)[:, None] * width
    parents = first_rows + chosen // best.shape[1]
    return chosen_totals, parents, tokens.view(sentences, -1).gather(1, chosen)


def beam_search(
    scorer: Scorer, sources: Sentences, limits: Integers, beam: int, length_penalty: float = 1.0
) -> Sentences:
    """The output with the best log probability over length to the power `length_penalty`.

    A sentence is done when `beam` outputs have ended among its `beam` best extensions.
    """
    scorer.start(sources)
    scores = scorer.step(None).log_probabilities
    device, longest, end = scores.device, int(limits.max()), scorer.end
    outputs = torch.full((len(sources), longest), end, device=device)
    best = torch.full((len(sources),), -math.inf, device=device)
    active = torch.arange(len(sources), device=device)
    last_steps = torch.as_tensor(limits, device=device)
    wanted = torch.full_like(active, beam)
    totals = torch.zeros(len(sources), 1, device=device)
    prefixes = outputs[:, :0]
    for step in range(longest + 1):
        totals_if_ended = totals + scores[:, end].view_as(totals)
        first_rows = torch.arange(len(active), device=device)[:, None] * totals.shape[1]
        totals, parents, tokens = _best_extensions(scores, totals, 2 * beam)
        ending = tokens == end

        # At the length limit every output ends, however unlikely that is.
        at_limit = last_steps == step
        forced, forced_place = totals_if_ended.max(1)
        ended, place = totals[:, :beam].masked_fill(~ending[:, :beam], -math.inf).max(1)
        ended = torch.where(at_limit, forced, ended) / (step + 1) ** length_penalty
        origins = torch.where(
            at_limit, first_rows[:, 0] + forced_place, parents.gather(1, place[:, None])[:, 0]
        )
        better = (ended > best) & (wanted > 0)
        best = torch.where(better, ended, best)
        outputs[active, :step] = prefixes[origins].where(better[:, None], outputs[active, :step])
        wanted = (wanted - ending[:, :beam].sum(1)).masked_fill_(at_limit, 0)

        totals, kept = totals.masked_fill(ending, -math.inf).topk(min(beam, totals.shape[1]))
        parents, tokens = parents.gather(1, kept), tokens.gather(1, kept)
        if step == longest:
            break
        if _sweep_due(step, device) and len(alive := (wanted > 0).nonzero()[:, 0]) < len(active):
            if not len(alive):
                break
            active, best, wanted = active[alive], best[alive], wanted[alive]
            totals, parents, tokens = totals[alive], parents[alive], tokens[alive]
            last_steps = last_steps[alive]
        prefixes = torch.cat([prefixes[parents.flatten()], tokens.view(-1, 1)], 1)
        scorer.reorder(parents.flatten())
        scores = scorer.step(tokens.flatten()).log_probabilities
    return _cut_at_end(outputs, end)
