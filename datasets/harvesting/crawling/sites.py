"""From a site's pages to its pairs and monolingual text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from damt_bench.datasets.harvesting import marks
from damt_bench.datasets.harvesting.crawling.archive import PageArchive
from damt_bench.datasets.harvesting.crawling.pages import Page
from damt_bench.datasets.harvesting.crawling.partial_translations import partial_translations
from damt_bench.datasets.harvesting.crawling.repetition import near_duplicates, template_paragraphs
from damt_bench.datasets.harvesting.crawling.scope import Scope
from damt_bench.datasets.harvesting.crawling.topics import Topic
from damt_bench.datasets.harvesting.harvest import Harvest, Harvester, total_dropped
from damt_bench.datasets.harvesting.prose import FOREIGN, SOURCE, TARGET, Document
from damt_bench.datasets.text.languages import Pair

Couples = dict[tuple[str, str], str]
"""A source page's and a target page's address, and how they were matched."""


@dataclass
class SiteHarvest:
    site: str
    outcomes: Counter[str]
    """Of its addresses."""
    harvests: list[Harvest] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    """Before alignment."""

    def all_dropped(self) -> Counter[str]:
        return self.dropped + total_dropped(self.harvests)


def harvest_sites(
    scope: Scope, archive: PageArchive, harvester: Harvester, topic: Topic | None
) -> Iterator[SiteHarvest]:
    """Named sites that are each other's translation, by `hreflang`, count as one."""
    redirects = archive.redirects()
    pages = {
        site: [Page.read(url, html, scope.pair) for url, html in archive.pages(site)]
        for site in scope.starts
    }
    declared = _by_hreflang([page for it in pages.values() for page in it], redirects)
    for sites in _joined(scope, declared):
        found = SiteHarvest("+".join(sites), sum(map(archive.outcomes, sites), Counter[str]()))
        own = [page for site in sites for page in pages.pop(site)]
        couples = {it: how for it, how in declared.items() if scope.site(it[SOURCE]) in sites}
        _harvest(found, own, couples, harvester, topic)
        yield found


def _harvest(
    found: SiteHarvest,
    pages: Sequence[Page],
    couples: Couples,
    harvester: Harvester,
    topic: Topic | None,
) -> None:
    documents = _documents(pages, harvester.pair, found.dropped)
    couples = {it: how for it, how in couples.items() if set(it) <= documents.keys()}
    single = documents.keys() - chain(*couples)
    couples |= _by_address([it for it in documents.values() if it.name in single], harvester.pair)
    single.difference_update(*couples)
    partial = partial_translations([it for it in pages if it.url in single], harvester.pair)
    couples |= dict.fromkeys(partial, "content")
    documents = _without_repetition(documents, couples, found.dropped)
    wanted = {url for url, it in documents.items() if not topic or topic.covers(it)}

    done: set[str | None] = set()

    def take(harvests: Iterable[Harvest]) -> None:
        for harvest in harvests:
            if wanted.intersection(harvest.names) and done.isdisjoint(harvest.names):
                found.harvests.append(harvest)
                done.update(harvest.names)

    named = [
        harvester.of_couple(documents[source], documents[target], how)
        for (source, target), how in couples.items()
        if source in documents and target in documents and wanted & {source, target}
    ]
    # Each language may number its pages in its own way, so an address is only a claim.
    take(filter(Harvest.is_translation, named))
    take(it for it in named if it.is_couple() and it.matched_by != "content")
    left = [it for url, it in documents.items() if url not in done]
    sources, targets = ([it for it in left if _may_be(it, side)] for side in (SOURCE, TARGET))
    take(harvester.by_content(sources, targets))
    # Last, since pages that only resemble each other may each have a real translation.
    take(filter(Harvest.is_couple, named))
    for document in (it for it in left if it.name not in done):
        if document.name in wanted:
            found.harvests.append(harvester.of_single(document, document.main_side()))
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
    """A page that is translated in part may be mostly in the other language."""
    return bool(document.characters[side]) or document.main_side() is None


def _by_hreflang(pages: Sequence[Page], redirects: Mapping[str, str]) -> Couples:
    def landing(url: str) -> str:
        for _ in range(5):
            url = redirects.get(url, url)
        return url

    fetched, claims = {page.url for page in pages}, Counter[tuple[str, str]]()
    for page in pages:
        named = {landing(url): side for url, side in page.alternates.items()}
        for url, side in named.items():
            # A page that names both versions, and is neither, is in a third language.
            own = named.get(page.url, 1 - side if len(set(named.values())) == 1 else None)
            if url in fetched and url != page.url and own == 1 - side:
                claims[(page.url, url) if side == TARGET else (url, page.url)] += 1
    # A language switch that leads every page to the home page claims too much.
    claimed = Counter(url for couple in claims for url in couple)
    couples, taken = Couples(), set[str]()
    for couple, count in sorted(claims.items(), key=lambda it: (-it[1], it[0])):
        if taken.isdisjoint(couple) and (count > 1 or all(claimed[url] == 1 for url in couple)):
            couples[couple] = "hreflang"
            taken.update(couple)
    return couples


def _by_address(documents: Sequence[Document], pair: Pair) -> Couples:
    """Addresses that differ in their language alone. One of the two may name none."""
    versions: dict[str, dict[int | None, Document]] = {}
    for document in documents:
        side, rest = marks.in_address(document.name, pair)
        versions.setdefault(rest, {}).setdefault(side, document)
    couples = Couples()
    for found in versions.values():
        if (unmarked := found.get(None)) and (side := unmarked.main_side()) is not None:
            found.setdefault(side, unmarked)
        if SOURCE in found and TARGET in found:
            couples[found[SOURCE].name, found[TARGET].name] = "address"
    return couples


def _without_repetition(
    documents: Mapping[str, Document], couples: Couples, dropped: Counter[str]
) -> dict[str, Document]:
    """Coupled pages come first, and stay unless both are duplicates. Then the shorter stays."""
    partners = {one: other for couple in couples for one, other in (couple, couple[::-1])}
    ordered = sorted(
        documents.values(), key=lambda it: (it.name not in partners, it.characters.total())
    )
    duplicates = {it.name for it in near_duplicates(ordered)}
    template = template_paragraphs([it for it in ordered if it.name not in duplicates])
    kept = {}
    for url, document in documents.items():
        if url in duplicates and partners.get(url, url) in duplicates:
            dropped["near-duplicate pages"] += 1
            continue
        paragraphs = tuple(it for it in document.paragraphs if it.text not in template)
        dropped["paragraphs of the template"] += len(document.paragraphs) - len(paragraphs)
        if paragraphs:
            kept[url] = Document(url, paragraphs)
    return kept


def _joined(scope: Scope, couples: Couples) -> list[list[str]]:
    groups = {site: {site} for site in scope.starts}
    for couple in couples:
        joined = set().union(*(groups[site] for url in couple if (site := scope.site(url))))
        groups.update(dict.fromkeys(joined, joined))
    return list(map(list, dict.fromkeys(tuple(sorted(it)) for it in groups.values())))
