"""The steps that pick out-of-domain text which resembles the in domain."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.methods.engines.ngram.ranking import axelrod, best_first, moore_lewis
from damt_bench.methods.engines.ngram.selection import choose_cut, saturate, take


def select_pairs(inside: Parallel, pool: Sequence[Parallel], dev: Text) -> list[Parallel]:
    """Return the in-domain pairs, those of the pool that rank best, and the saturated rest."""
    context = step_context()
    source, target = _joined([p.source for p in pool]), _joined([p.target for p in pool])
    sides = [source, target]
    ranking = best_first(axelrod([inside.source, inside.target], sides, seed=context.seed))
    kept = _cut(target, ranking, dev)
    rest = saturate(sides, ranking[kept:])
    context.notes["pairs"] = {"pool": len(ranking), "selected": kept, "saturated rest": len(rest)}
    chosen = (ranking[:kept], rest)
    return [inside, *(Parallel(_subset(source, each), _subset(target, each)) for each in chosen)]


def select_lines(inside: Sequence[Text], pool: Sequence[Text], dev: Text) -> Text:
    """Return the lines that Moore and Lewis's score ranks best."""
    context, lines = step_context(), _joined(pool)
    ranking = best_first(moore_lewis(_joined(inside), lines, seed=context.seed))
    kept = _cut(lines, ranking, dev)
    context.notes["language model lines"] = {"pool": len(ranking), "selected": kept}
    return _subset(lines, ranking[:kept])


def _cut(pool: Text, ranking: NDArray[np.intp], dev: Text) -> int:
    cut = choose_cut(pool, ranking, dev)
    step_context().notes.update({"cut": cut.fraction, "cut_curve": cut.curve})
    return cut.kept


def _joined(texts: Sequence[Text]) -> Text:
    return Text.write(chain(*texts), texts[0].language, step_context().folder)


def _subset(text: Text, lines: NDArray[np.intp]) -> Text:
    return Text.write(take(text, lines), text.language, step_context().folder)
