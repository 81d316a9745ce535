import pytest
import sacrebleu
import torch
from brief_systems import LAST, brief_workspace, record_of, value_of

from damt_bench.datasets.task_data import Resource
from damt_bench.testing import fixture_task


def training_of(system):
    start, objectives, settings, *_ = system.parents[0].inputs
    return start.step, objectives, settings


@pytest.mark.parametrize("start", ["base", "pretrained"])
def test_each_baseline_has_its_own_start_and_the_same_training_settings(start):
    workspace = brief_workspace(start=start)
    starts = {"in-only": "pretrained", "concat": start, "tagged-back": start}
    starts |= dict.fromkeys(["finetune", "mixed-finetune", "lora"], "base")
    for method, wanted in starts.items():
        weights, _, settings = training_of(workspace.system(method))
        assert weights.key == getattr(workspace, wanted)().key, method
        assert settings == workspace.settings.adaptation.for_trainer()
    assert Resource.OUT_PARALLEL not in workspace.system("in-only").reads


def test_concat_trains_on_one_corpus_of_both_domains():
    data = fixture_task()
    _, (objective,), _ = training_of(brief_workspace().system("concat"))
    assert list(value_of(objective.pairs)) == [*data.out_parallel, *data.in_parallel]


def test_tagged_back_tags_only_the_synthetic_pairs_that_it_shares_with_back():
    _, (real, synthetic), _ = training_of(brief_workspace().system("tagged-back"))
    _, (_, untagged), _ = training_of(brief_workspace().system("back"))
    assert (real.tag, synthetic.tag, untagged.tag) == (None, 0, None)
    assert synthetic.pairs.key == untagged.pairs.key


def test_lora_changes_matrices_by_its_rank_and_nothing_else():
    workspace = brief_workspace(**LAST)
    before = value_of(workspace.base()).state_dict()
    after = value_of(workspace.system("lora", rank=3)).backbone.state_dict()
    for name, tensor in before.items():
        change = after[name] - tensor
        if tensor.ndim == 2 and len(tensor) > 3:
            assert torch.linalg.matrix_rank(change, atol=1e-5) == 3, name
        else:
            assert not change.any(), name


def test_knn_beats_the_base_model_with_no_update():
    workspace, test = brief_workspace(), fixture_task().in_test.pairs
    steps = [workspace.system("knn"), workspace.system("unadapted")]
    knn, base = (
        sacrebleu.corpus_bleu(
            value_of(step).translate(list(test.source)), [list(test.target)]
        ).score
        for step in steps
    )
    assert knn > base
    knn, base = (sum(cost.updates for cost in record_of(step).costs.values()) for step in steps)
    assert knn == base
    assert 0 < record_of(steps[0]).notes["neighbours"]["weight"] < 1


def test_knn_keeps_to_its_limit_and_to_given_values():
    given = {"k": 2, "temperature": 3.0, "weight": 0.5}
    step = brief_workspace().system("knn", entries=1000, **given)
    record = record_of(step)
    assert record.notes["neighbours"] == {**given, "entries": pytest.approx(985, abs=15)}
    assert "of 750 pairs" in " ".join(record.warnings)
    assert step.trials == 1
