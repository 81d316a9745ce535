"""TMX and gettext."""

import gzip
import random
import struct

import polib
import pytest
from sample_data import DE_EN, tmx, unit, write

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.formats.gettext import read_mo, read_po
from damt_bench.datasets.readers.formats.tmx import read_tmx
from damt_bench.datasets.readers.rows import Findings, ReadingOptions, Row
from damt_bench.datasets.text.languages import Pair

THREE_LANGUAGES = [
    '<tu><tuv lang="EN-gb"><seg>big</seg></tuv><tuv lang="fr"><seg>grand</seg></tuv>'
    '<tuv lang="DE_de"><seg>groß</seg></tuv></tu>\n',
    '<tu><tuv xml:lang="fr"><seg>seul</seg></tuv><tuv xml:lang="en"><seg>alone</seg></tuv></tu>\n',
    '<tu><tuv xml:lang="de-DE"><seg>a&amp;b</seg></tuv><tuv xml:lang="en"><seg>c</seg></tuv></tu>',
]
CATALOGUE = r"""msgid ""
msgstr "Language: de_DE\nContent-Type: text/plain; charset=UTF-8\n"

#: shop/cart.py:7 shop/other.py:1
msgid "Say \"big\""
msgstr "Sag "
"„groß“"

#, fuzzy
msgid "Guess"
msgstr "Geraten"

msgid "Not yet"
msgstr ""

msgctxt "count"
msgid "one file"
msgid_plural "many files"
msgstr[0] "eine Datei"
msgstr[1] "viele Dateien"

#~ msgid "Old"
#~ msgstr "Alt"
"""
MESSAGES = [
    ("Sag „groß“", 'Say "big"'),
    ("eine Datei", "one file"),
    ("viele Dateien", "many files"),
]


def read(reader, path, content, pair=DE_EN, **options):
    findings = Findings()
    return list(
        reader(write(path, content), ReadingOptions(pair, **options), findings)
    ), findings.skipped


@pytest.fixture
def memory(tmp_path):
    return lambda *given, **options: read(read_tmx, tmp_path / "m.tmx", *given, **options)[0]


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16", "ISO-8859-1"])
def test_variants_are_chosen_by_language_tag(tmp_path, encoding):
    prologue = f'<?xml version="1.0" encoding="{encoding}"?>\r\n<!DOCTYPE tmx SYSTEM "tmx14.dtd">'
    content = gzip.compress(tmx(THREE_LANGUAGES, prologue).encode(encoding))
    rows, skipped = read(read_tmx, tmp_path / "m.tmx.gz", content)
    assert rows == [Row("groß", "big"), Row("a&b", "c")]
    assert skipped == {"lacks a language": 1}


def test_a_namespace_changes_nothing(memory):
    content = tmx([unit("a", "b")]).replace("<tmx", '<tmx xmlns="http://www.lisa.org/tmx14"')
    assert memory(content) == [Row("a", "b")]


def test_with_no_match_the_codes_found_are_listed(memory):
    with pytest.raises(InputError, match="codes found: DE_de, EN-gb, de-DE, en, fr"):
        memory(tmx(THREE_LANGUAGES), Pair("el", "en"))


def test_two_regions_of_one_language_need_a_choice(memory):
    content = tmx(THREE_LANGUAGES[:1]).replace('"fr"', '"en-US"')
    with pytest.raises(InputError, match="could be the same side"):
        memory(content)
    assert memory(content, Pair("de", "en-GB")) == [Row("groß", "big")]


def test_no_dtd_is_loaded_and_no_entity_expanded(tmp_path, memory):
    outside = write(tmp_path / "outside.txt", "OUTSIDE").as_uri()
    broken = write(tmp_path / "tmx.dtd", "<!not a DTD").as_uri()
    doctype = f'<!DOCTYPE tmx SYSTEM "{broken}" [<!ENTITY a "IN"><!ENTITY b SYSTEM "{outside}">]>'
    content = tmx([unit("@", "x")], doctype).replace("@", "1 &a; 2 &b; 3")
    assert memory(content) == [Row("1 &a; 2 &b; 3", "x")]


