"""Translating as a stage: what is shared, what comes back with a line, and what plugins add."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Barrier

import pytest
import torch
from brief_systems import LAST, brief_workspace, record_of, value_of
from extras import skip_without_extra_for
from random_backbones import ROUTE, scripted_backbone

from damt_bench.base.context import private_context, step_context
from damt_bench.base.keys.source_reading import read_source
from damt_bench.base.stored_values import load_value, save_value
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods import (
    Flag,
    Modifier,
    NeuralSystem,
    Segment,
    System,
    Translate,
    Translation,
    Wrapper,
    ancestry,
)
from damt_bench.methods.baselines.source import Unchanged
from damt_bench.methods.core.registry import all_methods
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.steps.shared_training import train_shared
from damt_bench.methods.steps.training_steps import train
from damt_bench.methods.steps.translating_steps import translate_text
from damt_bench.methods.systems.wrappers.sentence_wrapper import SentenceSplitting
from damt_bench.methods.systems.wrappers.standard import as_scored
from damt_bench.testing import fixture_task


def trainings(step):
    return {
        ancestor.key for ancestor in ancestry([step]) if ancestor.function in (train, train_shared)
    }


@pytest.mark.parametrize(
    "method", [name for name in all_methods() if not name.startswith("prompt")]
)
def test_no_setting_of_decoding_trains_anything_again(method):
    decoding = {"beam": 3, "length_penalty": 0.2, "stop": "count", "temperature": 0.5}
    decoding |= {"length_ratio": 1.5, "length_slack": 3, "least_ratio": 0, "batch_tokens": 99}
    decoding |= {"precision": "fp32", "split_sentences": False}
    skip_without_extra_for(method)
    data = fixture_task(further=True)
    usual, changed = brief_workspace(data), brief_workspace(data, decoding=decoding)
    assert trainings(changed.system(method)) == trainings(usual.system(method))
    assert changed.system("finetune").key != usual.system("finetune").key


@pytest.mark.parametrize("setting", [{"generate_every": 7}, {"filter_back_translations": False}])
def test_a_setting_changes_only_the_trainings_that_read_it(setting):
    usual, changed = brief_workspace(), brief_workspace(training=setting)
    assert changed.system("finetune").key == usual.system("finetune").key
    assert changed.system("ibt").key != usual.system("ibt").key


def test_the_base_models_key_covers_nothing_that_only_methods_run():
    code = {name for step in ancestry([brief_workspace().base()]) for name in step.code}
    assert "damt_bench.methods.engines.neural.training.trainer" in code
    later = ("systems", "methods.core", "modifi", "pair_filter", "inline_codes", "phrase", "chat")
    assert not [name for name in code if any(part in name for part in later)]


def test_rewording_our_own_error_changes_no_key():
    def digest(message, package):
        return read_source(f"raise ValueError(f'{message} {{x}}')".encode(), package).digest

    assert digest("Wrong", "damt_bench.methods") == digest("Bad", "damt_bench.methods")
    assert digest("Wrong", "plugin") != digest("Bad", "plugin")


def test_the_unchanged_model_translates_dev_once():
    workspace = brief_workspace()
    own = workspace.translate_sources(workspace.system("unadapted"), workspace.dev)
    base = workspace.base().key
    for method in ("finetune", "back", "interp-weights", "interp-fillup", "lm-fusion"):
        of_the_base = {
            step.key
            for step in ancestry([workspace.system(method)])
            if step.function is translate_text and trainings(step) == trainings(workspace.base())
        }
        assert of_the_base == {own.key}, (method, base)


@pytest.mark.parametrize("method", ["finetune", "lora", "back", "dafe"])
def test_a_system_that_keeps_its_start_writes_what_unadapted_does(method):
    workspace = brief_workspace(adaptation={"learning_rate": 3.0})
    step = workspace.system(method)
    assert record_of(step).notes["chosen update"] == 0
    system, unadapted = value_of(step), value_of(workspace.system("unadapted"))
    assert system.decoding == unadapted.decoding
    lines = list(fixture_task().in_test.pairs.source)[:20]
    assert system.translate(lines) == unadapted.translate(lines)


def test_the_search_is_an_argument_of_decoding():
    system = NeuralSystem(scripted_backbone(), ROUTE, DecodingSettings(length_slack=1))
    segments = [Segment("la la la la la la")]
    assert system.decode(segments) == [Translation("la la la la la la")]
    shorter = system.decode(segments, DecodingSettings(length_ratio=0.5))
    assert shorter == [Translation("la la la la", frozenset({Flag.CUT}))]


@dataclass
class Passing(Wrapper):
    def translate(self, sentences):
        return self.system.translate(sentences)


class Shouting(NeuralSystem):
    def translate(self, sentences):
        return [line.upper() for line in super().translate(sentences)]


def test_flags_survive_a_plugin_that_defines_only_translate():
    looping = NeuralSystem(scripted_backbone(lambda source: source * 99), ROUTE, DecodingSettings())
    assert Passing(looping).decode([Segment("la")])[0].flags == {Flag.CUT}


def test_a_subclass_that_overrides_translate_is_what_decodes():
    system = Shouting(scripted_backbone(), ROUTE, DecodingSettings())
    assert system.decode([Segment("la")]) == [Translation("LA")]


def test_translate_may_come_from_a_mixin():
    class Client:
        def translate(self, sentences):
            return [line[::-1] for line in sentences]

    class Ours(Client, System):
        save = load = None

    assert Ours().decode([Segment("ab")]) == [Translation("ba")]


def test_a_symbol_that_only_bytes_can_spell_passes_through():
    model = scripted_backbone(lambda source: [token for token in source if token > 262])
    system = as_scored(NeuralSystem(model, ROUTE, DecodingSettings()), Pair("de", "en"), True)
    assert "😀" in system.translate(["Lodin na keri la 😀"])[0]


def test_an_ngram_model_of_the_users_text_counts_as_that_text():
    assert value_of(brief_workspace().system("lm-fusion", weight=0.1)).holds_memory()


def test_a_plugins_system_is_taken_to_hold_the_text_unless_it_says_otherwise():
    assert not Unchanged().holds_memory()
    assert Passing(Unchanged()).holds_memory()
    assert Shouting(None, ROUTE, DecodingSettings()).holds_memory()


def test_any_engine_can_be_given_one_sentence_at_a_time():
    class Bracketing(Unchanged):
        def translate(self, sentences):
            return [f"[{sentence}]" for sentence in sentences]

    system = SentenceSplitting(Bracketing(), "de", "en")
    assert system.translate(["Es regnet heute. Wir bleiben hier."]) == [
        "[Es regnet heute.] [Wir bleiben hier.]"
    ]


def test_threads_keep_their_own_counts():
    barrier = Barrier(2)

    def count(tokens):
        with private_context() as context:
            barrier.wait()
            step_context().tokens += tokens
            barrier.wait()
        return context.tokens

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(count, [3, 5])) == [3, 5]


@dataclass
class Silent(Wrapper):
    def translate(self, sentences):
        return [""] * len(sentences)


def test_dev_is_translated_through_a_methods_wrapper_during_training():
    workspace = brief_workspace()
    step = workspace.adapt([Translate(workspace.dev)], wrap=(Silent,))
    assert isinstance(value_of(step), Silent)
    assert record_of(step).notes["learning_curve"] == [[6, 0.0]]


@dataclass(frozen=True)
class Shifts(Modifier):
    """A trained vector is added to each layer's output, and nothing else is trained."""

    scale: float

    def before(self, backbone):
        backbone.requires_grad_(False)
        for module, width in backbone.layer_ends():
            module.shift = torch.nn.Parameter(torch.zeros(width))
            module.register_forward_hook(lambda layer, _, out: out + self.scale * layer.shift)


def test_a_modifiers_parameters_and_hooks_are_saved_and_loaded(tmp_path):
    workspace = brief_workspace(**LAST)
    system = value_of(workspace.adapt([Translate(workspace.dev)], modifier=Shifts(50.0)))
    lines = list(fixture_task().in_test.pairs.source)[:20]
    assert system.translate(lines) != value_of(workspace.system("unadapted")).translate(lines)
    save_value(system, tmp_path)
    assert load_value(tmp_path).translate(lines) == system.translate(lines)
    assert isinstance(load_value(tmp_path), System)
