"""Every registered method runs on the same terms. These tests only plan."""

import importlib.util
import json
from dataclasses import replace

import pytest
from chat_server import chat_server
from extras import MODULE_OF_METHOD
from plugin_files import fresh_registry

from damt_bench.api import plan_study
from damt_bench.base.corpus import Parallel, Text
from damt_bench.datasets.preparation.pair_filter import sound_pairs
from damt_bench.datasets.suites.suite import Suite
from damt_bench.datasets.task_data import Resource
from damt_bench.methods import Method, register
from damt_bench.methods.core.registry import all_methods
from damt_bench.methods.core.step import Given, ancestry
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.monolingual.back import Back, BackOptions
from damt_bench.planning.asked_study import asked_study
from damt_bench.planning.curves import plan_sizes
from damt_bench.planning.provenance import values_in
from damt_bench.testing import fixture_task

METHODS = [
    name
    for name in sorted(all_methods())
    if importlib.util.find_spec(MODULE_OF_METHOD.get(name, "os"))
]


@pytest.fixture(scope="module")
def plan():
    """Plans on the fixture suite, with a glossary and an endpoint, so that every method can run."""
    glossary, task = fixture_task(further=True).glossary, Suite.task

    def with_glossary(*arguments, **named):
        return replace(task(*arguments, **named), glossary=glossary)

    def planned(methods, assignments=None, plugins=(), **given):
        given = {"suite": "fixture", "preset": "smoke", "methods": methods, **given}
        endpoint = {"prompting.endpoint": server.address, "prompting.model": "any"}
        return plan_study(asked_study(None, given, endpoint | (assignments or {}), plugins))

    with chat_server() as server, pytest.MonkeyPatch.context() as patch:
        patch.setattr(Suite, "task", with_glossary)
        yield planned


def by_label(made):
    return {planned.record.label: planned for planned in made.systems}


def lines_read(planned):
    """Return every line of the task that reaches one of a system's steps."""
    given = {
        value.key: value.value
        for step in ancestry([planned.system])
        for value in step.parents
        if isinstance(value, Given)
    }
    texts = {text for value in given.values() for text in values_in(value) if type(text) is Text}
    return {line for text in texts for line in text}


def test_an_unchanged_subclass_gets_the_options_and_steps_of_its_parent(plan):
    with fresh_registry():
        for name in METHODS:
            parent = all_methods()[name]
            # In a plugin's module, stacking would add a step that checks what its system gives.
            body = {"name": f"same-{name}", "__module__": parent.__module__}
            register(type(f"Same {name}", (parent,), body))
        twins = [f"same-{name}" for name in METHODS]
        systems = by_label(plan([*METHODS, *twins], preset="quick", backbone="transformer"))
    assert systems["back"].record.options == {"noise": True, "synthetic_turns": 3}
    for name in METHODS:
        own, twin = systems[name].record, systems[f"same-{name}"].record
        assert (twin.options, twin.key, twin.trials) == (own.options, own.key, own.trials), name


def test_the_tier_follows_from_the_pairs_that_reach_a_system(plan):
    made = plan(METHODS, {"selection_pool": "in", "criterion.data": "last"})
    task, systems = made.tasks[0], by_label(made)
    pairs = [*task.in_parallel_all, *task.selection_pool, *task.in_dev.pairs]
    for label, planned in systems.items():
        read = lines_read(planned)
        count = sum(read.issuperset(pair) for pair in pairs)
        assert planned.record.in_pairs == count, label
        assert bool(planned.record.in_pairs_from) == bool(count), label
    assert systems["moore-lewis"].record.in_pairs_from == ["selection-pool"]
    assert systems["dev-finetune"].record.in_pairs_from == ["in-dev"]


def test_choosing_on_dev_and_a_pool_of_other_pairs_raise_no_tier(plan):
    made = plan(METHODS, {"selection_pool": "harbour"}, domains="market:clinic")
    paired = {Resource.IN_PARALLEL, Resource.IN_PARALLEL_ALL}
    raised = [
        planned.record.label
        for planned in made.systems
        if planned.record.in_pairs_from and not planned.system.reads & paired
    ]
    assert raised == ["dev-finetune"]


@pytest.mark.parametrize(
    "build",
    [
        lambda task, workspace: workspace.adapt([Translate(workspace.dev)]),
        lambda task, workspace: workspace.step(dict, task.in_dev),
        lambda task, workspace: workspace.step(dict, task.in_dev.value),
        lambda task, workspace: workspace.system("dev-finetune"),
    ],
)
def test_a_plugin_that_learns_from_dev_need_not_say_so(plan, build):
    body = {"name": "quiet", "reads": {Resource.IN_DEV}, "build": staticmethod(build)}
    with fresh_registry():
        register(type("Quiet", (Method,), body))
        assert plan("quiet").systems[-1].record.in_pairs_from == ["in-dev"]


