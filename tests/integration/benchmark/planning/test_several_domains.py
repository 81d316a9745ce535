"""One system for several in domains, and scores on further domains."""

import itertools
import random

import pandas as pd
import pytest
from plugin_files import fresh_registry

import damt_bench
from damt_bench.api import plan_study
from damt_bench.datasets.suites.in_memory import write_suite
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.core.step import ancestry
from damt_bench.planning.asked_study import asked_study

PLUGIN = """
from damt_bench.base.segments import Translation
from damt_bench.methods import Method, Resource, System, load_value, register, save_value


class Lookup(System):
    def __init__(self, pairs, by_domain):
        self.pairs, self.by_domain, self.words = pairs, by_domain, {}
        labels = [name for name, count in pairs.parts for _ in range(count)]
        for label, (source, target) in zip(labels, pairs, strict=True):
            known = self.words.setdefault(label if by_domain else None, {})
            known.update(zip(source.split(), target.split()))

    def decode(self, segments, search=None):
        return [self.translated(each.text, self.words.get(each.domain, {})) for each in segments]

    def translated(self, text, known):
        return Translation(" ".join(known.get(word, word) for word in text.split()))

    def save(self, folder):
        save_value([self.pairs, self.by_domain], folder)

    @classmethod
    def load(cls, folder):
        return cls(*load_value(folder))


@register
class Pooled(Method):
    name = "pooled"
    reads = {Resource.IN_PARALLEL}
    baseline = unadapted = "source"

    def build(self, task, workspace):
        return workspace.step(Lookup, task.in_parallel, self.knows_domains, seeded=False)


@register
class Labelled(Pooled):
    name = "labelled"
    knows_domains = True
"""
WORDS = ["".join(letters) for letters in itertools.product("bdfg", "aeiou", "lm")]


def domain(name):
    """All domains have the same source words, and each has its own translations of them."""
    draw = random.Random(name)
    lines = [draw.sample(WORDS, 7) for _ in range(130)]
    pairs = [(" ".join(line), " ".join(word + name for word in line)) for line in lines]
    return {"train": pairs[:100], "dev": pairs[100:110], "test": pairs[110:]}


@pytest.fixture
def suite(tmp_path):
    data = {name: domain(name) for name in ("law", "med", "news", "web")}
    data["law"]["train"] += [data["news"]["test"][0], data["med"]["test"][0]]
    return write_suite(data, Pair("de", "en"), tmp_path / "suite")


def plan(suite, domains, test_domains=None, methods="finetune"):
    given = {"suite": suite, "preset": "smoke", "methods": methods, "domains": domains}
    return plan_study(
        asked_study(None, given, {"test_domains": test_domains} if test_domains else {}, [])
    )


def test_a_method_that_knows_no_domains_trains_once_on_all_of_them(suite):
    made = plan(suite, "web:law+med")
    first, second = (planned for planned in made.systems if planned.record.label == "finetune")
    assert (first.record.test_domain, second.record.test_domain) == ("law", "med")
    assert first.system.key == second.system.key
    assert first.data.in_parallel.parts == (("law", 101), ("med", 100))
    assert first.data.in_dev.pairs.parts == (("law", 10), ("med", 10))
    assert list(second.tested.in_test.pairs) == domain("med")["test"]


@pytest.mark.parametrize(("test_domains", "kept"), [(None, 102), ("news", 101), ("news,med", 100)])
def test_training_text_is_audited_against_every_test_set(suite, test_domains, kept):
    task = plan(suite, "web:law", test_domains).tasks[0]
    assert len(task.in_parallel) == kept
    assert task.audit["leaks"]["in-parallel"]["exact"] == 102 - kept


def test_each_domain_counts_its_own_test_lines_that_were_in_the_memory(tmp_path):
    data = {name: domain(name) for name in ("law", "med", "news", "web")}
    data["law"]["train"] += data["law"]["test"][:3]
    data["med"]["train"] += data["med"]["test"][:1]
    tasks = plan(write_suite(data, Pair("de", "en"), tmp_path), "web:law+med", "news").tasks
    counts = {task.test_domain: task.audit["test_in_memory"] for task in tasks}
    assert counts == {"law": 3, "med": 1, "news": 0}


def test_a_further_domain_adds_no_training(suite):
    def trainings(made):
        return {step.key for step in ancestry(planned.system for planned in made.systems)}

    assert trainings(plan(suite, "web:med", "news+med")) == trainings(plan(suite, "web:med"))


@pytest.mark.parametrize(
    ("domains", "test_domains", "said"),
    [("web:law", "nwes", "Did you mean 'news'"), ("med:law+med", None, "'med' is the in domain")],
)
def test_a_faulty_domain_is_refused(suite, domains, test_domains, said):
    with pytest.raises(damt_bench.InputError, match=said):
        plan(suite, domains, test_domains)


def test_labels_reach_a_method_that_knows_domains_on_a_task_with_no_out_domain(suite, tmp_path):
    (tmp_path / "lookup.py").write_text(PLUGIN, "utf-8")
    run = tmp_path / "run"
    with fresh_registry():
        for _ in range(2):  # The second run finds nothing stale.
            results = damt_bench.run(
                suite=suite,
                domains="none:law+med",
                methods="pooled,labelled",
                settings={"test_domains": "news"},
                plugins=tmp_path / "lookup.py",
                jobs=0,
                out=run,
            )
    bleu = results.set_index(["label", "test_domain"])["bleu"].round()
    assert len(bleu) == 6
    assert list(bleu["labelled"]) == [100, 100]
    assert list(bleu["pooled"]) == [0, 100]
    others = pd.read_csv(run / "other-domains.csv").set_index(["label", "test_domain"])["bleu"]
    probes = itertools.product(["labelled, no label", "labelled, wrong label"], ["law", "med"])
    unseen = itertools.product(["source", "pooled", "labelled"], ["news"])
    assert others.round().to_dict() == dict.fromkeys([*probes, *unseen], 0)
    assert len(list(run.glob("systems/*/*/*"))) == 3
    assert not (run / "set-aside").exists()
