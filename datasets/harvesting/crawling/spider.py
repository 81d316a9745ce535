"""Fetch the named sites politely: all at once, and each one page at a time.

The archive is the queue, since Scrapy's own does not survive a kill. Redirects become links, so
that they pass the same checks.
"""

import asyncio
import re
import signal
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from importlib.metadata import version
from itertools import islice, permutations
from typing import Any
from urllib.parse import urljoin, urlsplit

from protego import Protego
from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import IGNORED_EXTENSIONS
from selectolax.lexbor import LexborNode
from w3lib.html import get_meta_refresh

from damt_bench.base.errors import InputError
from damt_bench.datasets.harvesting import language_marks
from damt_bench.datasets.harvesting.crawling.archive import (
    FETCHED,
    REDIRECTED,
    Link,
    Outcome,
    PageArchive,
)
from damt_bench.datasets.harvesting.crawling.pages import alternates, forbids_following, links
from damt_bench.datasets.harvesting.crawling.scope import (
    Scope,
    as_requested,
    canonical,
    names_another_language,
    shape_of,
    site_of,
)
from damt_bench.datasets.harvesting.markup import html_paragraphs, parse_page
from damt_bench.datasets.preparation.cleaning import short_hash
from damt_bench.datasets.text.normalisation import fold

AGENT = "damt-bench"

_TRANSLATION, _ORDINARY, _OTHER_LANGUAGE = -1, 0, 1
_FAILURES_IN_A_ROW = 10
_PAGES_WITHOUT_NEW_TEXT = 50
_TEMPORARY = (408, 429)
_ROBOTS_REDIRECTS = 5
_LONGEST_WAIT_SECONDS = 600
_NOT_PAGES = tuple(f".{ending}" for ending in IGNORED_EXTENSIONS)
_SITES_AT_ONCE = 32
_SECONDS_BETWEEN_REPORTS = 5


@dataclass(frozen=True)
class CrawlLimits:
    """How fast and how far a crawl may go."""

    delay: float
    """The seconds between two requests to a site."""
    pages: int
    """The most pages of each site."""
    depth: int
    page_bytes: int


def fetch_sites(scope: Scope, archive: PageArchive, limits: CrawlLimits) -> None:
    """Fetch into the archive. Call it once in a process, as Twisted does not start again."""
    archive.restart(_link(url, site, 0) for site, urls in scope.starts.items() for url in urls)
    process = AsyncCrawlerProcess(_settings(limits))
    crawler = process.create_crawler(_SiteSpider)
    errors: list[BaseException] = []
    task = process.crawl(crawler, scope=scope, archive=archive, limits=limits, errors=errors)
    # Twisted swallows a KeyboardInterrupt. The archive survives a kill, so Ctrl-C can be one.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        process.start(install_signal_handlers=False)
    finally:
        signal.signal(signal.SIGINT, handler)
    task.result()
    if errors:
        raise errors[0]


def _settings(limits: CrawlLimits) -> dict[str, Any]:
    return {
        "USER_AGENT": f"{AGENT}/{version('damt-bench')} (collects translations for research)",
        "DEFAULT_REQUEST_HEADERS": {"Accept": "text/html,application/xhtml+xml,*/*;q=0.5"},
        # The telnet console and the remote control would each listen on a port.
        "EXTENSIONS_BASE": {},
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "REDIRECT_ENABLED": False,
        "METAREFRESH_ENABLED": False,
        "COOKIES_ENABLED": False,
        "DOWNLOAD_DELAY": limits.delay,
        "DOWNLOAD_DELAY_JITTER": 0,
        "DOWNLOAD_MAXSIZE": limits.page_bytes,
        "DOWNLOAD_TIMEOUT": 30,
        "DOWNLOAD_VERIFY_CERTIFICATES": True,
        "RETRY_HTTP_CODES": [],
        "RETRY_TIMES": 1,
        "CONCURRENT_REQUESTS": _SITES_AT_ONCE,
        "LOG_ENABLED": False,
        "LOG_INSTALL_ROOT_HANDLER": False,
    }


class _SiteSpider(Spider):
    name = AGENT
    scope: Scope
    archive: PageArchive
    limits: CrawlLimits
    errors: list[BaseException]

    async def start(self) -> AsyncIterator[Any]:
        turns = asyncio.Semaphore(_SITES_AT_ONCE)

        async def visit(site: str) -> None:
            async with turns:
                await _Visit(self, site).run()

        ended = await asyncio.gather(*map(visit, self.scope.starts), return_exceptions=True)
        self.errors += filter(None, ended)
        return
        yield


