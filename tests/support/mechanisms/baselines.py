"""Floors, controls, ceilings and the methods that read in-domain pairs."""

from dataclasses import replace

import torch

from damt_bench.methods.baselines import concat, inline_terms, source
from damt_bench.methods.baselines.in_only import InOnly
from damt_bench.methods.engines.neural.decoding.datastore import NeighbourScorer
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.engines.neural.training.retention import Consolidate, Distil
from damt_bench.methods.engines.retrieval.translation_memory import TranslationMemory
from mechanisms.built import NOUNS
from mechanisms.registry import FROZEN, mechanism, replaced, unfed


@mechanism(
    "source", off=replaced(source.Unchanged, "translate", lambda _, lines: [""] * len(lines))
)
def hands_back_its_input(it):
    assert it.outputs == list(it.data.in_test.pairs.source)


@mechanism("unadapted", off=FROZEN)
def knows_only_the_out_domain(it):
    assert it.lessons == {"Translate out-parallel"}
    assert it.recall("general") > 0.7
    assert max(it.recall("new"), it.recall("shifted")) < 0.2


@mechanism("continue", off=FROZEN)
def trains_on_and_learns_nothing_of_the_domain(it):
    assert it.lessons == {"Translate out-parallel"}
    assert any(
        change.any() for change in it.changes_from("unadapted", it.briefly.backbone).values()
    )
    assert it.recall("general") > 0.7
    assert max(it.recall("new"), it.recall("shifted")) < 0.2


@mechanism("finetune", off=FROZEN)
def learns_the_domain_and_forgets_the_rest(it):
    assert it.lessons == {"Translate in-parallel"}
    assert min(it.gain("same"), it.gain("shifted")) > 0.5
    assert it.gain("general") < -0.3


@mechanism("in-only", off=replaced(InOnly, "start", "base"))
def has_never_seen_out_of_domain_pairs(it):
    assert it.lessons == {"Translate in-parallel"}
    assert it.others["unadapted"].training.key not in {step.key for step in it.steps}
    assert it.recall("shifted") > 0.4 > 0.1 > it.recall("general")


@mechanism("supervised", off=FROZEN)
def trains_on_both_halves(it):
    assert it.lessons == {"Translate in-parallel", "Translate in-parallel-all"}
    assert max(len(example.target.split()) for example in it.replay(24).examples) > 128
    assert min(it.gain("same"), it.gain("shifted")) > 0.5


def only_the_first(*corpora):
    return corpora[0]


@mechanism("concat", off=replaced(concat, "concatenate", only_the_first))
def trains_on_each_domain_by_its_size(it):
    assert it.lessons == {"Translate out-parallel", "Translate in-parallel"}
    assert 0.05 < len(it.fed("Translate in-parallel")) / len(it.examples) < 0.25
    assert it.gain("general", over="finetune") > 0.3


@mechanism("mixed-finetune", off=unfed(domain="out"))
def trains_on_the_domains_in_equal_shares(it):
    assert it.lessons == {"Translate out-parallel", "Translate in-parallel"}
    assert 0.3 < len(it.fed("Translate in-parallel")) / len(it.examples) < 0.6
    assert it.gain("same") > 0.3
    assert it.gain("general", over="finetune") > 0.3


@mechanism("lora", off=FROZEN)
def changes_only_matrices_and_by_a_low_rank(it):
    assert it.lessons == {"Translate in-parallel"}
    changes = [change for change in it.changes_from("unadapted").values() if change.any()]
    assert {change.ndim for change in changes} == {2}
    assert max(torch.linalg.matrix_rank(change, rtol=1e-3) for change in changes) <= 16
    assert it.gain("shifted") > 0.5


NO_NEIGHBOURS = replaced(NeighbourScorer, "step", lambda it, last: it._scorer.step(last))


@mechanism("knn", off=NO_NEIGHBOURS)
def retrieves_the_domains_translations(it):
    assert len(it.system.datastore) > sum(len(line.split()) for line in it.data.in_parallel.target)
    assert 0.1 < it.system.weight < 1
    assert it.gain("shifted") > 0.4


@mechanism("finetune+knn", off=NO_NEIGHBOURS)
def searches_the_states_of_the_fine_tuned_model(it):
    assert not any(
        change.any() for change in it.changes_from("finetune", it.system.model.backbone).values()
    )
    # Its pairs have no general noun, so the neighbours alone can give none.
    alone = replace(it.system, weight=1.0).translate(list(it.data.in_test.pairs.source))
    assert it.recall("shifted", alone) > 0.5
    assert alone != it.others["finetune"].outputs
    assert it.recall("general", alone) == 0


@mechanism("dev-finetune", off=FROZEN)
def trains_on_part_of_dev(it):
    assert it.lessons == {"Translate in-dev"}
    assert len({example.target for example in it.examples}) < len(it.data.in_dev.pairs)
    assert any(
        change.any() for change in it.changes_from("unadapted", it.briefly.backbone).values()
    )


def learns_and_forgets_less(it, objective):
    assert it.lessons == {f"{objective} in-parallel"}
    assert it.gain("shifted") > 0.3
    assert it.gain("general", over="finetune") > 0.1


mechanism("distil", off=replaced(Distil, "loss", Translate.loss))(
    lambda it: learns_and_forgets_less(it, "Distil")
)
mechanism("ewc", off=replaced(Consolidate, "loss", Translate.loss))(
    lambda it: learns_and_forgets_less(it, "Consolidate")
)


@mechanism("fuzzy-match", off=replaced(TranslationMemory, "best", lambda *_: None))
def answers_from_the_memory_where_that_pays(it):
    sources, targets = zip(*list(it.data.in_parallel)[:20], strict=True)
    assert it.system.translate(sources) == list(targets)
    assert it.gain("general") > -0.3


@mechanism("memory-only", off=replaced(TranslationMemory, "best", lambda *_: None))
def answers_from_the_memory_and_translates_nothing(it):
    sources, targets = zip(*list(it.data.in_parallel)[:20], strict=True)
    assert it.system.translate([*sources, "quite unheard of"]) == [*targets, "quite unheard of"]


@mechanism("inline-terms", off=replaced(inline_terms, "annotated", lambda line, *_: line))
def is_given_the_glossarys_translations(it):
    assert it.lessons == {"Translate one side of in-parallel"}
    given = {word for example in it.examples for word in example.source.split()}
    assert all(word.en in given and word.de not in given for word in NOUNS["new"])
    assert it.recall("new") > 0.5