@pytest.mark.parametrize(
    ("segment", "text"),
    [
        ('A <bpt i="1">&lt;b&gt;</bpt>bold<ept i="1">&lt;/b&gt;</ept> word', "A bold word"),
        ("A <ph>{\\field}</ph> gap<it>&lt;i&gt;</it>.", "A gap."),
        ('<hi>One <g id="1">two<x id="2"/></g> three</hi> four', "One two{1} three four"),
        ("Open port <ph>%1</ph>.", "Open port %1."),
        ('Press <ph x="7"/> or <ph x="3"/>, then <ph x="7"/>', "Press {1} or {2}, then {1}"),
        ('See <ph>&lt;xref id="a"/&gt;</ph>.', 'See <xref id="a"/>.'),
        ('valve<ph>&lt;mq:ch val="&#10;" /&gt;</ph>Check', "valve Check"),
        ('<ph>&lt;mq:rxt displaytext="n" val="{n}" /&gt;</ph> days', "{n} days"),
        ("Note:<ph>{\\cs1  }</ph>T<ph>&amp;uuml;</ph>r", "Note: Tür"),
        ("T<ph>\\'fc</ph>r<ph>\\emdash </ph><ph>\\u916?</ph><ph>\\~</ph>x", "Tür—Δ\xa0x"),
        ("One<ph>\\n</ph>two<ph>&amp;nbsp;</ph>kg", "One two\xa0kg"),
        (
            "A <ph>&lt;k&gt;</ph>key<ph>&lt;/k&gt;</ph> for <ph>&lt;name&gt;</ph>",
            "A key for <name>",
        ),
        ("One<ept>&lt;/p&gt;</ept><bpt>&lt;p&gt;</bpt>two", "One two"),
        ("One<ph>&lt;br/&gt;</ph>two", "One two"),
        ('See<ph>&lt;img alt="<sub>the map</sub>"&gt;</ph>here', "See the map here"),
        ("10<bpt>&lt;sup&gt;</bpt>6<ept>&lt;/sup&gt;</ept>, 2", "10⁶, 2"),
        ("10<ph>&lt;sup&gt;</ph>-3<ph>&lt;/sup&gt;</ph> H<sub>2</sub>O", "10⁻³ H₂O"),
        ("240<bpt>{\\cs6\\super </bpt>1<ept>}</ept> m<ph>{\\super 2}</ph>", "240¹ m²"),
        ('10<bpt>&lt;cf superscript="on"&gt;</bpt><hi>6</hi><ept/>', "10⁶"),
        ('A<bpt>&lt;cf superscript="off"&gt;</bpt>6<ept/>', "A6"),
        ('m<hi type="x-superscript">2</hi>, 1<sup>st</sup>', "m², 1st"),
        ("One<!-- note -->\n    two <![CDATA[<s>]]>", "One two <s>"),
    ],
)
def test_text_in_and_after_inline_tags_is_kept_and_native_markup_is_not(memory, segment, text):
    assert memory(tmx([unit("@", "x")]).replace("@", segment)) == [Row(text, "x")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (tmx([unit("a", "b")] * 3)[:-40], "line 5: not well-formed XML"),
        (tmx([unit("a", "b"), unit("@", "b")]).replace("@", "<br>"), "line 4: .*mismatch"),
        (tmx([unit("a", "b")]).replace("UTF-8", "UTF-16"), "line 1: .*--encoding utf-8"),
        (tmx([unit("a", "b"), unit("groß", "b")]).encode("cp1252"), "line 4: .*--encoding"),
        ("", "line 1: not well-formed XML"),
    ],
    ids=["truncated", "open tag", "declaration", "encoding", "empty"],
)
def test_broken_xml_names_its_line(memory, content, message):
    with pytest.raises(InputError, match=f"m.tmx, {message}"):
        memory(content)


