from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.errors import InputError
from damt_bench.base.stored_values import load_value, save_value
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.step import Given, Step, ancestry
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.planning.presets import resolve_settings
from damt_bench.testing import fixture_task

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


def system(name, data=None, seed=1, **settings):
    return Workspace(data or fixture_task(), resolve_settings("smoke", settings), seed).system(name)


def labels_not_in(step, other):
    known = {it.key for it in ancestry([other])}
    return [it.label for it in ancestry([step]) if it.key not in known]


def test_a_key_covers_inputs_seed_and_function_but_not_the_label():
    plain = Step(sorted, ([1],), seed=1)
    assert plain.key == Step(sorted, ([1],), seed=1, label="other").key
    others = [Step(sorted, ([2],), seed=1), Step(sorted, ([1],), seed=2), Step(sum, ([1],), seed=1)]
    assert len({plain.key, *(step.key for step in others)}) == 4


def test_data_is_keyed_by_its_content_and_not_its_place(tmp_path):
    def key(line, folder):
        return Given(Text.write([line], "en", tmp_path / folder)).key

    assert key("one", "a") == key("one", "b") != key("two", "a")


def test_a_function_that_no_other_process_could_find_is_refused():
    with pytest.raises(TypeError, match="top level"):
        Step(lambda: 1, ())


def test_methods_share_the_base_model_and_back_translations():
    assert labels_not_in(system("back"), system("ibt+back")) == ["back: train", "back: assemble"]


def test_a_pair_and_its_reverse_share_their_vocabulary_and_pre_training():
    data = fixture_task()
    reverse = replace(
        data,
        pair=data.pair.reversed(),
        out_mono_source=data.out_mono_target,
        out_mono_target=data.out_mono_source,
    )
    ahead, back = (
        Workspace(it, resolve_settings("smoke"), 1).pretrained() for it in (data, reverse)
    )
    assert ahead.key == back.key


@pytest.mark.parametrize(
    ("name", "start", "expected"),
    [
        ("source", "base", ""),
        ("unadapted", "base", "out-mono out-parallel"),
        ("back", "base", "in-dev in-mono-target out-mono out-parallel"),
        ("ibt", "base", "in-dev in-mono-source in-mono-target out-mono out-parallel"),
        ("ibt", "pretrained", "in-dev in-mono-source in-mono-target out-mono"),
        ("ibt+back", "pretrained", "in-dev in-mono-source in-mono-target out-mono out-parallel"),
    ],
)
def test_what_a_system_read_is_worked_out_through_its_parents(name, start, expected):
    assert sorted(system(name, start=start).reads) == expected.split()


def test_in_domain_pre_training_shows_in_what_unadapted_read():
    assert Resource.IN_MONO_TARGET in system("unadapted", pretraining={"in_domain": True}).reads


def test_a_method_sees_only_what_it_declares_and_never_a_test_set():
    task = Task(fixture_task(), "mine", {Resource.IN_MONO_TARGET})
    assert task.in_mono_target.value == fixture_task().in_mono_target
    with pytest.raises(InputError, match=r"mine asks for in_parallel.*IN_PARALLEL"):
        _ = task.in_parallel
    assert not hasattr(Task(fixture_task(), "mine", set(Resource)), "in_test")


def test_missing_data_is_refused_by_name(tmp_path):
    data = replace(fixture_task(), in_mono_source=Text.write([], "de", tmp_path))
    assert system("back", data)
    with pytest.raises(InputError, match="ibt needs in-mono-source"):
        system("ibt", data)


@given(JSON)
def test_plain_values_are_stored_as_they_are(tmp_path_factory, value):
    folder = tmp_path_factory.mktemp("value")
    save_value((value, {"text": value}), folder)
    assert load_value(folder) == (value, {"text": value})


def test_text_and_arrays_are_stored_with_their_value(tmp_path):
    text = Text.write(["a\rb", ""], "en", tmp_path / "scratch")
    save_value([Parallel(text, text, (("x", 2),)), np.arange(3)], tmp_path / "value")
    text.path.unlink()
    pairs, array = load_value(tmp_path / "value")
    assert (list(pairs), pairs.parts, list(array)) == (
        [("a\rb",) * 2, ("", "")],
        (("x", 2),),
        [0, 1, 2],
    )


def test_a_stored_file_cannot_name_code_to_run(tmp_path):
    index = '{"format_version": 1, "value": {"object": "pickle:Unpickler", "in": "0"}}'
    (tmp_path / "value.json").write_text(index)
    with pytest.raises(InputError, match="plugin"):
        load_value(tmp_path)
