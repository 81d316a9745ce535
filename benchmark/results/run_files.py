"""The names of a run folder's files, and reading them with clear errors."""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Self

from damt_bench.base.errors import InputError
from damt_bench.results.record import Split

MANIFEST_FILE = "manifest.json"
RESULTS_FILE = "results.csv"
OTHER_DOMAINS_FILE = "other-domains.csv"
REPORT_FILES = {
    "md": "report.md",
    "html": "report.html",
    "latex": "report.tex",
    "csv": "report.csv",
    "ipynb": "report.ipynb",
}
FRAGMENTS = "tables"
OVERVIEW_FILE = "overview.csv"
CURVE_FILES = ("curve.csv", "curve.png", "curve.pdf")
LONGEST_NAME = 100
REBUILD = "Restore it, or repeat the run with --overwrite: finished steps come from the cache."
_UNSAFE = re.compile(r"[^\w+.-]|^[.-]|[.-]$|-(?=-)")


class _TaskFields(NamedTuple):
    pair: str
    out_domain: str
    in_domain: str
    test_domain: str


class TaskName(_TaskFields):
    """A language pair, the domains that systems are built for, and the one they are tested on."""

    def __new__(cls, pair: str, out_domain: str, in_domain: str, test_domain: str = "") -> Self:
        return super().__new__(cls, pair, out_domain, in_domain, test_domain or in_domain)

    def __str__(self) -> str:
        return f"{self.pair} {self.domains}"

    @property
    def domains(self) -> str:
        """`OUT:IN`, or `OUT:IN@TEST` if the test set is not that of the whole in domain."""
        tested = "" if self.test_domain == self.in_domain else f"@{self.test_domain}"
        return f"{self.out_domain}:{self.in_domain}{tested}"

    @property
    def training(self) -> "TaskName":
        """The task that the systems were built for. All its test sets share their models."""
        return TaskName(self.pair, self.out_domain, self.in_domain)

    def folder(self, root: Path, split: Split = "test") -> Path:
        domains = [self.out_domain, *dict.fromkeys((self.in_domain, self.test_domain))]
        folder = root / safe_name(self.pair) / "--".join(map(safe_name, domains))
        return folder if split == "test" else folder / split


def safe_name(name: str) -> str:
    """Return one path component, which differs for different names, by percent-encoding."""
    safe = _UNSAFE.sub(lambda odd: "".join(f"%{byte:02X}" for byte in odd[0].encode()), name)
    if len(safe.encode()) <= LONGEST_NAME:
        return safe
    start = safe.encode()[: LONGEST_NAME - 17].decode(errors="ignore")
    return f"{start}~{hashlib.sha256(name.encode()).hexdigest()[:16]}"


def system_name(label: str, seed: int, size: int | None) -> str:
    return f"{safe_name(label)}{'' if size is None else f'@{size}'}.{seed}"


def joined(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def holds(path: Path, content: str) -> bool:
    return path.is_file() and path.read_bytes() == content.encode()


def json_text(content: Any, indent: int | None = None) -> str:
    return json.dumps(content, indent=indent, ensure_ascii=False) + "\n"


def read_text(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except FileNotFoundError:
        raise InputError(f"{path} is missing. {REBUILD}") from None
    except UnicodeDecodeError as error:
        raise damaged(path, error) from None


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path))
    except ValueError as error:
        raise damaged(path, error) from None
    if not isinstance(content, dict):
        raise damaged(path, "it holds no JSON object")
    return content


def damaged(path: Path, how: object) -> InputError:
    return InputError(f"{path} is damaged: {how}. {REBUILD}")
