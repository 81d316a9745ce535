"""The one training loop.

On a CPU, an update's micro-batches run on a thread each, and their gradients are added in order.
So results do not depend on the number of cores.
"""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from damt_bench.base.context import DivergedError, StepError, Stopped, step_context
from damt_bench.base.corpus import Parallel
from damt_bench.base.models.hardware import (
    Threads,
    autocast,
    threads_for,
    unless_out_of_memory,
)
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Batch
from damt_bench.methods.engines.neural.neural_settings import TrainingSettings
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.training.budget import (
    ObjectiveSize,
    shortened_to,
    updates_by_epochs,
)
from damt_bench.methods.engines.neural.training.feeding import Feeding
from damt_bench.methods.engines.neural.training.objectives import Anneal, Feed, Objective
from damt_bench.methods.engines.neural.training.optimiser import Optimiser
from damt_bench.methods.engines.neural.training.training_state import (
    CheckpointClock,
    TrainingState,
    load_checkpoint,
    save_checkpoint,
)
from damt_bench.methods.engines.neural.training.validation import (
    BestWeights,
    DevCheck,
    has_stopped_rising,
    is_still_rising,
)

Phase = Literal["pretraining", "base", "adaptation"]
PHASES: tuple[Phase, ...] = ("pretraining", "base", "adaptation")
CHOSEN_UPDATE = "chosen update"
START_CHOSEN = "Training did not beat the starting weights on dev, so they are what was chosen."
SCORED_UPDATES = "updates in the scored direction"
_CHECK_LOSS_EVERY = 20  # Reading the loss makes the host wait for a GPU.
_EMPTY_UPDATES = "updates without a batch"
_log = logging.getLogger("damt_bench")


def cycle_of(turns: Sequence[int]) -> list[int]:
    """Return the objectives' numbers in one cycle, with each one's turns spread evenly."""
    places = [((t + 0.5) / count, n) for n, count in enumerate(turns) for t in range(count)]
    return [number for _, number in sorted(places)]


