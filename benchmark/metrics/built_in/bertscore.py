"""BERTScore (Zhang et al. 2020): F1, with no idf weights and no rescaling, as by default."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.context import step_context
from damt_bench.base.errors import InputError
from damt_bench.metrics.metric import EvaluationSet, Metric, Numbers, model_signature
from damt_bench.metrics.metric_registry import register_metric

DEFAULT_MODEL = "google-bert/bert-base-multilingual-cased"
# The layers that the authors found best.
_LAYERS = {
    "bert-base-multilingual-cased": 9,
    "bert-base-uncased": 9,
    "distilbert-base-multilingual-cased": 5,
    "xlm-roberta-base": 9,
    "xlm-roberta-large": 17,
}
_SENTENCES_AT_ONCE = 256
_MOST_UNREADABLE = 0.1  # All unknown words have one token, so they match each other.


@register_metric
class BertScore(Metric):
    """BERTScore's F1. `--metrics bertscore:MODEL:LAYER` names another encoder."""

    name, title = "bertscore", "BERTScore"
    bounds, decimals, gpu = (-1, 1), 4, True

    @property
    def model(self) -> str:
        name, _, layer = self.argument.rpartition(":")
        return (name if layer.isdecimal() else self.argument) or DEFAULT_MODEL

    @property
    def layer(self) -> int:
        if (layer := self.argument.rpartition(":")[2]).isdecimal():
            return int(layer)
        if (name := Path(self.model).name) not in _LAYERS:
            raise InputError(f"Name the layer of {self.model} too, as in bertscore:{self.model}:9.")
        return _LAYERS[name]

    def check(self) -> None:
        from damt_bench.metrics.token_vectors import check_encoder

        check_encoder(self.model, self.layer)

    def lack(self, test: EvaluationSet) -> str | None:
        from damt_bench.metrics.token_vectors import unreadable_share

        share = unreadable_share(self.model, itertools.chain(*test.choices()))
        if share <= _MOST_UNREADABLE:
            return None
        return (
            f"a model that can read the references. The tokeniser of {self.model} does not know "
            f"{share:.0%} of their words, so name another as bertscore:MODEL:LAYER"
        )

    def signature(self, test: EvaluationSet) -> str:
        model = model_signature(self.model)
        return f"nrefs:{len(test.references)}|model:{model}|layer:{self.layer}|idf:no|rescale:no"

    def statistics(self, systems: Sequence[Sequence[str]], test: EvaluationSet) -> Numbers:
        from damt_bench.metrics.token_vectors import TokenEncoder

        encoder, choices = TokenEncoder(self.model, self.layer), test.choices()
        found = np.ones((len(systems), len(test), 2))
        for first in range(0, len(test), _SENTENCES_AT_ONCE):
            places = range(first, min(first + _SENTENCES_AT_ONCE, len(test)))
            lines = [lines[place] for lines in systems for place in places]
            lines += [reference for place in places for reference in choices[place]]
            vectors = encoder.vectors(lines)
            for number, place in itertools.product(range(len(systems)), places):
                output = vectors[systems[number][place]]
                found[number, place, 0] = max(_f1(output, vectors[line]) for line in choices[place])
            step_context().progress(places.stop, len(test))
        return found


def _f1(output: NDArray[np.float32], reference: NDArray[np.float32]) -> float:
    """Return the F1 of two arrays of vectors. Start and end tokens match, but need no match."""
    if min(len(output), len(reference)) <= 2:
        return 0.0
    cosines = output @ reference.T
    precision, recall = cosines[1:-1].max(axis=1).mean(), cosines[:, 1:-1].max(axis=0).mean()
    return float(2 * precision * recall / (precision + recall))
