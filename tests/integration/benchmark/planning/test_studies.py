import pandas as pd
import pytest
from extras import skip_without_extra_for
from tiny_models import tiny

import damt_bench
from damt_bench.api import plan_study
from damt_bench.base.errors import InputError
from damt_bench.methods.core.step import ancestry
from damt_bench.planning.asked_study import asked_study
from damt_bench.planning.presets import resolve_settings
from damt_bench.planning.study import read_study, shipped_studies
from damt_bench.planning.subsets import subsets
from damt_bench.runner import default_folder
from damt_bench.testing import fixture_task


def plan(study=None, assignments=None, **given):
    return plan_study(
        asked_study(study, {"suite": "fixture", "preset": "smoke", **given}, assignments or {}, [])
    )


@pytest.mark.parametrize("preset", ["smoke", "quick", "base", "paper"])
@pytest.mark.parametrize("name", shipped_studies())
def test_every_row_of_a_shipped_study_is_a_different_system(name, preset, tmp_path_factory):
    for method in read_study(shipped_studies()[name]).methods:
        skip_without_extra_for(method)
    task = {"pairs": "de-en", "domains": "market:clinic", "preset": preset, "seeds": "1"}
    task["metrics"] = []  # A neural metric would fetch its model.
    changes = {"selection_pool": "harbour"}
    if "several" in name:
        changes["test_domains"] = "clinic"
    if "t5" in name:
        changes["backbone"] = f"hf:{tiny('m2m', tmp_path_factory)}"
    systems = plan(name, changes, **task).systems
    # With one out-of-domain corpus, a table for each is one table.
    keys = [planned.system.key for planned in systems if planned.record.label != "pb-linear-n"]
    assert len(set(keys)) == len(keys) > 3


def test_only_variants_are_left_out_for_want_of_extra_text(capsys):
    labels = {
        planned.record.label for planned in plan("jin-table5", domains="clinic:market").systems
    }
    assert "ibt-extra-out" in labels
    assert "ibt-extra-in" not in labels
    assert "Leaving out ibt-extra-in, ibt+back-extra-in" in capsys.readouterr().err
    with pytest.raises(InputError, match="no further text"):
        plan("jin-table5", {"extra_mono": "in"}, domains="clinic:market")


def test_a_presets_options_yield_to_the_study_and_suit_its_own_model_only(tmp_path):
    def options_of_back(*study, **given):
        return plan(*study, methods="back", preset="quick", **given).systems[-1].record.options

    tuned = options_of_back()
    assert tuned["synthetic_turns"] > 1
    assert options_of_back(None, {"back.synthetic_turns": 9}) == tuned | {"synthetic_turns": 9}
    (grid := tmp_path / "grid.toml").write_text("grid.back.synthetic_turns = [1, 2]")
    assert options_of_back(grid) == tuned | {"synthetic_turns": [1, 2]}
    assert options_of_back(backbone="rnn") == {}


def test_quick_starts_from_an_encoder_except_on_generated_languages():
    assert resolve_settings("quick").backbone.startswith("encoder:")
    made = plan(methods="back", preset="quick")
    assert made.settings.backbone == made.systems[-1].record.backbone == "transformer"
    assert default_folder(made).name == "fixture-quick"
    assert plan(methods="back", preset="quick", backbone="rnn").settings.backbone == "rnn"


def test_the_presets_start_where_they_should():
    starts = [resolve_settings(name).start for name in ("smoke", "quick", "base", "paper")]
    assert starts == ["base", "base", "base", "pretrained"]
    paper = resolve_settings("paper").adaptation
    assert (paper.warmup * paper.updates, paper.generate_every) == (4000, 1)


def test_flags_override_the_file_and_a_variant_shows_its_own_terms(tmp_path):
    study = tmp_path / "study.toml"
    text = """
        seeds = [1, 2]
        methods = ["back"]
        settings = { adaptation.updates = 9, decoding.beam = 2 }
        [[variants]]
        label = "paper's way"
        method = "ibt"
        options = { denoise_source = false }
        settings = { start = "pretrained" }
    """
    study.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    made = plan(study, {"training.updates": 5}, seeds="3")
    assert (made.settings.adaptation.updates, made.settings.decoding.beam) == (5, 2)
    record = made.systems[-1].record
    assert (record.label, record.seed, record.start) == ("paper's way", 3, "pretrained")
    assert record.options == {"denoise_source": False, "start": "pretrained"}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('method = ["back"]', "study.toml.*'methods'"),
        ("methods = [back]", "study.toml.*line 1"),
        ('[[variants]]\nlabel = "a"\nmethod = "back"\noption = {}', "variants.0.options"),
        ('[[variants]]\nmethod = "back"', "variants.0.label is missing"),
        ('[[variants]]\nlabel = "Unadapted"\nmethod = "back"', "own label"),
        ('methods = ["back"]\n[settings.model]\nwith = 3', "model.width"),
    ],
)
def test_a_faulty_study_file_names_the_place(tmp_path, text, said):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(InputError, match=said):
        plan(tmp_path / "study.toml")


