"""Scrapy runs once in a process, so pages are fetched in another, and aligned with `--offline`."""

import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from email.utils import formatdate
from itertools import pairwise
from pathlib import Path

import psutil
import pytest
from extras import import_extra
from translations import html_page, sentence_pairs, side
from websites import Reply, redirect, website

from damt_bench.datasets.harvesting.crawling.archive import FETCHED, Link, Outcome, open_archive
from damt_bench.datasets.suites.opening import open_suite
from damt_bench.datasets.text.languages import Pair

pytestmark = pytest.mark.usefixtures("toy_encoder", "scrapy")

WITH_TOY_ENCODER = """
import sys
sys.path.insert(0, sys.argv.pop(1))
from translations import ToyEncoder
from damt_bench.cli import main
from damt_bench.datasets.harvesting import harvest
harvest.PretrainedEncoder = ToyEncoder
main()
"""
SUPPORT = Path(sys.modules["translations"].__file__).parent
TEXTS = [sentence_pairs(8, seed) for seed in range(6)]
ALL_PAIRS = sorted(pair for pairs in TEXTS for pair in pairs)


@pytest.fixture
def scrapy(monkeypatch):
    import_extra("scrapy")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


class Crawl:
    def __init__(self, cli, suite):
        self.cli, self.suite, self.domain = cli, suite, suite / "de-en/web"
        self.options = ["--pair", "de-en", "--domain", "web", "--to", str(suite)]

    @contextmanager
    def start(self, *arguments):
        program = [sys.executable, "-c", WITH_TOY_ENCODER, SUPPORT, "data", "crawl"]
        with subprocess.Popen(
            [*program, *self.options, *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def online(self, *arguments, code=0):
        with self.start(*arguments) as process:
            output = process.communicate(timeout=120)[0]
        assert process.returncode == code, output
        assert not re.search("Traceback|Warning", output), output
        return output

    def offline(self, sites, *arguments):
        """Of pages by site and path, as if they had been fetched."""
        with open_archive(self.suite / ".crawls/de-en/web.sqlite") as archive:
            for site, pages in sites.items():
                archive.restart(Link(f"http://{site}{path}", site, 0) for path in pages)
                for path, page in pages.items():
                    archive.record(f"http://{site}{path}", Outcome(FETCHED, html=page))
        urls = [f"http://{site}/" for site in sites]
        return self.cli("data", "crawl", *urls, *self.options, "--offline", *arguments)

    def lines(self, name):
        path = self.domain / name
        return path.read_text("utf-8").splitlines() if path.exists() else []

    def pairs(self):
        return sorted(
            pair
            for split in ("train", "dev", "test")
            for pair in zip(self.lines(f"{split}.de"), self.lines(f"{split}.en"), strict=True)
        )


@pytest.fixture
def crawl(cli, tmp_path):
    return Crawl(cli, tmp_path / "suite")


def bilingual(texts=TEXTS, german="/de/{n}", english="/en/{n}", hreflang=False):
    pages = {}
    for n, pairs in enumerate(texts):
        paths = german.format(n=n), english.format(n=n, m=len(texts) - 1 - n)
        for index, other in enumerate(("en", "de")):
            head = f'<link rel="alternate" hreflang="{other}" href="{paths[1 - index]}">'
            pages[paths[index]] = html_page(side(pairs, index), head * hreflang)
    return pages


def with_home(pages, *links):
    return {"/": html_page([], links=[*pages, *links])} | pages


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_crawl_keeps_to_its_sites_and_their_rules_and_survives_their_faults(crawl):
    def calendar(path):
        day = int(path.partition("=")[2] or 0)
        return html_page(
            [f"Nothing happens on day {day}."], links=[f"/?d={2 * day + 1}", f"/?d={2 * day + 2}"]
        )

    with ExitStack() as stack:
        other = stack.enter_context(website({}))
        with website({}) as dead:
            pass
        failing = stack.enter_context(website(lambda path: Reply(status=500)))
        endless = stack.enter_context(
            website(lambda path: "" if "robots" in path else calendar(path))
        )
        faults = {
            "/away": redirect(other.url),
            "/refresh": f'<meta http-equiv="refresh" content="0; url={other.url}">',
            "/sneak": redirect("/private/b"),
            "/loop": redirect("/loop"),
            "/error": Reply(status=500),
            "/cut": Reply(b"<html>", headers=(("Content-Length", 999),)),
            "/huge": Reply(b"x" * (2 << 20)),
            "/binary": Reply(bytes(range(256))),
            "/links": '<a href="http://[">a</a><a href="mailto:a@b">b</a><base href="http://[">',
        }
        pages = with_home(bilingual() | faults, other.url, "/private/a", "/gone", "/de/0?utm_x=1#a")
        pages["/robots.txt"] = "User-agent: damt-bench\nDisallow: /private/\n"
        site = stack.enter_context(website(pages))
        urls = [each.url for each in (dead, failing, endless, site)]
        output = crawl.online(*urls, "--delay", "0", "--max-page-size", "1")
    assert crawl.pairs() == ALL_PAIRS
    assert other.paths == []
    assert failing.paths == ["/robots.txt"]
    assert 50 < len(endless.paths) < 60
    assert not [path for path in site.paths if "private" in path or "utm" in path]
    assert all(agent.startswith("damt-bench/") for agent in site.agents)
    for news in (
        f"{dead.name}\n  Addresses: 1 left as robots.txt cannot be read",
        f"2 redirects to {other.name}",
        "2 forbidden by robots.txt",
        "1 over --max-page-size",
        "1 HTTP 404",
        "1 failed (HTTP 500)",
        "left in an endless series",
        "Pages paired: 6 by address",
    ):
        assert news in output


def test_a_crawl_obeys_nofollow_robots_txt_and_retry_after(crawl):
    def hops(count):
        rules = {f"/r{count}": "User-agent: *\nDisallow: /closed"}
        chain = {f"/r{number}": redirect(f"/r{number + 1}") for number in range(1, count)}
        return (
            with_home({"/open": "a", "/closed": "b"})
            | chain
            | rules
            | {"/robots.txt": redirect("/r1")}
        )

    def busy(until):
        page = Reply(status=503, headers=(("Retry-After", until),))
        return with_home({"/busy": page, "/next": "a"})

    def busy_for_two_seconds(path):
        return busy(formatdate(time.time() + 2, usegmt=True)).get(path)

    link = '<a href="/behind">a</a>'
    guards = {
        "/rel": '<a rel="ugc NoFollow" href="/behind">a</a>',
        "/meta": f'<META NAME="ROBOTS" CONTENT="NOINDEX, NOFOLLOW">{link}',
        "/header": Reply(link.encode(), headers=(*Reply().headers, ("X-Robots-Tag", "none"))),
        "/early-end": '<p>a</p></html><a href="/after-end">b</a>',
        "/deep": "<div>" * 6_000,
    }
    pages = with_home(bilingual() | guards, "/w?title=A&action=edit", "/w?z=1&a", "/w?a&z=1")
    pages["/robots.txt"] = "User-agent: *\nDisallow: /w?title=\nDisallow: /w?a"
    with ExitStack() as stack:
        served = pages, hops(5), hops(6), busy_for_two_seconds, busy("86400")
        sites = [stack.enter_context(website(each)) for each in served]
        output = crawl.online(*(site.url for site in sites), "--delay", "0")
    site, five, six, short_wait, long_wait = sites
    assert {*guards, "/after-end"} <= set(site.paths)
    assert [path for path in site.paths if path.startswith(("/w", "/behind"))] == ["/w?z=1&a"]
    assert five.paths[-2:] == ["/", "/open"]
    assert "/" not in six.paths
    assert short_wait.paths[-2:] == ["/busy", "/next"]
    assert short_wait.times[-1] - short_wait.times[-2] >= 1
    assert long_wait.paths[-1] == "/busy"
    for message in ("more than 5 redirects", "asks to wait 86,400 seconds", "1 over the limits"):
        assert message in output


@pytest.mark.parametrize(
    ("head", "header", "forbids"),
    [
        ('<meta name="robots" content="none">', "", True),
        ('<meta name="DAMT-bench" content="noarchive,nofollow">', "", True),
        ('<meta name="otherbot" content="nofollow">', "", False),
        ('<meta name="robots" content="index, max-image-preview:none">', "", False),
        ("", "damt-bench: noindex, nofollow", True),
        ("", "otherbot: noindex, nofollow", False),
        ("", "unavailable_after: 25 Jun 2010 15:00:00 PST, nofollow", True),
        ("", "unavailable_after: 2010-06-25T15:00:00+01:00, nofollow", True),
    ],
)
def test_the_forms_of_nofollow(head, header, forbids):
    from damt_bench.datasets.harvesting.crawling.pages import forbids_following, parse_page

    assert forbids_following(parse_page(head, "a"), [header], "damt-bench") == forbids


def test_a_waiting_address_of_version_1_is_allowed_only_in_every_order():
    from damt_bench.datasets.harvesting.crawling.spider import _spellings

    orders = ["http://a.test/w?action=edit&title=A", "http://a.test/w?title=A&action=edit"]
    assert _spellings(Link(orders[0], "a.test", 1)) == orders


def test_a_deeply_nested_page_keeps_its_text(crawl):
    pages = {path: page.replace("<p>", "<div>" * 40 + "<p>") for path, page in bilingual().items()}
    assert crawl.offline({"a.test": pages}).code == 0
    assert crawl.pairs() == ALL_PAIRS


@pytest.mark.slow
def test_a_crawl_waits_opens_no_port_and_resumes_after_ctrl_c_or_a_kill(crawl):
    with website(with_home(bilingual())) as site:
        for stop, count in ((signal.SIGINT, 5), (signal.SIGKILL, 10)):
            with crawl.start(site.url, "--delay", "0.25") as process:
                wait_for(lambda count=count: len(site.paths) >= count)
                sockets = psutil.Process(process.pid).net_connections()
                process.send_signal(stop)
                assert "Traceback" not in process.communicate(timeout=60)[0]
            assert process.returncode
            assert not [each for each in sockets if each.status == psutil.CONN_LISTEN]
            assert not crawl.domain.exists()
        gaps = sorted(later - earlier for earlier, later in pairwise(site.times))
        assert gaps[2] > 0.2
        crawl.online(site.url, "--delay", "0")
    pages = [path for path in site.paths if path != "/robots.txt"]
    # Only a page that was on its way at a stop is asked for again.
    assert len(set(pages)) == 13
    assert len(pages) <= 15
    assert crawl.pairs() == ALL_PAIRS
    assert crawl.cli("data", "crawl", site.url, *crawl.options, "--offline").code == 0


@pytest.mark.slow
def test_limits_on_pages_and_depth_end_a_crawl(crawl):
    def chain(path):
        return html_page(side(sentence_pairs(3, len(path)), 1), links=[f"{path}x"])

    with website(chain) as deep, website(with_home(bilingual())) as wide:
        limits = "--max-depth", "3", "--max-pages", "6", "--delay", "0"
        output = crawl.online(deep.url, wide.url, *limits)
    assert deep.paths == ["/robots.txt", "/", "/x", "/xx", "/xxx"]
    assert len(wide.paths) == 1 + 6
    assert f"{deep.name}: stopped at --max-depth 3" in output
    assert f"{wide.name}: stopped at --max-pages 6" in output


@pytest.mark.slow
def test_a_crawl_that_fetches_nothing_says_why(crawl):
    with website({"/robots.txt": "User-agent: *\nDisallow: /"}) as site:
        assert "1 forbidden by robots.txt" in crawl.online(site.url, code=2)
    assert not crawl.domain.exists()


@pytest.mark.parametrize(
    ("german", "english", "hreflang", "report"),
    [
        ("/seite{n}", "/page{m}", True, "6 by hreflang"),
        ("/{n}.de.html", "/{n}.en.html", False, "6 by address"),
        ("/p?id={n}&lang=de", "/p?id={n}&lang=en", False, "6 by address"),
        ("/{n}", "/en/{n}", False, "6 by address"),
        ("/seite{n}", "/page{m}", False, "6 by content"),
        ("/de/{n}", "/en/{m}", False, "6 by content"),
    ],
)
def test_pages_are_paired(crawl, german, english, hreflang, report):
    outcome = crawl.offline({"a.test": bilingual(TEXTS, german, english, hreflang)})
    assert f"Pages paired: {report}\n" in outcome.out
    assert crawl.pairs() == ALL_PAIRS
    assert len(crawl.lines("pages.tsv")) == 1 + 6


def test_templates_copies_and_untranslated_text_give_no_pairs(crawl):
    advert = sentence_pairs(1, 99)
    pages = bilingual([advert + pairs for pairs in TEXTS])
    pages["/de/0"] = pages["/de/0"].replace(*TEXTS[0][2])
    pages["/en/1/print"] = pages["/en/1"]
    pages["/fr/1"] = html_page(["Le musée est fermé tous les lundis, et pendant les fêtes."] * 3)
    outcome = crawl.offline({"a.test": pages})
    assert crawl.pairs() == [pair for pair in ALL_PAIRS if pair != TEXTS[0][2]]
    assert set(crawl.lines("mono.en")) <= {TEXTS[0][2][1]}
    assert not crawl.lines("mono.de")
    for news in ("1 near-duplicate pages", "1 untranslated", "1 pages in other languages"):
        assert news in outcome.out


def test_a_page_that_is_hardly_translated_is_no_duplicate_of_its_original(crawl):
    menus = "Zurück zur Übersicht, nächste Seite", "Back to the overview, following page"
    pages = {}
    for n, pairs in enumerate(sentence_pairs(30, seed) for seed in range(3)):
        texts = side(pairs[:n], 0) + side(pairs[n:], 1), side(pairs, 1)
        for name, menu, text in zip("ab", menus, texts, strict=True):
            pages[f"/{name}{n}"] = html_page(text).replace("<nav>", f"<nav>{menu}")
    assert "Pages paired: 3 by content" in crawl.offline({"a.test": pages}).out
    assert crawl.pairs() == sorted(sentence_pairs(1, 1) + sentence_pairs(2, 2))


def test_unrelated_pages_stay_unpaired_whatever_their_addresses(crawl):
    pages = {"/de/1": html_page(side(TEXTS[0], 0)), "/en/1": html_page(side(TEXTS[1], 1))}
    assert "Pages paired: none" in crawl.offline({"a.test": pages}).out
    assert (crawl.pairs(), crawl.lines("mono.de")) == ([], side(TEXTS[0], 0))


def test_a_single_page_is_cut_by_sentence_and_keeps_its_monolingual_text(crawl):
    pairs, rest = sentence_pairs(40), side(sentence_pairs(5, 1), 1)
    pages = {"/de/": html_page(side(pairs, 0)), "/en/": html_page(side(pairs, 1) + rest)}
    assert "the cut is by sentence" in crawl.offline({"a.test": pages}).out
    assert (len(crawl.lines("test.de")), crawl.lines("mono.en")) == (4, rest)


def test_a_topic_keeps_pages_with_a_term_and_their_translations(crawl, tmp_path):
    texts = [[*TEXTS[0], ("Der Koch sucht den Hut im Tal.", "The cook seeks the hotel hat.")]]
    (tmp_path / "terms").write_text("HOTEL*\n\nbeach holiday\n")
    outcome = crawl.offline({"a.test": bilingual(texts + TEXTS[1:])}, "--topic", tmp_path / "terms")
    assert crawl.pairs() == sorted(texts[0])
    assert "10 pages off the topic" in outcome.out


def test_dev_and_test_are_whole_sites_whose_text_is_nowhere_else(crawl, tmp_path):
    sites, own = {}, {}
    for n in range(6):
        texts = [sentence_pairs(8, 100 * n + page) for page in range(4)]
        own[f"s{n}.test"] = {line for pairs in texts for pair in pairs for line in pair}
        sites[f"s{n}.test"] = bilingual(texts[:3]) | {"/en/news": html_page(side(texts[3], 1))}
    quotes = [sentence_pairs(1, 100 * n)[0][0] for n in range(6)]
    sites["quotes.test"] = {"/": html_page(quotes)}
    assert crawl.offline(sites).code == 0
    train, dev, test = (set(crawl.lines(f"{each}.groups")) for each in ("train", "dev", "test"))
    assert (len(train), len(dev), len(test), len(train | dev | test)) == (4, 1, 1, 6)
    mono = crawl.lines("mono.de") + crawl.lines("mono.en")
    assert not set(mono) & set().union(*(own[site] for site in dev | test))
    assert len(crawl.lines("mono.de")) == 4
    origins = list(zip(crawl.lines("mono.en"), crawl.lines("mono-en.groups"), strict=True))
    assert len(origins) == 4 * 8
    assert all(line in own[site] for line, site in origins)
    task = open_suite(str(crawl.suite), tmp_path / "cache").task(Pair("de", "en"), "none", "web")
    assert set(crawl.lines("mono.en")) < set(task.in_mono_target)
    assert set(task.in_mono_source) & set(crawl.lines("train.de"))
    assert "as given" in task.split


def test_a_crawl_writes_over_its_own_files_only(crawl):
    sites = {"a.test": bilingual() | {"/en/news": html_page(side(sentence_pairs(9, 50), 1))}}
    assert crawl.offline(sites).code == 0
    (crawl.domain / "extra.en").write_text("Mine.\n")
    assert crawl.offline(sites, "--min-score", "1").code == 0
    assert not crawl.pairs()
    (crawl.domain / "mono.en").write_text("Checked.\n")
    assert "--replace" in crawl.offline(sites).err
    assert crawl.lines("mono.en") == ["Checked."]
    assert crawl.offline(sites, "--replace").code == 0
    assert (crawl.pairs(), crawl.lines("extra.en")) == (ALL_PAIRS, ["Mine."])


@pytest.mark.parametrize(
    ("url", "message"),
    [("file:///pages", "no web address"), ("http://a.test/", "Leave out --offline")],
)
def test_mistakes_are_named_before_anything_is_written(crawl, url, message):
    assert message in crawl.cli("data", "crawl", url, *crawl.options, "--offline").err
    assert not crawl.suite.exists()


@pytest.mark.parametrize(
    ("address", "is_inside"),
    [
        ("http://www.a.test/b", True),
        ("https://en.a.test/", True),
        ("https://a.test:8080/", False),
        ("https://shop.a.test/", False),
        ("https://a.test.b.test/", False),
        ("https://ba.test/", False),
    ],
)
def test_what_belongs_to_a_site(address, is_inside):
    from damt_bench.datasets.harvesting.crawling.scope import Scope

    assert bool(Scope.of(["a.test/start"], Pair("de", "en")).site(address)) == is_inside
