"""Run as a script with the shared folder, this prints the rates in docs/statistics.md."""

import random
import re
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from made_up_runs import make_record, make_run, make_task, sentences, spoiled, system

from damt_bench import load_results
from damt_bench.base.cost import Cost
from damt_bench.planning.presets import default_backbone

PAIRS = ("out-parallel", "in-parallel")


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return make_task(tmp_path_factory.mktemp("text"), test=sentences(200, 1))


@pytest.fixture
def verdicts(tmp_path, task):
    def found(*records, **terms):
        run = make_run(tmp_path, [task], [system(task, "unadapted", 0.7, 0.7), *records], **terms)
        table = load_results(run.path, "verdicts")
        assert all(len(re.findall(r"\.(?: |$)", text)) <= 3 for text in table["advice"])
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
    assert verdict.command == ""
    assert re.match(r"Use back\. .* gain over unadapted is \+\d+\.\d BLEU", verdict.text)


def test_no_model_is_recommended_over_a_memory_that_beats_it(verdicts, task):
    memory = system(task, "memory-only", 0.05, 0.05, reads=["in-parallel"], role="floor")
    (verdict,) = verdicts(system(task, "finetune", 0.5, 0.5, reads=PAIRS), memory)
    assert (verdict.answer, verdict.system) == ("use", "memory-only")


def test_one_seed_cannot_settle_a_lead_and_a_system_far_behind_is_not_offered(verdicts, task):
    (verdict,) = verdicts(system(task, "back", 0.3, 0.3), system(task, "ibt", 0.34, 0.34))
    assert (verdict.answer, verdict.system, verdict.others) == ("undecided", "back", "")
    assert re.match(
        "Undecided: back leads ibt by .* which another seed could reverse", verdict.text
    )
    assert "seeds 1,2,3" in verdict.text


def test_close_systems_are_offered_and_the_unadapted_one_far_behind_is_not(verdicts, task):
    records = [*seeds(task, "ibt", 0.2, 0.5), *seeds(task, "back", 0.21, 0.5)]
    (verdict,) = verdicts(*records, system(task, "unadapted", 0.7, 0.7, seed=2))
    assert verdict.answer == "either"
    assert re.match("Use (ibt or back|back or ibt):", verdict.text)


def test_a_size_just_below_the_unadapted_system_is_not_offered(verdicts, task):
    lines = spoiled(task.in_test.pairs.target, 0.7)
    point = {"size": 50, "varied": "in-parallel", "reads": PAIRS}
    (verdict,) = verdicts(system(task, "finetune", 0.7, [*[""] * 5, *lines[5:]], **point))
    assert (verdict.system, verdict.others) == ("unadapted", "")


def test_two_seeds_name_a_winner_that_one_seed_would(verdicts, task):
    (verdict,) = verdicts(
        *seeds(task, "back", 0.3, 0.36), system(task, "unadapted", 0.7, 0.7, seed=2)
    )
    assert (verdict.answer, verdict.system) == ("use", "back")


@pytest.mark.parametrize(
    ("systems", "start"), [(3, "Use m0 or m1 or m2:"), (4, "Undecided among 4")]
)
def test_more_than_three_candidates_are_undecided(verdicts, task, systems, start):
    (verdict,) = verdicts(*(system(task, f"m{n}", 0.3, 0.3) for n in range(systems)))
    assert verdict.text.startswith(start)
    assert "To settle it" in verdict.text


def test_systems_that_are_shown_to_be_equal_need_no_further_run(verdicts, task):
    (verdict,) = verdicts(*seeds(task, "back", 0.2, 0.3, 0.4), *seeds(task, "ibt", 0.2, 0.3, 0.4))
    assert verdict.text.startswith("Use back or ibt: back and ibt are equal within 1 BLEU.")
    assert "settle" not in verdict.text


@pytest.mark.parametrize(
    ("slow", "fast", "said"),
    [
        (Cost(9, 99, "cpu"), Cost(99, 9, "cpu"), "(9.0 s against 99 s of processor time)"),
        (Cost(999, 58, "cpu"), Cost(57, 57, "cpu"), None),
        (Cost(3, 3, "cpu"), Cost(1, 1, "cpu"), None),
        (Cost(99, 99, "cpu"), Cost(9, 9, "H100"), None),
    ],
)
def test_only_a_clear_difference_in_like_costs_is_named(verdicts, task, slow, fast, said):
    costs = {"back": slow, "ibt": fast}
    (verdict,) = verdicts(*(system(task, name, 0.3, 0.3, training=costs[name]) for name in costs))
    assert (
        f"ibt is cheaper to train {said}" in verdict.text if said else "cheap" not in verdict.text
    )


