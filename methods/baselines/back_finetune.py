"""Back-translation, and then fine-tuning."""

from damt_bench.datasets.task_data import Resource
from damt_bench.methods.baselines.finetune import Finetune, FinetuneOptions
from damt_bench.methods.core.registry import register


class BackFinetuneOptions(FinetuneOptions):
    over: str | None = "back"
    """The method whose trained model is the start."""


@register
class BackFinetune(Finetune):
    """Train on back-translated in-domain text, and then on the real in-domain pairs."""

    name = "back+finetune"
    citation = "Sennrich, Haddow and Birch 2016"
    reads = {Resource.OUT_PARALLEL, Resource.IN_MONO_TARGET, Resource.IN_PARALLEL}
    optional = {Resource.OUT_PARALLEL}
    departures = "Each of its two trainings has adaptation's cap on updates."
    baseline = "finetune"
    Options = BackFinetuneOptions
