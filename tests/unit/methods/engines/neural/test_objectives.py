import math

import numpy as np
import pytest
import torch
from random_backbones import fixture_vocabulary, random_backbone, scripted_backbone

from damt_bench.base.context import StepContext, StepError, running
from damt_bench.base.corpus import Parallel, Text
from damt_bench.methods.engines.neural.batches import Batch, Route
from damt_bench.methods.engines.neural.neural_settings import (
    AdaptationSettings,
    DecodingSettings,
    NoiseSettings,
    TrainingSettings,
)
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.training.back_translation import (
    BACK_TRANSLATED,
    BackTranslate,
)
from damt_bench.methods.engines.neural.training.feeding import Feeding
from damt_bench.methods.engines.neural.training.loss import cross_entropy
from damt_bench.methods.engines.neural.training.objectives import (
    Anneal,
    CausalLanguageModel,
    Denoise,
    MaskedLanguageModel,
    Translate,
)
from damt_bench.testing import fixture_task


def first_batches(objective, backbone=None, **settings):
    settings = TrainingSettings(**{"batch_tokens": 200, **settings})
    return objective.feed(Feeding(backbone or random_backbone(), settings, (1,)))(0)


def test_the_loss_and_its_gradient_by_hand():
    logits = torch.tensor([[0.5, 0.25, 0.25]]).log().requires_grad_()
    loss = cross_entropy(logits, torch.tensor([0]), smoothing=0.3)
    # The smoothed label is (0.8, 0.1, 0.1), so the loss is 0.8 ln 2 + 0.2 ln 4.
    assert loss.item() == pytest.approx(1.2 * math.log(2))
    (2 * loss).backward()
    assert logits.grad[0].tolist() == pytest.approx([-0.6, 0.3, 0.3])


@pytest.mark.parametrize(
    ("objective", "task", "target", "labels"),
    [
        (Translate, "translate", [7, 8], [7, 8, 1]),
        (BackTranslate, "translate", [7], [7, 1]),
        (Denoise, "denoise", [8, 8, 7], [8, 8, 7, 1]),
        (CausalLanguageModel, "causal", [7, 8], [7, 8, 1]),
        (MaskedLanguageModel, "masked", [-1, 8, -1], [8]),
    ],
)
def test_each_objectives_loss_by_hand(objective, task, target, labels):
    backbone, chances = random_backbone(style="xlm"), {7: 0.5, 8: 0.25, 1: 0.125}
    with torch.no_grad():  # The output bias alone then sets every prediction.
        backbone.model.embedding.weight.zero_()
        backbone.model.output_bias.fill_(math.log(0.125 / 397))
        for token, chance in chances.items():
            backbone.model.output_bias[token] = math.log(chance)
    batch = Batch(Route("de", "en", task=task), Sentences.of([[9, 9, 9]]), Sentences.of([target]))
    loss = objective.loss(None, backbone, batch, 0.0).item()
    assert loss == pytest.approx(-sum(math.log(chances[label]) for label in labels), rel=1e-5)


@pytest.mark.parametrize("reverse", [False, True])
def test_translation_batches_are_true_pairs(reverse):
    pairs, vocabulary = fixture_task().out_parallel, fixture_vocabulary()
    (batch,) = first_batches(Translate(pairs, reverse=reverse, tag=2, domain="out"))
    languages = ("en", "de") if reverse else ("de", "en")
    assert batch.route == Route(*languages, "out")
    assert {source[0] for source in batch.source} == {vocabulary.tags[2]}
    shown = zip(vocabulary.decode(batch.source), vocabulary.decode(batch.target), strict=True)
    assert set(shown) <= set(pairs.reversed() if reverse else pairs)


def test_denoising_restores_clean_text_within_one_language():
    text, vocabulary = fixture_task().in_mono_target, fixture_vocabulary()
    (batch,) = first_batches(Denoise(text))
    assert batch.route == Route("en", "en", "in", "denoise")
    assert set(vocabulary.decode(batch.target)) <= set(text)
    assert vocabulary.mask in batch.source.tokens


