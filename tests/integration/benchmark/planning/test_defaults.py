"""What a study leaves unsaid is settled rightly while planning."""

import pytest
from small_runs import write_study

import damt_bench
from damt_bench.api import plan_study
from damt_bench.base.corpus import Text
from damt_bench.execution.executors.placement import Placement
from damt_bench.methods.baselines.source import Unchanged
from damt_bench.methods.steps.translating_steps import translate_text
from damt_bench.planning import precision
from damt_bench.planning.asked_study import asked_study


def planned(assignments=None, placement=None, suite="fixture"):
    given = {"suite": suite, "preset": "smoke", "methods": "finetune", "domains": None}
    return plan_study(asked_study(None, given, assignments or {}, []), placement).systems[-1]


def test_a_key_covers_the_precision_really_used(monkeypatch):
    keys = {}
    for name in ("bf16", "fp32"):
        monkeypatch.setattr(precision, "has_fast_bf16", lambda device, name=name: name == "bf16")
        keys[name] = planned().record.key
    assert keys["bf16"] != keys["fp32"]
    assert (
        planned({"training.precision": "bf16", "decoding.precision": "bf16"}).record.key
        == keys["bf16"]
    )
    assert planned(placement=Placement("slurm", options={"gpus": "1"})).record.key == keys["bf16"]


def test_a_users_suite_gives_all_pairs_and_the_fixture_half(tmp_path):
    write_study(tmp_path)
    for mono in tmp_path.glob("suite/de-en/in/mono.*"):
        mono.unlink()

    def share(**terms):
        data = planned(**terms).data
        return len(data.in_parallel) / len(data.in_parallel_all)

    assert share(suite=tmp_path / "suite") == share(assignments={"in_pairs": "all"}) == 1
    assert share() == pytest.approx(0.5, abs=0.01)
    assert share(suite=tmp_path / "suite", assignments={"in_pairs": "half"}) < 0.6
    with pytest.raises(damt_bench.InputError, match="'all' or 'half'"):
        planned({"in_pairs": "most"})


def test_outputs_are_put_into_the_references_form(tmp_path):
    source = Text.write(["Aceşti paşi sunt obligaţii. "], "en", tmp_path)
    assert list(translate_text(Unchanged(), source, "ro")) == ["Acești pași sunt obligații."]
