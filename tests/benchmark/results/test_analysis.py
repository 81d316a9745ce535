import math

import pytest
from made_up_runs import make_record, make_run, make_task, system

from damt_bench.analysis.loading import TABLES, load_results, plot
from damt_bench.base.errors import InputError

PAIRS = ("out-parallel", "in-parallel")


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return make_task(tmp_path_factory.mktemp("text"))


@pytest.fixture
def load(tmp_path, task):
    def table(name, records, **options):
        return load_results(make_run(tmp_path, [task], records).path, name, **options)

    return table


def test_tiers_and_baselines(load, task):
    records = [
        make_record(task, "unadapted", 0.5),
        make_record(task, "back", 0.3, baseline="absent"),
        make_record(task, "pb-concat", 0.2, reads=PAIRS, baseline="pb-concat"),
        make_record(task, "pb-fillup", 0.2, reads=PAIRS, baseline="pb-concat"),
        make_record(task, "supervised", 0.1, reads=("in-parallel", "in-parallel-all")),
    ]
    summary = load("summary", records)
    assert list(summary["baseline"]) == ["", "unadapted", "unadapted", "pb-concat", "unadapted"]
    assert list(summary["tier"]) == [
        *["no in-domain pairs"] * 2,
        *["in-domain pairs"] * 2,
        "ceiling",
    ]
    assert list(summary["p_holm_bleu"][3:]) == [1, 4 / 1001]
    assert summary["out_gain"][1] == summary["out_bleu"][1] - summary["out_bleu"][0]
    assert list(load("summary", [], baseline="back")["baseline"]) == ["back", "", *["back"] * 3]
    assert len(load("pairwise", [])) == 10
    with pytest.raises(InputError, match="Did you mean 'back'"):
        load("summary", [], baseline="bak")


def test_seeds_are_averaged_unless_one_failed(load, task):
    records = [make_record(task, name, seed=n) for name in ("unadapted", "ibt") for n in (1, 2)]
    records.append(make_record(task, "ibt", seed=3, status="failed", problem="nan loss"))
    unadapted, ibt = load("summary", records).itertuples()
    scores = load("results", [])["bleu"][:2]
    assert (unadapted.bleu, unadapted.sd_bleu) == pytest.approx((scores.mean(), scores.std()))
    assert (ibt.status, ibt.seeds, ibt.good_seeds) == ("failed", 3, 2)
    assert math.isnan(ibt.bleu)
    assert "seed 3 failed (nan loss)" in ibt.problem


def test_a_changed_output_is_scored_as_it_is_and_flagged(load, task, tmp_path):
    assert load("tasks", [make_record(task, "back")])["changed_outputs"][0] == ""
    outputs = tmp_path / "outputs/de-en/news--medical"
    (outputs / "back.1.txt").write_bytes((outputs / "reference.txt").read_bytes())
    assert load("tasks", [])["changed_outputs"][0] == "back.1.txt"
    assert load("summary", [])["bleu"][0] == pytest.approx(100)


def test_examples_bands_and_notes(load, task):
    references = list(task.in_test.pairs.target)
    before, after = ["x", *references[1:]], [*references[:-1], "y"]
    notes = {
        "weights": {"in": 0.75, "out": 0.25},
        "cut_curve": [[0.5, 90]],
        "learning_curve": "odd",
    }
    records = [
        system(task, "unadapted", 0.5, before, 1),
        system(task, "b", 0.5, after, 1, notes=notes),
    ]
    examples = load("examples", records)[["change", "line", "before", "after"]]
    assert examples.to_numpy().tolist() == [
        ["improved", 1, "x", references[0]],
        ["harmed", 60, references[-1], "y"],
    ]
    bands = load("bands", []).query("system == 'b'").set_index("band")
    assert bands["sentences"].sum() == 60
    assert bands["bleu"]["below 50%"] < 99 < bands["bleu"]["85-100%"]
    assert list(load("notes", [])["value"]) == ["in 0.75, out 0.25", "odd"]
    assert list(load("cut_curves", [])["perplexity"]) == [90]


