from dataclasses import replace

import pytest
from made_up_runs import make_record, make_run, make_task, sentences

from damt_bench import check, load_results, plot

PAIRS = ("out-parallel", "in-parallel")


def run_with(path, forgetting):
    """Build systems for a+b and for a alone, and test the former on the other domain c too."""
    alone, b, c = (
        make_task(path / "text", in_domain=name, test=sentences(60, name)) for name in "abc"
    )
    several = {"in_domain": "a+b", "members": ("a", "b")}
    a, b = (replace(task, **several, tested_on=task.in_domain) for task in (alone, b))
    c = replace(c, **several, tested_on="c")
    records = [make_record(task, "unadapted", 0.5) for task in (alone, a, b, c)]
    records.append(make_record(alone, "finetune", 0.05, reads=PAIRS))
    for task, pooled, tagged in ((a, 0.3, 0.15), (b, 0.3, 0.3), (c, 0.5, forgetting)):
        records.append(make_record(task, "finetune", pooled, reads=PAIRS))
        records.append(make_record(task, "tags", tagged, reads=PAIRS))
    wrong = {"domain_label": "wrong", "baseline": "tags", "reads": PAIRS}
    records.append(make_record(a, "tags, wrong label", 0.4, **wrong))
    return make_run(path / "run", [alone, a, b, c], records).path


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_with(tmp_path_factory.mktemp("domains"), 0.7)


def test_the_matrix_has_each_system_on_each_test_set(run, cli):
    answers = (
        load_results(run, "domains").query("label == 'tags'").set_index("test_domain")["answer"]
    )
    assert dict(answers) == {"a": "better", "b": "better", "c": "worse"}
    assert not any(task.endswith("@c") for task in load_results(run, "verdicts")["task"])
    (axes,) = plot(run, "domains").axes
    assert [text.get_text()[-1] for text in axes.texts].count("†") == 1
    printed = cli("report", run, "--format", "md,latex,ipynb").out
    assert "Adapted to a+b" in printed
    wrong_label = printed.partition("With a wrong domain label (de-en news:a+b)\n")[2]
    assert wrong_label.split()[:6] == ["tags,", "wrong", "label", "tags", "a", "worse"]


def test_a_system_that_knows_domains_is_asked_each_question(run):
    found = load_results(run, "domain_questions").query("label != 'finetune'")
    assert {tuple(row) for row in found[["question", "test_domain", "other", "answer"]].values} == {
        ("pooling", "a", "finetune", "better"),
        ("pooling", "b", "finetune", "equal"),
        ("one model for each domain", "a", "finetune", "worse"),
        ("wrong label", "a", "tags", "worse"),
        ("unseen domain", "c", "finetune", "worse"),
    }


def test_harm_on_another_domain_fails_a_check(run, tmp_path):
    failed = check(run_with(tmp_path, 0.9), run).query("not holds")
    assert set(failed["task"]) == {"de-en news:a+b@c"}