@pytest.mark.parametrize(("share", "answer"), [(0.5, "source"), (0.4, "source"), (0.1, "use")])
def test_a_system_must_beat_the_source_to_be_recommended(verdicts, task, share, answer):
    (verdict,) = verdicts(system(task, "source", 0.4, 0.4), system(task, "ibt", share, share))
    assert verdict.answer == answer
    assert ("backbone that already translates" in verdict.text) == (answer == "source")


@pytest.mark.parametrize(
    ("backbone", "answer"),
    [
        (default_backbone("quick"), "use"),
        ("encoder:unmeasured", "undecided"),
        ("transformer", "undecided"),
    ],
)
def test_the_lead_that_one_seed_settles_depends_on_the_backbone(verdicts, task, backbone, answer):
    shares = {"back": 0.3, "ibt": 0.38}
    rows = [system(task, name, it, it, backbone=backbone) for name, it in shares.items()]
    assert verdicts(*rows)[0].answer == answer


def test_seeds_settle_a_steady_lead_but_not_an_unsteady_one(verdicts, task):
    rival = seeds(task, "ibt", 0.34, 0.341, 0.342)
    assert verdicts(*rival, *seeds(task, "back", 0.3, 0.301, 0.302))[0].answer == "use"
    (verdict,) = verdicts(*seeds(task, "back", 0.1, 0.35, 0.4, key="other"))
    assert "the noise of training" in verdict.text
    assert "seeds 1,2,3,4,5,6" in verdict.text


def test_a_system_that_leads_only_on_dev_leaves_it_undecided(verdicts, task):
    (verdict,) = verdicts(system(task, "back", 0.5, 0.05), system(task, "ibt", 0.05, 0.5))
    assert verdict.text.startswith("Undecided: back leads on test, but ibt on dev")


def test_a_system_trained_on_dev_has_pairs_and_its_dev_score_casts_no_doubt(verdicts, task):
    rival = system(task, "any-label", 0.05, 0.5, in_pairs_from=["in-dev"])
    found = verdicts(system(task, "back", 0.5, 0.05), rival)
    assert [(row.tier, row.answer, row.system) for row in found] == [
        ("no in-domain pairs", "use", "back"),
        ("in-domain pairs", "use", "back"),
    ]


def test_the_verdict_goes_by_the_primary_metric_and_says_when_others_disagree(
    verdicts, task, tmp_path, cli
):
    misspelt = [re.sub(r"(\S+) (\S+)", r"\1\2", line) for line in task.in_test.pairs.target]
    records = [system(task, "back", 0.45, 0.45), system(task, "ibt", 0.45, misspelt)]
    (verdict,) = verdicts(*records, settings={"study": {"primary": "chrf"}})
    assert re.match(r"Use ibt\. It leads back by \S+ chrF2", verdict.text)
    assert "with ibt ahead on chrF2 and back on BLEU" in verdict.text
    assert list(load_results(tmp_path, "ranking")["label"][:2]) == ["ibt", "back"]
    assert list(load_results(tmp_path, "verdicts", metric="bleu")["system"]) == ["back"]
    printed = " ".join(cli("report", tmp_path, "--primary", "ter", "--format", "csv").out.split())
    assert re.search(r"TER gain p BLEU chrF2 -+ Without in-domain pairs back .* -\d", printed)
    assert re.search(r"Use back\. It leads unadapted by \S+ TER", printed)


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


def test_each_tier_has_a_row_and_a_report_gives_one_answer_once(verdicts, task, tmp_path, cli):
    records = [system(task, "back", 0.05, 0.05), system(task, "finetune", 0.8, 0.8, reads=PAIRS)]
    assert [row.tier for row in verdicts(*records)] == ["no in-domain pairs", "in-domain pairs"]
    printed = cli("report", tmp_path, "--format", "csv").out
    assert re.findall("Verdict .*?:", printed) == ["Verdict with or without in-domain pairs:"]


def test_a_tiny_test_set_is_too_little_data(tmp_path):
    tiny = make_task(tmp_path / "text", test=sentences(9, 1))
    records = [make_record(tiny, "unadapted", 0.9), make_record(tiny, "back", 0)]
    run = make_run(tmp_path / "run", [tiny], records).path
    assert load_results(run, "verdicts")["answer"][0] == "too little data"


