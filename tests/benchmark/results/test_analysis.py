import math

import pytest
from made_up_runs import make_record, make_run, make_task, sentences, spoiled

from damt_bench.analysis.loading import TABLES, load_results, plot
from damt_bench.datasets.errors import InputError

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


def system(task, label, dev, test, seconds, **fields):
    outputs = {
        "dev": spoiled(task.in_dev.pairs.target, dev),
        "test": spoiled(task.in_test.pairs.target, test) if isinstance(test, float) else test,
    }
    return make_record(task, label, outputs=outputs, seconds=seconds, **fields)


@pytest.mark.parametrize(
    ("cheap", "dear", "answer", "choice"),
    [
        ((0.2, 0.2), (0.2, 0.2), "use", "cheap"),
        ((0.4, 0.4), (0.1, 0.1), "use", "dear"),
        ((0.2, 0.4), (0.2, 0.1), "not confirmed", "cheap"),
        ((0.4, 0.1), (0.1, 0.4), "not confirmed", "dear"),
        ((0.5, 0.5), (0.5, 0.5), "no clear gain", "unadapted"),
        ((0.2, 0.5), (0.5, 0.5), "no clear gain", "cheap"),
    ],
)
def test_the_verdict_is_chosen_on_dev_and_confirmed_on_test(
    load, task, cheap, dear, answer, choice
):
    records = [
        system(task, "unadapted", 0.5, 0.5, 1),
        system(task, "dear", *dear, 99),
        system(task, "cheap", *cheap, 9),
        system(task, "ceiling", 0.0, 0.0, 0, reads=["in-parallel-all"]),
        system(task, "broken", 0.0, 0.0, 0, status="collapsed"),
    ]
    (verdict,) = load("verdicts", records).itertuples()
    assert (verdict.answer, verdict.system) == (answer, choice)


@pytest.mark.parametrize(
    ("spoilage", "answer", "words"),
    [(0.3, "use", "above unadapted"), (0.7, "no clear gain", "the baseline itself")],
)
@pytest.mark.parametrize("chosen", [None, "pb-concat", "supervised"])
def test_a_gain_is_not_measured_against_a_system_with_more_data(
    load, task, chosen, spoilage, answer, words
):
    records = [
        system(task, "unadapted", 0.5, 0.5, 1),
        system(task, "pb-out", spoilage, spoilage, 2, baseline="pb-concat"),
        system(task, "pb-concat", 0.1, 0.1, 3, reads=PAIRS),
        system(task, "supervised", 0.0, 0.0, 4, reads=["in-parallel-all"]),
    ]
    without_pairs, with_pairs = load("verdicts", records, baseline=chosen).itertuples()
    assert without_pairs.answer == answer
    assert words in without_pairs.text
    assert with_pairs.answer == ("no clear gain" if chosen == "pb-concat" else "use")


def test_a_wide_interval_or_a_tiny_test_set_is_too_little_data(load, task, tmp_path_factory):
    noisy = spoiled(task.in_test.pairs.target, 0.5, seed=5)
    records = [system(task, "unadapted", 0.5, 0.5, 1), system(task, "back", 0.1, noisy, 2)]
    assert load("verdicts", records)["text"][0].startswith("Too little data to tell. On dev, back")
    tiny = make_task(tmp_path_factory.mktemp("tiny"), test=sentences(9, 1))
    records = [make_record(tiny, "unadapted", 0.9), make_record(tiny, "back", 0)]
    run = make_run(tmp_path_factory.mktemp("run"), [tiny], records).path
    assert load_results(run, "verdicts")["answer"][0] == "too little data"


def test_a_gain_that_seeds_do_not_repeat_is_not_clear(load, task):
    records = [system(task, "unadapted", 0.5, 0.5, 1, seed=n) for n in (1, 2)]
    records += [system(task, "ibt", it, it, 2, seed=n) for n, it in ((1, 0.5), (2, 0.1))]
    (verdict,) = load("verdicts", records).itertuples()
    assert verdict.answer == "no clear gain"
    assert "another training may not repeat it" in verdict.text


def test_a_falling_curve_does_not_call_its_last_point_the_best_of_all(load, task):
    records = [system(task, "unadapted", 0.5, 0.5, 1)]
    records += [system(task, "back", it, it, 2, size=n) for n, it in ((10, 0.1), (100, 0.3))]
    assert "On dev, at the largest size, back @ 100 is" in load("verdicts", records)["text"][0]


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
    assert f"finetune @ 7 out in-pairs {at_size} " in " ".join(printed.split())
    assert max(map(len, printed.splitlines())) <= 100


def test_a_pretrained_model_is_called_unaudited_in_every_format(cli, task, tmp_path):
    records = [make_record(task, "unadapted", backbone="hf:some/model", reads=())]
    run = make_run(tmp_path, [task], records).path
    printed = " ".join(cli("report", run).out.split())
    assert "unadapted unknown and unaudited " in printed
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