@pytest.mark.parametrize(
    "segment",
    [
        "10<bpt>{}</bpt>6<ept>{}</ept>",
        "10<g>-3</g>",
        "10<sup>2.5</sup>",
        "10<sup><hi>1</hi>2</sup>",
        "a <del>old</del> word",
        'a <mrk mtype="x-acme-struck">old</mrk> word',
    ],
)
def test_a_unit_with_markup_that_is_not_understood_is_counted(tmp_path, segment):
    content = tmx([unit("@", "x")]).replace("@", segment)
    assert read(read_tmx, tmp_path / "m.tmx", content) == ([], {"unknown markup": 1})


@pytest.mark.parametrize("depth", [101, 5000])
def test_nesting_has_a_limit(memory, depth):
    with pytest.raises(InputError, match="line 3: tags are nested over 100 deep"):
        memory(tmx([unit("@", "x")]).replace("@", "<hi>" * depth + "a" + "</hi>" * depth))


def test_an_encoding_overrides_the_declaration(memory):
    content = tmx([unit("groß", "big")]).encode("cp1252")
    assert memory(content, encoding="cp1252") == [Row("groß", "big")]
    with pytest.raises(InputError, match="Unknown --encoding"):
        memory(content, encoding="klingon")


def test_a_property_gives_the_group_and_an_address_its_site(memory):
    properties = '<prop type="x-Client">acme</prop><prop type="u">http://www.a.gr/de/1</prop>'
    content = tmx([unit("a", "b", properties)])
    assert memory(content)[0].group == "a.gr"
    assert memory(content, group_by="client")[0].group == "acme"
    with pytest.raises(InputError, match="It has: u, x-Client"):
        memory(content, group_by="project")


@pytest.mark.parametrize(
    "content",
    [
        CATALOGUE,
        "\ufeff" + CATALOGUE.replace("\n", "\r\n"),
        CATALOGUE.replace("UTF-8", "CP1252").encode("cp1252"),
        CATALOGUE.replace("eine Datei", "eine\u2028Datei"),
    ],
    ids=["clean", "windows", "declared", "line separator"],
)
def test_a_po_file_gives_its_current_translations(tmp_path, content):
    rows, skipped = read(read_po, tmp_path / "de.po", content)
    assert [row[:2] for row in rows] == MESSAGES
    assert rows[0].group == "shop/cart.py"
    assert skipped == {"fuzzy": 1, "untranslated": 1, "obsolete": 1}


def test_a_mo_file_gives_the_same_in_either_direction(tmp_path):
    compiled = polib.pofile(CATALOGUE).to_binary()
    rows, _ = read(read_mo, tmp_path / "de.mo", compiled, DE_EN.reversed())
    assert sorted((row.target, row.source) for row in rows) == MESSAGES


def test_a_catalogue_for_other_languages_needs_its_sides_named(tmp_path):
    with pytest.raises(InputError, match="translate en into de_DE, which is not fr-de"):
        read(read_po, tmp_path / "a.po", CATALOGUE, Pair("fr", "de"))
    rows, _ = read(
        read_po, tmp_path / "a.po", CATALOGUE, Pair("fr", "de"), columns=("msgid", "msgstr")
    )
    assert rows[1] == Row("one file", "eine Datei")


@pytest.mark.parametrize(
    ("reader", "content", "message"),
    [
        (read_po, CATALOGUE[: CATALOGUE.index("Geraten") + 3], "line 11: .*cut short"),
        (read_po, CATALOGUE.replace('msgid "Guess"', "nonsense"), "line 10"),
        (read_mo, b"\xde\x12\x04\x95\0\0\0\0\xff\xff\xff\xff", "cannot be read as a .mo"),
    ],
    ids=["cut", "syntax", "mo"],
)
def test_a_broken_catalogue_is_refused(tmp_path, reader, content, message):
    with pytest.raises(InputError, match=message):
        read(reader, tmp_path / "a", content)


