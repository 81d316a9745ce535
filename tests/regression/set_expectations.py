"""Writes expected.json from every scored method's spread over four seeds.

Another processor or precision acts like another seed, so a tolerance is four standard deviations.
A method's margin over the unadapted system of its engine is set from the same spread.

Usage: python tests/regression/set_expectations.py RUN_FOLDER
"""

import sys
from pathlib import Path

import damt_bench
from damt_bench.analysis.expectations import Expectations, Ordering, Score
from damt_bench.methods.core.registry import all_methods

HERE, TASK = Path(__file__).parent, "de-en market+harbour:clinic"
DEVIATIONS = 4
LEAST_TOLERANCE = 4.0
UNSCORED = "prompt"
WITHOUT_GAIN = {"source", "unadapted", "pb-out", "continue", "self-train"}
"""Floors, a control, and a method that can only repeat what the base model does here."""


def expectations(bleu, methods):
    """`bleu` is seeds by methods. Four seeds may agree by chance, so the usual spread counts."""
    spread = bleu.std()
    neural = [name for name in bleu if not name.startswith("pb-") and spread[name]]
    spread[neural] = spread[neural].clip(lower=(spread[neural] ** 2).mean() ** 0.5)
    scores, orderings = [], []
    for name in bleu:
        tolerance = round(max(DEVIATIONS * spread[name], LEAST_TOLERANCE), 1)
        mean, method = round(bleu[name].mean(), 1), methods[name]
        scores.append(Score(task=TASK, system=name, expected=mean, tolerance=tolerance))
        for other in dict.fromkeys([method.unadapted, method.baseline]):
            gain = (bleu[name] - bleu[other]).mean()
            margin = gain - DEVIATIONS * (spread[name] ** 2 + bleu[other].var()) ** 0.5
            if name not in {*WITHOUT_GAIN, other} and (margin > 0 or other == method.unadapted):
                margin = round(min(max(margin, 0), gain / 2), 1)
                orderings.append(Ordering(task=TASK, better=name, worse=other, margin=margin))
    return Expectations(scores=scores, orderings=orderings)


if __name__ == "__main__":
    methods = all_methods()
    names = [name for name in methods if not name.startswith(UNSCORED)]
    rows = damt_bench.run(HERE / "study.toml", methods=names, seeds="1,2,3,4", out=sys.argv[1])
    bleu = rows.pivot_table("bleu", "seed", "label")
    bleu.T.round(2).to_csv(HERE / "seeds.csv")
    expectations(bleu, methods).write(HERE / "expected.json")
