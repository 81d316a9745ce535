"""XLIFF, by its two specifications and as Trados and memoQ write it."""

import pytest
from sample_data import DE_EN, write

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.formats.xliff import read_xliff
from damt_bench.datasets.readers.rows import Findings, ReadingOptions, Row
from damt_bench.datasets.text.languages import Pair

TRADOS = "http://sdl.com/FileTypes/SdlXliff/1.0"


def file_1(units, header="", languages='source-language="de-DE" target-language="en-US"', name="a"):
    return (
        f'<file original="{name}" {languages}><header>{header}</header><body>{units}</body></file>'
    )


def xliff_1(*files):
    return (
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2" '
        f'xmlns:sdl="{TRADOS}" xmlns:mq="MQXliff">{"".join(files)}</xliff>'
    )


def xliff_2(units):
    return (
        '<xliff version="2.1" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="de" '
        f'trgLang="en"><file id="f" original="a">{units}</file></xliff>'
    )


def unit(source="Tür", target="door", on_unit="", on_target=""):
    return (
        f'<trans-unit id="1" {on_unit}><source>{source}</source>'
        f"<target {on_target}>{target}</target></trans-unit>"
    )


@pytest.fixture
def read(tmp_path):
    def read(content, pair=DE_EN, name="job.xlf", **options):
        findings = Findings()
        rows = list(
            read_xliff(write(tmp_path / name, content), ReadingOptions(pair, **options), findings)
        )
        return rows, findings.skipped

    return read


def test_files_are_groups_and_their_languages_give_the_sides(read):
    content = xliff_1(
        file_1(f"<group><group>{unit()}</group></group>"),
        file_1(unit("valve", "Ventil"), "", 'source-language="en" target-language="de"', "b"),
        file_1(unit("Tür", "porte"), "", 'source-language="de" target-language="fr"'),
    )
    rows = [Row("Tür", "door", "a"), Row("Ventil", "valve", "b")]
    assert read(content) == (rows, {"other languages": 1})
    assert read(content, DE_EN.reversed(), group_by="")[0][0] == Row("door", "Tür")
    with pytest.raises(InputError, match=r"translate de-DE into en-US, .* not el-en"):
        read(content, Pair("el", "en"))


def test_a_missing_target_language_is_taken_from_the_name(read):
    content = xliff_1(file_1(unit(), languages='source-language="de"'))
    assert read(content)[0] == read(content, name="job.en.xlf")[0] == [Row("Tür", "door", "a")]
    with pytest.raises(InputError, match="not de-en"):
        read(content, name="job.fr.xlf")


@pytest.mark.parametrize(
    ("on_unit", "on_target", "fault"),
    [
        ("", 'state="final"', None),
        ('approved="no"', 'state="translated"', None),
        ('approved="no"', "", "unconfirmed"),
        ("", 'state="needs-review-translation"', "unconfirmed"),
        ("", 'state-qualifier="mt-suggestion"', "unconfirmed"),
        ("", 'state="x-in-progress"', "unconfirmed"),
        ("", 'state="translated" state-qualifier="rejected-grammar"', "rejected"),
        ("", 'equiv-trans="no"', "not a translation of its own source"),
        ("", 'state="new"', "untranslated"),
        ('translate="no"', "", "not for translation"),
        ('mq:status="ManuallyConfirmed"', "", None),
        ('mq:status="Proofread" translate="no" mq:locked="locked"', "", None),
        ('mq:status="PartiallyEdited"', "", "unconfirmed"),
        ('mq:status="MachineTranslated"', "", "unconfirmed"),
    ],
)
def test_only_finished_units_are_used(read, on_unit, on_target, fault):
    result = read(xliff_1(file_1(unit(on_unit=on_unit, on_target=on_target))))
    assert result == (([], {fault: 1}) if fault else ([Row("Tür", "door", "a")], {}))


def test_a_suggestion_is_not_a_translation(read):
    match = "<source>Tor</source><target>gate</target>"
    old = f"<trans-unit><source>Tür</source><alt-trans>{match}</alt-trans></trans-unit>"
    new = (
        f'<unit><m:matches xmlns:m="urn:oasis:names:tc:xliff:matches:2.0"><m:match>{match}'
        "</m:match></m:matches><segment><source>Tür</source></segment></unit>"
    )
    assert read(xliff_1(file_1(old))) == read(xliff_2(new)) == ([], {"untranslated": 1})


