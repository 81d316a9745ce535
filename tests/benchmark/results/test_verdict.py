import random
import re
import shlex
from dataclasses import replace

import pytest
from made_up_runs import make_record, make_run, make_task, sentences, spoiled, system

from damt_bench import load_results
from damt_bench.api import plan_study

PAIRS = ("out-parallel", "in-parallel")


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return make_task(tmp_path_factory.mktemp("text"), test=sentences(200, 1))


@pytest.fixture
def verdicts(tmp_path, task):
    def found(*records, **terms):
        run = make_run(tmp_path, [task], [system(task, "unadapted", 0.7, 0.7), *records], **terms)
        table = load_results(run.path, "verdicts")
        assert all(len(re.findall(r"\.(?: |$)", text)) <= 3 for text in table["text"])
        return list(table.itertuples())

    return found


def seeds(task, label, *shares, **fields):
    return [system(task, label, it, it, seed=n, **fields) for n, it in enumerate(shares, 1)]


def test_a_lead_beyond_all_noise_names_one_system_and_its_gain(verdicts, task):
    ignored = [
        system(task, "ceiling", 0.0, 0.0, reads=["in-parallel-all"]),
        system(task, "broken", 0.0, 0.0, status="collapsed"),
    ]
    (verdict,) = verdicts(
        system(task, "back", 0.05, 0.05), system(task, "copy", 0.6, 0.6), *ignored
    )
    assert (verdict.answer, verdict.system) == ("use", "back")
    assert re.match(r"Use back\. .* gain over unadapted is \+\d+\.\d BLEU", verdict.text)


def test_one_seed_cannot_settle_a_lead_that_the_test_set_finds(verdicts, task):
    (verdict,) = verdicts(system(task, "back", 0.3, 0.3, 99), system(task, "ibt", 0.34, 0.34, 9))
    assert verdict.text.startswith("Use back or ibt: back leads by")
    assert "another seed could reverse; ibt is cheaper (9.0 s against 99 s)" in verdict.text
    command = shlex.split(verdict.text.split("`")[1])
    assert command[:4] == ["damt-bench", "run", "--methods", "back,ibt"]
    assert command[command.index("--seeds") + 1] == "1,2,3"


@pytest.mark.parametrize(
    ("systems", "last"), [(3, "m."), (4, "m. or m."), (5, "m. or one of 2 more")]
)
def test_many_equal_systems_are_counted_and_not_named(verdicts, task, systems, last):
    (verdict,) = verdicts(*(system(task, f"m{it}", 0.3, 0.3) for it in range(systems)))
    assert re.match(f"Use m. or m. or {last}:", verdict.text)


def test_seeds_settle_a_steady_lead_but_not_an_unsteady_one(verdicts, task):
    rival = seeds(task, "ibt", 0.34, 0.341, 0.342)
    assert verdicts(*rival, *seeds(task, "back", 0.3, 0.301, 0.302))[0].answer == "use"
    (verdict,) = verdicts(*seeds(task, "back", 0.1, 0.35, 0.4, key="other"))
    assert "within the noise of training" in verdict.text
    assert "--seeds 1,2,3,4,5,6" in verdict.text


def test_a_system_that_leads_only_on_dev_is_never_named_alone(verdicts, task):
    (verdict,) = verdicts(system(task, "back", 0.5, 0.05), system(task, "ibt", 0.05, 0.5))
    assert verdict.text.startswith("Use back or ibt: back leads on test, but ibt on dev")


@pytest.mark.parametrize(
    ("method", "options"), [("dev-finetune", {}), ("knn", {"knn.over": "dev-finetune"})]
)
def test_the_dev_score_of_a_system_trained_on_dev_casts_no_doubt(method, options, verdicts, task):
    plan = plan_study(None, {"methods": method, "suite": "fixture"}, options, [])
    rival = system(task, "any-label", 0.05, 0.5, notes=plan.systems[-1].record.notes)
    (verdict,) = verdicts(system(task, "back", 0.5, 0.05), rival)
    assert verdict.text.startswith("Use back.")


