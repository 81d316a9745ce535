"""Every method on the fixture suite. CONTRIBUTING.md says how to update the expectations."""

import importlib.util
import json
from pathlib import Path

from extras import MODULE_OF_METHOD

from damt_bench.methods.core.registry import all_methods
from damt_bench.methods.engines.neural.decoding.generation import Generated

EXPECTED = Path(__file__).with_name("expected.json")
SMOKE = ("--suite", "fixture", "--preset", "smoke")
# tests/methods covers these. The fixture has no glossary and no language model, and on it the
# other two score as `unadapted` does, so that no expectation could tell them from it.
EXEMPT = ("prompt", "inline-terms", "fuzzy-match", "self-train")
METHODS = {name for name in all_methods() if not name.startswith(EXEMPT)}


def expectations_for(methods, path):
    stored, names = json.loads(EXPECTED.read_text()), {*methods, "source", "unadapted"}
    stored["scores"] = [it for it in stored["scores"] if it["system"] in names]
    stored["orderings"] = [it for it in stored["orderings"] if {it["better"], it["worse"]} <= names]
    path.write_text(json.dumps(stored))
    return path


def test_every_method_has_an_expectation():
    assert {it["system"] for it in json.loads(EXPECTED.read_text())["scores"]} == METHODS


def test_every_method_scores_as_expected(cli, tmp_path):
    absent = {m for m, module in MODULE_OF_METHOD.items() if not importlib.util.find_spec(module)}
    methods = sorted(METHODS - absent)
    trained = cli("run", *SMOKE, "--methods", ",".join(methods), "--out", tmp_path / "run")
    assert trained.code == 0, trained.err
    expected = expectations_for(methods, tmp_path / "expected.json")
    checked = cli("check", tmp_path / "run", "--against", expected)
    assert checked.code == 0, checked.out


def test_the_check_fails_when_back_translation_is_sabotaged(cli, tmp_path, monkeypatch):
    """Each back-translation is handed to the wrong sentence, as a slip in sorting would do."""
    monkeypatch.setenv("DAMT_BENCH_CACHE", str(tmp_path / "cache"))
    finished = Generated.finished
    monkeypatch.setattr(Generated, "finished", lambda found: finished(found)[::-1])
    run, methods = tmp_path / "run", ["back", "ibt"]
    assert cli("run", *SMOKE, "--jobs", 0, "--methods", ",".join(methods), "--out", run).code == 0
    for method in methods:
        checked = cli("check", run, "--against", expectations_for([method], tmp_path / method))
        assert checked.code == 1
    assert cli("check", run, "--against", expectations_for([], tmp_path / "rest")).code == 0
