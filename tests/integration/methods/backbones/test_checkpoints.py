import json
import shutil
import sys

import pytest
import safetensors.torch
import torch
from backbone_checks import value_of, workspace_on
from extras import import_extra
from tiny_models import tiny

from damt_bench.base.context import StepError
from damt_bench.base.errors import InputError
from damt_bench.methods.core.registry import family_of

WEIGHTS = "model.safetensors"


@pytest.fixture
def folder(tmp_path_factory, tmp_path):
    return shutil.copytree(tiny("t5", tmp_path_factory), tmp_path / "model")


@pytest.mark.parametrize(
    ("missing", "reason"),
    [
        (WEIGHTS, "loads no pickle .* save_pretrained"),
        ("config.json", "has no config.json"),
        ("tokenizer.json", "has no tokeniser"),
    ],
)
def test_an_incomplete_folder_is_refused_in_planning(missing, reason, folder):
    (folder / "pytorch_model.bin").write_bytes(b"")
    (folder / missing).unlink()
    with pytest.raises(InputError, match=reason):
        workspace_on(f"hf:{folder}").base()


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", WEIGHTS])
def test_a_cut_file_is_named(name, folder):
    (folder / name).write_bytes((folder / name).read_bytes()[:200])
    with pytest.raises((InputError, StepError), match=r"model.* Get the \w+ again"):
        value_of(workspace_on(f"hf:{folder}").base())


def test_missing_weights_are_not_made_up(folder):
    weights = safetensors.torch.load((folder / WEIGHTS).read_bytes())
    kept = {name: weight for name, weight in weights.items() if "block.1" not in name}
    safetensors.torch.save_file(kept, folder / WEIGHTS)
    with pytest.raises(StepError, match=r"lacks \d+ of the model's weights"):
        value_of(workspace_on(f"hf:{folder}").base())


def test_shards_in_half_precision_open_and_no_index_leads_to_a_pickle(folder, monkeypatch):
    weights = safetensors.torch.load((folder / WEIGHTS).read_bytes())
    (folder / WEIGHTS).unlink()
    for shard in (0, 1):
        half = {name: weights[name].half() for name in list(weights)[shard::2]}
        safetensors.torch.save_file(half, folder / f"model-0000{shard + 1}-of-00002.safetensors")
    torch.save(weights, folder / "other.bin")
    index = {"metadata": {}, "weight_map": dict.fromkeys(weights, "other.bin")}
    (folder / f"{WEIGHTS}.index.json").write_text(json.dumps(index))
    monkeypatch.setattr(torch, "load", None)
    model = value_of(workspace_on(f"hf:{folder}").base()).models[0]
    assert torch.equal(model.lm_head.weight, weights["shared.weight"].half().float())


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ("hf:", "takes a model or folder"),
        ("hf:a,b,c", "takes a model or folder"),
        ("hf:./no/such/folder", "neither a folder nor the name of a model"),
        ("hf:{xlm}", "of type xlm.* Write xlm:"),
        ("xlm:", "Name a checkpoint"),
        ("rnn:large", "takes no name"),
        ("rrn", "Did you mean 'rnn'"),
    ],
)
def test_a_wrong_name_is_refused(spec, reason, tmp_path_factory):
    with pytest.raises(InputError, match=reason):
        family_of(spec.format(xlm=tiny("xlm", tmp_path_factory)))


def test_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match=r'pip install "\.\[hf\]"'):
        family_of("hf:some/model")


def test_a_folder_with_only_an_adapter_is_told_to_merge_it(tmp_path):
    import_extra("transformers")
    (tmp_path / "adapter_config.json").write_text("{}")
    with pytest.raises(InputError, match=r"only an adapter\. Merge it"):
        family_of(f"hf:{tmp_path}")
