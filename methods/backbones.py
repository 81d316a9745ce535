"""The kinds of backbone that `--backbone` can name."""

import importlib
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar, Literal

import torch

from damt_bench.datasets.errors import InputError, unknown_name
from damt_bench.datasets.languages import Pair
from damt_bench.methods.engines.context import step_context
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.settings import ModelSettings
from damt_bench.methods.engines.neural.transformer_backbone import TransformerBackbone
from damt_bench.methods.engines.neural.vocabulary import Vocabulary
from damt_bench.methods.step import Step

if TYPE_CHECKING:
    from damt_bench.methods.workspace import Workspace

# Imported only when named, since some need an extra.
_FAMILIES = {"transformer": f"{__name__}:TransformerFamily"}


class Family(ABC):
    """Says, before any work, what a backbone can do and where its first weights come from."""

    arrives: ClassVar[Literal["untrained", "pretrained", "translating"]]

    def __init__(self, argument: str) -> None:
        """`argument` is what follows the colon in `--backbone`."""
        self.argument = argument

    @abstractmethod
    def initial(self, workspace: "Workspace") -> Step[Backbone]: ...

    def refusal(self, need: str, pair: Pair) -> str | None:
        """Why it cannot meet an objective's or modifier's need, if it cannot."""
        return None


class TransformerFamily(Family):
    arrives = "untrained"

    def __init__(self, argument: str) -> None:
        if argument:
            raise InputError("The transformer backbone takes no name. Set its size with model.*.")
        super().__init__(argument)

    def initial(self, workspace: "Workspace") -> Step[Backbone]:
        languages = sorted([workspace.pair.source, workspace.pair.target])
        return workspace.step(
            initialise, workspace.vocabulary(), workspace.settings.model, languages
        )


def initialise(vocabulary: Vocabulary, shape: ModelSettings, languages: list[str]) -> Backbone:
    torch.manual_seed(step_context().seed)
    return TransformerBackbone(vocabulary, shape, languages)


def family_of(spec: str) -> Family:
    name, _, argument = spec.partition(":")
    if name not in _FAMILIES:
        raise unknown_name("backbone", name, _FAMILIES)
    module, _, kind = _FAMILIES[name].partition(":")
    family: Family = getattr(importlib.import_module(module), kind)(argument)
    return family
