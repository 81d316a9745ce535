import json
from pathlib import Path

import pytest
from manual import DOCS
from plugin_files import fresh_registry, guide_block
from step_arguments import arguments

import damt_bench
from damt_bench import InputError
from damt_bench.api import plan_study
from damt_bench.methods.core.step import ancestry
from damt_bench.planning.asked_study import asked_study
from damt_bench.results.run_folder import RunFolder

FIXTURE = 'suite = "fixture"\npreset = "smoke"\n'


@pytest.fixture(autouse=True)
def _in_own_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def study(text):
    Path("study.toml").write_text(FIXTURE + text, "utf-8")
    return "study.toml"


def planned(text, assignments=None):
    plan = plan_study(asked_study(study(text), {}, assignments or {}, []))
    return {system.record.label: system for system in plan.systems}


def trainings(system):
    return [step for step in ancestry([system.system]) if step.label.endswith(": train")]


def test_the_best_point_on_dev_makes_the_row(monkeypatch):
    monkeypatch.setattr("damt_bench.runner.write_reports", lambda folder: None)
    text = 'methods = ["lm-fusion"]\n[grid.lm-fusion]\nweight = [100.0, 0.1, 50.0]'
    row = damt_bench.run(study(text), jobs=0, out="run").set_index("label").loc["lm-fusion"]
    folder = RunFolder.open(Path("run"))
    notes = folder.notes(folder.rows()[-1])
    scores = notes["dev BLEU by chosen trial"]
    assert row.trials == len(scores) == 3
    assert notes["chosen trial"] == max(scores, key=scores.get) == "weight=0.1"
    assert notes["language model weight"] == 0.1
    assert json.loads(row.chosen) == {"weight": 0.1}
    assert row.dev_bleu == pytest.approx(scores["weight=0.1"])


def test_the_guides_study_gives_both_methods_two_trials():
    Path("filtered_back.py").write_text(guide_block("class FilteredBack"), "utf-8")
    with fresh_registry():
        systems = planned(guide_block("[grid.back]"))
    trials = {label: system.record.trials for label, system in systems.items()}
    assert trials == {"source": 1, "unadapted": 1, "back": 2, "filtered-back": 2}


def test_a_grid_is_the_product_of_options_and_learning_rates():
    grid = "rank = [2, 4]\nadaptation.learning_rate = [0.1, 0.2, 0.3]"
    lora = planned(f'methods = ["lora"]\n[grid.lora]\n{grid}')["lora"]
    points = {
        (arguments(step)["modifier"].rank, arguments(step)["settings"].learning_rate)
        for step in trainings(lora)
    }
    assert points == {(rank, rate) for rank in (2, 4) for rate in (0.1, 0.2, 0.3)}
    assert lora.record.trials == 6
    assert lora.record.options == {"rank": [2, 4], "adaptation.learning_rate": [0.1, 0.2, 0.3]}


def test_trials_count_distinct_systems_and_a_methods_own_search():
    systems = planned(
        """methods = ["back", "knn"]
        grid.back.sampling = [1, 1.0, 0.5]
        grid.unadapted.adaptation.learning_rate = [0.1, 0.2]
        grid.knn.k = [2, 3]"""
    )
    assert systems["back"].record.trials == 2
    assert systems["unadapted"].record.trials == 1
    assert systems["knn"].record.trials == 2 * 5


def test_a_variant_or_a_flag_takes_the_place_of_a_grid():
    text = """methods = ["back"]
        grid.back = { sampling = [0.0, 1.0], noise = [true, false] }
        variants = [
            { label = "fixed", method = "back", options = { sampling = 0.3 } },
            { label = "wider", method = "back", grid = { sampling = [0.1, 0.2, 0.3] } },
        ]"""
    systems = planned(text)
    assert [systems[label].record.trials for label in ("back", "fixed", "wider")] == [4, 2, 6]
    flagged = planned(text, {"back.sampling": 0.3})["back"]
    assert flagged.system.key == systems["fixed"].system.key


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grid.back.samplng = [1]", "grid of back: 'samplng'. Did you mean 'sampling'"),
        ("grid.lora.rnk = [1]", "Did you mean 'rank'"),
        ("grid.bakc.sampling = [1]", "Did you mean 'back'"),
        ("grid.back.model.width = [8, 16]", "grid of back: 'model.width'"),
        ("search.trials = 2\nsearch.methods.back.samplng = [1]", "search of back: 'samplng'"),
        ("search.trials = 2\nsearch.settings.decoding.beam = {low = 4, high = 2}", "below high"),
        ("search.trials = 2\ngrid.back.sampling = [1]", "either grids or a search"),
        ("grid.back.adaptation.learning_rate = [-1]", "learning_rate cannot be -1"),
        ("grid.back.sampling = [0, -1]", "back.sampling cannot be -1"),
        ("grid.back.sampling = []", "at least 1 item"),
        ("grid.back.sampling = 1", "valid list"),
        ("grid.back.sampling = [1]\noptions.back.sampling = 2", "both a value and a grid"),
        (f"grid.back.out_turns = {[*range(1001)]}", "over 1000 points"),
    ],
    ids=lambda value: value[:40],
)
def test_a_faulty_grid_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        planned(f'methods = ["back"]\n{text}')


def test_a_point_that_diverges_is_a_lost_trial(cli):
    brief = "[settings.adaptation]\nupdates = 20\n"
    grid = 'methods = ["finetune"]\n[grid.finetune]\nadaptation.learning_rate = [1e30, %s]\n'
    outcome = cli("run", study(grid % 0.005 + brief), "--jobs", 0, "--out", "one")
    folder = RunFolder.open("one")
    row = folder.rows()[-1]
    assert (outcome.code, row.status, row.trials) == (0, "ok", 2)
    assert folder.notes(row)["chosen trial"] == "adaptation.learning_rate=0.005"
    assert "adaptation.learning_rate=1e+30 diverged" in " ".join(folder.notes(row)["caveat"])

    assert cli("run", study(grid % 1e31 + brief), "--jobs", 0, "--out", "all").code == 1
    assert "Every trial diverged" in RunFolder.open("all").rows()[-1].problem


def test_a_search_gives_every_method_the_same_trials_and_draws():
    text = (DOCS / "settings.md").read_text("utf-8").partition("[search]")[2]
    text = 'methods = ["back", "lora"]\n[search]' + text.partition("```")[0]
    systems, again = planned(text), planned(text)
    back, lora = (list(systems[name].row.trials.values()) for name in ("back", "lora"))
    assert (systems["back"].record.trials, systems["lora"].record.trials) == (8, 8)
    assert systems["back"].record.key == again["back"].record.key
    assert back[0] == {}
    rates = [point["adaptation.learning_rate"] for point in back[1:]]
    assert rates == [point["adaptation.learning_rate"] for point in lora[1:]]
    assert all(1e-4 <= rate <= 1e-2 for rate in rates)
    assert len(set(rates)) == 7
    assert all(point["rank"] in range(2, 65) for point in lora[1:])
    assert {arguments(step)["settings"].learning_rate for step in trainings(systems["back"])} > set(
        rates
    )