def test_a_subclass_keeps_a_default_that_it_changes():
    class Mine(BackOptions):
        synthetic_turns: int = 5

    method = type("Mine", (Back,), {"Options": Mine})
    assert method.tuned_options("quick", "transformer") == {"noise": True}


@pytest.mark.parametrize("preset", ["quick", "paper"])
def test_the_listed_defaults_are_those_that_a_run_uses(plan, cli, preset):
    terms = {"preset": preset, "backbone": "transformer"}
    flags = [f"--{flag}={value}" for flag, value in terms.items()]
    listed = json.loads(cli("methods", "--format", "json", *flags).out)
    defaults = {
        method["name"]: {name: option["default"] for name, option in method["options"].items()}
        for method in listed
    }
    for row in plan(METHODS, **terms).rows:
        assert row.checked_options().model_dump(mode="json") == defaults[row.label]


@pytest.mark.parametrize("criterion", ["out-dev", "round-trip", "last"])
def test_under_another_criterion_only_training_on_dev_reads_it(plan, criterion):
    systems = plan(METHODS, {"criterion.data": criterion}).systems
    readers = [each.record.label for each in systems if Resource.IN_DEV in each.system.reads]
    assert readers == ["dev-finetune"]


@pytest.mark.parametrize("vary", ["in-parallel", "out-parallel"])
def test_a_point_of_a_curve_reads_no_line_of_the_pairs_that_it_lacks(plan, vary):
    made = plan(METHODS, {"in_pairs": "all", "pretraining.objective": "none"}, vary=vary, sizes=40)
    task = made.tasks[0]
    pairs = task.in_parallel if vary == "in-parallel" else task.out_parallel
    points = [planned for planned in made.systems if planned.record.size]
    if vary == "out-parallel":  # The vocabulary of a neural model is the same at every size.
        points = [point for point in points if not point.record.backbone]
    assert len(points) > 10
    for point in points:
        read = lines_read(point)
        assert sum(bool(read & set(pair)) for pair in pairs) == 40, point.record.label


def test_on_a_curve_only_a_method_that_needs_text_gets_that_of_its_own_pairs(plan):
    made = plan("pb-in,rnn+pb-back", {"in_pairs": "all"}, vary="in-parallel", sizes=40)
    systems = by_label(made)
    assert systems["pb-in"].record.reads == ["in-parallel", "in-dev"]
    assert "in-mono-target" in systems["rnn+pb-back"].record.reads


def test_a_curve_keeps_monolingual_text_that_the_user_gave(plan, cache):
    made = plan("pb-in", {"in_pairs": "all"}, vary="in-parallel", sizes=40)
    task = replace(made.tasks[0], text_is_cut_from_pairs=False)
    (point,) = plan_sizes(made.rows[-1], task, 1, cache)
    assert set(task.in_mono_target) <= lines_read(point)


def test_size_0_is_left_out_where_it_is_not_the_unadapted_system(plan):
    made = plan("finetune,back+finetune,memory-only", vary="in-parallel", sizes="0,40")
    assert {one.record.label for one in made.systems if one.record.size == 0} == {"finetune"}


def test_size_0_has_a_key_for_another_seed(plan):
    made = plan("finetune", vary="in-parallel", sizes="0,40")
    keys = {(p.record.label, p.record.size): made.key_with_seed(p, 2) for p in made.systems}
    assert keys["finetune", 0] == keys["unadapted", None] != made.systems[1].record.key


def test_all_pairs_that_a_model_wrote_are_filtered_before_training(plan):
    checked = set()
    for planned in plan(METHODS).systems:
        inputs = [value for step in ancestry([planned.system]) for value in values_in(step.inputs)]
        for pairs in (value.pairs for value in inputs if isinstance(value, Translate)):
            if any(step.gpu for step in ancestry([pairs])):
                swapped = pairs.function is Parallel.reversed
                assert (pairs.parents[0] if swapped else pairs).function is sound_pairs
                checked.add(planned.record.label)
    assert checked >= {"back", "ibt+back", "self-train"}


def test_a_method_keeps_its_own_backbone_under_another_method(plan):
    body = {"name": "over", "reads": set(), "build": lambda *given: given[2].system("rnn+pb-back")}
    with fresh_registry():
        register(type("Over", (Method,), body))
        systems = by_label(plan("rnn+pb-back,over"))
    assert systems["over"].system.key == systems["rnn+pb-back"].system.key


def test_a_method_with_its_own_backbone_ignores_that_of_the_run(plan):
    own = [name for name in METHODS if all_methods()[name].backbone]
    first, second = (by_label(plan(own, backbone=name)) for name in ("transformer", "rnn"))
    assert own
    assert [first[name].record.key for name in own] == [second[name].record.key for name in own]