def test_a_curve_says_how_much_is_enough_and_where_pairs_pass_text(verdicts, task, tmp_path):
    references, points = list(task.in_test.pairs.target), []
    for size, share in {0: 0.7, 10: 0.4, 100: 0.1, 1000: 0.1}.items():
        varied = {"size": size, "varied": "in-parallel", "size_words": 7 * size, "reads": PAIRS}
        lines = spoiled(references, share)
        if size == 1000:
            wrong = next(n for n, line in enumerate(lines) if line != references[n])
            lines[wrong] = references[wrong]
        points.append(system(task, "finetune", share, lines, **varied))
    found = verdicts(system(task, "back", 0.4, 0.4), *points, vary="in-parallel")
    assert found[-1].system == "finetune @ 100"
    (answer,) = load_results(tmp_path, "curve_answers").itertuples()
    assert (answer.enough, answer.passes_at, answer.rival) == (100, 100, "back")
    assert "needs only 100 pairs (700 words)" in answer.text
    curve = load_results(tmp_path, "curve").query("label == 'finetune'")
    assert list(curve["step_gain"][1:]) == pytest.approx(list(curve["bleu"].diff()[1:]))
    assert list(curve["step_p"][1:] < 0.05) == [True, True, False]
    assert ((curve["bleu_paired_low"] >= 0) & (curve["bleu_paired_high"] <= 100)).all()


def points(task, shares):
    """A curve of `finetune`, from each size's share of spoiled words in each seed."""
    return [
        point
        for size, of_seeds in shares.items()
        for point in seeds(
            task, "finetune", *of_seeds, size=size, varied="in-parallel", reads=PAIRS
        )
    ]


@pytest.mark.parametrize(
    ("shares", "answer", "enough"),
    [
        ({50: (0.65, 0.35), 400: (0.35, 0.2), 950: (0.05, 0.1)}, "undecided", 950),
        ({50: (0.5,), 950: (0.1,)}, "more helps", 950),
        ({50: (0.1, 0.14), 950: (0.12, 0.1)}, "undecided", 950),
        ({50: (0.8,), 950: (0.75,)}, "no gain", None),
        ({0: (0.7,), 50: (0.8,), 950: (0.7,)}, "no gain", None),
    ],
)
def test_a_smaller_size_is_not_enough_for_want_of_evidence(
    verdicts, task, tmp_path, shares, answer, enough
):
    verdicts(*points(task, shares), vary="in-parallel")
    (found,) = load_results(tmp_path, "curve_answers").itertuples()
    assert (found.answer, found.enough) == (answer, enough)
    assert list(load_results(tmp_path, "curve").query("enough")["size"]) == (
        [enough] if enough else []
    )


def simulated_verdicts(shared, folder, seed_count, trials, lift=0.0):
    """Return each trial's answer and choice, between the methods a and b.

    Each training takes its own share of the sentences from a good system and a poor one, so a seed
    moves BLEU by about 3, as it does on the starter suite. The methods are equal, except that b
    takes the share `lift` of its sentences from the reference.
    """
    names = ["reference.de", "newstest2017.KIT.4950.en-de", "newstest2017.online-F.0.en-de"]
    references, good, poor = (
        (shared / "oracles/wmt17" / name).read_text("utf-8").split("\n")[:200] for name in names
    )
    task, chance, found = make_task(folder / "text", test=references), random.Random(1), []
    for trial in range(trials):
        records = []
        for label, seed in [(label, seed) for label in "ab" for seed in range(seed_count)]:
            share = chance.random()
            lines = [both[chance.random() < share] for both in zip(good, poor, strict=True)]
            if label == "b":
                lifted = int(lift * len(lines))
                lines[:lifted] = references[:lifted]
            records.append(make_record(task, label, seed=seed, outputs={"test": lines}))
        run = make_run(folder / f"{seed_count}-{lift}-{trial}", [task], records).path
        (verdict,) = load_results(run, "verdicts").itertuples()
        found.append((verdict.answer, verdict.system))
    return found


def test_between_equal_methods_one_winner_is_seldom_named(shared, tmp_path):
    answers = [answer for answer, _ in simulated_verdicts(shared, tmp_path, 1, trials=10)]
    assert answers.count("use") <= 1


@pytest.mark.parametrize("seed_count", [1, 2])
def test_a_clear_winner_is_named(shared, tmp_path, seed_count):
    found = simulated_verdicts(shared, tmp_path, seed_count, trials=5, lift=0.3)
    assert found == [("use", "b")] * 5


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for lift, count in ((0.0, 1), (0.0, 3), (0.3, 1), (0.3, 2)):
            found = simulated_verdicts(Path(sys.argv[1]), Path(scratch), count, 30, lift)
            named = [name for answer, name in found if answer == "use"]
            bleu = load_results([*Path(scratch).glob(f"{count}-{lift}-*")]).groupby("label")["bleu"]
            print(f"{count} seeds, BLEU {bleu.mean().round(1).to_dict()}:", Counter(named), "of 30")
