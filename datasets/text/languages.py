"""Language codes and pairs."""

import functools
import re
from dataclasses import dataclass

from damt_bench.base.errors import InputError

_CODE = re.compile(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8})*")


@dataclass(frozen=True)
class Pair:
    """A direction of translation."""

    source: str
    target: str

    @classmethod
    def parse(cls, spelled: str) -> "Pair":
        """Read `de-en`, or `en-US:pt-BR` for regional codes."""
        codes = spelled.strip().split(":" if ":" in spelled else "-")
        if len(codes) != 2 or not all(map(_CODE.fullmatch, codes)) or codes[0] == codes[1]:
            raise InputError(
                f"{spelled!r} is not a language pair. Write two different codes as de-en, "
                "or as en-US:pt-BR when they name regions."
            )
        return cls(*codes)

    def __str__(self) -> str:
        return f"{self.source}{':' if '-' in self.source + self.target else '-'}{self.target}"

    def reversed(self) -> "Pair":
        return Pair(self.target, self.source)

    def alphabetical(self) -> "Pair":
        """Return the one order in which a pair and its reverse are stored."""
        return Pair(*sorted((self.source, self.target)))

    @property
    def languages(self) -> tuple[str, str]:
        return self.source, self.target


@functools.lru_cache(maxsize=256)
def primary(code: str) -> str:
    """Return the language of a code without its region or script: `de` for `DE_de`."""
    return re.split("[-_]", code)[0].lower()
