from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
import torch
from random_backbones import ScriptedScorer, random_backbone

from damt_bench.base.context import (
    DivergedError,
    StepContext,
    StepError,
    Stopped,
    running,
)
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.models.hardware import Threads, autocast
from damt_bench.methods.engines.neural.neural_settings import (
    NoiseSettings,
    TrainingSettings,
)
from damt_bench.methods.engines.neural.training import training_state
from damt_bench.methods.engines.neural.training.back_translation import (
    BACK_TRANSLATED,
    BackTranslate,
)
from damt_bench.methods.engines.neural.training.objectives import Denoise, Translate
from damt_bench.methods.engines.neural.training.optimiser import (
    Optimiser,
    clipped,
    learning_rate,
    orthogonalised,
)
from damt_bench.methods.engines.neural.training.trainer import (
    SCORED_UPDATES,
    START_CHOSEN,
    Trainer,
    cycle_of,
)
from damt_bench.methods.engines.neural.training.validation import DevCheck
from damt_bench.testing import fixture_task

BRIEF = {"updates": 8, "batch_tokens": 96, "micro_batch_tokens": 48}


def trained(
    folder,
    *,
    objectives=None,
    dev=None,
    stop_at=None,
    dropout=0.0,
    seed=1,
    threads=1,
    ends=True,
    **settings,
):
    text = fixture_task().in_mono_target
    backbone, context = random_backbone(dropout=dropout), StepContext(folder, seed, threads)

    def script(source):
        """Like a model's, it depends on the weights. Some outputs never end."""
        last = 300 + int(backbone.model.embedding.weight.abs().sum().item() * 10) % 50
        return [*source, last] * (1 if ends and len(source) % 3 else 200)

    backbone.scorer = lambda route: ScriptedScorer(script)
    folder.mkdir(exist_ok=True)
    context.progress = lambda done, total: done == stop_at and context.stop_requested.set()
    with running(context):
        objectives = objectives or [Denoise(text), BackTranslate(text, "de", generate_every=3)]
        Trainer(
            backbone,
            objectives,
            TrainingSettings(**BRIEF | settings),
            dev and dev(backbone),
            2,
            scored=fixture_task().pair,
        ).train()
    return torch.cat([weight.flatten() for weight in backbone.parameters()]), context


def test_the_seed_alone_decides_the_weights_whatever_the_cores(tmp_path):
    one, _ = trained(tmp_path / "a")
    assert torch.equal(one, trained(tmp_path / "b", threads=3)[0])
    assert not torch.equal(one, trained(tmp_path / "c", seed=2)[0])


def test_another_thread_leaving_bf16_changes_no_gradient():
    generator = torch.Generator().manual_seed(1)
    weight = torch.randn(16, 16, generator=generator, requires_grad=True)
    rows = torch.randn(8, 16, generator=generator)

    def enter_and_leave():
        with autocast(weight.device, "bf16"):
            pass

    def gradient(between_uses):
        with autocast(weight.device, "bf16"), ThreadPoolExecutor(1) as pool:
            once = rows @ weight
            pool.submit(between_uses).result()
            return torch.autograd.grad((once @ weight).float().sum(), weight)[0]

    assert torch.equal(gradient(lambda: None), gradient(enter_and_leave))


@pytest.mark.parametrize("dropout", [0.0, 0.1])
def test_stopping_with_generated_batches_in_hand_loses_nothing(tmp_path, dropout):
    with pytest.raises(Stopped):
        trained(tmp_path / "broken", stop_at=3, dropout=dropout)
    # Were it to start afresh, it would stop at update 1.
    resumed, context = trained(tmp_path / "broken", stop_at=1, dropout=dropout)
    whole, unbroken = trained(tmp_path / "whole", dropout=dropout)
    assert torch.equal(resumed, whole)
    assert context.notes == unbroken.notes
    assert (
        0
        < context.notes[f"{BACK_TRANSLATED} and left out as empty or unfinished"]
        < context.notes[BACK_TRANSLATED]
    )


def test_a_batch_with_no_finished_back_translation_changes_nothing(tmp_path):
    objective = BackTranslate(fixture_task().in_mono_target, "de", noise=NoiseSettings())
    weights, context = trained(tmp_path, objectives=[objective], ends=False)
    assert torch.equal(weights, torch.cat([w.flatten() for w in random_backbone().parameters()]))
    assert "8 of 8 updates had nothing to learn from" in context.warnings[0]


@pytest.mark.parametrize(
    ("damaged", "outcome"), [(1, "goes on from update 3"), (2, "starts again, as none is sound")]
)
def test_a_damaged_checkpoint_is_named_and_passed_over(damaged, outcome, tmp_path, capsys, caplog):
    for stop_at in (2, 3, 5):
        with pytest.raises(Stopped):
            trained(tmp_path / "broken", stop_at=stop_at)
    checkpoints = sorted((tmp_path / "broken").glob("*.checkpoint"))
    assert len(checkpoints) == 2
    for checkpoint in checkpoints[-damaged:]:
        checkpoint.write_bytes(checkpoint.read_bytes()[:-9000] + bytes(9000))
    resumed, _ = trained(tmp_path / "broken", stop_at=1 if damaged == 1 else None)
    assert torch.equal(resumed, trained(tmp_path / "whole")[0])
    message = f"The checkpoint of update 5 is damaged. Training {outcome}."
    assert message in capsys.readouterr().err
    assert message in caplog.messages


