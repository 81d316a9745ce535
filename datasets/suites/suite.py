"""What every suite offers."""

import re
from abc import ABC, abstractmethod
from pathlib import Path

from damt_bench.base.errors import InputError, unknown_name
from damt_bench.datasets.preparation.assembly import Roles, assemble
from damt_bench.datasets.preparation.domain import Domain, RawDomain
from damt_bench.datasets.preparation.prepared_store import PreparedStore
from damt_bench.datasets.suites import opus
from damt_bench.datasets.suites.archived import archived_domain
from damt_bench.datasets.suites.downloads import Download
from damt_bench.datasets.task_data import InPairs, TaskData
from damt_bench.datasets.text.languages import Pair

NO_DOMAIN = "none"
TASK_SEPARATOR = re.compile(r"(?<!^opus)(?<![+: ]opus):")


class NoExtraTextError(InputError):
    pass


def parse_task(spelled: str) -> tuple[str, str]:
    """Read `OUT:IN`, where either may hold `opus:CORPUS`."""
    halves = TASK_SEPARATOR.split(spelled.strip())
    if len(halves) != 2 or not all(map(str.strip, halves)):
        raise InputError(f"{spelled!r} is not a task. Write OUT:IN, such as software:medical.")
    return halves[0].strip(), halves[1].strip()


class Suite(ABC):
    """Language pairs, each with domains from which tasks are made."""

    in_pairs: InPairs = "all"
    """What `in-parallel` holds unless a study says otherwise."""

    def __init__(self, name: str, cache: Path) -> None:
        self.name = name
        self.download_folder = cache / "downloads"
        self.store = PreparedStore(cache / "prepared")

    @abstractmethod
    def summary(self) -> str:
        """Return one line that says what the suite holds."""

    @abstractmethod
    def listed_pairs(self) -> list[Pair]:
        """Return each pair in one direction."""

    @abstractmethod
    def listed_domains(self, pair: Pair) -> list[str]:
        """Return the domains of a listed pair."""

    @abstractmethod
    def listed_tasks(self, pair: Pair) -> list[tuple[str, str]]:
        """Return the default tasks of a listed pair."""

    @abstractmethod
    def raw_domain(self, pair: Pair, name: str) -> RawDomain:
        """Return a domain of a pair that is in alphabetical order."""

    def listed_downloads(self, pair: Pair, name: str) -> list[Download]:
        """Return the files that `raw_domain` would fetch."""
        return []

    def aliases(self) -> dict[str, list[str]]:
        """Return the names that stand for several domains."""
        return {}

    def pairs(self) -> list[Pair]:
        return [way for pair in self.listed_pairs() for way in (pair, pair.reversed())]

    def default_pairs(self) -> list[Pair]:
        return self.listed_pairs()

    def domains(self, pair: Pair) -> list[str]:
        return self.listed_domains(self._listed(pair))

    def default_tasks(self, pair: Pair) -> list[tuple[str, str]]:
        """Return each task as (out domain, in domain)."""
        return self.listed_tasks(self._listed(pair))

    def check(
        self,
        pair: Pair,
        out_domain: str,
        in_domain: str,
        *,
        extra_mono: str | None = None,
        selection_pool: str | None = None,
        test_domains: str | None = None,
    ) -> None:
        """Refuse names that make no task, without downloading or preparing anything."""
        self._roles(pair, out_domain, in_domain, extra_mono, selection_pool, test_domains)

    def task(
        self,
        pair: Pair,
        out_domain: str,
        in_domain: str,
        *,
        extra_mono: str | None = None,
        selection_pool: str | None = None,
        test_domains: str | None = None,
        in_pairs: InPairs | None = None,
    ) -> TaskData:
        """Return a task's data, prepared on first use."""
        names = self._roles(pair, out_domain, in_domain, extra_mono, selection_pool, test_domains)
        out, inside, extra, pool, tested = (
            [self.domain(pair, name) for name in role] for role in names
        )
        is_own_text = names[2] == names[1]
        if is_own_text and not any(domain.has("extra") for domain in inside):
            raise NoExtraTextError(
                f"The in domain {in_domain!r} has no further text to use as extra_mono. Name "
                f"another domain or 'out', or give a suite folder with extra.{pair.target} in it."
            )
        for number, domain in enumerate(inside):
            if domain.name in names[3]:
                inside[number], pool[names[3].index(domain.name)] = domain.divided()
        roles = Roles(out, inside, extra, pool, tested)
        return assemble(pair, out_domain, in_domain, roles, in_pairs or self.in_pairs, self.store)

    def downloads(self, pair: Pair, name: str) -> list[Download]:
        """Return the files that one domain is read from."""
        pair = pair.alphabetical()
        if opus.is_corpus(name):
            return [opus.source(name, pair, self.download_folder).archive]
        return self.listed_downloads(pair, name)

    def domain(self, pair: Pair, name: str) -> Domain:
        pair = pair.alphabetical()
        if opus.is_corpus(name):
            sources = {"train": [opus.source(name, pair, self.download_folder)]}
            return Domain(name, pair, archived_domain(sources, self.store), self.store)
        return Domain(name, pair, self.raw_domain(pair, name), self.store)

    def members(self, pair: Pair, spelled: str) -> list[str]:
        """Return the domains that a name, an alias or `a+b` stands for. `none` stands for none."""
        members = []
        for name in map(str.strip, spelled.split("+")):
            members += [opus.checked(name)] if opus.is_corpus(name) else self._own(pair, name)
        return list(dict.fromkeys(members))

    def _own(self, pair: Pair, name: str) -> list[str]:
        if name == NO_DOMAIN and not (pair in self.pairs() and name in self.domains(pair)):
            return []
        domains = self.domains(pair)
        aliases = {a: pool for a, pool in self.aliases().items() if set(pool) <= set(domains)}
        if name not in domains and name not in aliases:
            raise unknown_name(f"{pair} domain", name, [*domains, *aliases])
        return aliases.get(name, [name])

    def _listed(self, pair: Pair) -> Pair:
        if pair not in self.pairs():
            raise unknown_name(f"{self.name} pair", str(pair), map(str, self.pairs()))
        return pair if pair in self.listed_pairs() else pair.reversed()

    def _roles(
        self,
        pair: Pair,
        out_domain: str,
        in_domain: str,
        extra: str | None,
        pool: str | None,
        tested: str | None,
    ) -> list[list[str]]:
        """Return the names of the out, in, extra, pool and further test domains."""
        out, inside = self.members(pair, out_domain), self.members(pair, in_domain)
        if not inside:
            raise InputError(f"Only the out domain can be {NO_DOMAIN}. Name a domain to adapt to.")
        if both := [name for name in inside if name in out]:
            raise InputError(
                f"{both[0]!r} is the in domain, so it cannot be in the out domain too. "
                "Name another domain there."
            )

        def named(spelled: str | None, shorthands: dict[str, list[str]]) -> list[str]:
            if not spelled:
                return []
            return shorthands[spelled] if spelled in shorthands else self.members(pair, spelled)

        return [
            out,
            inside,
            named(extra, {"in": inside, "out": out}),
            named(pool, {"in": inside}),
            [name for name in named(tested, {}) if name not in inside],
        ]
