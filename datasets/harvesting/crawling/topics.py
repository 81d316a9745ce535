"""A list of terms that says which pages are on the topic."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.harvesting.prose import Document
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.datasets.text.writing import words


@dataclass(frozen=True)
class Topic:
    terms: re.Pattern[str]

    @classmethod
    def read(cls, path: Path) -> "Topic":
        """Read a term from each line. One that ends in `*` is the start of a word."""
        terms = [
            re.escape(plain) + ("" if line.rstrip().endswith("*") else " ")
            for line in read_lines(path)
            if (plain := _plain(line))
        ]
        if not terms:
            raise InputError(f"{path} has no terms. Write one on each line.")
        return cls(re.compile(f" (?:{'|'.join(terms)})"))

    def covers(self, document: Document) -> bool:
        return any(self.terms.search(f" {_plain(text)} ") for text, _ in document.paragraphs)


def _plain(text: str) -> str:
    """Return text without case, punctuation or accents, which Greek moves as it inflects."""
    return " ".join(words(re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))))
