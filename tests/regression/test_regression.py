"""Every method on the `contrast` suite. CONTRIBUTING.md says how to add or update one."""

import json
import runpy
from pathlib import Path

from mechanisms import MECHANISMS

from damt_bench.methods.core.registry import all_methods

EXPECTED = Path(__file__).with_name("expected.json")
WITHOUT_GAIN = runpy.run_path(EXPECTED.with_name("set_expectations.py"))["WITHOUT_GAIN"]


def test_every_method_has_an_expectation_and_a_check_of_its_mechanism():
    expected = {it["system"] for it in json.loads(EXPECTED.read_text())["scores"]}
    assert set(MECHANISMS) == set(all_methods())
    assert expected == {name for name, it in MECHANISMS.items() if not it.is_prompted}


def test_every_method_scores_as_expected(cli, run, scored, tmp_path):
    stored = json.loads(EXPECTED.read_text())
    stored["scores"] = [it for it in stored["scores"] if it["system"] in scored]
    stored["orderings"] = [
        it for it in stored["orderings"] if {it["better"], it["worse"]} <= set(scored)
    ]
    (tmp_path / "expected.json").write_text(json.dumps(stored))
    checked = cli("check", run, "--against", tmp_path / "expected.json")
    assert checked.code == 0, checked.out


def test_no_method_could_pass_with_the_unadapted_output():
    stored, methods = json.loads(EXPECTED.read_text()), all_methods()
    ahead = {(it["better"], it["worse"]) for it in stored["orderings"] if it["margin"] >= 0}
    names = {it["system"] for it in stored["scores"]}
    unordered = {name for name in names if (name, methods[name].unadapted) not in ahead}
    assert unordered == WITHOUT_GAIN


def test_no_method_gives_its_baselines_output(trained):
    """Some gain over their own baseline by less than the spread of seeds, and have no ordering."""
    baselines = {name: all_methods()[name].baseline for name in trained.keys() - WITHOUT_GAIN}
    assert not [
        name
        for name, baseline in baselines.items()
        if name != baseline and trained[name].outputs == trained[baseline].outputs
    ]


def test_a_method_works_as_it_claims(method):
    MECHANISMS[method.name].check(method)
