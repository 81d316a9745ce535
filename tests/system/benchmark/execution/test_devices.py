import sys
import warnings

import pytest
import torch
from toy_steps import piece

import damt_bench
from damt_bench.base.context import StepContext, available_cores, running
from damt_bench.base.errors import InputError
from damt_bench.base.models.hardware import best_device
from damt_bench.execution.executors.local import LocalExecutor
from damt_bench.execution.executors.placement import Placement
from damt_bench.execution.progress import Display
from damt_bench.execution.scheduler import Scheduler
from damt_bench.execution.step_store import StepStore
from damt_bench.methods.core.step import Step

SMOKE = ("run", "--suite", "fixture", "--preset", "smoke", "--jobs", 0)


@pytest.fixture
def old_driver(monkeypatch):
    def is_available():
        warnings.warn("CUDA initialization: The NVIDIA driver is too old", stacklevel=1)
        return False

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", is_available)


@pytest.mark.filterwarnings("ignore:CUDA initialization")
@pytest.mark.usefixtures("old_driver")
def test_a_driver_that_is_too_old_is_named_and_all_cores_are_used(cli, tmp_path):
    assert Placement().slots == min(available_cores(), 8)
    brief = ("--methods", "unadapted", "--set", "training.updates=1", "--out", tmp_path / "run")
    done = cli(*SMOKE, *brief)
    assert done.code == 0
    assert "Device: cpu" in done.err
    assert "its driver cannot run torch" in done.err
    refused = cli(*SMOKE, *brief, "--device", "cuda")
    assert refused.code == 2
    assert "Update the driver" in refused.err


def test_a_gpu_is_used_without_cudnn_attention_unless_the_run_wants_the_cpu(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_arch_list", list)
    assert Placement().description() == "Device: cuda, 1 GPU."
    assert Placement(device="cpu").gpus == []
    torch.backends.cuda.enable_cudnn_sdp(True)
    assert best_device().type == "cuda"
    assert not torch.backends.cuda.cudnn_sdp_enabled()
    with running(StepContext(tmp_path, cpu_only=True)):
        assert best_device().type == "cpu"


def test_a_card_that_torch_has_no_kernels_for_is_named_and_left_out(monkeypatch):
    capabilities = [(7, 0), (9, 0)]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_80", "sm_90"])
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda number=0: capabilities[number])
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda number=0: "Tesla V100")
    assert Placement().gpus == ["5"]
    capabilities.pop()
    assert Placement().description().startswith("Device: cpu")
    assert "Tesla V100" in Placement().description()
    with pytest.raises(InputError, match="Tesla V100"):
        Placement(device="cuda")


def test_the_device_reaches_a_clusters_options():
    assert Placement("slurm", device="cpu").options.gpus == "0"
    assert Placement("slurm", options={"gpus": "a100:1"}, device="cuda").options.gpus == "a100:1"
    with pytest.raises(InputError, match="contradicts"):
        Placement("ray", options={"gpus": "1"}, device="cpu")
    with pytest.raises(InputError, match="cuda"):
        Placement(device="gpu")


def test_steps_that_need_no_gpu_do_not_queue_behind_it(tmp_path, notes):
    store = StepStore(tmp_path / "cache")
    notes.hold("first").touch()
    steps = [Step(piece, (name,), gpu=name != "plain") for name in ("first", "second", "plain")]
    executor = LocalExecutor(gpus=["7"])
    try:
        for built in Scheduler(steps, store).run(executor, Display(store, 3, False, str)):
            if steps[2] in built:
                assert "second" not in notes.names("begun")
                notes.hold("first").unlink()
    finally:
        executor.close()
    places = {entry["name"]: entry["gpus"] for entry in notes.entries("begun")}
    assert places == {"first": "7", "second": "7", "plain": ""}


def test_a_run_folder_takes_smaller_batches_for_memory(cli, tmp_path):
    brief = (*SMOKE, "--methods", "unadapted", "--set", "training.updates=1", "--out", tmp_path)
    assert cli(*brief).code == 0
    smaller = ("--set", "adaptation.micro_batch_tokens=64", "--set", "decoding.batch_tokens=4000")
    assert cli(*brief, *smaller).code == 0
    assert "other terms" in cli(*brief, "--set", "adaptation.batch_tokens=64").err


def test_windows_is_sent_to_wsl(cli, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    refused = cli("run")
    assert (refused.code, refused.err.count("\n"), "WSL" in refused.err) == (2, 1, True)
    with pytest.raises(InputError, match="WSL"):
        damt_bench.run()
