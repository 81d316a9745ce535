"""The pairing of a site's pages, and the text that they then give."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from damt_bench.base.errors import InputError
from damt_bench.datasets.harvesting import language_marks
from damt_bench.datasets.harvesting.crawling.archive import PageArchive
from damt_bench.datasets.harvesting.crawling.pages import Page
from damt_bench.datasets.harvesting.crawling.partial_translations import partial_translations
from damt_bench.datasets.harvesting.crawling.repetition import near_duplicates, template_paragraphs
from damt_bench.datasets.harvesting.crawling.scope import Scope
from damt_bench.datasets.harvesting.crawling.topics import Topic
from damt_bench.datasets.harvesting.harvest import Harvest, Harvester, total_dropped
from damt_bench.datasets.harvesting.prose import FOREIGN, SOURCE, TARGET, Document
from damt_bench.datasets.text.languages import Pair

Matches = dict[tuple[str, str], str]
"""How two pages were matched, by the addresses of the source page and the target page."""


@dataclass
class SiteHarvest:
    """The text from one site."""

    site: str
    outcomes: Counter[str]
    """How many of its addresses had each outcome."""
    harvests: list[Harvest] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    """What was dropped before the alignment, by reason."""

    def all_dropped(self) -> Counter[str]:
        return self.dropped + total_dropped(self.harvests)


def harvest_sites(
    scope: Scope, archive: PageArchive, harvester: Harvester, topic: Topic | None
) -> Iterator[SiteHarvest]:
    """Yield each site's text. Sites that `hreflang` shows to be translations count as one."""
    dropped = {site: Counter[str]() for site in scope.starts}
    pages = {site: list(_pages(archive, site, scope.pair, dropped[site])) for site in scope.starts}
    declared = _by_hreflang(list(chain(*pages.values())), archive.redirects())
    for sites in _joined(scope, declared):
        found = SiteHarvest("+".join(sites), sum(map(archive.outcomes, sites), Counter[str]()))
        found.dropped = sum((dropped[site] for site in sites), Counter[str]())
        own = [page for site in sites for page in pages.pop(site)]
        matches = {urls: how for urls, how in declared.items() if scope.site(urls[SOURCE]) in sites}
        _harvest(found, own, matches, harvester, topic)
        yield found


def _pages(archive: PageArchive, site: str, pair: Pair, dropped: Counter[str]) -> Iterator[Page]:
    for url, html in archive.pages(site):
        try:
            yield Page.read(url, html, pair, dropped)
        except InputError:
            dropped["pages over the limits on tags"] += 1


def _harvest(
    found: SiteHarvest,
    pages: Sequence[Page],
    matches: Matches,
    harvester: Harvester,
    topic: Topic | None,
) -> None:
    """Match the pages that `hreflang` left over, align all matches, and add them to `found`."""
    documents = _documents(pages, harvester.pair, found.dropped)
    matches = {urls: how for urls, how in matches.items() if set(urls) <= documents.keys()}
    single = documents.keys() - chain(*matches)
    matches |= _by_address([documents[url] for url in documents if url in single], harvester.pair)
    single.difference_update(*matches)
    partial = partial_translations([page for page in pages if page.url in single], harvester.pair)
    matches |= dict.fromkeys(partial, "content")
    documents = _without_repetition(documents, matches, found.dropped)
    wanted = {url for url, document in documents.items() if not topic or topic.covers(document)}

    done: set[str | None] = set()

    def keep(harvests: Iterable[Harvest]) -> None:
        for harvest in harvests:
            if wanted.intersection(harvest.names) and done.isdisjoint(harvest.names):
                found.harvests.append(harvest)
                done.update(harvest.names)

    def remaining() -> list[Document]:
        return [document for url, document in documents.items() if url not in done]

    aligned = [
        harvester.align(documents[source], documents[target], how)
        for (source, target), how in matches.items()
        if source in documents and target in documents and wanted & {source, target}
    ]
    versions = list(filter(Harvest.is_same_document, aligned))
    # Each language may number its pages in its own way, so an address is only a claim.
    keep(filter(Harvest.is_translation, aligned))
    keep(harvest for harvest in versions if harvest.matched_by != "content")
    sources = [document for document in remaining() if _may_be(document, SOURCE)]
    targets = [document for document in remaining() if _may_be(document, TARGET)]
    keep(harvester.align_by_content(sources, targets))
    # These come last, since pages that only resemble each other may each have a real translation.
    keep(versions)
    for document in remaining():
        if document.name in wanted:
            found.harvests.append(harvester.without_translation(document, document.main_side()))
        else:
            found.dropped["pages off the topic"] += 1


