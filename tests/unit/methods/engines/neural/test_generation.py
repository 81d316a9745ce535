import numpy as np
import pytest
import torch
from random_backbones import ROUTE, ScriptedScorer, fixture_vocabulary, scripted_backbone

from damt_bench.base.context import StepContext, StepError, running
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.segments import Flag, Segment, Translation
from damt_bench.datasets.preparation.pair_filter import sound_pairs
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.decoding.lengths import least_lengths, with_measured_ratio
from damt_bench.methods.engines.neural.decoding.search import greedy_search
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.steps.decoding_steps import back_translate

SPLIT = DecodingSettings()


def words(count):
    """Each is one subword."""
    return " ".join(["la"] * count)


@pytest.mark.parametrize("decoding", [SPLIT, DecodingSettings(beam=2, split_sentences=False)])
def test_nothing_of_an_overlong_line_is_dropped(decoding):
    lines = [" ".join(f"w{number}" for number in range(250)), "la"]
    assert fixture_vocabulary().encode(lines).lengths[0] > 1000
    assert scripted_backbone().generate(ROUTE, lines, decoding).lines == lines


def test_each_sentence_is_translated_without_a_stop_that_the_model_never_saw():
    backbone = scripted_backbone(lambda source: source[-1:])
    line = "Lodin na keri la! Lodin fi foka na! Lodin fi"
    assert backbone.generate(ROUTE, [line], SPLIT).lines == ["la! na! fi"]
    assert backbone.generate(ROUTE, [line], DecodingSettings(split_sentences=False)).lines == ["fi"]


def test_a_line_that_shows_nothing_comes_back_blank():
    lines = ["\u200b", "\u2060 \u200d\ufeff", "\xad\u200e", "\ufe0f"]
    assert scripted_backbone().generate(ROUTE, lines, SPLIT).lines == [""] * 4


@pytest.mark.parametrize("beam", [1, 2])
def test_an_output_that_reaches_the_limit_is_flagged(beam):
    backbone = scripted_backbone(lambda source: source * len(source))
    found = backbone.generate(ROUTE, [words(2), words(9), ""], DecodingSettings(beam=beam))
    assert [output.flags for output in found.translations] == [set(), {Flag.CUT}, set()]


@pytest.mark.parametrize("beam", [1, 2])
def test_an_output_that_was_held_to_the_minimum_length_is_flagged(beam):
    backbone = scripted_backbone(lambda source: source[:8])
    decoding = DecodingSettings(beam=beam, least_ratio=0.8, length_penalty=0)
    found = backbone.generate(ROUTE, [words(15), words(30), words(3)], decoding).translations
    assert [Flag.HELD_TO_MINIMUM in output.flags for output in found] == [False, True, False]


def test_context_is_shown_but_neither_split_nor_measured():
    mark, seen = fixture_vocabulary().tags[-1], []

    def copy_the_source(shown):
        seen.append(shown)
        return shown[: shown.index(mark)] if mark in shown else shown

    text, context = "Lodin na keri la. Lodin fi foka na", f"Lodin fi. {words(200)}."
    decoding = DecodingSettings(least_ratio=0.9)
    segments = [Segment(text, context=(context,))]
    found = scripted_backbone(copy_the_source).generate(ROUTE, segments, decoding)
    assert found.translations == [Translation(text)]
    source, rest = fixture_vocabulary().encode([text, context])
    assert seen == [[*source, mark, *rest]]


def test_context_that_does_not_fit_is_cut_and_flagged():
    segments = [Segment("la", context=(words(600),)), Segment("la", context=("la",))]
    found = scripted_backbone(lambda shown: shown[:1]).generate(ROUTE, segments, SPLIT)
    assert [output.flags for output in found.translations] == [{Flag.CONTEXT_CUT}, set()]


