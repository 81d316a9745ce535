"""What a kind of backbone must say of itself, and the names of the kinds."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from damt_bench.datasets.errors import unknown_name
from damt_bench.datasets.languages import Pair
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.step import Step

if TYPE_CHECKING:
    from damt_bench.methods.workspace import Workspace

_FAMILIES = {
    "transformer": "transformer:TransformerFamily",
    "rnn": "rnn:RnnFamily",
    "xlm": "xlm:XlmFamily",
    "hf": "hugging_face:HuggingFaceFamily",
}
_LACKS = {
    "language-model": "it has no masked or causal language model. Set pretraining.objective to "
    "denoise or none.",
    "route-vectors": "its encoder takes no domain or task vectors. Use the transformer or xlm: "
    "backbone.",
    "tags": "its vocabulary has no token to spare as a tag.",
}


class Family(ABC):
    """Says, before any work, what a backbone can do and where its first weights come from."""

    arrives: ClassVar[Literal["untrained", "pretrained", "translating"]]
    meets: ClassVar[frozenset[str]] = frozenset({"reverse", "denoise", "tags", "lora"})

    def __init__(self, argument: str) -> None:
        """`argument` is what follows the colon in `--backbone`."""
        self.argument = argument

    @abstractmethod
    def initial(self, workspace: "Workspace") -> Step[Backbone]: ...

    def refusal(self, need: str, pair: Pair) -> str | None:
        """Why it cannot meet an objective's or modifier's need, if it cannot."""
        return None if need in self.meets else lack(need)

    def defaults(self, preset: str) -> dict[str, Any]:
        """Settings that take the place of the preset's, and give way to the user's."""
        return {}

    def unused(self, given: Mapping[str, Any]) -> list[str]:
        """Of these dotted keys and their values, the keys that would have no effect."""
        return []


def lack(need: str) -> str:
    return _LACKS.get(need, f"it does not support {need!r}.")


def family_of(spec: str) -> Family:
    name, _, argument = spec.partition(":")
    if name not in _FAMILIES:
        raise unknown_name("backbone", name, _FAMILIES)
    module, _, kind = _FAMILIES[name].partition(":")
    family: Family = getattr(importlib.import_module(f"{__package__}.{module}"), kind)(argument)
    return family
