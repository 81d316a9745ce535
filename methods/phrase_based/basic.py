"""Phrase-based systems with one table and one language model."""

from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.registry import register
from damt_bench.methods.phrase_based.phrase_method import IN_DOMAIN, OUT_OF_DOMAIN, PhraseMethod


@register
class PbIn(PhraseMethod):
    """Phrase-based, trained on the in domain alone."""

    name = "pb-in"
    reads = IN_DOMAIN
    optional = {Resource.IN_MONO_TARGET}
    domains = ("in",)


@register
class PbOut(PhraseMethod):
    """Phrase-based, trained on the out domain alone and tuned on the in domain."""

    name = "pb-out"
    role = "unadapted"
    baseline = "unadapted"
    reads = OUT_OF_DOMAIN
    optional = {Resource.EXTRA_MONO}
    domains = ("out",)


@register
class PbConcat(PhraseMethod):
    """Phrase-based, trained on both domains as one corpus: the baseline of its family."""

    name = "pb-concat"