def test_a_loop_is_abandoned_early_but_a_sources_own_repeats_are_not():
    scorer = ScriptedScorer(lambda source: source if len(source) > 3 else source * 100)
    sources = Sentences.of([[7, 8, 9], [7] * 30])
    found = greedy_search(scorer, sources, np.array([300, 300]), abandon_loops=True)
    assert list(found) == [[], [7] * 30]
    assert scorer.steps == 31


def test_the_limit_follows_real_pairs_in_each_direction(tmp_path):
    counts = [*range(10, 70)]
    pairs = Parallel(
        Text.write(map(words, [1, *counts]), "de", tmp_path),
        Text.write(map(words, [400, *(5 * count for count in counts)]), "en", tmp_path),
    )

    def ratio(route, pairs, **settings):
        decoding = DecodingSettings(**settings)
        return with_measured_ratio(decoding, scripted_backbone(), route, pairs).length_ratio

    assert 5 < ratio(ROUTE, pairs) == ratio(ROUTE, pairs.reversed()) < 9
    assert ratio(Route("en", "de"), pairs) == 2
    assert ratio(ROUTE, None) == 3
    assert ratio(ROUTE, pairs, length_ratio=1.5) == 1.5


def test_back_translation_keeps_long_sources_whole_and_drops_unfinished_ones(tmp_path):
    backbone = scripted_backbone(lambda source: [*range(300, 300 + len(source) ** 2 // 4)])
    text = Text.write([words(10), words(19), words(4)], "en", tmp_path)
    with running(StepContext(tmp_path)) as context:
        pairs = sound_pairs(back_translate(backbone, text, "de", SPLIT, None), text, None, False)
    assert list(pairs.target) == [words(10), words(4)]
    whole = fixture_vocabulary().decode(Sentences.of([range(300, 325), range(300, 304)]))
    assert list(pairs.source) == [line.strip() for line in whole]
    assert context.notes["back-translated and left out as empty or unfinished"] == 1


@pytest.mark.parametrize("counts", [[1, 2, 3] * 20, range(10, 70)], ids=["labels", "sentences"])
def test_the_least_length_is_below_that_of_true_translations(counts, tmp_path):
    sides = [(counts, "de"), ([2 * count for count in counts], "en")]
    pairs = Parallel(*(Text.write(map(words, side), code, tmp_path) for side, code in sides))
    asked = DecodingSettings(least_ratio="auto")
    decoding = with_measured_ratio(asked, scripted_backbone(), ROUTE, pairs)
    one, hundred = least_lengths(np.array([1, 100]), decoding)
    assert one == 1
    assert 100 < hundred < 200


@pytest.mark.parametrize("beam", [1, 2])
def test_a_model_that_ends_at_once_must_write_unless_it_was_stored_without_a_least(beam):
    backbone = scripted_backbone(lambda source: [])
    stored = with_measured_ratio(
        DecodingSettings.from_stored({"beam": beam}), backbone, ROUTE, None
    )
    assert backbone.generate(ROUTE, [words(20)], stored).tokens == 0
    least = stored.model_copy(update={"least_ratio": 0.5, "length_penalty": 0})
    assert backbone.generate(ROUTE, [words(20)], least).tokens == 6


@pytest.mark.parametrize("room", [3, 0])
def test_a_batch_is_halved_when_memory_runs_out(room):
    backbone, lines, failures = scripted_backbone(), [words(n) for n in range(1, 21)], []

    class Cramped(ScriptedScorer):
        def start(self, sources):
            if len(sources) > room:
                failures.append(len(sources))
                raise torch.OutOfMemoryError
            super().start(sources)

    backbone.scorer = lambda route: Cramped(list)
    if room:
        assert backbone.generate(ROUTE, lines, SPLIT).lines == lines
        assert failures[:3] == [20, 10, 5]
    else:
        with pytest.raises(StepError, match=r"single sentence\. Lower decoding\.beam"):
            backbone.generate(ROUTE, lines, SPLIT)
