"""The spelling of addresses, and the sites that they belong to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

import langcodes
from w3lib.url import canonicalize_url, safe_url_string

from damt_bench.base.errors import InputError
from damt_bench.datasets.harvesting import language_marks
from damt_bench.datasets.text.languages import Pair

_PORTS = {"http": 80, "https": 443}
_LONGEST_ADDRESS = 2000
_TRACKING = re.compile(r"(utm_\w+|fbclid|gclid|(php|j)?sess(ion)?id)=", re.IGNORECASE)
_LANGUAGE_CODE = re.compile(r"(?:/|lang=)([a-z]{2})(?:[-_][a-z]{2,4})?(?=/|&|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Scope:
    """The sites that a crawl may fetch from."""

    pair: Pair
    starts: dict[str, list[str]]
    """The addresses that the user named, by site."""

    @classmethod
    def of(cls, urls: Sequence[str], pair: Pair) -> "Scope":
        starts: dict[str, list[str]] = {}
        for url in urls:
            address = as_requested(url if "://" in url else f"https://{url}")
            if not address:
                raise InputError(f"{url!r} is no web address. Write it as https://example.org/.")
            starts.setdefault(site_of(address, pair), []).append(address)
        return cls(pair, starts)

    def site(self, address: str) -> str | None:
        """Return the named site that holds an address, if there is one."""
        site = site_of(address, self.pair)
        return site if site in self.starts else None


def canonical(url: str) -> str | None:
    """Return the one spelling that stands for a page, or None for what is no web address."""
    address = as_requested(url)
    return address and canonicalize_url(address)


def as_requested(url: str) -> str | None:
    """Return an address to fetch. Its query keeps its order, on which robots.txt depends."""
    try:
        parts = urlsplit(url.strip())
        host, port = parts.hostname or "", parts.port
        if parts.scheme not in _PORTS or not re.fullmatch(r"[\w.:-]+", host) or "@" in parts.netloc:
            return None
        if port == _PORTS[parts.scheme]:
            parts = parts._replace(netloc=parts.netloc.rpartition(":")[0])
        kept = [part for part in parts.query.split("&") if not _TRACKING.match(part)]
        page = canonicalize_url(parts._replace(query="").geturl())
        address = safe_url_string(f"{page}?{'&'.join(kept)}" if any(kept) else page)
    except ValueError:
        return None
    return address if len(address) <= _LONGEST_ADDRESS else None


def site_of(address: str, pair: Pair) -> str:
    """Return the host and its port, without `www.` or a language of the pair before it."""
    host = urlsplit(address).netloc.removeprefix("www.")
    first, _, rest = host.partition(".")
    # What is left must be a site of its own, which co.uk is not.
    is_site = "." in rest and not re.fullmatch(r"(com?|org|net|gov|edu|ac)\.\w\w", rest)
    return rest if is_site and language_marks.side_named(first, pair) is not None else host


def names_another_language(address: str, pair: Pair) -> bool:
    """Return whether an address has a language's code, and names neither language of the pair."""
    codes = _LANGUAGE_CODE.findall(address)
    return (
        any(map(langcodes.tag_is_valid, codes))
        and language_marks.in_address(address, pair).side is None
    )


def shape_of(address: str) -> str:
    """Return what the pages of one calendar, or of another endless series, have in common."""
    parts = urlsplit(address)
    folders = dict.fromkeys(re.sub(r"\d+", "0", parts.path).split("/"))
    keys = sorted({key for key, _ in parse_qsl(parts.query)})
    return f"{'/'.join(folders)}?{'&'.join(keys)}"
