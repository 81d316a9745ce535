"""The `fixture` and `starter` suites."""

import copy
import hashlib
import json

import polib
import pytest
from sample_data import DE_EN, word, write, zipped

from damt_bench.base.errors import InputError
from damt_bench.datasets.suites import messages
from damt_bench.datasets.suites.fixture import lexicon
from damt_bench.datasets.suites.opening import open_suite
from damt_bench.datasets.suites.starter import describe_split
from damt_bench.datasets.suites.suite import Suite
from damt_bench.datasets.text.languages import Pair


@pytest.fixture(scope="module")
def task(cache):
    suite = open_suite("fixture", cache)
    (pair,) = suite.default_pairs()
    return suite.task(pair, *suite.default_tasks(pair)[0], extra_mono="in")


def test_the_fixture_is_the_same_text_everywhere(task):
    assert task.out_parallel.parts == (("market", 1_500), ("harbour", 1_500))
    texts = (task.in_mono_source, task.in_test.pairs.target, task.out_parallel.source)
    assert [(len(text), text.digest[:12]) for text in texts] == [
        (750, "5c62b294017b"),
        (200, "0c6653431cd6"),
        (3000, "78b08691bb66"),
    ]


def test_the_fixtures_lexicon_is_true_and_its_word_orders_differ(task):
    true = lexicon()
    for de, en in [*task.in_test.pairs, *task.out_test.pairs]:
        translated = [true[each] for each in de.split()]
        assert 4 <= len(translated) <= 9
        assert sorted(translated) == sorted(en.split())
        assert translated != en.split()


def test_the_in_domains_own_words_are_in_its_monolingual_text_only(task):
    own = lexicon(DE_EN.reversed(), "clinic")
    assert sum(en == de for en, de in own.items()) == 6
    assert set(own) <= set(" ".join(task.in_mono_target).split())
    assert set(own).isdisjoint(" ".join(task.out_mono_target).split())


def test_an_unknown_suite_gets_the_nearest_name(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'starter'"):
        open_suite("startr", tmp_path)


def test_the_starters_names(tmp_path):
    suite = open_suite("starter", tmp_path)
    assert list(map(str, suite.pairs())) == ["de-en", "en-de", "el-en", "en-el", "ro-en", "en-ro"]
    for pair in suite.pairs():
        suite.check(pair, *suite.default_tasks(pair)[0])
    assert suite.members(DE_EN, "software+genealogy") == ["smarthome", "ticketing", "genealogy"]
    with pytest.raises(InputError, match="Unknown ro-en domain 'medical'"):
        suite.check(Pair("ro", "en"), "smarthome", "medical")


def catalogue(entries):
    file = polib.POFile()
    file.metadata = {"Content-Type": "text/plain; charset=UTF-8"}
    file.extend(polib.POEntry(**entry) for entry in entries)
    return file


def wheel_members(domain):
    """Forty good messages in ten groups, and one that must not be read, laid out as published."""
    good = [(f"Open {word(n)} now", f"Öffne {word(n)} jetzt", n // 4) for n in range(40)]
    if domain == "smarthome":
        return {
            f"homeassistant/components/c{group}/translations/{code}.json": json.dumps(
                {"step": {row[0]: row[side] for row in good if row[2] == group}, code: "Lone key"}
            )
            for group in range(10)
            for side, code in enumerate(("en", "de"))
        }
    entries = [
        {
            "msgid": f"_{en}" if domain == "genealogy" else en,
            "msgstr": de,
            "msgctxt": f"model:gnuhealth.pathology,name:A0{group}{n}",
            "occurrences": [(f"file{group}.py", "")],
        }
        for n, (en, de, group) in enumerate(good)
    ]
    file = catalogue([*entries, {"msgid": "A guess", "msgstr": "Geraten", "flags": ["fuzzy"]}])
    return {
        "trytond/modules/health_icd10/locale/de.po": str(file),
        "pretix/locale/de/LC_MESSAGES/django.po": str(file),
        "pretix/locale/de/LC_MESSAGES/djangojs.po": str(catalogue([])),
        "gramps-1.data/data/share/locale/de/LC_MESSAGES/gramps.mo": file.to_binary(),
    }


def starter_with(domain, content, cache):
    """The starter suite, with one wheel's hash changed to that of this content."""
    suite = open_suite("starter", cache)
    suite.listing = copy.deepcopy(suite.listing)
    entry = suite.listing["domains"][domain]
    entry |= {"sha256": hashlib.sha256(content).hexdigest(), "wheel": "demo-1-py3-none-any.whl"}
    return suite, entry


@pytest.mark.parametrize("domain", ["smarthome", "ticketing", "medical", "genealogy"])
def test_each_wheel_is_read_and_its_split_is_held_to_the_pin(tmp_path, domain):
    content = zipped(wheel_members(domain))
    suite, entry = starter_with(domain, content, tmp_path)
    write(tmp_path / "downloads" / entry["wheel"], content)
    with pytest.raises(InputError, match="not as the pinned"):
        suite.domain(DE_EN, domain)
    entry["splits"]["de"] = describe_split(Suite.domain(suite, DE_EN, domain))
    prepared = suite.domain(DE_EN, domain)
    assert sorted(prepared.training().texts[1]) == sorted(f"Open {word(n)} now" for n in range(40))
    assert len(set(prepared.training().groups.tolist())) == (1 if domain == "genealogy" else 10)


def test_a_wheel_comes_through_pip_and_must_match_its_hash(tmp_path, monkeypatch):
    content = zipped(
        {
            "demo-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: demo\nVersion: 1\n",
            "demo-1.dist-info/WHEEL": "Wheel-Version: 1.0\nTag: py3-none-any\n",
        }
    )
    suite, entry = starter_with("medical", content, tmp_path)
    served = write(tmp_path / "index" / entry["wheel"], content + b"\0")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(served.parent))
    (wheel,) = suite.downloads(DE_EN, "medical")
    with pytest.raises(InputError, match="not the published file"):
        wheel.fetch()
    assert not wheel.path.exists()
    write(served, content)
    assert wheel.fetch().read_bytes() == content


@pytest.mark.parametrize(
    ("source", "target", "fault"),
    [
        ("Status", "Status", "untranslated"),
        ("<b>Paid</b>", "<b>Bezahlt</b>", "markup"),
        ("See [this]({url})", "Siehe [hier]({url})", "markup"),
        ("api_key", "API-Schlüssel", "identifier"),
        ("{a} ({b})", "{a} [{b}]", "identifier"),
        ("Farm", "Sturz: Hof", "heading on one side only"),
        ("Script {name} failed", "Skript {name} schlug fehl", None),
    ],
)
def test_messages_that_are_not_translated_text_are_dropped(source, target, fault):
    assert messages.title_fault(source, target) == fault


def test_messages_with_placeholders_are_never_held_out():
    for message in ("Born %(birth_date)s", "%d files", "Hello {name}", "Set `debug`"):
        assert not messages.has_no_placeholder("plain", message)
    assert messages.has_no_placeholder("10% of the body", "10 % der Fläche")
