"""The command `damt-bench data crawl`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from damt_bench.base.errors import InputError
from damt_bench.base.extras import require_extra
from damt_bench.base.locations import cache_folder
from damt_bench.commands.aligning_flags import (
    ALIGN_MODULES,
    DEFAULT_ENCODER,
    DEFAULT_MIN_SCORE,
    Encoder,
    MinScore,
    counted,
    describe_matches,
    describe_sizes,
)
from damt_bench.commands.reading_flags import PairOption
from damt_bench.datasets.text.languages import Pair

if TYPE_CHECKING:
    from damt_bench.datasets.harvesting.crawling.holding_out import CrawledDomain
    from damt_bench.datasets.harvesting.crawling.sites import SiteHarvest


def command(
    urls: Annotated[list[str], typer.Argument(metavar="URL...", help="Where each site starts.")],
    pair: PairOption,
    domain: Annotated[str, typer.Option(help="The name to give the domain.")],
    to: Annotated[Path, typer.Option(metavar="FOLDER", help="The suite folder, new or not.")],
    delay: Annotated[
        float,
        typer.Option(
            min=0, max=3600, metavar="SECONDS", help="The pause between requests to a site."
        ),
    ] = 1.0,
    max_pages: Annotated[int, typer.Option(min=1, help="The most pages of each site.")] = 5_000,
    max_depth: Annotated[
        int, typer.Option(min=0, help="The most links to follow from a given address.")
    ] = 20,
    max_page_size: Annotated[
        int, typer.Option(min=1, metavar="MB", help="The largest page to fetch.")
    ] = 5,
    topic: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep only pages with one of its terms.")
    ] = None,
    offline: Annotated[
        bool, typer.Option("--offline", help="Align the pages kept so far, and fetch none.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Write over files that this crawl did not write.")
    ] = False,
    encoder: Encoder = DEFAULT_ENCODER,
    min_score: MinScore = DEFAULT_MIN_SCORE,
) -> None:
    """Make a domain of a suite folder from bilingual sites. Run it again to resume."""
    require_extra("crawl", "Crawling", *ALIGN_MODULES, "scrapy", "protego", "trafilatura")
    from damt_bench.datasets.harvesting.crawling.archive import FETCHED, open_archive
    from damt_bench.datasets.harvesting.crawling.holding_out import hold_out
    from damt_bench.datasets.harvesting.crawling.scope import Scope
    from damt_bench.datasets.harvesting.crawling.sites import harvest_sites
    from damt_bench.datasets.harvesting.crawling.spider import CrawlLimits, fetch_sites
    from damt_bench.datasets.harvesting.crawling.topics import Topic
    from damt_bench.datasets.harvesting.harvest import Harvester, open_spool
    from damt_bench.datasets.imports.harvested_data import CrawlImport

    languages = Pair.parse(pair)
    scope, wanted_topic = Scope.of(urls, languages), Topic.read(topic) if topic else None
    destination = CrawlImport(languages, to.expanduser(), domain, replace)
    if offline and not destination.archive_path.exists():
        raise InputError(f"{to} holds no crawl of {pair} {domain}. Leave out --offline.")
    with open_archive(destination.archive_path) as archive:
        destination.check(archive)
        if not offline:
            fetch_sites(
                scope, archive, CrawlLimits(delay, max_pages, max_depth, max_page_size << 20)
            )
        outcomes = {site: archive.outcomes(site) for site in scope.starts}
        if not any(counts[FETCHED] for counts in outcomes.values()):
            reasons = "".join(f"\n  {site}: {counted(counts)}" for site, counts in outcomes.items())
            raise InputError(f"No page was fetched. Check the addresses.{reasons}")
        sites = []
        with open_spool(encoder, cache_folder()) as spool:
            for site in harvest_sites(
                scope, archive, Harvester(languages, spool, min_score), wanted_topic
            ):
                _show_site(site, languages)
                sites.append(site)
        crawled = hold_out(sites, languages)
        if not crawled.rows:
            raise InputError(
                f"The pages have no usable text in {' or '.join(languages.languages)}. Check "
                "--pair and --topic. Text that a page loads with JavaScript is not seen."
            )
        dropped = sum((site.all_dropped() for site in sites), Counter[str]()) + crawled.dropped
        harvests = [harvest for site in sites for harvest in site.harvests]
        destination.write(crawled, harvests, dropped, archive)
    print(f"Wrote to {destination.folder.path}")
    _show_domain(crawled)
    print(f"The fetched pages are kept in {destination.archive_path}", flush=True)


def _show_site(site: "SiteHarvest", pair: Pair) -> None:
    print(site.site)
    print(f"  Addresses: {counted(site.outcomes)}")
    print(f"  Pages paired: {describe_matches(site.harvests)}")
    print(f"  Aligned: {describe_sizes(site.harvests, pair)}")
    print(f"  Dropped: {counted(site.all_dropped())}", flush=True)


def _show_domain(domain: "CrawledDomain") -> None:
    for target, rows in domain.rows.items():
        sites = sorted({row.group for row in rows})
        named = ", ".join(sites) if len(sites) <= 3 else f"{len(sites):,} sites"
        print(f"  {target}: {len(rows):,} from {named}")
    print(f"  dropped: {counted(domain.dropped)}")
    if "test" not in domain.rows:
        print("There are too few pairs to hold out a test set.")
    elif domain.unit != "site":
        print(f"Too few sites have pairs to hold out whole ones, so the cut is by {domain.unit}.")
