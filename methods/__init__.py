"""What a method is written against. Only the names in `__all__` are promised to last."""

import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from damt_bench.base.keys.source_reading import read_source

if TYPE_CHECKING:
    from damt_bench.base.context import StepError, step_context
    from damt_bench.base.corpus import Parallel, Text
    from damt_bench.base.errors import InputError
    from damt_bench.base.extras import require_extra
    from damt_bench.base.options import Options
    from damt_bench.base.segments import Flag, Segment, Translation
    from damt_bench.base.stored_values import Stored, load_value, save_value
    from damt_bench.datasets.task_data import Resource
    from damt_bench.datasets.text.glossary import Glossary, count_in
    from damt_bench.datasets.text.writing import words
    from damt_bench.methods.core.method import Method
    from damt_bench.methods.core.registry import register
    from damt_bench.methods.core.step import Lazy, Step, ancestry
    from damt_bench.methods.core.task import Task
    from damt_bench.methods.core.workspace import Workspace
    from damt_bench.methods.engines.lexicon.lexicon import (
        Lexicon,
        back_translate_words,
        induce_lexicon,
    )
    from damt_bench.methods.engines.lexicon.seed_lexicon import seed_lexicon
    from damt_bench.methods.engines.lexicon.vectors import train_vectors
    from damt_bench.methods.engines.neural.backbone import Backbone, Prediction
    from damt_bench.methods.engines.neural.batches import Batch, Domain, Route
    from damt_bench.methods.engines.neural.decoding.datastore import Datastore, NeighbourScorer
    from damt_bench.methods.engines.neural.decoding.forcing import (
        label_probabilities,
        read_predictions,
    )
    from damt_bench.methods.engines.neural.decoding.fusion import NgramScorer, subword_model
    from damt_bench.methods.engines.neural.decoding.mixed_scorer import MixedScorer, Mixing
    from damt_bench.methods.engines.neural.decoding.mixture_fitting import fit_mixture
    from damt_bench.methods.engines.neural.neural_settings import Share
    from damt_bench.methods.engines.neural.scorer import Scorer, Scores
    from damt_bench.methods.engines.neural.training.back_translation import BackTranslate
    from damt_bench.methods.engines.neural.training.feeding import Feeding
    from damt_bench.methods.engines.neural.training.low_rank import LowRank
    from damt_bench.methods.engines.neural.training.modifier import Modifier
    from damt_bench.methods.engines.neural.training.objectives import (
        Anneal,
        Denoise,
        Objective,
        Translate,
    )
    from damt_bench.methods.engines.neural.training.retention import Consolidate, Distil
    from damt_bench.methods.engines.ngram.mixture import likeliest_weights
    from damt_bench.methods.engines.ngram.ranking import RankingScores
    from damt_bench.methods.engines.ngram.selection import FRACTIONS, take
    from damt_bench.methods.engines.ngram.subwords import SubwordModel
    from damt_bench.methods.engines.phrase.decoding.log_linear_model import LanguageModel
    from damt_bench.methods.engines.phrase.tables.combination import TranslationModel
    from damt_bench.methods.engines.phrase.tables.phrase_table import PhraseTable
    from damt_bench.methods.engines.retrieval.edit_distance import EditDistance
    from damt_bench.methods.engines.retrieval.translation_memory import (
        SAFE_MATCH,
        TranslationMemory,
    )
    from damt_bench.methods.monolingual.back import Back
    from damt_bench.methods.monolingual.ibt import Ibt
    from damt_bench.methods.monolingual.mixing import MixingOptions, mix_with_out_domain
    from damt_bench.methods.phrase_based.phrase_method import PhraseMethod
    from damt_bench.methods.selection.selection_method import Selection
    from damt_bench.methods.stacking.fitting import (
        FittingOptions,
        best_on_dev,
        fit_on_grid,
        fitting_step,
    )
    from damt_bench.methods.stacking.underlying_model import model_of, weights_of
    from damt_bench.methods.steps.corpus_steps import concatenate
    from damt_bench.methods.systems.combined import (
        Combined,
        MixedSystem,
        Rescored,
        Searchable,
        on_device,
        own_scorer,
        search_with,
        share_vocabulary,
    )
    from damt_bench.methods.systems.neural_system import NeuralSystem
    from damt_bench.methods.systems.system import System
    from damt_bench.methods.systems.wrappers.memory import MemorySystem
    from damt_bench.methods.systems.wrappers.sentence_wrapper import SentenceSplitting
    from damt_bench.methods.systems.wrappers.term_annotation import (
        AnnotatingSystem,
        Annotation,
        annotated,
    )
    from damt_bench.methods.systems.wrappers.wrapper import Wrapper
    from damt_bench.metrics.criterion import Judge

__all__ = [
    "FRACTIONS",
    "SAFE_MATCH",
    "Anneal",
    "AnnotatingSystem",
    "Annotation",
    "Back",
    "BackTranslate",
    "Backbone",
    "Batch",
    "Combined",
    "Consolidate",
    "Datastore",
    "Denoise",
    "Distil",
    "Domain",
    "EditDistance",
    "Feeding",
    "FittingOptions",
    "Flag",
    "Glossary",
    "Ibt",
    "InputError",
    "Judge",
    "LanguageModel",
    "Lazy",
    "Lexicon",
    "LowRank",
    "MemorySystem",
    "Method",
    "MixedScorer",
    "MixedSystem",
    "Mixing",
    "MixingOptions",
    "Modifier",
    "NeighbourScorer",
    "NeuralSystem",
    "NgramScorer",
    "Objective",
    "Options",
    "Parallel",
    "PhraseMethod",
    "PhraseTable",
    "Prediction",
    "RankingScores",
    "Rescored",
    "Resource",
    "Route",
    "Scorer",
    "Scores",
    "Searchable",
    "Segment",
    "Selection",
    "SentenceSplitting",
    "Share",
    "Step",
    "StepError",
    "Stored",
    "SubwordModel",
    "System",
    "Task",
    "Text",
    "Translate",
    "Translation",
    "TranslationMemory",
    "TranslationModel",
    "Workspace",
    "Wrapper",
    "ancestry",
    "annotated",
    "back_translate_words",
    "best_on_dev",
    "concatenate",
    "count_in",
    "fit_mixture",
    "fit_on_grid",
    "fitting_step",
    "induce_lexicon",
    "label_probabilities",
    "likeliest_weights",
    "load_value",
    "mix_with_out_domain",
    "model_of",
    "on_device",
    "own_scorer",
    "read_predictions",
    "register",
    "require_extra",
    "save_value",
    "search_with",
    "seed_lexicon",
    "share_vocabulary",
    "step_context",
    "subword_model",
    "take",
    "train_vectors",
    "weights_of",
    "words",
]


def __getattr__(name: str) -> Any:
    """Lazy, because the n-gram engine is imported through here and must not bring torch."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # The imports above are the one list of where each name is defined.
    return pkgutil.resolve_name(read_source(Path(__file__).read_bytes(), __name__).lazy[name])
