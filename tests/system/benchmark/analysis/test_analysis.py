import math
from dataclasses import replace

import pytest
from made_up_runs import make_record, make_run, make_task, system

from damt_bench.analysis.published_scores import hash_of_letters
from damt_bench.analysis.result_frames import TABLES, load_results, plot
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.datasets.task_data import HeldOut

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
    assert list(summary["answer_ter"]) == ["", "better", "better", "equal", "better"]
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


def test_an_edited_output_is_never_scored_as_the_systems_own(load, task, tmp_path):
    assert load("summary", [make_record(task, "back")])["bleu"][0] == load("results", [])["bleu"][0]
    outputs = tmp_path / "outputs/de-en/news--medical"
    (outputs / "back.1.txt").write_bytes((outputs / "reference.txt").read_bytes())
    (back,) = load("summary", []).itertuples()
    assert (back.status, math.isnan(back.bleu)) == ("failed", True)
    assert "back.1.txt of the test set was changed" in back.problem
    assert math.isnan(load("ranking", [])["mean_score"][0])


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
    assert "unadapted pretraining none" in printed
    assert "behind unadapted is unknown and unaudited" in printed
    for ending in ("md", "html", "tex", "csv", "ipynb"):
        text = (run / f"report.{ending}").read_text("utf-8")
        assert "unknown and unaudited" in text
        assert "Leaks" not in text


def test_a_report_brings_scores_by_an_older_definition_up_to_date(tmp_path, cli):
    task = make_task(tmp_path / "text", "en-zh", test=["关闭阀门", "启动水泵"])
    record = make_record(task, "unadapted", outputs={"test": ["关上阀门", "启动水泵"]})
    run = make_run(tmp_path / "run", [task], [record]).path
    for name, (new, old) in {
        "manifest.json": ("asian:yes", "asian:no"),
        "results.csv": (",12.5,", ",50.0,"),
    }.items():
        (run / name).write_text((run / name).read_text("utf-8").replace(new, old), "utf-8")
    assert (load_results(run)["ter"][0], load_results(run, "summary")["ter"][0]) == (50, 12.5)
    assert cli("report", run, "--format", "csv").code == 0
    assert load_results(run)["ter"][0] == 12.5


def test_a_test_set_is_known_by_its_letters_however_it_is_tokenised():
    plain, tokenised = ["It's Größe.", "b"], ["It &apos;s Gro\u0308ße .", "b"]
    assert hash_of_letters(plain) == hash_of_letters(tokenised) != hash_of_letters(plain[::-1])


def test_published_scores_stand_beside_ours_on_their_test_set(shared, tmp_path, task, cli):
    sides = (shared / f"corpora/de-en/law/test.{language}" for language in ("de", "en"))
    texts = [Text.write(read_lines(path), path.suffix[1:], tmp_path) for path in sides]
    theirs = replace(task, in_domain="any", in_test=HeldOut(Parallel(*texts)))
    records = [make_record(one, "back", status="failed") for one in (task, theirs)]
    run = make_run(tmp_path / "run", [task, theirs], records).path
    found = load_results(run, "published_here")
    assert found[["task", "bleu"]].to_numpy().tolist() == [
        ["de-en news:any", 45.48],
        ["de-en news:any", 61.09],
    ]
    assert "WMT19 model, with kNN-MT 61.09" in " ".join(
        cli("report", run, "--format", "csv").out.split()
    )
