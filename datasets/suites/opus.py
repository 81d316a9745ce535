"""`opus:CORPUS` and `opus:CORPUS@VERSION`: any corpus of OPUS, for any pair that it has."""

import json
import re
from pathlib import Path
from urllib.parse import urlencode

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.archives import DamagedFileError
from damt_bench.datasets.suites.archived import ArchiveSource
from damt_bench.datasets.suites.downloads import WebFile, download
from damt_bench.datasets.suites.listings import read_listing
from damt_bench.datasets.text.languages import Pair

_NAME = re.compile(r"opus:(\w[\w.-]*)(?:@(\w[\w.-]*))?", re.ASCII)


def is_corpus(name: str) -> bool:
    return name.startswith("opus:")


def checked(name: str) -> str:
    """Return the name as OPUS spells it, if the listing knows the corpus."""
    match = _NAME.fullmatch(name)
    if not match:
        raise InputError(f"{name!r} names no corpus. Write opus:EMEA, or opus:EMEA@v3.")
    known = {corpus.lower(): corpus for corpus in read_listing("opus")["corpora"]}
    return f"opus:{known.get(match[1].lower(), match[1])}{name[match.end(1) :]}"


def source(name: str, pair: Pair, downloads: Path) -> ArchiveSource:
    """Return where a corpus is. OPUS is asked, once, only for a version that is not known."""
    listing = read_listing("opus")
    corpus, _, version = name.removeprefix("opus:").partition("@")
    codes = [language.replace("-", "_") for language in pair.languages]
    spelled = "-".join(sorted(codes))
    entry, size = listing["corpora"].get(corpus, {}), None
    if entry and version in ("", entry["version"]):
        version, size = entry["version"], entry["bytes"].get(spelled)
    elif not version:
        version, size = _latest(corpus, spelled, downloads)
    address = listing["address"].format(corpus=corpus, version=version, pair=spelled)
    terms = entry.get("terms", listing["terms"].format(corpus=corpus))
    return ArchiveSource(
        WebFile.at(address, downloads, size, terms), [f".{code}" for code in codes]
    )


def _latest(corpus: str, pair: str, downloads: Path) -> tuple[str, int | None]:
    """Return the newest version and its size. The answer is kept, so that data never changes."""
    first, second = pair.split("-")
    query = {"corpus": corpus, "source": first, "target": second}
    query |= {"preprocessing": "moses", "version": "latest"}

    def read(answer: Path) -> tuple[str, int | None]:
        wanted = re.compile(rf"/OPUS-{re.escape(corpus)}/(\w[\w.-]*)/moses/{pair}\.txt\.zip$")
        try:
            for entry in json.loads(answer.read_bytes())["corpora"]:
                if match := wanted.search(entry["url"]):
                    kilobytes = entry.get("size")
                    return match[1], kilobytes * 1024 if isinstance(kilobytes, int) else None
        except (ValueError, KeyError, TypeError):
            raise DamagedFileError("the answer is not OPUS's list of corpora") from None
        raise InputError(
            f"OPUS lists no corpus {corpus!r} for {pair}. Spell it as https://opus.nlpl.eu does, "
            f"or name a version, as in opus:{corpus}@v1."
        )

    kept = downloads / "opus-versions" / f"{corpus}.{pair}.json"
    if not kept.exists():
        download(f"{read_listing('opus')['api']}?{urlencode(query)}", kept, read)
    return read(kept)