def test_micro_batches_add_up_to_the_whole_batch(tmp_path):
    pairs = [Translate(fixture_task().out_parallel)]
    exact = {"objectives": pairs, "updates": 2, "precision": "fp32"}  # bf16 rounds each part.
    whole, _ = trained(tmp_path / "a", micro_batch_tokens=96, **exact)
    split, _ = trained(tmp_path / "b", micro_batch_tokens=20, **exact)
    torch.testing.assert_close(whole, split, atol=1e-4, rtol=0)


@pytest.fixture
def judged(tmp_path):
    """Train with these scores on dev. Gives the weights, the context and each check's weights."""

    def train(scores, *, start_score=None, **settings):
        scores, checks = iter(scores), []

        def dev(backbone):
            def score():
                checks.append(torch.cat([weight.flatten() for weight in backbone.parameters()]))
                return next(scores)

            return DevCheck(score, start_score=start_score)

        pairs = [Translate(fixture_task().in_parallel)]
        return *trained(tmp_path, dev=dev, evaluate_every=1, objectives=pairs, **settings), checks

    return train


def test_training_stops_on_dev_and_keeps_the_best_weights(judged):
    weights, context, checks = judged([1.0, 5.0, 4.0, 3.0, 9.0], patience=2)
    assert context.notes["learning_curve"] == [[1, 1.0], [2, 5.0], [3, 4.0], [4, 3.0]]
    assert (context.updates, context.notes["chosen update"], context.warnings) == (4, 2, [])
    assert torch.equal(weights, checks[1])


def test_a_level_score_has_stopped_rising(judged):
    assert judged([5.0] * 8, patience=2)[1].updates == 3


@pytest.mark.parametrize(("last", "warnings"), [(3.0, 1), (2.0, 0)])
def test_a_cap_that_stops_a_rising_score_is_named(judged, last, warnings):
    caveat = "It was still improving on dev when the cap adaptation.updates stopped it."
    assert judged([1.0, 2.0, last], updates=3)[1].warnings == [caveat] * warnings


@pytest.mark.parametrize(("of_start", "chosen"), [(7.0, 0), (4.5, 1)])
def test_the_start_is_a_candidate(judged, of_start, chosen):
    _, context, _ = judged([5, 4], start_score=of_start, updates=2)
    assert context.notes["chosen update"] == chosen
    assert context.warnings == [START_CHOSEN] * (not chosen)


def test_only_updates_in_the_scored_direction_are_counted_as_such(tmp_path):
    pairs = fixture_task().out_parallel
    cycle = [Translate(pairs), Translate(pairs, reverse=True, turns=2), Denoise(pairs.target)]
    assert trained(tmp_path, objectives=cycle)[1].notes[SCORED_UPDATES] == 2


@dataclass(frozen=True)
class Cramped(Translate):
    room: int = 0

    def loss(self, backbone, batch, smoothing):
        if batch.target_tokens > self.room:
            torch.empty(2**50)
        return super().loss(backbone, batch, smoothing)


def test_the_micro_batch_is_halved_when_memory_runs_out(tmp_path):
    pairs = fixture_task().out_parallel
    exact = {"updates": 2, "batch_tokens": 400, "micro_batch_tokens": 400, "precision": "fp32"}
    whole, _ = trained(tmp_path / "a", objectives=[Translate(pairs)], **exact)
    halved, context = trained(tmp_path / "b", objectives=[Cramped(pairs, room=150)], **exact)
    torch.testing.assert_close(halved, whole, atol=1e-4, rtol=0)
    assert context.notes["micro-batch halved as memory ran out"] == 2
    with pytest.raises(StepError, match=r"single sentence\. Lower training\.max_sentence_tokens"):
        trained(tmp_path / "c", objectives=[Cramped(pairs)], **exact)


@pytest.mark.parametrize(("seconds", "megabytes"), [(0.01, 1), (4, 400), (40, 400)])
def test_checkpoints_take_less_than_two_percent_of_the_time(seconds, megabytes, monkeypatch):
    now, saves = [0.0], 0
    monkeypatch.setattr(training_state, "time", SimpleNamespace(monotonic=lambda: now[0]))
    clock = training_state.CheckpointClock({"a": torch.empty(250_000 * megabytes, device="meta")})
    while now[0] < 20_000:
        now[0] += 1
        if clock.is_due():
            with clock.saving():
                now[0], saves = now[0] + seconds, saves + 1
    assert saves * seconds < 0.02 * now[0]
    assert saves > 0.9 * now[0] / max(30, 61 * seconds)


@dataclass(frozen=True)
class Exploding(Translate):
    def loss(self, backbone, batch, smoothing):
        return super().loss(backbone, batch, smoothing) * float("inf")


