"""Iterative back-translation."""

import itertools
from functools import partial

from pydantic import NonNegativeFloat, NonNegativeInt

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Text
from damt_bench.base.options import Options
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.back_translation import BackTranslate
from damt_bench.methods.engines.neural.training.objectives import Anneal, Denoise, Objective
from damt_bench.methods.systems.system import System


class IbtOptions(Options):
    denoise_source: bool | None = None
    """Whether to denoise source text. The default is yes, unless the backbone translates."""
    denoise_target: bool | None = None
    """Whether to denoise target text, with the same default."""
    denoise_weight: NonNegativeFloat = 0.1
    """The weight of denoising falls from 1 to this value."""
    back_translate_turns: NonNegativeInt = 1
    """Updates for each direction in one cycle. 0 leaves back-translation out."""
    sampling: NonNegativeFloat = 0.0
    """The temperature of on-the-fly back-translation. 0 is greedy."""
    noise: bool = False
    """Whether all back-translated sources get the run's word noise."""


def upsample_and_join(text: Text, extra: Text) -> Text:
    """Return the text, repeated to be as long as the extra text, and then the extra text."""
    repeated = itertools.islice(itertools.cycle(text), max(len(text), len(extra)))
    return Text.write(itertools.chain(repeated, extra), text.language, step_context().folder)


@register
class Ibt(Method):
    """Denoise in-domain text in both languages, and back-translate it on the fly."""

    name = "ibt"
    citation = "Jin, Jin, Zhou and Szolovits 2020"
    reads = {Resource.IN_MONO_SOURCE, Resource.IN_MONO_TARGET}
    optional = {Resource.EXTRA_MONO}
    departures = (
        "Outside the paper preset it starts from the base model, not from XLM, and generates "
        "for several updates at once (adaptation.generate_every)."
    )
    # Noise, sampling and more turns gain nothing beyond the spread of seeds.
    tuned = {
        ("quick", "transformer"): {"back_translate_turns": 3},
        ("quick", "encoder"): {"back_translate_turns": 3},
    }
    Options = IbtOptions
    options: IbtOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        return workspace.adapt(self.objectives(task, workspace))

    def objectives(self, task: Task, workspace: Workspace) -> list[Objective]:
        options, noise = self.options, workspace.settings.noise
        source: Step[Text] = task.in_mono_source
        target: Step[Text] = task.in_mono_target
        if len(task.extra_mono_source.value):
            source = workspace.step(upsample_and_join, source, task.extra_mono_source, seeded=False)
        if len(task.extra_mono_target.value):
            target = workspace.step(upsample_and_join, target, task.extra_mono_target, seeded=False)
        # A model that translates learns from denoising to copy: in one trial on flan-t5-small,
        # copied words rose from 19% to 29%.
        source_turns, target_turns = (
            int(not workspace.translates_already if asked is None else asked)
            for asked in (options.denoise_source, options.denoise_target)
        )
        weight = Anneal(1.0, options.denoise_weight)
        back_translate = partial(
            BackTranslate,
            turns=options.back_translate_turns,
            temperature=options.sampling,
            noise=noise if options.noise else None,
        )
        return [
            Denoise(source, noise=noise, weight=weight, turns=source_turns),
            Denoise(target, noise=noise, weight=weight, turns=target_turns),
            back_translate(source, task.pair.target),
            back_translate(target, task.pair.source),
        ]
