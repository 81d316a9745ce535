"""WMT's test sets."""

import pytest
from sample_data import DE_EN, write

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.formats.wmt import pair_sgm, read_sgm, read_test_set, read_wmt
from damt_bench.datasets.readers.rows import Findings, ReadingOptions, Row

XML = """<dataset id="sample"><collection id="general"><doc id="manual" origlang="de">
<src lang="de"><p><seg id="1">Tür</seg><seg id="2">F&amp;E</seg><seg id="3">Rest</seg></p></src>
<ref lang="en" translator="A"><p><seg id="2">R&amp;D</seg><seg id="1">door</seg></p></ref>
<ref lang="en" translator="B"><p><seg id="1">gate</seg></p></ref>
<hyp lang="en" system="S"><p><seg id="1">x</seg><seg id="2"/><seg id="3">z</seg></p></hyp>
</doc><doc id="t" testsuite="pronouns"><src lang="de"><p><seg id="1">es</seg></p></src></doc>
</collection></dataset>"""
SOURCE = """<srcset setid="sample" srclang="any">
<doc sysid="ref" docid="a"><p><seg id="1">F&E < 3</seg>
<seg id="2">Tür</seg></p></doc><doc sysid="ref" docid="b"><seg id="1">Ventil</seg></doc></srcset>"""
REFERENCE = """<refset trglang="en" srclang="any"><DOC docid=b sysid=A><seg id=1> valve </seg></DOC>
<DOC docid=a sysid=A><seg id=2>door</seg><seg id=1>R&amp;D < 3</seg></DOC>
<DOC docid=b sysid=B><seg id=1>tap</seg></DOC></refset>"""


def test_xml_pairs_segments_by_id_in_either_direction(tmp_path):
    path, findings = write(tmp_path / "wmt.xml", XML), Findings()
    rows = list(read_wmt(path, ReadingOptions(DE_EN), findings))
    assert rows == [Row("Tür", "door", "manual", ((), ("gate",))), Row("F&E", "R&D", "manual")]
    assert findings.skipped == {"untranslated": 1, "test suite": 1}
    assert Row("door", "Tür", "manual", (("gate",), ())) in read_wmt(
        path, ReadingOptions(DE_EN.reversed()), findings
    )


def test_a_test_set_has_every_translator_and_system(tmp_path):
    found = read_test_set(write(tmp_path / "wmt.xml", XML), "wmt")
    assert (found.source_language, found.target_language) == ("de", "en")
    assert [found.references["A"].get(key) for key in found.source] == ["door", "R&D", None]
    assert found.references["B"] == {("manual", "1"): "gate"}
    assert list(found.outputs["S"].values()) == ["x", "", "z"]
    assert list(read_test_set(write(tmp_path / "ref.sgm", REFERENCE), "sgm").references) == [
        "A",
        "B",
    ]


def test_sgm_files_are_paired_by_document_and_id(tmp_path):
    source = read_sgm(write(tmp_path / "src.sgm", SOURCE))
    reference = read_sgm(write(tmp_path / "ref.sgm", REFERENCE))
    assert (source.language, reference.language) == (None, "en")
    findings = Findings()
    assert list(pair_sgm([source], [reference], ReadingOptions(DE_EN), findings)) == [
        Row("F&E < 3", "R&D < 3", "a"),
        Row("Tür", "door", "a"),
        Row("Ventil", "valve", "b", ((), ("tap",))),
    ]
    assert not findings.skipped
    with pytest.raises(InputError, match="declares the language en, but is given as de"):
        pair_sgm([reference], [source], ReadingOptions(DE_EN), findings)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.sgm", SOURCE[:-9], "line 3: <srcset> is cut short"),
        ("a.sgm", SOURCE.replace("3</seg>", "3"), "line 3: .* is out of place"),
        ("a.sgm", SOURCE.replace('id="2"', 'id="1"'), "line 3: .*second segment 1"),
        ("a.sgm", "plain text", "has no <seg>"),
        ("a.xml", XML[:-9], "cut short"),
        ("a.xml", "<tmx/>", "not a test set"),
    ],
    ids=["cut", "open", "twice", "plain", "cut XML", "other XML"],
)
def test_a_broken_test_set_is_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_test_set(write(tmp_path / name, content), "sgm" if ".sgm" in name else "wmt")
