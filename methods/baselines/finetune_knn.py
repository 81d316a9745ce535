"""Nearest neighbours over the fine-tuned model."""

from damt_bench.methods.baselines.knn import Knn, KnnOptions
from damt_bench.methods.core.registry import register


class FinetuneKnnOptions(KnnOptions):
    over: str = "finetune"
    """The method whose model is searched."""


@register
class FinetuneKnn(Knn):
    """Fine-tune, and mix in the nearest neighbours in a datastore of the same pairs."""

    name = "finetune+knn"
    Options = FinetuneKnnOptions
