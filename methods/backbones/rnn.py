"""`--backbone rnn`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from damt_bench.datasets.errors import InputError
from damt_bench.methods.backbones.family import Family
from damt_bench.methods.backbones.initialising import initialise
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.recurrent.backbone import RecurrentBackbone
from damt_bench.methods.step import Step

if TYPE_CHECKING:
    from damt_bench.methods.workspace import Workspace


class RnnFamily(Family):
    arrives = "untrained"

    def __init__(self, argument: str) -> None:
        if argument:
            raise InputError("The rnn backbone takes no name. Set its size with model.width.")
        super().__init__(argument)

    def initial(self, workspace: "Workspace") -> Step[Backbone]:
        shape, languages = workspace.settings.model, sorted(workspace.pair.languages)
        vocabulary = workspace.vocabulary()
        return workspace.step(initialise, RecurrentBackbone, vocabulary, shape, languages)

    def defaults(self, preset: str) -> dict[str, Any]:
        return {"pretraining": {"objective": "denoise"}} if preset == "paper" else {}

    def unused(self, given: Mapping[str, Any]) -> list[str]:
        used = ("model.width", "model.dropout")
        return [key for key in given if key.startswith("model.") and key not in used]
