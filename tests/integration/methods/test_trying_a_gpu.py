import json
from pathlib import Path

import pytest


@pytest.mark.slow
def test_the_command_rehearses_on_the_cpu_and_resumes(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "speed" / "gpu")
    from try_gpu import UNFINISHED, main

    figures = tmp_path / "figures.json"
    asked = [
        str(figures),
        "--cpu",
        "--backbones",
        "pre-norm",
        "frozen-encoder",
        "--presets",
        "smoke",
        "--updates",
        "2",
    ]
    assert main([*asked, "--minutes", "0"]) == UNFINISHED
    assert main(asked) == 0
    assert capsys.readouterr().out.count("check pre-norm") == 1
    (done,) = json.loads(figures.read_text())["devices"].values()
    assert done["check pre-norm"]["passed"]
    assert done["check frozen-encoder"]["passed"]
    assert done["train smoke"]["ratio"] > 0
    assert done["generate smoke"]["tokens a second"] > 0
