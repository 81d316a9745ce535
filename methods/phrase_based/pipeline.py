"""Connects the steps that the phrase-based methods share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.errors import InputError
from damt_bench.datasets.text.writing import writing_of
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.batches import Domain
from damt_bench.methods.engines.phrase.decoding.log_linear_model import LanguageModel
from damt_bench.methods.engines.phrase.tables.combination import Mode, TranslationModel
from damt_bench.methods.engines.phrase.tables.phrase_table import PhraseTable
from damt_bench.methods.phrase_based import table_steps as steps

Value = TypeVar("Value")


class Pipeline:
    """Makes the steps that train on some domains, which are truecased and aligned together."""

    def __init__(
        self,
        task: Task,
        workspace: Workspace,
        domains: Sequence[Domain],
        back_translation: Step[Text] | None = None,
    ) -> None:
        """A `back_translation` of the in-domain target text replaces the in-domain pairs."""
        self.task, self.workspace, self.settings = task, workspace, workspace.settings.phrase
        corpora: dict[Domain, tuple[Step[Text], Step[Text]]] = {}
        texts: dict[Domain, list[Step[Text]]] = {}
        for name in domains:
            if name == "in" and back_translation:
                corpora[name] = workspace.sides(
                    workspace.pair_up(back_translation, task.in_mono_target)
                )
                texts[name] = [task.in_mono_target]
            else:
                corpora[name] = workspace.sides(
                    task.in_parallel if name == "in" else task.out_parallel
                )
                texts[name] = self._target_texts(name)
        sources = [self._tokenise_source(source) for source, _ in corpora.values()]
        targets = [text for each in texts.values() for text in each]
        # Spacing is learned only for unspaced scripts. Elsewhere all methods share their tokens.
        examples = [] if writing_of(task.pair.target).spaced else targets[:1]
        self.spacing = self.step(steps.learn_spacing, examples, task.pair.target)
        self.source_truecaser = self.step(steps.train_truecaser, sources)
        tokenised = list(map(self._tokenise_target, targets))
        self._target_truecaser = self.step(steps.train_truecaser, tokenised)
        self.pairs = {
            name: self.prepare_pairs(*each, task.out_parallel.value.parts if name == "out" else ())
            for name, each in corpora.items()
        }
        self.texts = {name: list(map(self.prepare_target, each)) for name, each in texts.items()}
        """Each domain's text in the target language."""
        self.references = self.prepare_target(workspace.sides(workspace.dev)[1])
        self.aligned = self.align(list(self.pairs.values()))

    def step(self, function: Callable[..., Value], *inputs: Any, label: str = "") -> Step[Value]:
        """Return a step that draws no random numbers, so that all seeds share it."""
        return self.workspace.step(function, *inputs, label=label or None, seeded=False)

    def prepare_target(self, text: Step[Text]) -> Step[Text]:
        return self.step(steps.truecase_text, self._tokenise_target(text), self._target_truecaser)

    def prepare_pairs(
        self, source: Step[Text], target: Step[Text], parts: tuple[tuple[str, int], ...] = ()
    ) -> Step[Parallel]:
        """Return tokenised and truecased pairs. Each of the `parts` can get its own table."""
        cased = self.step(steps.truecase_text, self._tokenise_source(source), self.source_truecaser)
        return self.step(Parallel, cased, self.prepare_target(target), parts, label="pair sides")

    def align(
        self, corpora: Sequence[Step[Parallel]] | Step[list[Parallel]]
    ) -> Step[steps.AlignedParts]:
        return self.step(steps.align_words, corpora, self.settings.max_sentence)

    def table(
        self, first: int = 0, stop: int = -1, aligned: Step[steps.AlignedParts] | None = None
    ) -> Step[PhraseTable]:
        """Return the table of some aligned parts, or of all. The in domain is the first part."""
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
        """Combine tables. Linear interpolation fits its weights to the criterion's dev pairs."""
        dev = None
        if mode in ("counts", "probabilities"):
            limits = self.settings.max_sentence, self.settings.max_phrase
            corpora = list(self.pairs.values())
            pairs = self.prepare_pairs(*self.workspace.sides(self.workspace.dev))
            dev = self.step(steps.count_dev_phrases, corpora, pairs, *limits)
        return self.step(steps.combine_tables, tables, reordering, mode, dev)

    def language_model(self, texts: Sequence[Step[Text]]) -> Step[LanguageModel]:
        label = "estimate a language model"
        return self.step(steps.estimate_language, texts, self.settings.order, label=label)

    def pool(self) -> tuple[Step[Text], Step[Text]]:
        """Return the two sides of the selection pool."""
        if not len(self.task.selection_pool.value):
            raise InputError(
                "The option `pool` needs a corpus to select from. Name one as `selection_pool` "
                "in the study, or turn the option off."
            )
        return self.workspace.sides(self.task.selection_pool)

    def _target_texts(self, domain: Domain) -> list[Step[Text]]:
        task = self.task
        if domain == "out":
            return [text for text in (task.out_mono_target, task.extra_mono_target) if text.value]
        monolingual = [task.in_mono_target] if task.in_mono_target.value else []
        return [self.workspace.sides(task.in_parallel)[1], *monolingual]

    def _tokenise_source(self, text: Step[Text]) -> Step[Text]:
        return self.step(steps.tokenise_source, text)

    def _tokenise_target(self, text: Step[Text]) -> Step[Text]:
        return self.step(steps.tokenise_target, text, self.spacing)
