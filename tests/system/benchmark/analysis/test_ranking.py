import json
from dataclasses import replace

import pytest
from made_up_runs import make_record, make_run, make_task, sentences
from scipy import stats

from damt_bench import load_results, rank

SHARES = {"unadapted": 0.6, "copy": 0.4, "back": 0.2}


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    text = tmp_path_factory.mktemp("text")
    return [make_task(text, in_domain=f"d{n}", test=sentences(12, n)) for n in range(6)]


def run_of(path, tasks, *more, **terms):
    records = [make_record(task, *entry) for task in tasks for entry in SHARES.items()]
    return make_run(path, tasks, [*records, *more], **terms).path


def test_folders_are_ranked_together_within_tiers(tasks, tmp_path, cli):
    tuned = [make_record(task, "finetune", 0.1, reads=["in-parallel"]) for task in tasks]
    partial = make_record(tasks[0], "lucky", 0.0)
    failed = [
        make_record(it, "ibt", 0.0, status="failed" if it is tasks[5] else "ok") for it in tasks
    ]
    runs = [
        run_of(tmp_path / "a", tasks[:2], *tuned[:2], *failed[:2], partial),
        run_of(tmp_path / "b", tasks[1:], *tuned[1:], *failed[1:]),
    ]
    listed = json.loads(cli("rank", *runs, "--format", "json").out)
    assert [(it["label"], it["mean_rank"], it["tasks"], it["wins"]) for it in listed] == [
        ("back", 1, 6, 6),
        ("copy", 2, 6, 0),
        ("unadapted", 3, 6, 0),
        ("ibt", None, 5, 0),
        ("lucky", None, 1, 0),
        ("finetune", 1, 6, 6),
    ]
    rows = load_results(runs).drop_duplicates(["in_domain", "label"])
    scores = rows.pivot_table("bleu", "in_domain", "label")
    back, copy, unadapted, *_ = listed
    assert back["mean_gain"] == pytest.approx((scores["back"] - scores["unadapted"]).mean())
    assert back["p_tasks"] == pytest.approx(stats.friedmanchisquare(*scores[[*SHARES]].T.values)[1])
    # Demšar's Table 5 has 2.343 for three systems.
    assert back["critical_difference"] == pytest.approx(2.343 * (3 * 4 / 36) ** 0.5, abs=1e-3)
    assert (copy["behind"], unadapted["behind"]) == (False, True)
    assert list(rank(runs, "ter")["label"][:3]) == ["back", "copy", "unadapted"]
    assert "lucky is not ranked" in cli("rank", *runs, "--format", "md").out
    assert r"\label{tab:ranking}" in cli("rank", *runs, "--format", "latex").out
    assert "mean rank" in cli("report", runs[0], "--format", "csv").out


def test_runs_that_do_not_compare_are_refused(tasks, tmp_path, cli):
    first, task = run_of(tmp_path / "first", tasks[:1]), tasks[0]
    other_test = replace(task, in_test=tasks[1].in_test)
    others = {
        "unequal terms: preset": run_of(tmp_path / "a", tasks[1:2], preset="base"),
        "another test set": run_of(tmp_path / "b", [other_test]),
        "other code": make_run(tmp_path / "c", [task], [make_record(task, "back", key="x")]).path,
        "different systems": make_run(
            tmp_path / "d", [tasks[1]], [make_record(tasks[1], "back", options={"noise": True})]
        ).path,
    }
    for message, other in others.items():
        outcome = cli("rank", first, other)
        assert (outcome.code, message in outcome.err) == (2, True), outcome.err
    assert "Did you mean 'bleu'" in cli("rank", first, "--metric", "blue").err


def test_the_signature_covers_options_and_a_collapse_is_marked(tasks, tmp_path, cli):
    def signature(name, *more, **settings):
        run = run_of(tmp_path / name, tasks[:1], *more, settings=settings)
        return rank(run).attrs["signature"]

    task = tasks[0]
    signatures = [
        signature("a", make_record(task, "ibt", 0.9, status="collapsed")),
        signature("b", make_record(task, "ibt", options={"rounds": 2})),
        signature("c", make_record(task, "ibt", options={"rounds": 3})),
        signature("d", make_record(task, "ibt"), study={"options": {"under": {"k": 1}}}),
    ]
    assert len(set(signatures)) == 4
    assert signature("e") == signatures[0]
    assert "ibt (collapsed)" in cli("rank", tmp_path / "a").out
