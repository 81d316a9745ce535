"""The methods that change the source or the model, or that start from another method."""

from step_arguments import arguments

from damt_bench.base.segments import Segment
from damt_bench.methods.baselines import adapters, finetune, fuzzy_repair
from damt_bench.methods.baselines.domain_tags import DomainTagging
from mechanisms.registry import mechanism, replaced


@mechanism("back+finetune", off=replaced(finetune, "weights_of", lambda *_: None))
def fine_tunes_the_back_translated_model(it):
    assert it.lessons == {"Translate in-parallel"}
    assert any(step.label.startswith("back-translate") for step in it.steps)
    assert (
        arguments(it.training)["start"].step.key
        != arguments(it.others["finetune"].training)["start"].step.key
    )
    assert min(it.gain("same"), it.gain("shifted")) > 0.5


@mechanism(
    "adapters",
    off=replaced(adapters, "_adapted", lambda layer, _, output: output + 0 * layer.adapter(output)),
)
def learns_the_domain_with_the_model_frozen(it):
    (adapted,) = it.system.systems
    assert not any(
        change.any() for change in it.changes_from("unadapted", adapted.backbone).values()
    )
    assert it.gain("shifted") > 0.3
    elsewhere = [Segment(line, "another") for line in it.data.in_test.pairs.source]
    outputs = [translation.text for translation in it.system.decode(elsewhere)]
    assert it.recall("shifted", outputs) < 0.2


@mechanism("domain-tags", off=replaced(DomainTagging, "_tagged", lambda _, segment: segment))
def translates_by_the_tag(it):
    elsewhere = [Segment(line, "another") for line in it.data.in_test.pairs.source]
    untagged = [translation.text for translation in it.system.decode(elsewhere)]
    assert it.recall("shifted") > it.recall("shifted", untagged) + 0.2


@mechanism("fuzzy-repair", off=replaced(fuzzy_repair._Matcher, "nearest_target", lambda *_: ""))
def is_shown_another_pairs_target(it):
    pairs = list(it.data.in_parallel)
    matches = list(it.value_of(fuzzy_repair.find_matches))
    assert sum(map(bool, matches)) / len(pairs) > 0.2
    assert all(match != target for match, (_, target) in zip(matches, pairs, strict=True))
    assert any(example.source.endswith(tuple(filter(None, matches))) for example in it.examples)
    assert it.gain("shifted") > 0.3