def _documents(pages: Sequence[Page], pair: Pair, dropped: Counter[str]) -> dict[str, Document]:
    documents = {}
    for page in sorted(pages, key=lambda page: (len(page.url), page.url)):
        document = Document.of(page.url, page.texts, pair)
        if not page.texts:
            dropped["pages without text"] += 1
        elif document.main_side() == FOREIGN:
            dropped["pages in other languages"] += 1
        else:
            documents[page.url] = document
    return documents


def _may_be(document: Document, side: int) -> bool:
    """Return whether a page may be on a side. One translated in part may be on both."""
    return bool(document.characters[side]) or document.main_side() is None


def _by_hreflang(pages: Sequence[Page], redirects: Mapping[str, str]) -> Matches:
    """Match pages that name each other as translations."""

    def after_redirects(url: str) -> str:
        for _ in range(5):
            url = redirects.get(url, url)
        return url

    fetched, claims = {page.url for page in pages}, Counter[tuple[str, str]]()
    for page in pages:
        named = {after_redirects(url): side for url, side in page.alternates.items()}
        for url, side in named.items():
            # A page that names both versions, and is neither, is in a third language.
            own = named.get(page.url, 1 - side if len(set(named.values())) == 1 else None)
            if url in fetched and url != page.url and own == 1 - side:
                claims[(page.url, url) if side == TARGET else (url, page.url)] += 1
    # A language switch that leads every page to the home page claims too much.
    claimed = Counter(url for match in claims for url in match)
    matches, taken = Matches(), set[str]()
    for match, count in sorted(claims.items(), key=lambda claim: (-claim[1], claim[0])):
        if taken.isdisjoint(match) and (count > 1 or all(claimed[url] == 1 for url in match)):
            matches[match] = "hreflang"
            taken.update(match)
    return matches


def _by_address(documents: Sequence[Document], pair: Pair) -> Matches:
    """Match addresses that differ in their language alone. One of the two may name none."""
    versions: dict[str, dict[int | None, Document]] = {}
    for document in documents:
        side, rest = language_marks.in_address(document.name, pair)
        versions.setdefault(rest, {}).setdefault(side, document)
    matches = Matches()
    for found in versions.values():
        if (unmarked := found.get(None)) and (side := unmarked.main_side()) is not None:
            found.setdefault(side, unmarked)
        if SOURCE in found and TARGET in found:
            matches[found[SOURCE].name, found[TARGET].name] = "address"
    return matches


def _without_repetition(
    documents: Mapping[str, Document], matches: Matches, dropped: Counter[str]
) -> dict[str, Document]:
    """Drop near-duplicates and the template. Matched pages stay unless both are duplicates."""
    partners = {one: other for match in matches for one, other in (match, match[::-1])}
    ordered = sorted(
        documents.values(), key=lambda page: (page.name not in partners, page.characters.total())
    )
    duplicates = {page.name for page in near_duplicates(ordered)}
    template = template_paragraphs([page for page in ordered if page.name not in duplicates])
    kept = {}
    for url, document in documents.items():
        if url in duplicates and partners.get(url, url) in duplicates:
            dropped["near-duplicate pages"] += 1
            continue
        paragraphs = tuple(
            paragraph for paragraph in document.paragraphs if paragraph.text not in template
        )
        dropped["paragraphs of the template"] += len(document.paragraphs) - len(paragraphs)
        if paragraphs:
            kept[url] = Document(url, paragraphs)
    return kept


def _joined(scope: Scope, matches: Matches) -> list[list[str]]:
    """Return the sites in groups, with those that have matched pages in one."""
    groups = {site: {site} for site in scope.starts}
    for match in matches:
        joined = set().union(*(groups[site] for url in match if (site := scope.site(url))))
        groups.update(dict.fromkeys(joined, joined))
    return list(map(list, dict.fromkeys(tuple(sorted(group)) for group in groups.values())))