def test_formatting_is_counted_or_kept(tmp_path, memory):
    segment = '<bpt i="1">&lt;b&gt;</bpt>A<ept i="1">&lt;/b&gt;</ept> <bpt i="2"/>b<ept i="2"/>'
    content = tmx([unit("@", "x")]).replace("@", segment)
    findings = Findings()
    rows = list(read_tmx(write(tmp_path / "m.tmx", content), ReadingOptions(DE_EN), findings))
    assert rows == [Row("A b", "x")]
    assert findings.notes == ["formatting tags dropped: 4 (--keep-tags keeps them)"]
    assert memory(content, keep_tags=True) == [Row('<b>A</b> <g id="1">b</g>', "x")]


def test_a_placeholder_has_one_number_on_both_sides_and_in_both_directions(memory):
    one, two = '<ph x="1"/>', '<ph x="2"/>'
    content = tmx([unit("@", "$")]).replace("@", f"{two} a {one}").replace("$", f"{one} b {two}")
    assert memory(content) == [Row("{1} a {2}", "{2} b {1}")]
    assert memory(content, DE_EN.reversed()) == [Row("{2} b {1}", "{1} a {2}")]


BAD_CHARACTERS = {
    b"&nbsp;": "\xa0",
    b"&#xB;": " ",
    b"\x0b": " ",
    b"&#xD83D;&#xDE00;": "😀",
    b"&#55357;&#56832;": "😀",
    b" & ": " & ",
    b"&D ": "&D ",
    b" < ": " < ",
    b"<": "<",
    b"]]>": "]]>",
    b"&product;": "&product;",
    b"<![CDATA[&nbsp;<\x0b]]>": "&nbsp;< ",
    b"<!-- <![CDATA[ & -->": "",
    b"\x00": None,
    b"\x02": None,
    b"&#1;": None,
    b"&#xD83D;": None,
    b"&#x110000;": None,
    b"\xef\xbf\xbf": None,
    b"\xe2\x82": None,
}