class _UnreachableError(Exception):
    """Nothing may be fetched for now, as robots.txt cannot be read."""


class _Visit:
    """The crawl of one site."""

    def __init__(self, spider: _SiteSpider, site: str) -> None:
        self.site, self.scope, self.archive = site, spider.scope, spider.archive
        self.limits, self.engine = spider.limits, spider.crawler.engine
        self.robots: dict[str, Protego | _UnreachableError] = {}
        self.pause = self.asked_to_wait = 0.0
        self.answered = self.failures = 0
        self.digests: set[bytes | None] = {None}
        self.repeats = Counter[str]()
        """How many pages in a row had no new text, by the shape of their address."""
        self.marked_sides: set[int | None] = {None}
        for url, digest in self.archive.settled(site):
            self._count(url, digest)

    async def run(self) -> None:
        shown = 0.0
        while link := self.archive.next_link(self.site, self.limits.depth):
            if self.answered >= self.limits.pages:
                self._report(f"stopped at --max-pages {self.limits.pages}")
                return
            if self.failures >= _FAILURES_IN_A_ROW:
                self._report(f"stopped after {self.failures} failures in a row")
                return
            if self.asked_to_wait > _LONGEST_WAIT_SECONDS:
                self._report(f"stopped, as it asks to wait {self.asked_to_wait:,.0f} seconds")
                return
            if self.asked_to_wait:
                self._report(f"busy, so waiting {self.asked_to_wait:g} seconds")
                await asyncio.sleep(self.asked_to_wait)
                self.asked_to_wait = 0
            if time.monotonic() - shown > _SECONDS_BETWEEN_REPORTS:
                self._report(f"page {self.answered + 1:,}, {link.url}")
                shown = time.monotonic()
            answer = await self._answer(link)
            self.archive.record(link.url, answer)
            if answer.settled:
                self._count(link.url, answer.digest)
        if self.archive.next_link(self.site, sys.maxsize):
            self._report(f"stopped at --max-depth {self.limits.depth}")

    def _count(self, url: str, digest: bytes | None) -> None:
        self.answered, self.failures = self.answered + 1, 0
        if digest:
            shape = shape_of(url)
            self.repeats[shape] = self.repeats[shape] + 1 if digest in self.digests else 0
            self.digests.add(digest)
            self.marked_sides.add(language_marks.in_address(url, self.scope.pair).side)

    def _report(self, message: str) -> None:
        print(f"{self.site}: {message}", file=sys.stderr)

    async def _answer(self, link: Link) -> Outcome:
        if self.repeats[shape_of(link.url)] >= _PAGES_WITHOUT_NEW_TEXT:
            return Outcome("left in an endless series", settled=False)
        if link.rank == _OTHER_LANGUAGE and len(self.marked_sides) == 3:
            return Outcome("left as in other languages", settled=False)
        robots = await self._robots(urljoin(link.url, "/robots.txt"))
        if isinstance(robots, _UnreachableError):
            return Outcome(f"left as robots.txt cannot be read ({robots})", settled=False)
        if not all(robots.can_fetch(url, AGENT) for url in _spellings(link)):
            return Outcome("forbidden by robots.txt", settled=False)
        try:
            response = await self._download(link.requested or link.url)
            if response.status < 500 and response.status not in _TEMPORARY:
                return self._read(link, response)
            failure = f"HTTP {response.status}"
        except (DownloadCancelledError, IgnoreRequest):
            return Outcome("over --max-page-size", settled=False)
        except Exception as error:  # One broken page costs only itself.
            failure = type(error).__name__
        self.failures += 1
        return Outcome(f"failed ({failure})", settled=False)

    async def _download(self, url: str) -> Response:
        await asyncio.sleep(self.pause)
        assert self.engine
        request = Request(url, meta={"download_slot": self.site})
        response = await self.engine.download_async(request)
        if response.status in (429, 503):
            self.asked_to_wait = _retry_after(response, default=10 * self.limits.delay)
        return response

    async def _robots(self, url: str) -> Protego | _UnreachableError:
        if url not in self.robots:
            try:
                rules = self.robots[url] = Protego.parse(await self._robots_text(url))
                if (pause := rules.crawl_delay(AGENT) or 0) > max(self.pause, self.limits.delay):
                    self.pause = pause
                    self._report(f"robots.txt asks for {pause:g} seconds between requests")
            except _UnreachableError as error:
                self.robots[url] = error
        return self.robots[url]

    async def _robots_text(self, url: str) -> str:
        """Return the rules. A missing file allows all, and one that cannot be read nothing."""
        for _ in range(1 + _ROBOTS_REDIRECTS):
            try:
                response = await self._download(url)
            except Exception as error:
                raise _UnreachableError(type(error).__name__) from None
            if not (location := _location(response)):
                if response.status < 300:
                    return response.body.decode("utf-8-sig", "replace")
                if 400 <= response.status < 500 and response.status not in _TEMPORARY:
                    return ""
                raise _UnreachableError(f"HTTP {response.status}")
            if not self.scope.site(url := location):
                raise _UnreachableError(f"it is on {site_of(url, self.scope.pair)}: name that too")
        raise _UnreachableError(f"more than {_ROBOTS_REDIRECTS} redirects")

    def _read(self, link: Link, response: Response) -> Outcome:
        if location := _location(response):
            if not (site := self.scope.site(location)):
                return Outcome(f"redirects to {site_of(location, self.scope.pair)}", settled=False)
            is_start = link.url in map(canonical, self.scope.starts[self.site])
            onward = _link(location, site, link.depth + (not is_start), link.rank)
            return Outcome(REDIRECTED, location=onward.url, links=(onward,))
        if response.status != 200:
            return Outcome(f"HTTP {response.status}")
        if not isinstance(response, HtmlResponse):
            return Outcome("not HTML")
        try:
            root = parse_page(response.text, link.url)
        except InputError:
            return Outcome("over the limits on tags")
        texts = [text for _, text in html_paragraphs(root, Counter())]
        digest = short_hash(fold(" ".join(["page", *texts])))
        found = tuple(self._links(link, response, root))
        return Outcome(FETCHED, html=response.text, digest=digest, links=found)

    def _links(self, page: Link, response: HtmlResponse, root: LexborNode) -> Iterator[Link]:
        headers = [header.decode("latin-1") for header in response.headers.getlist("X-Robots-Tag")]
        if forbids_following(root, headers, AGENT):
            return
        declared = dict(alternates(root, response.url, self.scope.pair))
        for written, element in links(root, response.url, response.encoding):
            url = as_requested(written)
            if not url or re.search(r"(?i)\bnofollow\b", element.attributes.get("rel") or ""):
                continue
            if (site := self.scope.site(url)) and not urlsplit(url).path.lower().endswith(
                _NOT_PAGES
            ):
                link = _link(url, site, page.depth + 1)
                if declared.get(link.url) is not None:
                    yield link._replace(rank=_TRANSLATION)
                elif link.url in declared or names_another_language(url, self.scope.pair):
                    yield link._replace(rank=_OTHER_LANGUAGE)
                else:
                    yield link


