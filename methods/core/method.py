"""The interface of a domain adaptation method."""

from abc import ABC, abstractmethod
from collections.abc import Set
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from damt_bench.base.options import Options
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.systems.system import System

if TYPE_CHECKING:
    from damt_bench.methods.core.workspace import Workspace


class Method(ABC):
    """Describes how to build a system. The first line of a subclass's docstring sums it up."""

    name: ClassVar[str]
    citation: ClassVar[str] = ""
    reads: ClassVar[Set[Resource]]
    optional: ClassVar[Set[Resource]] = frozenset()
    """Resources that it can do without. They may come with no lines."""
    departures: ClassVar[str] = ""
    """Where it differs from the cited paper."""
    baseline: ClassVar[str] = "unadapted"
    """The method that its significance is tested against."""
    unadapted: ClassVar[str] = "unadapted"
    """The system of its engine that has seen no in-domain training text."""
    backbone: ClassVar[str | None] = None
    """Set by a method that its backbone defines. It then takes the place of the run's."""
    start: ClassVar[Literal["base", "pretrained"] | None] = None
    """Set by a method that its starting weights define. They take the place of the run's."""
    external: ClassVar[bool] = False
    """Whether it wraps an outside system, of unknown training data, whose output costs money."""
    gives: ClassVar[Literal["weights", "scores", "text"]] = "weights"
    """What another method can take of its system, if that is neural: see `model_of`."""
    trains_on_dev: ClassVar[bool] = False
    """Set if it learns from the dev pairs. Its dev score then counts in no verdict."""
    Options: ClassVar[type[Options]] = Options

    def __init__(self, options: Any = None) -> None:
        self.options = self.Options() if options is None else options

    @abstractmethod
    def build(self, task: Task, workspace: "Workspace") -> Step[System]:
        """Wire up steps. This does no work."""
