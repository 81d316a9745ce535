"""The Debian Administrator's Handbook as a site, and what a crawl of it should find.

Its languages are built from one source, so a paragraph and its translation have the same place.
"""

import csv
import hashlib
import re
import unicodedata
from collections import defaultdict
from urllib.parse import urlsplit

from lxml import html

FOLDERS = {"en": "en-US", "de": "de-DE", "el": "el-GR"}
_BLOCKS = (
    "//div[@class='para'] | //h1 | //h2 | //h3 | //h4 | //h5 | //h6 | //p | //td | //th | //dt"
)


class Handbook:
    def __init__(self, folder, language, renamed):
        """English and another language. Renamed, all pages lie in one folder under their hashes."""
        self.language, self.renamed = language, renamed
        self.files = {
            (code, path.name): path.read_text("utf-8")
            for code in ("en", language)
            for path in sorted((folder / FOLDERS[code]).glob("*.html"))
        }
        self.paragraphs = {key: _paragraphs(page) for key, page in self.files.items()}

    def path(self, code, name):
        if self.renamed:
            return f"/{hashlib.sha256(f'{code}{name}'.encode()).hexdigest()[:12]}.html"
        return f"/{FOLDERS[code]}/{name}"

    def pages(self):
        home = (f'<a href="{self.path(it, "index.html")}">Go</a>' for it in ("en", self.language))
        return {"/": "".join(home)} | {
            self.path(code, name): re.sub(
                r'(?<=href=")[\w.-]+\.html', lambda link, code=code: self.path(code, link[0]), page
            )
            for (code, name), page in self.files.items()
        }

    def score(self, domain):
        names = {self.path(*key): key[1] for key in self.files}
        with (domain / "pages.tsv").open(encoding="utf-8") as file:
            couples = [
                [names.get(urlsplit(row[side]).path) for side in ("source", "target")]
                for row in csv.DictReader(file, delimiter="\t")
                if row["matched_by"]
            ]
        found = {one for one, other in couples if one == other}
        translated = {name for name in names.values() if any(self._translated(name))}
        pairs = [
            pair
            for split in ("train", "dev", "test")
            if (domain / f"{split}.en").exists()
            for pair in zip(
                *(_lines(domain / f"{split}.{it}") for it in ("en", self.language)), strict=True
            )
        ]
        gold = [pair for name in translated for pair in self._translated(name)]
        holders = defaultdict(list)
        for pair in gold:
            for start in range(len(pair[0])):
                holders[pair[0][start : start + 4]].append(pair)
        wrong = [
            (source, target)
            for source, target in pairs
            for one, other in [(_letters(source), _letters(target))]
            if not any(one in a and other in b for a, b in (holders[one[:4]] or gold))
        ]
        return {
            "pages": len(self.files) // 2,
            "pages_found": len(found),
            "translated_pages": len(translated),
            "translated_pages_found": len(found & translated),
            "wrong_couples": len(couples) - len(found),
            "pairs": len(pairs),
            "right_pairs": len(pairs) - len(wrong),
        }, wrong

    def _translated(self, name):
        sides = self.paragraphs["en", name], self.paragraphs[self.language, name]
        return [
            (text, sides[1][at]) for at, text in sides[0].items() if sides[1].get(at, text) != text
        ]


def _paragraphs(page):
    root = html.fromstring(page.encode())
    place = root.getroottree().getpath
    return {place(block): _letters(block.text_content()) for block in root.xpath(_BLOCKS)}


def _letters(text):
    return "".join(filter(str.isalnum, unicodedata.normalize("NFC", text)))


def _lines(path):
    return path.read_text("utf-8").split("\n")[:-1]
