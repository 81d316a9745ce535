from dataclasses import dataclass, replace

from brief_systems import brief_workspace

from damt_bench.methods import Flag, Parallel, Segment, System, Text, Translation, ancestry
from damt_bench.methods.baselines.adapters import ByDomain
from damt_bench.methods.baselines.domain_tags import tagging
from damt_bench.methods.baselines.fuzzy_repair import ShowingMatches, find_matches
from damt_bench.methods.steps.training_steps import train
from damt_bench.testing import fixture_task


@dataclass
class Echo(System):
    """Writes its name, the text and the context."""

    name: str = ""
    save = load = None

    def decode(self, segments, search=None):
        return [Translation("|".join([self.name + one.text, *one.context])) for one in segments]


def texts(system, *segments):
    return [translation.text for translation in system.decode(segments)]


def parallel(pairs, folder):
    sources, targets = zip(*pairs, strict=True)
    return Parallel(Text.write(sources, "de", folder), Text.write(targets, "en", folder))


def test_each_domain_has_its_adapters_and_any_other_the_base_model():
    segments = [Segment("1", "b"), Segment("2", "a"), Segment("3", "c"), Segment("4")]
    several = ByDomain(["a", "b"], [Echo("A"), Echo("B")], Echo("G"))
    assert texts(several, *segments) == ["B1", "A2", "G3", "G4"]
    assert texts(ByDomain(["a"], [Echo("A")], Echo("G")), *segments) == ["G1", "A2", "G3", "A4"]


def test_a_segment_of_no_known_domain_is_flagged():
    segments = [Segment("1", "a"), Segment("2", "A"), Segment("3")]
    for system in (
        ByDomain(["a", "b"], [Echo(), Echo()], Echo()),
        tagging(Echo(), ["a", "b"], None),
    ):
        flags = [translation.flags for translation in system.decode(segments)]
        assert flags == [set(), {Flag.UNKNOWN_DOMAIN}, {Flag.UNKNOWN_DOMAIN}]


def test_each_set_of_adapters_learns_and_is_chosen_on_its_own_domain():
    data = fixture_task()

    def halved(pairs):
        half = len(pairs) // 2
        return replace(pairs, parts=(("a", half), ("b", len(pairs) - half)))

    dev = replace(data.in_dev, pairs=halved(data.in_dev.pairs))
    workspace = brief_workspace(replace(data, in_parallel=halved(data.in_parallel), in_dev=dev))
    steps = ancestry([workspace.system("adapters")])
    first, second = (step.inputs for step in steps if step.function is train)
    assert [*first[1][0].pairs.value, *second[1][0].pairs.value] == list(data.in_parallel)
    assert [*first[3].judge.pairs.value, *second[3].judge.pairs.value] == list(dev.pairs)


def test_every_sentence_gets_its_domains_tag():
    system = tagging(Echo(), ["law", "it"], ("de", "en"))
    line = "Es regnet heute. Wir bleiben hier."
    assert texts(system, Segment(line, "law"), Segment("x", "koran"), Segment("y")) == [
        "Es regnet heute.|law Wir bleiben hier.|law",
        "x",
        "y",
    ]


def test_a_pair_retrieves_neither_itself_nor_its_copy(tmp_path):
    pairs = [("a b c d", "one"), ("a b c d", "one"), ("a b c x", "two"), ("p q r s", "three")]
    assert list(find_matches(parallel(pairs, tmp_path), 0.5)) == ["two", "two", "one", ""]


def test_in_use_the_nearest_target_is_context_and_the_memory_is_declared(tmp_path):
    system = ShowingMatches(Echo(), parallel([("a b c d", "one")], tmp_path), 0.5)
    assert texts(system, Segment("a b c z"), Segment("w x y z"), Segment("")) == [
        "a b c z|one",
        "w x y z",
        "",
    ]
    assert system.holds_memory()


def test_back_and_finetune_is_finetune_over_back():
    workspace = brief_workspace()
    stacked = workspace.system("back+finetune")
    assert stacked.key == workspace.system("finetune", over="back").key
    assert workspace.system("back").key in {step.key for step in ancestry([stacked])}
