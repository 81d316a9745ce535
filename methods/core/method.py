"""The interface of a domain adaptation method."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Set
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
    """The resources that it can do without. They may come with no lines."""
    departures: ClassVar[str] = ""
    """How it differs from the cited paper."""
    baseline: ClassVar[str] = "unadapted"
    """The method that its significance is tested against."""
    unadapted: ClassVar[str] = "unadapted"
    """The method that builds a system of the same engine with no in-domain training text."""
    role: ClassVar[Literal["floor", "unadapted", ""]] = ""
    """Marks the copied source, and the systems that gains are measured from. Not inherited."""
    backbone: ClassVar[str | None] = None
    """The backbone that it always uses, in place of the run's."""
    start: ClassVar[Literal["base", "pretrained"] | None] = None
    """The weights that it always starts from, in place of the run's."""
    external: ClassVar[bool] = False
    """Whether it wraps an outside system, of unknown training data, whose output costs money."""
    gives: ClassVar[Literal["weights", "scores", "text"]] = "weights"
    """What another method can take of its system, if that is neural: see `model_of`."""
    trains_on_dev: ClassVar[bool] = False
    """Whether it learns from the dev pairs. A method that takes `task.in_dev` is assumed to."""
    knows_domains: ClassVar[bool] = False
    """Whether its system is told each segment's domain, on a task with several in domains."""
    tuned: ClassVar[Mapping[tuple[str, str], Mapping[str, Any]]] = {}
    """Options that were tuned on dev, by preset and family of backbone. They replace defaults."""
    Options: ClassVar[type[Options]] = Options

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        cls.role = vars(cls).get("role", "")

    def __init__(self, options: Any = None) -> None:
        self.options = self.Options() if options is None else options

    @classmethod
    def tuned_options(cls, preset: str, backbone: str) -> dict[str, Any]:
        """Return the options that replace its defaults in a run on these terms.

        A subclass inherits them, except for an option that it lacks or gives another default.
        """
        family = (cls.backbone or backbone).partition(":")[0]
        declaring: Any = next(kind for kind in cls.__mro__ if "tuned" in vars(kind))
        own, original = dict(cls.Options()), dict(declaring.Options())
        return {
            name: value
            for name, value in cls.tuned.get((preset, family), {}).items()
            if declaring is cls or (name in own and own[name] == original.get(name))
        }

    def system_version(self) -> str | None:
        """Return a string that changes whenever an external system's translations could.

        It is called while the run is planned. Without one, each run asks the system anew.
        """
        return None

    @abstractmethod
    def build(self, task: Task, workspace: "Workspace") -> Step[System]:
        """Return the step that gives the system. This only connects steps, and does no work."""