@pytest.mark.parametrize("chunk", [61, 1 << 16])
def test_a_bad_character_costs_at_most_its_unit(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr("damt_bench.datasets.readers.formats.xml_stream._CHUNK_CHARACTERS", chunk)
    faults = random.Random(0).choices(list(BAD_CHARACTERS), k=400)
    assert set(faults) == set(BAD_CHARACTERS)
    content = tmx([unit("ä@b", "R&D <ü>")] * len(faults)).encode()
    for fault in faults:
        content = content.replace(b"@", fault, 1)
    rows, skipped = read(read_tmx, tmp_path / "m.tmx", content)
    meant = [BAD_CHARACTERS[fault] for fault in faults]
    assert rows == [Row(f"ä{text}b", "R&D <ü>") for text in meant if text is not None]
    assert skipped == {"unreadable character": meant.count(None)}


def test_a_memory_is_refused_wherever_it_is_cut(memory):
    content = tmx([unit("@", "b")] * 2).replace("@", "a&#xB;<![CDATA[b]]>").rstrip()
    for length in range(len(content)):
        with pytest.raises(InputError):
            memory(content[:length])


def catalogue(header, forms=0):
    plural = "".join(f'msgstr[{index}] "form {index}"\n' for index in range(forms))
    entry = f'msgid_plural "many"\n{plural}' if forms else 'msgstr "translated"\n'
    return f'msgid ""\nmsgstr "{header}\\n"\n\nmsgid "one"\n{entry}'


@pytest.mark.parametrize(
    ("count", "rule", "forms"),
    [
        (6, "n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5", "13"),
        (4, "(n%100==1 ? 1 : n%100==2 ? 2 : n%100==3 || n%100==4 ? 3 : 0)", "13"),
        (3, "n%10==0 || n%100>=11 && n%100<=19 ? 0 : n%10==1 ? 1 : 2", "12"),
        (2, "n > 1", "01"),
        (2, "n == 1", "10"),
        (2, "EXPRESSION", "01"),
        (1, "0", "0"),
        (2, "0", "0"),
        (6, "n / 0", ""),
    ],
)
def test_plurals_follow_the_rule(tmp_path, count, rule, forms):
    content = catalogue(f"Plural-Forms: nplurals={count}; plural={rule};", count)
    rows, skipped = read(read_po, tmp_path / "de.po", content)
    messages = ["one", "many"][2 - len(forms) :]
    assert rows == [Row(f"form {f}", message) for f, message in zip(forms, messages, strict=True)]
    assert skipped.total() == (not forms)


@pytest.mark.parametrize(
    ("name", "is_german"),
    [
        *((name, True) for name in ["de.po", "de_AT.po", "app.po", "en-de.po", "de/how_to.po"]),
        *((name, False) for name in ["af.po", "app.fr.po", "app-pt_BR.po", "sv/app.po", "en.po"]),
        *((name, False) for name in ["app_fil.po", "ast.po", "haw/app.po", "Spanish.po"]),
        ("src/app.po", True),
        ("de/fr.po", False),
        ("de/LC_MESSAGES/it.po", True),
        ("fr/LC_MESSAGES/app.po", False),
    ],
)
def test_a_catalogue_with_no_language_is_judged_by_its_name(tmp_path, name, is_german):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    if is_german:
        assert read(read_po, tmp_path / name, catalogue("A: b"))[0] == [Row("translated", "one")]
    else:
        with pytest.raises(InputError, match="which is not de-en"):
            read(read_po, tmp_path / name, catalogue("A: b"))


def test_a_name_that_contradicts_the_header_is_refused(tmp_path):
    with pytest.raises(InputError, match="named as fr, but declares de"):
        read(read_po, tmp_path / "fr.po", catalogue("Language: de"))
    assert read(read_po, tmp_path / "no.po", catalogue("Language: nb"), Pair("nb", "en"))[0]


def test_comments_and_keywords_need_no_space(tmp_path):
    content = "#note\n##\n#.x\n#|junk\n" + CATALOGUE
    for mark in ("#:", "#,", "#~", "msgid", "msgstr[0]"):
        content = content.replace(f"{mark} ", mark)
    tight = read(read_po, tmp_path / "de.po", content)
    assert tight == read(read_po, tmp_path / "de.po", CATALOGUE)


def test_escapes_and_trailing_comments_are_read_as_msgfmt_reads_them(tmp_path):
    entries = r"""msgid "a"
    msgstr "\303\226l" " T\xc3\xbcr \\303 \042#" # a "comment"

    msgid "b"
    msgstr "half \303"

    msgid "c"
    msgstr "unknown \q"
    """
    expected = [Row('Öl Tür \\303 "#', "a")], {"unreadable character": 2}
    assert read(read_po, tmp_path / "de.po", entries) == expected


def test_the_messages_of_a_mo_file_that_depend_on_the_system_are_counted(tmp_path):
    header = struct.pack("<12I", 0x950412DE, 1, 1, 48, 56, 0, 0, 0, 0, 3, 0, 0)
    content = header + struct.pack("<4I", 1, 64, 1, 66) + b"a\0b\0"
    rows, skipped = read(read_mo, tmp_path / "de.mo", content)
    assert (rows, skipped.total()) == ([Row("b", "a")], 3)


def test_catalogues_in_two_scripts_are_not_merged(tmp_path):
    options = ReadingOptions(Pair("en", "sr"))
    first, second = (write(tmp_path / f"{n}.po", catalogue("A: b")) for n in ("sr", "sr@latin"))
    assert list(read_po(first, options, Findings()))
    with pytest.raises(InputError, match="different scripts"):
        list(read_po(second, options, Findings()))