def test_a_run_in_which_everything_failed_still_reports(cli, load, task, tmp_path):
    records = [make_record(task, name, status="failed") for name in ("unadapted", "back")]
    assert all(len(load(name, records).columns) for name in TABLES)
    outcome = cli("report", tmp_path)
    assert outcome.code == 0
    assert "No verdict" in outcome.out
    with pytest.raises(InputError, match="nothing for the plot"):
        plot(tmp_path, "gains")


def test_one_lucky_seed_of_three_earns_no_star(cli, load, task, tmp_path):
    records = [system(task, "unadapted", 0.3, 0.3, 1, seed=n) for n in (1, 2, 3)]
    records += [system(task, "lucky", it, it, 2, seed=n) for n, it in enumerate((0.0, 0.3, 0.3), 1)]
    records += [system(task, "steady", 0.1, 0.1 + n / 200, 2, seed=n) for n in (1, 2, 3)]
    _, lucky, steady = load("summary", records).itertuples()
    assert lucky.sd_bleu > 25
    assert lucky.low_bleu < 0 < steady.low_bleu
    assert min(lucky.p_bleu, lucky.p_chrf2, lucky.p_ter) > 0.3
    assert steady.p_holm_bleu < 0.05
    assert list(load("pairwise", [])["p_holm"] < 0.05) == [False, True, False]
    assert load("curve", [])["bleu_low"][1] < lucky.bleu - lucky.sd_bleu
    rows = {
        line.split()[0]: line for line in cli("report", tmp_path).out.splitlines() if "±" in line
    }
    assert ("*" in rows["lucky"], "*" in rows["steady"]) == (False, True)


@pytest.mark.parametrize(("vary", "at_size"), [("in-parallel", 7), ("in-mono", 60)])
def test_the_table_shows_each_systems_in_domain_pairs(cli, task, tmp_path, vary, at_size):
    records = [
        make_record(task, "unadapted"),
        make_record(task, "finetune", reads=PAIRS, size=7),
        make_record(task, "supervised", reads=["in-parallel-all"]),
    ]
    run = make_run(tmp_path, [task], records, vary=vary).path
    assert list(load_results(run, "summary")["in_pairs"]) == [0, at_size, 60]
    printed = cli("report", run, "--format", "csv").out
    assert f"finetune @ 7 pairs {at_size} pairs " in " ".join(printed.split())
    assert max(map(len, printed.splitlines())) <= 100


def test_a_pretrained_model_is_called_unaudited_in_every_format(cli, task, tmp_path):
    records = [make_record(task, "unadapted", backbone="hf:some/model", reads=())]
    run = make_run(tmp_path, [task], records).path
    printed = " ".join(cli("report", run).out.split())
    assert "unadapted unknown and " in printed
    assert "behind unadapted is unknown and unaudited" in printed
    for ending in ("md", "html", "tex", "csv", "ipynb"):
        text = (run / f"report.{ending}").read_text("utf-8")
        assert "unknown and unaudited" in text
        assert "Leaks" not in text


def test_a_folder_whose_ter_was_split_at_spaces_reports_no_changed_output(tmp_path):
    task = make_task(tmp_path / "text", "en-zh", test=["关闭阀门", "启动水泵"])
    record = make_record(task, "unadapted", outputs={"test": ["关上阀门", "启动水泵"]})
    run = make_run(tmp_path / "run", [task], [record]).path
    assert load_results(run)["ter"][0] == 12.5
    assert not load_results(run, "tasks")["rescored_ter"][0]
    manifest = run / "manifest.json"
    manifest.write_text(manifest.read_text("utf-8").replace("asian:yes", "asian:no"), "utf-8")
    (described,) = load_results(run, "tasks").itertuples()
    assert (described.changed_outputs, described.rescored_ter) == ("", True)
    assert "asian:yes" in described.signature_ter
