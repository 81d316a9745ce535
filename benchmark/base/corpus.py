"""Handles to prepared text: small to pass around, and identified by content."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from damt_bench.base.files import scratch_file


@dataclass(frozen=True)
class Text:
    """Lines in one language, in a UTF-8 file where only LF ends a line."""

    language: str
    digest: str
    count: int
    path: Path = field(compare=False)

    @classmethod
    def write(cls, lines: Iterable[str], language: str, folder: Path) -> "Text":
        """Store lines in the folder, under the SHA-256 of their content."""
        content, count = hashlib.sha256(), 0
        with scratch_file(folder) as partial:
            with partial.open("wb") as file:
                for count, line in enumerate(lines, 1):
                    if "\n" in line:
                        raise ValueError(f"Line {count} holds a line feed: {line!r}")
                    encoded = f"{line}\n".encode()
                    content.update(encoded)
                    file.write(encoded)
            path = partial.replace(folder / f"{content.hexdigest()}.txt")
        return cls(language, content.hexdigest(), count, path)

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[str]:
        with self.path.open(encoding="utf-8", newline="\n") as file:
            for line in file:
                yield line[:-1]


@dataclass(frozen=True)
class Parallel:
    """Line-aligned pairs. `parts` names consecutive runs of lines, one for each pooled domain."""

    source: Text
    target: Text
    parts: tuple[tuple[str, int], ...] = ()

    def __post_init__(self) -> None:
        if len(self.source) != len(self.target):
            raise ValueError(
                f"{len(self.source)} source lines cannot pair with {len(self.target)} target lines"
            )

    def __len__(self) -> int:
        return len(self.source)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return zip(self.source, self.target, strict=True)

    def reversed(self) -> "Parallel":
        return Parallel(self.target, self.source, self.parts)
