"""What every suite offers."""

from abc import ABC, abstractmethod
from pathlib import Path

from damt_bench.datasets.assembly import Roles, assemble
from damt_bench.datasets.domain import Domain, RawDomain
from damt_bench.datasets.errors import InputError, unknown_name
from damt_bench.datasets.languages import Pair
from damt_bench.datasets.storage import Store
from damt_bench.datasets.task import TaskData


class Suite(ABC):
    """Language pairs, each with domains from which tasks are made."""

    def __init__(self, name: str, cache: Path) -> None:
        self.name = name
        self.downloads = cache / "downloads"
        self.store = Store(cache / "prepared")

    @abstractmethod
    def listed_pairs(self) -> list[Pair]:
        """Each pair in one direction."""

    @abstractmethod
    def listed_domains(self, pair: Pair) -> list[str]:
        """The domains of a listed pair."""

    @abstractmethod
    def listed_tasks(self, pair: Pair) -> list[tuple[str, str]]:
        """The default tasks of a listed pair."""

    @abstractmethod
    def raw_domain(self, pair: Pair, name: str) -> RawDomain:
        """A domain of a pair that is in alphabetical order."""

    def aliases(self) -> dict[str, list[str]]:
        """Names for pools of domains."""
        return {}

    def pairs(self) -> list[Pair]:
        return [way for pair in self.listed_pairs() for way in (pair, pair.reversed())]

    def default_pairs(self) -> list[Pair]:
        return self.listed_pairs()

    def domains(self, pair: Pair) -> list[str]:
        return self.listed_domains(self._listed(pair))

    def default_tasks(self, pair: Pair) -> list[tuple[str, str]]:
        """Each task as (out domain, in domain)."""
        return self.listed_tasks(self._listed(pair))

    def check(
        self,
        pair: Pair,
        out_domain: str,
        in_domain: str,
        *,
        extra_mono: str | None = None,
        selection_pool: str | None = None,
    ) -> None:
        """Refuse names that make no task, without downloading or preparing anything."""
        self._roles(pair, out_domain, in_domain, extra_mono, selection_pool)

    def task(
        self,
        pair: Pair,
        out_domain: str,
        in_domain: str,
        *,
        extra_mono: str | None = None,
        selection_pool: str | None = None,
    ) -> TaskData:
        """A task's data, prepared on first use."""
        names = self._roles(pair, out_domain, in_domain, extra_mono, selection_pool)
        out, (inside,), extra, pool = ([self.domain(pair, n) for n in role] for role in names)
        if names[2] == [in_domain] and not inside.has("extra"):
            raise InputError(
                f"The in domain {in_domain!r} has no further text to use as extra_mono. Name "
                f"another domain or 'out', or give a suite folder with extra.{pair.target} in it."
            )
        return assemble(pair, out_domain, Roles(out, inside, extra, pool), self.store)

    def domain(self, pair: Pair, name: str) -> Domain:
        pair = pair.alphabetical()
        return Domain(name, pair, self.raw_domain(pair, name), self.store)

    def members(self, pair: Pair, spelled: str) -> list[str]:
        """The domains that a name, an alias or `a+b` stands for."""
        domains = self.domains(pair)
        aliases = {a: pool for a, pool in self.aliases().items() if set(pool) <= set(domains)}
        members = []
        for name in map(str.strip, spelled.split("+")):
            if name not in domains and name not in aliases:
                raise unknown_name(f"{pair} domain", name, [*domains, *aliases])
            members += aliases.get(name, [name])
        return list(dict.fromkeys(members))

    def _listed(self, pair: Pair) -> Pair:
        if pair not in self.pairs():
            raise unknown_name(f"pair in suite {self.name}:", str(pair), map(str, self.pairs()))
        return pair if pair in self.listed_pairs() else pair.reversed()

    def _roles(
        self, pair: Pair, out_domain: str, in_domain: str, extra: str | None, pool: str | None
    ) -> list[list[str]]:
        """The names of the out, in, extra and pool domains."""
        out, inside = self.members(pair, out_domain), self.members(pair, in_domain)
        if len(inside) > 1:
            raise InputError(
                f"The in domain {in_domain!r} is a pool. Adapt to one of {', '.join(inside)}."
            )
        pooled = self.members(pair, pool) if pool else []
        for role, names in (("out domain", out), ("selection pool", pooled)):
            if inside[0] in names:
                raise InputError(
                    f"{in_domain!r} is the in domain, so it cannot be in the {role} too. "
                    "Name another domain there."
                )
        further = {"in": inside, "out": out, None: []}.get(extra)
        return [
            out,
            inside,
            self.members(pair, extra or "") if further is None else further,
            pooled,
        ]
