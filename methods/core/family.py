"""What a kind of backbone must say of itself."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.core.step import Step

if TYPE_CHECKING:
    from damt_bench.methods.core.shared_models import SharedModels
    from damt_bench.methods.engines.neural.backbone import Backbone
    from damt_bench.methods.engines.neural.subword_vocabulary import SubwordVocabulary

_LACKS = {
    "language-model": "it has no masked or causal language model. Set pretraining.objective to "
    "denoise or none.",
    "route-vectors": "its encoder takes no domain or task vectors. Use the transformer, "
    "encoder: or xlm: backbone.",
    "tags": "its vocabulary has no token to spare as a tag.",
}


class Family(ABC):
    """A family says what its backbones can do, and where their first weights come from."""

    initial_state: ClassVar[Literal["untrained", "pretrained", "translating"]]
    supports: ClassVar[frozenset[str]] = frozenset({"reverse", "denoise", "tags", "lora"})

    def __init__(self, argument: str) -> None:
        """`argument` is what follows the colon in `--backbone`."""
        self.argument = argument

    @abstractmethod
    def initial(self, models: "SharedModels") -> "Step[Backbone]": ...

    def refusal(self, need: str, pair: Pair) -> str | None:
        """Return why it cannot meet an objective's or modifier's need, or None if it can."""
        return None if need in self.supports else lack(need)

    def defaults(self, preset: str) -> dict[str, Any]:
        """Return settings that take the place of the preset's, and give way to the user's."""
        return {}

    def unused(self, given: Mapping[str, Any]) -> list[str]:
        """Return those of the user's dotted keys that would have no effect."""
        return []


class UntrainedFamily(Family):
    """A model of our own, whose first weights are drawn at random."""

    initial_state = "untrained"

    @abstractmethod
    def drawn(
        self, models: "SharedModels", vocabulary: "Step[SubwordVocabulary]"
    ) -> "Step[Backbone]": ...

    def initial(self, models: "SharedModels") -> "Step[Backbone]":
        return self.drawn(models, models.vocabulary())


def lack(need: str) -> str:
    return _LACKS.get(need, f"it does not support {need!r}.")