def test_masking_asks_for_15_percent_and_hides_most_of_them():
    objective = MaskedLanguageModel(fixture_task().out_mono_target)
    (batch,) = first_batches(objective, batch_tokens=20_000)
    asked, shown = batch.target.tokens >= 0, batch.source.tokens
    assert asked.mean() == pytest.approx(0.15, abs=0.01)
    assert np.mean(shown[asked] == fixture_vocabulary().mask) == pytest.approx(0.8, abs=0.03)
    assert fixture_vocabulary().mask not in shown[~asked]


def test_back_translation_pairs_real_targets_with_the_current_reverse_output():
    text, vocabulary = fixture_task().in_mono_target, fixture_vocabulary()
    backbone = scripted_backbone(lambda source: source[::-1])
    batches = first_batches(BackTranslate(text, "de", generate_every=3), backbone.train())
    assert backbone.training
    assert [batch.route for batch in batches] == [Route("de", "en")] * 3
    targets = vocabulary.decode(batches[2].target)
    assert set(targets) <= set(text)
    reverse = backbone.generate(Route("en", "de"), targets, DecodingSettings()).lines
    assert vocabulary.decode(batches[2].source) == reverse != []


def test_copies_are_left_out_of_back_translation_on_the_fly():
    feeding = Feeding(scripted_backbone(), TrainingSettings(batch_tokens=99), (1,))
    batches = BackTranslate(fixture_task().in_mono_target, "de").feed(feeding)(0)
    assert not any(len(batch.target) for batch in batches)
    copied = feeding.counts[f"{BACK_TRANSLATED} and left out as copied"]
    assert copied == feeding.counts[BACK_TRANSLATED] > 0


def test_unfinished_back_translations_are_left_out_and_counted():
    backbone = scripted_backbone(lambda source: source * (2 if len(source) % 2 else 200))
    settings = AdaptationSettings(
        batch_tokens=200, generate_every=2, filter_back_translations=False
    )
    feeding = Feeding(backbone, settings, (1,))
    objective = BackTranslate(fixture_task().in_mono_target, "de", noise=NoiseSettings())
    kept = np.concatenate(
        [batch.target.lengths for batch in objective.configured(settings).feed(feeding)(0)]
    )
    assert set(kept % 2) == {1}
    left_out = feeding.counts[f"{BACK_TRANSLATED} and left out as empty or unfinished"]
    assert 0 < left_out == feeding.counts[BACK_TRANSLATED] - len(kept)


@pytest.mark.parametrize(
    ("settings", "tag", "longest", "reason"),
    [
        ({}, None, 500, "1 of 24 sentences as longer than the backbone's limit (500"),
        ({}, 0, 300, "2 of 24 sentences as longer than the backbone's limit (500"),
        ({"max_sentence_tokens": 200}, None, 150, "3 of 24 sentences as longer than max_sentence"),
    ],
)
def test_training_takes_all_that_fits_and_counts_the_rest(settings, tag, longest, reason, tmp_path):
    lines = [" ".join(["la"] * count) for count in [*[3] * 20, 150, 300, 500, 501]]
    assert fixture_vocabulary().encode(lines).lengths[-1] == 501
    text = Text.write(lines, "en", tmp_path)
    with running(StepContext(tmp_path)) as context:
        objective = Translate(Parallel(text, text), tag=tag)
        (batch,) = first_batches(objective, batch_tokens=4000, **settings)
    assert batch.target.lengths.max() == longest
    assert [reason in warning for warning in context.warnings] == [True]


def test_a_weight_anneals_and_then_stays():
    assert [Anneal(1, 0.1, 0.5).at(share) for share in (0, 0.25, 0.9)] == pytest.approx(
        [1, 0.55, 0.1]
    )


def test_only_overlong_sentences_is_a_clear_error(tmp_path):
    long = Text.write(["word " * 300], "en", tmp_path)
    with pytest.raises(StepError, match="max_sentence_tokens"):
        first_batches(Translate(Parallel(long, long)), max_sentence_tokens=128)