class Trainer:
    """Trains a backbone in place, carrying on from the running step's checkpoint."""

    def __init__(
        self,
        backbone: Backbone,
        objectives: Sequence[Objective],
        settings: TrainingSettings,
        dev: DevCheck | None = None,
        phase: int = 0,
        real: Parallel | None = None,
        scored: Pair | None = None,
    ) -> None:
        """Trainings with another `phase` see the same data in another order.

        Lengths are measured on the `real` pairs. Updates in the direction `scored` are counted.
        """
        self._phase, self._scored = PHASES[phase], scored
        self._backbone = backbone
        self._context = step_context()
        self._seed = (self._context.seed, phase)
        self._feeds: list[tuple[Objective, Feed]] = []
        sizes = []
        corpora: dict[tuple[str, str, int], Sentences] = {}
        self._counts = Counter[str]({SCORED_UPDATES: 0} if scored else {})
        for number, objective in enumerate(objectives):
            feeding = Feeding(
                backbone, settings, (*self._seed, number), corpora, real, self._counts
            )
            if objective.turns and (feed := objective.feed(feeding)):
                self._feeds.append((objective, feed))
                size = sum(feeding.sampled_tokens)
                sizes.append(ObjectiveSize(size, objective.turns, objective.domain))
        if settings.freeze_embeddings:
            backbone.narrow_output(corpora.values())
        self._context.updates_by_epochs = updates_by_epochs(settings, sizes)
        self._settings = shortened_to(self._context.updates_by_epochs, settings)
        self._ends_by_epochs = self._settings.updates < settings.updates
        self._cycle = cycle_of([objective.turns for objective, _ in self._feeds])
        self._optimiser = Optimiser(backbone, self._settings)
        self._weights = self._optimiser.parameters
        self._best_weights = BestWeights(self._weights, dev) if dev else None
        backbone.expect_text([(language, corpus) for (language, *_), corpus in corpora.items()])
        best = self._best_weights.best if self._best_weights else []
        self._tensors = {
            **self._optimiser.state,
            **{f"weight.{number}": weight for number, weight in enumerate(self._weights)},
            **{f"best.{number}": weight for number, weight in enumerate(best)},
        }
        fresh = TrainingState([0] * len(self._feeds), [[] for _ in self._feeds])
        self._state = load_checkpoint(self._context.folder, self._tensors) or fresh
        self._counts.update(self._state.counts)
        if self._state.update:
            self._context.set_elapsed(*self._state.elapsed)
        self._losses: list[Tensor] = []

    def train(self) -> int:
        """Train, and return the update whose weights were chosen: 0 for the starting ones."""
        state, context, last = self._state, self._context, self._settings.updates
        patience = self._settings.patience
        if not self._feeds:
            context.warn("No objective had any data left, so these are the starting weights.")
            context.notes.update(self._counts)
            return 0
        if state.update:
            _log.info("Carrying on from update %d.", state.update)
        self._backbone.train()
        clock, context.saves_on_stop = CheckpointClock(self._tensors), True
        with threads_for(self._backbone.device, self._backbone.shares_threads) as threads:
            while state.update < last and not has_stopped_rising(state.curve, patience):
                self._update(threads)
                if state.update % self._settings.evaluate_every == 0 or state.update == last:
                    self._check_losses()
                    if self._best_weights:
                        self._best_weights.check(state.update, state.curve)
                elif state.update % _CHECK_LOSS_EVERY == 0:
                    self._check_losses()
                context.progress(state.update, last)
                stopping = context.stop_requested.is_set()
                if stopping or clock.is_due():
                    self._check_losses()
                    state.elapsed, state.counts = context.elapsed, dict(self._counts)
                    with clock.saving():
                        save_checkpoint(context.folder, state, self._tensors)
                if stopping:
                    raise Stopped
        context.saves_on_stop = False
        self._backbone.eval()
        context.updates += state.update
        context.tokens += state.tokens
        if self._phase != "pretraining":
            context.notes["trained parameters"] = self._optimiser.trained_parameters
        context.notes.update(self._counts)
        if state.halvings:
            context.notes["micro-batch halved as memory ran out"] = state.halvings
        if self._counts[_EMPTY_UPDATES]:
            context.warn(
                f"{self._counts[_EMPTY_UPDATES]:,} of {state.update:,} updates had nothing to "
                "learn from, as their whole batch was left out."
            )
        return self._choose_weights(self._best_weights) if self._best_weights else state.update

    def _choose_weights(self, best_weights: BestWeights) -> int:
        context, curve = self._context, self._state.curve
        chosen = best_weights.restore(curve)
        if self._phase == "adaptation":
            context.notes.update({"learning_curve": curve, CHOSEN_UPDATE: chosen})
        if not chosen:
            context.warn(START_CHOSEN)
        elif is_still_rising(curve):
            what = "The base model" if self._phase == "base" else "It"
            cap = f"{self._phase}.{'epochs' if self._ends_by_epochs else 'updates'}"
            context.warn(f"{what} was still improving on dev when the cap {cap} stopped it.")
        return chosen

    def _update(self, threads: Threads) -> None:
        state, settings = self._state, self._settings
        number = self._cycle[state.update % len(self._cycle)]
        objective, feed = self._feeds[number]
        if not state.waiting[number]:
            state.waiting[number] = feed(state.batches_made[number])
            state.batches_made[number] += len(state.waiting[number])
        batch = state.waiting[number].pop(0)
        weight = objective.weight
        if isinstance(weight, Anneal):
            weight = weight.at(state.update / settings.updates)
        state.update += 1
        if not len(batch.target):
            self._counts[_EMPTY_UPDATES] += 1
            return
        state.tokens += batch.target_tokens
        if self._scored and (batch.route.source, batch.route.target) == self._scored.languages:
            self._counts[SCORED_UPDATES] += 1
        work = partial(self._gradients, objective, batch, weight, threads)
        while (gradients := unless_out_of_memory(work)) is None:
            if self._parts >= 2 * len(batch.target):
                raise StepError(
                    "Memory ran out on a single sentence. Lower training.max_sentence_tokens, run "
                    "fewer steps at once with --jobs 1, or take a smaller model."
                )
            state.halvings += 1
            _log.info("Memory ran out, so an update now has %d micro-batches.", self._parts)
        self._optimiser.step(gradients, state.update, threads)

    @property
    def _parts(self) -> int:
        asked = math.ceil(self._settings.batch_tokens / self._settings.micro_batch_tokens)
        return asked << self._state.halvings

    def _gradients(
        self, objective: Objective, batch: Batch, weight: float, threads: Threads
    ) -> list[Tensor | None]:
        settings = self._settings
        # Dropout then depends on the update alone, and so survives a restart.
        seed = np.random.default_rng((*self._seed, self._state.update)).integers(2**62)
        torch.manual_seed(int(seed))

        def loss_and_gradients(part: Batch) -> tuple[Tensor, Sequence[Tensor | None]]:
            with autocast(self._backbone.device, settings.precision):
                total = objective.loss(self._backbone, part, settings.label_smoothing)
            loss = total / batch.target_tokens
            of_part = torch.autograd.grad(loss * weight, self._weights, allow_unused=True)
            return loss.detach(), of_part

        gradients: list[Tensor | None] = [None] * len(self._weights)
        for loss, of_part in threads.map(loss_and_gradients, batch.split(self._parts)):
            self._losses.append(loss)
            for place, (total, gradient) in enumerate(zip(gradients, of_part, strict=True)):
                if gradient is not None:
                    gradients[place] = gradient if total is None else total + gradient
        return gradients

    def _check_losses(self) -> None:
        # The weights are checked too, as the last update's damage is in no loss yet.
        losses, self._losses = [*self._losses, *(w.detach().sum() for w in self._weights)], []
        if not torch.stack(losses).isfinite().all():
            raise DivergedError(
                f"The loss stopped being finite by update {self._state.update}. "
                "Try a lower learning_rate, or precision=fp32."
            )
