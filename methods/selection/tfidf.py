"""Selection by TF-IDF similarity."""

from damt_bench.base.corpus import Parallel
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.ngram.ranking import RankingScores
from damt_bench.methods.selection.ranking_steps import score_tfidf
from damt_bench.methods.selection.selection_method import TRAINING, Selection


@register
class TfidfSelect(Selection):
    """Train on the out-of-domain pairs whose targets share the in domain's typical words."""

    name = "tfidf-select"
    citation = "Hildebrand, Eck, Vogel and Waibel 2005"
    departures = (
        "The paper retrieves pairs for each test sentence. Here a target scores its mean cosine "
        f"with the in-domain text, less that with the pool. {TRAINING}"
    )

    def scores(self, pool: Step[Parallel], task: Task, workspace: Workspace) -> Step[RankingScores]:
        return workspace.step(score_tfidf, pool, task.in_mono_target, seeded=False)