@pytest.mark.parametrize(
    ("vary", "field"),
    [
        ("out-parallel", "out_parallel"),
        ("in-parallel", "in_parallel"),
        ("in-mono", "in_mono_target"),
    ],
)
def test_subsets_are_nested_and_leave_the_rest_alone(tmp_path, vary, field):
    data = fixture_task()
    sized = subsets(data, vary, ["100%", 30, "50%"], tmp_path)
    small, half, whole = (getattr(task, field) for task in sized.values())
    assert [len(small), len(half), len(whole)] == list(sized) == [30, len(whole) // 2, len(whole)]
    assert set(small) < set(half) < set(whole) == set(getattr(data, field))
    assert {task.in_test for task in sized.values()} == {data.in_test}
    assert all(
        sum(n for _, n in t.out_parallel.parts) == len(t.out_parallel) for t in sized.values()
    )


@pytest.mark.parametrize("size", ["751", "101%", "1k", "-1", "half", "2.5"])
def test_a_size_beyond_the_corpus_or_no_size_is_refused(size):
    with pytest.raises(InputError, match="size"):
        plan(methods="back", vary="in-mono", sizes=size)


def test_a_curve_has_one_vocabulary_and_trains_an_independent_system_once():
    made = plan(
        None, {"start": "pretrained"}, methods="ibt,back", vary="out-parallel", sizes="9,90"
    )
    sizes = [(planned.record.label, planned.record.size) for planned in made.systems]
    assert [size for label, size in sizes if label == "back"] == [9, 90]
    assert [size for label, size in sizes if label == "ibt"] == [None]
    assert [step.label for step in ancestry(made.targets)].count("vocabulary") == 1


def test_curve_writes_its_table_and_plots(cli, tmp_path):
    arguments = "--suite fixture --preset smoke --jobs 0 --methods copy --set adaptation.updates=6"
    outcome = cli(
        "curve", *arguments.split(), "--vary", "in-mono", "--sizes", "10%,100%", "--out", tmp_path
    )
    assert outcome.code == 0
    curve = pd.read_csv(tmp_path / "curve.csv")
    assert list(curve[curve["label"] == "copy"]["size"]) == [75, 750]
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "curve.pdf").read_bytes().startswith(b"%PDF")


def test_masked_and_causal_pre_training_runs_under_the_papers_protocol(cli, tmp_path):
    small = "model.width=32 model.feed_forward=32 model.encoder_layers=1 model.decoder_layers=1 "
    small += "training.updates=5 training.batch_tokens=64"
    arguments = [part for setting in small.split() for part in ("--set", setting)]
    flags = "--suite fixture --preset paper --jobs 0 --methods ibt+back"
    outcome = cli("run", *flags.split(), *arguments, "--out", tmp_path)
    assert outcome.code == 0
    assert "Start: pretrained. Pre-training: masked-causal." in (tmp_path / "report.md").read_text()
    assert list(pd.read_csv(tmp_path / "results.csv")["updates"]) == [0, 10, 15]


def test_a_task_without_an_out_domain_is_told_why_it_needs_one():
    with pytest.raises(InputError, match=r"`unadapted`.*none:clinic.*--backbone hf:"):
        plan(methods="finetune", domains="none:clinic")


def test_each_seed_draws_its_own_subsets(tmp_path):
    first, second = (subsets(fixture_task(), "in-parallel", [30], tmp_path, n)[30] for n in (1, 2))
    assert set(first.in_parallel) != set(second.in_parallel)


def test_pairs_and_text_share_a_curve_that_starts_at_the_unadapted_system():
    made = plan(methods="finetune,back,in-only", vary="in-parallel,in-mono", sizes="0,10%")
    records = {
        (planned.record.label, planned.record.size): planned.record for planned in made.systems
    }
    assert records["finetune", 0].key == records["back", 0].key == records["unadapted", None].key
    assert ("in-only", 0) not in records
    assert (records["finetune", 75].varied, records["back", 75].varied) == (
        "in-parallel",
        "in-mono",
    )
    assert 4 * 75 <= records["finetune", 75].size_words <= 9 * 75


def test_phrase_based_methods_alone_train_no_network_and_gain_over_pb_out(tmp_path):
    terms = {"suite": "fixture", "preset": "smoke", "methods": "pb-concat,pb-back"}
    assert not any(step.gpu for step in ancestry(plan(methods=terms["methods"]).targets))
    damt_bench.run(**terms, jobs=0, out=tmp_path)
    summary = damt_bench.load_results(tmp_path, "summary").set_index("label")
    assert summary["baseline"].to_dict() == {"pb-out": ""} | dict.fromkeys(
        ["source", "pb-concat", "pb-back"], "pb-out"
    )
    assert summary["tier"]["pb-back"] == "no in-domain pairs"
    assert "settings.model" not in set(damt_bench.load_results(tmp_path, "terms")["name"])
