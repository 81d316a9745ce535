"""The wiring of the steps that the phrase-based methods share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.errors import InputError
from damt_bench.datasets.task_data import Resource
from damt_bench.datasets.text.writing import writing_of
from damt_bench.methods.core.step import Given, Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.batches import Domain
from damt_bench.methods.engines.phrase.decoding.log_linear_model import LanguageModel
from damt_bench.methods.engines.phrase.tables.combination import Mode, TranslationModel
from damt_bench.methods.engines.phrase.tables.phrase_table import PhraseTable
from damt_bench.methods.phrase_based import table_steps as steps

Value = TypeVar("Value")


class Pipeline:
    """The steps that train on these domains. They are truecased and aligned together."""

    def __init__(
        self,
        task: Task,
        workspace: Workspace,
        domains: Sequence[Domain],
        back_translation: Step[Text] | None = None,
    ) -> None:
        """With a `back_translation` of the in-domain target text, those two are the in domain."""
        self.task, self.workspace, self.settings = task, workspace, workspace.settings.phrase
        corpora: dict[Domain, tuple[Step[Text], Step[Text]]] = {}
        texts: dict[Domain, list[Given[Text]]] = {}
        for name in domains:
            if name == "in" and back_translation:
                corpora[name] = workspace.sides(
                    workspace.pair_up(back_translation, task.in_mono_target)
                )
                texts[name] = [task.in_mono_target]
            else:
                corpora[name] = sides(task.in_parallel if name == "in" else task.out_parallel)
                texts[name] = self._target_texts(name)
        sources = [self._tokenise_source(source) for source, _ in corpora.values()]
        targets = [text for each in texts.values() for text in each]
        # Only unspaced scripts have a habit to learn. Elsewhere all methods share their tokens.
        examples = [] if writing_of(task.pair.target).spaced else targets[:1]
        self.spacing = self.step(steps.learn_spacing, examples, task.pair.target)
        self.source_truecaser = self.step(steps.train_truecaser, sources)
        tokenised = list(map(self._tokenise_target, targets))
        self._target_truecaser = self.step(steps.train_truecaser, tokenised)
        self.pairs = {
            name: self._prepared(*each, task.out_parallel.value.parts if name == "out" else ())
            for name, each in corpora.items()
        }
        self.texts = {name: list(map(self.prepare_target, each)) for name, each in texts.items()}
        """Each domain's text in the target language."""
        self.references = self.prepare_target(workspace.sides(workspace.dev)[1])
        self.aligned = self.align(list(self.pairs.values()))

    def step(self, function: Callable[..., Value], *inputs: Any, label: str = "") -> Step[Value]:
        """A step that draws no random numbers, which all seeds therefore share."""
        return self.workspace.step(function, *inputs, label=label or None, seeded=False)

    def prepare_target(self, text: Step[Text]) -> Step[Text]:
        return self.step(steps.truecase_text, self._tokenise_target(text), self._target_truecaser)

    def prepare_pairs(self, pairs: Given[Parallel]) -> Step[Parallel]:
        """Only the out domain stays in parts. Any other corpus is one part."""
        parts = pairs.value.parts if Resource.OUT_PARALLEL in pairs.reads else ()
        return self._prepared(*sides(pairs), parts)

    def _prepared(
        self, source: Step[Text], target: Step[Text], parts: tuple[tuple[str, int], ...]
    ) -> Step[Parallel]:
        cased = self.step(steps.truecase_text, self._tokenise_source(source), self.source_truecaser)
        return self.step(steps.pair_up, cased, self.prepare_target(target), parts)

    def align(
        self, corpora: Sequence[Step[Parallel]] | Step[list[Parallel]]
    ) -> Step[steps.AlignedParts]:
        return self.step(steps.align_words, corpora, self.settings.max_sentence)

    def table(
        self, first: int = 0, stop: int = -1, aligned: Step[steps.AlignedParts] | None = None
    ) -> Step[PhraseTable]:
        """Of some of the aligned parts, or of all. The in domain is the first."""
        return self.step(
            steps.count_phrases, aligned or self.aligned, first, stop, self.settings.max_phrase
        )

    def domain_tables(self) -> dict[str, Step[PhraseTable]]:
        return {"in": self.table(0, 1), "out": self.table(1)}

    def reordering(self, fill_up: bool = False) -> list[Step[PhraseTable]]:
        return list(self.domain_tables().values()) if fill_up else [self.table()]

    def combine(
        self,
        tables: Mapping[str, Step[PhraseTable]],
        reordering: Sequence[Step[PhraseTable]],
        mode: Mode,
    ) -> Step[TranslationModel]:
        dev = None
        if mode in ("counts", "probabilities"):
            limits = self.settings.max_sentence, self.settings.max_phrase
            corpora, pairs = list(self.pairs.values()), self.prepare_pairs(self.task.in_dev)
            dev = self.step(steps.count_dev_phrases, corpora, pairs, *limits)
        return self.step(steps.combine_tables, tables, reordering, mode, dev)

    def language_model(self, texts: Sequence[Step[Text]]) -> Step[LanguageModel]:
        label = "estimate a language model"
        return self.step(steps.estimate_language, texts, self.settings.order, label=label)

    def pool(self) -> Given[Parallel]:
        if not len(self.task.selection_pool.value):
            raise InputError(
                "The option `pool` needs a corpus to select from. Name one as `selection_pool` "
                "in the study, or turn the option off."
            )
        return self.task.selection_pool

    def _target_texts(self, domain: Domain) -> list[Given[Text]]:
        if domain == "in":
            texts = [sides(self.task.in_parallel)[1], self.task.in_mono_target]
        else:
            texts = [self.task.out_mono_target, self.task.extra_mono_target]
        return [text for text in texts if len(text.value)]

    def _tokenise_source(self, text: Step[Text]) -> Step[Text]:
        return self.step(steps.tokenise_source, text)

    def _tokenise_target(self, text: Step[Text]) -> Step[Text]:
        return self.step(steps.tokenise_target, text, self.spacing)


def sides(pairs: Given[Parallel]) -> tuple[Given[Text], Given[Text]]:
    (resource,) = pairs.reads
    return Given(pairs.value.source, resource), Given(pairs.value.target, resource)