def test_a_loss_that_is_not_finite_fails_the_step(tmp_path):
    with pytest.raises(DivergedError, match="finite"):
        trained(tmp_path, objectives=[Exploding(fixture_task().out_parallel)])


def test_empty_back_translations_are_named_as_such(tmp_path):
    target = fixture_task().in_mono_target
    pairs = Parallel(Text.write([""] * len(target), "de", tmp_path), target)
    with pytest.raises(StepError, match=r"back-translations.*base\.updates"):
        trained(tmp_path / "step", objectives=[Translate(pairs)])


def test_turns_are_spread_through_the_cycle():
    assert cycle_of([1, 1, 1]) == [0, 1, 2]
    assert cycle_of([1, 2, 2]) == [1, 2, 0, 1, 2]


def test_the_schedules_by_hand():
    common = {"updates": 100, "learning_rate": 1.0, "warmup": 0.04}
    trapezoid = TrainingSettings(decay=0.5, **common)
    assert [learning_rate(trapezoid, n) for n in (1, 4, 51, 76, 100)] == [0.25, 1, 1, 0.5, 0.02]
    inverse = TrainingSettings(schedule="inverse-sqrt", **common)
    assert [learning_rate(inverse, n) for n in (2, 4, 16, 64)] == [0.5, 1, 0.5, 0.25]


def test_orthogonalising_evens_out_singular_values_and_keeps_directions():
    matrices = torch.randn(2, 16, 48, generator=torch.Generator().manual_seed(0))
    matrices *= torch.logspace(0, -1.5, 16)[:, None]
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    in_their_basis = left.mT @ orthogonalised(matrices) @ right.mT
    torch.testing.assert_close(in_their_basis, torch.eye(16).expand(2, -1, -1), atol=0.35, rtol=0)


def test_our_adamw_equals_torchs():
    ours, theirs = random_backbone(), random_backbone()
    settings = TrainingSettings(optimiser="adamw", learning_rate=0.01, warmup=0, decay=0)
    groups = [
        {
            "params": [p for p in theirs.parameters() if (p.ndim > 1) == decays],
            "weight_decay": 0.1 * decays,
        }
        for decays in (True, False)
    ]
    reference, optimiser = torch.optim.AdamW(groups, 0.01, (0.9, 0.98)), Optimiser(ours, settings)
    for update in (1, 2, 3):
        for weight in theirs.parameters():
            weight.grad = torch.randn_like(weight)
        optimiser.step([weight.grad for weight in theirs.parameters()], update, Threads())
        reference.step()
    torch.testing.assert_close(list(ours.parameters()), list(theirs.parameters()))


@pytest.mark.parametrize("kind", ["muon", "adamw"])
def test_the_moments_of_dead_units_reach_zero_without_becoming_subnormal(kind):
    optimiser = Optimiser(random_backbone(), TrainingSettings(optimiser=kind, momentum=0.5))
    gradients = [torch.full_like(weight, 1e-10) for weight in optimiser.parameters]
    optimiser.step(gradients, 1, Threads())
    for gradient in gradients:
        gradient.view(-1)[1:] = 0
    for update in range(2, 130):
        optimiser.step(gradients, update, Threads())
        moments = torch.cat([moment.flatten() for moment in optimiser.state.values()])
        assert moments[moments > 0].min() >= torch.finfo().tiny
    means = [moment for name, moment in optimiser.state.items() if name.startswith("mean.")]
    assert [int(mean.count_nonzero()) for mean in means] == [1] * len(gradients)


@pytest.mark.parametrize("most", [0.5, 1e6])
def test_clipping_equals_torchs(most):
    weights = list(random_backbone().parameters())
    for weight in weights:
        weight.grad = torch.randn_like(weight)
    ours = clipped([weight.grad for weight in weights], most)
    torch.nn.utils.clip_grad_norm_(weights, most)
    torch.testing.assert_close(list(ours), [weight.grad for weight in weights])


def test_clipping_is_off_unless_set(tmp_path):
    common = {"objectives": [Translate(fixture_task().out_parallel)], "updates": 3}
    plain, _ = trained(tmp_path / "a", **common)
    assert torch.equal(plain, trained(tmp_path / "b", clip_norm=1e9, **common)[0])
    assert not torch.equal(plain, trained(tmp_path / "c", clip_norm=1e-3, **common)[0])


def test_epochs_count_passes_over_the_in_domain_data_under_the_cap(tmp_path):
    lines = list(fixture_task().in_mono_target)[:12]
    few = Text.write(lines, "en", tmp_path)
    tokens = len(random_backbone().vocabulary.encode(lines).tokens) + len(lines)
    objectives = [Denoise(few), Translate(fixture_task().out_parallel, domain="out")]
    _, context = trained(tmp_path / "a", objectives=objectives, epochs=2, updates=999)
    assert context.updates == 2 * -(-2 * tokens // BRIEF["batch_tokens"])
    _, capped = trained(tmp_path / "b", objectives=objectives, epochs=99, updates=3)
    assert capped.updates == 3
    assert capped.updates_by_epochs == 2 * -(-99 * tokens // BRIEF["batch_tokens"])