def test_trados_gives_its_confirmed_segments_with_their_tags(read):
    header = (
        f'<tag-defs xmlns="{TRADOS}"><tag id="5"><ph name="v">%s</ph></tag>'
        '<tag id="6"><ph name="br">&lt;br/&gt;</ph></tag>'
        '<tag id="7"><bpt>&lt;b&gt;</bpt><ept>&lt;/b&gt;</ept></tag></tag-defs>'
    )
    units = """<trans-unit translate="no"><source><x id="1"/></source></trans-unit>
    <trans-unit><source>unsegmented</source><seg-source><g id="9">
    <mrk mtype="seg" mid="1">Port <x id="5"/><x id="6"/><g id="7">zu</g></mrk>
    <mrk mtype="seg" mid="2">Entwurf</mrk><mrk mtype="seg" mid="3">Leer</mrk></g></seg-source>
    <target><g id="9"><mrk mtype="seg" mid="2">Draft</mrk><mrk mtype="seg" mid="3"/>
    <mrk mtype="seg" mid="1">Port <x id="5"/><x id="6"/><mrk mtype="x-sdl-deleted">open</mrk><g
    id="7"><mrk mtype="x-sdl-added">shut</mrk></g></mrk></g></target>
    <sdl:seg-defs><sdl:seg id="1" conf="Translated"/><sdl:seg id="2" conf="Draft"/>
    <sdl:seg id="3"/></sdl:seg-defs></trans-unit>"""
    content = xliff_1(file_1(units, header))
    skipped = {"unconfirmed": 1, "untranslated": 1}
    assert read(content) == ([Row("Port %s zu", "Port %s shut", "a")], skipped)
    assert read(content, keep_tags=True)[0][0].target == "Port %s <b>shut</b>"


def test_placeholders_of_version_1_stay(read):
    source = 'a<ph id="1">&lt;mq:ch val="&#9;" /&gt;</ph>b <x id="N" equiv-text="{{n}}"/>'
    target = 'a<x id="1" ctype="lb"/><bx id="3"/>b<ex id="4"/> <x id="2"/>'
    assert read(xliff_1(file_1(unit(source, target))))[0] == [Row("a b {{n}}", "a b {1}", "a")]


def test_a_placeholder_has_the_sources_text_on_both_sides(read):
    source = '<x id="A" equiv-text="{{ a }}"/> <x id="B" equiv-text="count"/> <x id="C"/>'
    target = '<x id="C" equiv-text="{{ c }}"/> <x id="B"/> <x id="A" equiv-text="om {{ a"/>'
    rows, _ = read(xliff_1(file_1(unit(source, target))))
    assert rows == [Row("{{ a }} {1} {2}", "{2} {1} {{ a }}", "a")]
    source = '<ph id="0" equiv="NAME" disp="{{ a }}"/> <ph id="1" equiv="PH"/>'
    target = '<ph id="0" equiv="PH"/> <ph id="1" equiv="NAME"/>'
    segment = f"<unit><segment><source>{source}</source><target>{target}</target></segment></unit>"
    assert read(xliff_2(segment))[0] == [Row("{{ a }} {1}", "{1} {{ a }}", "a")]


def test_phrases_tags_are_formatting_only_in_its_own_files(read):
    written = "{b>Auf<b}{j}10{^>6<^} {1>zu<1}{2}"
    content = xliff_1(file_1(unit(written.replace("<", "&lt;"))))
    assert read(content, name="a.mxliff")[0][0].source == "Auf 10⁶ zu{2}"
    kept = '<g id="1">Auf</g> 10<g id="2">6</g> <g id="3">zu</g>{2}'
    assert read(content, name="a.mxliff", keep_tags=True)[0][0].source == kept
    assert read(content)[0][0].source == written


def test_what_a_reviewer_deleted_or_merged_is_not_used(read):
    marked = '<mrk mtype="x-sdl-feedback-{}">{}</mrk>'
    units = unit(target=marked.format("deleted", "gate") + marked.format("added", "door"))
    rows, skipped = read(xliff_1(file_1(f'{units}<group merged-trans="yes">{unit()}</group>')))
    assert (rows, skipped.total()) == ([Row("Tür", "door", "a")], 1)


def test_version_2_gives_segments_with_their_original_data(read):
    content = xliff_2("""<unit><originalData><data id="d1">%d</data><data id="d2">&lt;i></data>
    <data id="d3">&lt;/i></data></originalData>
    <segment state="final"><source><ph id="1" dataRef="d1"/> Tage</source><target><ph id="1"
    dataRef="d1"/><cp hex="000B"/><pc id="2" dataRefStart="d2" dataRefEnd="d3">days</pc></target>
    </segment><ignorable><source> </source></ignorable>
    <segment state="initial"><source>Tür</source><target>gate</target></segment></unit>
    <group translate="no"><unit><segment><source>a</source><target>a</target></segment></unit>
    </group>""")
    skipped = {"unconfirmed": 1, "not for translation": 1}
    assert read(content) == ([Row("%d Tage", "%d days", "a")], skipped)
    assert read(content, keep_tags=True)[0][0].target == "%d <i>days</i>"


@pytest.mark.parametrize(
    ("content", "message"),
    [(xliff_1(file_1(unit()))[:-9], "cut short"), ("<resources/>", "no XLIFF units")],
    ids=["cut", "other XML"],
)
def test_what_is_not_whole_xliff_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_two_scripts_are_not_merged(read):
    languages = 'source-language="en" target-language="zh-{}"'
    content = xliff_1(*(file_1(unit(target=r), "", languages.format(r)) for r in ("CN", "TW")))
    with pytest.raises(InputError, match="different scripts"):
        read(content, Pair("en", "zh"))
    assert [row.target for row in read(content, Pair("en", "zh-TW"))[0]] == ["TW"]
