"""The methods that adapt with in-domain monolingual text."""

from dataclasses import replace

from damt_bench.datasets.suites.fixture import PAIR, lexicon
from damt_bench.methods.engines.lexicon.lexicon import Lexicon
from damt_bench.methods.engines.neural.training.back_translation import BackTranslate
from damt_bench.methods.engines.neural.training.objectives import Denoise
from damt_bench.methods.monolingual.dafe import RouteVectors
from damt_bench.methods.monolingual.tagged_back import TaggedBack
from mechanisms.built import NOUNS
from mechanisms.registry import mechanism, replaced, unfed

OUT, SYNTHETIC = "Translate out-parallel", "Translate in-mono-target"
MULTITASK = {OUT, "Denoise in-mono-target", "Denoise out-mono-target"}
IBT = {
    f"{kind} in-mono-{side}"
    for kind in ("Denoise", "BackTranslate")
    for side in ("source", "target")
}


def share_translated(examples, pair=PAIR):
    """Of the targets' words that both domains have, how many have their translation as a source."""
    own = {getattr(word, pair.target) for words in NOUNS.values() for word in words}
    known = {new: old for old, new in lexicon(pair).items() if new != old and new not in own}
    found = [
        known[word] in example.source.split()
        for example in examples
        for word in example.target.split()
        if word in known
    ]
    return sum(found) / max(len(found), 1)


@mechanism("copy", off=unfed())
def learns_to_copy_the_domains_words(it):
    assert it.lessons == {OUT, SYNTHETIC}
    # The noise shuffles, drops and blanks words, but brings in no others.
    assert all({*each.source.split()} <= {*each.target.split()} for each in it.fed(SYNTHETIC))
    # Dev may prefer the starting weights, so these are the last ones.
    trained = replace(it.system, backbone=it.replay(60).backbone)
    copies = trained.translate(list(it.data.in_test.pairs.target))
    assert it.recall("same", copies) > 0.3


@mechanism("back", off=unfed())
def trains_on_back_translations(it):
    assert it.lessons == {OUT, SYNTHETIC}
    assert share_translated(it.fed(SYNTHETIC)) > 0.6
    assert not any(example.is_tagged for example in it.examples)


@mechanism("tagged-back", off=replaced(TaggedBack, "tag", None))
def tags_the_back_translations_alone(it):
    assert it.lessons == {OUT, SYNTHETIC}
    assert share_translated(it.fed(SYNTHETIC)) > 0.6
    assert [example for example in it.examples if example.is_tagged] == it.fed(SYNTHETIC)


@mechanism("dali", off=replaced(Lexicon, "into_source", lambda _, line: line))
def translates_by_a_lexicon_that_has_the_domains_words(it):
    assert it.lessons == {OUT, SYNTHETIC}
    assert share_translated(it.fed(SYNTHETIC)) > 0.6
    induced = {entry[:2] for entry in it.system.lexicon.entries}
    assert len(induced & set(NOUNS["new"])) >= 2


@mechanism("multitask", off=unfed(Denoise))
def denoises_both_domains(it):
    assert it.lessons == MULTITASK
    assert any(each.source != each.target for each in it.fed("Denoise in-mono-target"))


@mechanism("dafe", off=replaced(RouteVectors, "before", lambda *_: None))
def learns_a_vector_for_each_domain_and_task(it):
    assert it.lessons == MULTITASK
    vectors = it.briefly.backbone.model.route_vectors
    assert vectors is not None
    assert (vectors[:, 0] != vectors[:, 1]).any(dim=-1).all()
    assert it.system.route.domain == "in"


def back_translates_both_ways(it, *further):
    assert it.lessons == {*IBT, *further}
    assert share_translated(it.fed("BackTranslate in-mono-target")) > 0.5
    assert share_translated(it.fed("BackTranslate in-mono-source"), PAIR.reversed()) > 0.5


mechanism("ibt", off=unfed(BackTranslate))(back_translates_both_ways)
mechanism("ibt+back", off=unfed())(lambda built: back_translates_both_ways(built, SYNTHETIC))
mechanism("ibt+src", off=unfed(domain="out"))(lambda built: back_translates_both_ways(built, OUT))
mechanism("ibt+src+back", off=unfed())(
    lambda built: back_translates_both_ways(built, OUT, SYNTHETIC)
)


@mechanism("self-train", off=unfed())
def trains_on_its_own_translations(it):
    assert it.lessons == {OUT, "Translate in-mono-source"}
    assert share_translated(it.fed("Translate in-mono-source")) > 0.6
    # Dev may prefer the starting weights, so these are the last ones.
    trained = replace(it.system, backbone=it.replay(30).backbone)
    assert trained.translate(list(it.data.in_test.pairs.source)) != it.others["unadapted"].outputs