def test_it_says_when_the_metrics_disagree(verdicts, task):
    misspelt = [re.sub(r"(\S+) (\S+)", r"\1\2", line) for line in task.in_test.pairs.target]
    rival = system(task, "ibt", 0.45, misspelt)
    (verdict,) = verdicts(system(task, "back", 0.45, 0.45), rival)
    assert "metrics disagree, with back ahead on BLEU and ibt on chrF2" in verdict.text


@pytest.mark.parametrize(("spoilage", "lost"), [(0.1, False), (0.8, True)])
def test_it_says_when_the_out_domain_is_lost(tmp_path, task, spoilage, lost):
    def with_out(record, share):
        out = {"out-test": spoiled(task.out_test.pairs.target, share)}
        return replace(record, outputs={**record.outputs, **out})

    records = [
        with_out(system(task, "unadapted", 0.7, 0.7), 0.1),
        with_out(system(task, "back", 0.1, 0.1), spoilage),
    ]
    (text,) = load_results(make_run(tmp_path, [task], records).path, "verdicts")["text"]
    assert ("the out domain is lost" in text) == lost


def test_one_answer_for_both_tiers_appears_once(verdicts, task):
    back = system(task, "back", 0.05, 0.05)
    (both,) = verdicts(back, system(task, "finetune", 0.6, 0.6, reads=PAIRS))
    assert (both.tier, both.system) == ("with or without in-domain pairs", "back")
    assert len(verdicts(system(task, "lora", 0.0, 0.0, reads=PAIRS))) == 2


def test_a_tiny_test_set_is_too_little_data(tmp_path):
    tiny = make_task(tmp_path / "text", test=sentences(9, 1))
    records = [make_record(tiny, "unadapted", 0.9), make_record(tiny, "back", 0)]
    run = make_run(tmp_path / "run", [tiny], records).path
    assert load_results(run, "verdicts")["answer"][0] == "too little data"


def test_a_curve_says_how_much_is_enough_and_where_pairs_pass_text(verdicts, task, tmp_path):
    references, points = list(task.in_test.pairs.target), []
    for size, share in {0: 0.7, 10: 0.4, 100: 0.1, 1000: 0.099}.items():
        varied = {"size": size, "varied": "in-parallel", "size_words": 7 * size, "reads": PAIRS}
        points.append(system(task, "finetune", share, spoiled(references, share), **varied))
    found = verdicts(system(task, "back", 0.4, 0.4), *points, vary="in-parallel")
    assert found[-1].system == "finetune @ 100"
    (answer,) = load_results(tmp_path, "curve_answers").itertuples()
    assert (answer.enough, answer.passes_at, answer.rival) == (100, 100, "back")
    assert "needs only 100 pairs (700 words)" in answer.text
    curve = load_results(tmp_path, "curve").query("label == 'finetune'")
    assert list(curve["step_gain"][1:]) == pytest.approx(list(curve["bleu"].diff()[1:]))
    assert list(curve["step_p"][1:] < 0.05) == [True, True, False]
    assert ((curve["bleu_paired_low"] >= 0) & (curve["bleu_paired_high"] <= 100)).all()


def one_winner_rate(shared, folder, seed_count, trials):
    """Each training takes its own share of the sentences from a good system and a poor one.

    So two methods are equal, and a seed moves BLEU by about 3, as it does on the starter suite.
    """
    names = ["reference.de", "newstest2017.KIT.4950.en-de", "newstest2017.online-F.0.en-de"]
    references, good, poor = (
        (shared / "oracles/wmt17" / name).read_text("utf-8").split("\n")[:200] for name in names
    )
    task, chance, alone = make_task(folder / "text", test=references), random.Random(1), 0
    for trial in range(trials):
        records = []
        for label, seed in [(label, seed) for label in "ab" for seed in range(seed_count)]:
            share = chance.random()
            lines = [it[chance.random() < share] for it in zip(good, poor, strict=True)]
            records.append(make_record(task, label, seed=seed, outputs={"test": lines}))
        run = make_run(folder / f"{seed_count}-{trial}", [task], records).path
        alone += load_results(run, "verdicts")["answer"][0] == "use"
    return alone / trials


def test_between_equal_methods_one_winner_is_seldom_named(shared, tmp_path):
    assert one_winner_rate(shared, tmp_path, 1, trials=10) <= 0.1
