"""Fetch the named sites politely: all at once, and each one page at a time.

The archive is the queue, since Scrapy's own does not survive a kill. Redirects become links, so
that they pass the same checks.
"""

import asyncio
import signal
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any
from urllib.parse import urljoin

from protego import Protego
from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor
from w3lib.html import get_meta_refresh

from damt_bench.datasets.harvesting import marks
from damt_bench.datasets.harvesting.crawling.archive import (
    FETCHED,
    REDIRECTED,
    Link,
    Outcome,
    PageArchive,
)
from damt_bench.datasets.harvesting.crawling.pages import alternates
from damt_bench.datasets.harvesting.crawling.scope import (
    Scope,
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
_BARREN_PAGES_IN_A_ROW = 50
_ROBOTS_REDIRECTS = 5
_SITES_AT_ONCE = 32
_SECONDS_BETWEEN_REPORTS = 5


@dataclass(frozen=True)
class CrawlLimits:
    delay: float
    """Seconds between two requests to a site."""
    pages: int
    """For each site."""
    depth: int
    page_bytes: int


def fetch_sites(scope: Scope, archive: PageArchive, limits: CrawlLimits) -> None:
    """Once in a process at most, as Twisted's reactor does not start again."""
    archive.restart(Link(url, site, 0) for site, urls in scope.starts.items() for url in urls)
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
        self.pause = 0.0
        self.answered = self.failures = 0
        self.digests: set[bytes | None] = {None}
        self.barren = Counter[str]()
        """By shape of address, how many pages in a row had no new text."""
        self.marked_sides: set[int | None] = {None}
        for url, digest in self.archive.settled(site):
            self._count(url, digest)

    async def run(self) -> None:
        shown = 0.0
        while link := self.archive.next_link(self.site, self.limits.depth):
            if self.answered >= self.limits.pages:
                self._say(f"stopped at --max-pages {self.limits.pages}")
                return
            if self.failures >= _FAILURES_IN_A_ROW:
                self._say(f"stopped after {self.failures} failures in a row")
                return
            if time.monotonic() - shown > _SECONDS_BETWEEN_REPORTS:
                self._say(f"page {self.answered + 1:,}, {link.url}")
                shown = time.monotonic()
            answer = await self._answer(link)
            self.archive.record(link.url, answer)
            if answer.settled:
                self._count(link.url, answer.digest)
        if self.archive.next_link(self.site, sys.maxsize):
            self._say(f"stopped at --max-depth {self.limits.depth}")

    def _count(self, url: str, digest: bytes | None) -> None:
        self.answered, self.failures = self.answered + 1, 0
        if digest:
            shape = shape_of(url)
            self.barren[shape] = self.barren[shape] + 1 if digest in self.digests else 0
            self.digests.add(digest)
            self.marked_sides.add(marks.in_address(url, self.scope.pair).side)

    def _say(self, news: str) -> None:
        print(f"{self.site}: {news}", file=sys.stderr)

    async def _answer(self, link: Link) -> Outcome:
        if self.barren[shape_of(link.url)] >= _BARREN_PAGES_IN_A_ROW:
            return Outcome("left in an endless series", settled=False)
        if link.rank == _OTHER_LANGUAGE and len(self.marked_sides) == 3:
            return Outcome("left as in other languages", settled=False)
        robots = await self._robots(urljoin(link.url, "/robots.txt"))
        if isinstance(robots, _UnreachableError):
            return Outcome(f"left as robots.txt cannot be read ({robots})", settled=False)
        if not robots.can_fetch(link.url, AGENT):
            return Outcome("forbidden by robots.txt", settled=False)
        try:
            response = await self._download(link.url)
            if response.status < 500 and response.status not in (408, 429):
                return self._read(link, response)
            failure = f"HTTP {response.status}"
            await self._back_off(response)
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
        return await self.engine.download_async(request)

    async def _back_off(self, response: Response) -> None:
        if response.status in (429, 503):
            asked = response.headers.get("Retry-After") or b""
            seconds = min(int(asked), 600) if asked.isdigit() else 10 * self.limits.delay
            self._say(f"busy, so waiting {seconds:g} seconds")
            await asyncio.sleep(seconds)

    async def _robots(self, url: str) -> Protego | _UnreachableError:
        if url not in self.robots:
            try:
                rules = self.robots[url] = Protego.parse(await self._robots_text(url))
                if (pause := rules.crawl_delay(AGENT) or 0) > max(self.pause, self.limits.delay):
                    self.pause = pause
                    self._say(f"robots.txt asks for {pause:g} seconds between requests")
            except _UnreachableError as error:
                self.robots[url] = error
        return self.robots[url]

    async def _robots_text(self, url: str) -> str:
        """By RFC 9309, a missing file allows everything, and a failing server nothing."""
        for _ in range(_ROBOTS_REDIRECTS):
            try:
                response = await self._download(url)
            except Exception as error:
                raise _UnreachableError(type(error).__name__) from None
            if response.status >= 500 or response.status == 429:
                raise _UnreachableError(f"HTTP {response.status}")
            if not (location := _location(response)):
                return response.body.decode("utf-8-sig", "replace") * (response.status < 300)
            if not self.scope.site(url := location):
                raise _UnreachableError(f"it is on {site_of(url, self.scope.pair)}: name that too")
        return ""

    def _read(self, link: Link, response: Response) -> Outcome:
        if location := _location(response):
            if not (site := self.scope.site(location)):
                return Outcome(f"redirects to {site_of(location, self.scope.pair)}", settled=False)
            onward = Link(location, site, link.depth + (link.url not in self._starts()), link.rank)
            return Outcome(REDIRECTED, location=location, links=(onward,))
        if response.status != 200:
            return Outcome(f"HTTP {response.status}")
        if not isinstance(response, HtmlResponse):
            return Outcome("not HTML")
        root = parse_page(response.text)
        digest = short_hash(fold(" ".join(["page", *html_paragraphs(root)])))
        links = tuple(self._links(link, response, root))
        return Outcome(FETCHED, html=response.text, digest=digest, links=links)

    def _starts(self) -> list[str]:
        return self.scope.starts[self.site]

    def _links(self, page: Link, response: HtmlResponse, root: Any) -> Iterator[Link]:
        if "nofollow" in " ".join(root.xpath("//meta[@name='robots']/@content")).lower():
            return
        pair = self.scope.pair
        declared = dict(alternates(root, page.url, pair))
        found = LinkExtractor(tags=("a", "area", "frame", "iframe"), attrs=("href", "src"))
        for url in [*declared, *(canonical(it.url) for it in found.extract_links(response))]:
            if url and (site := self.scope.site(url)):
                if declared.get(url) is not None:
                    rank = _TRANSLATION
                elif url in declared or names_another_language(url, pair):
                    rank = _OTHER_LANGUAGE
                else:
                    rank = _ORDINARY
                yield Link(url, site, page.depth + 1, rank)


def _location(response: Response) -> str | None:
    """Where a response sends the reader, by its header or at once by a meta refresh."""
    if 300 <= response.status < 400 and (header := response.headers.get("Location")):
        return canonical(urljoin(response.url, header.decode(errors="replace")))
    if isinstance(response, HtmlResponse) and response.status == 200:
        seconds, url = get_meta_refresh(response.text[:4096], response.url)
        if url and seconds is not None and seconds <= 5:
            return canonical(url)
    return None