def _link(url: str, site: str, depth: int, rank: int = _ORDINARY) -> Link:
    return Link(canonical(url) or url, site, depth, rank, url)


def _spellings(link: Link) -> list[str]:
    """Return what robots.txt must allow: where a query's order was not kept, any order."""
    page, _, query = link.url.partition("?")
    if link.requested or not query:
        return [link.requested or link.url]
    return [f"{page}?{'&'.join(order)}" for order in islice(permutations(query.split("&")), 720)]


def _retry_after(response: Response, default: float) -> float:
    """Return the seconds that Retry-After asks for. A date is by the server's own clock."""
    asked, now = (
        (response.headers.get(name) or b"").decode("latin-1").strip()
        for name in ("Retry-After", "Date")
    )
    if asked.isdecimal():
        return float(asked)
    until, start = parsedate_tz(asked), parsedate_tz(now)
    with suppress(ValueError, OverflowError):
        if until:
            return max(0, mktime_tz(until) - (mktime_tz(start) if start else time.time()))
    return default


def _location(response: Response) -> str | None:
    """Return where a response sends the reader, by its header or at once by a meta refresh."""
    if 300 <= response.status < 400 and (header := response.headers.get("Location")):
        with suppress(ValueError):
            return as_requested(urljoin(response.url, header.decode(errors="replace")))
    if isinstance(response, HtmlResponse) and response.status == 200:
        seconds, url = get_meta_refresh(response.text[:4096], response.url)
        if url and seconds is not None and seconds <= 5:
            return as_requested(url)
    return None
