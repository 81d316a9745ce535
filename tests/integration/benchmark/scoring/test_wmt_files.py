"""`compare` on WMT's XML and SGM gives what it gives on their text."""

import pandas as pd
import pytest
from made_up_runs import sentences, spoiled
from sample_data import write

from damt_bench.base.errors import InputError
from damt_bench.scoring.comparison import compare

FIRST = sentences(36, 1)
SECOND = [*spoiled(FIRST, 0.3, 9)[:30], *[""] * 6]
SYSTEMS = {"base": spoiled(FIRST, 0.5), "good": spoiled(FIRST, 0.3)}
DOCUMENTS = [f"d{line // 3}" for line in range(36)]


def segments(lines, document):
    own = lines[3 * document : 3 * document + 3]
    return "".join(f'<seg id="{n}">{line}</seg>\n' for n, line in enumerate(own, 1))


def sgm(kind, texts, order=range(12), language="en"):
    documents = (
        f'<doc docid="d{number}" sysid="{name}">\n{segments(lines, number)}</doc>\n'
        for name, lines in texts.items()
        for number in order
    )
    return f'<{kind} srclang="any" trglang="{language}">\n{"".join(documents)}</{kind}>\n'


def xml(first=FIRST):
    sides = [
        ('src lang="de"', FIRST[::-1]),
        ('ref lang="en" translator="A"', first),
        ('ref lang="en" translator="B"', SECOND),
        *((f'hyp lang="en" system="{name}"', lines) for name, lines in SYSTEMS.items()),
    ]
    documents = (
        f'<doc id="d{number}">'
        + "".join(f"<{tag}>{segments(lines, number)}</{tag[:3]}>" for tag, lines in sides)
        + "</doc>"
        for number in range(12)
    )
    return f'<?xml version="1.0"?>\n<!-- a test -->\n<dataset>{"".join(documents)}</dataset>'


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    contents = {
        "all.xml": xml(),
        "ref.sgm": sgm("refset", {"A": FIRST, "B": SECOND}),
        "base.sgm": sgm("tstset", {"base": SYSTEMS["base"]}, range(11, -1, -1)),
        "good.out": sgm("refset", {"good": SYSTEMS["good"]}),
        **{f"{name}.txt": "\n".join(lines) for name, lines in SYSTEMS.items()},
    }
    for name, content in contents.items():
        write(tmp_path / name, content)


def assert_same_numbers(found, expected):
    pd.testing.assert_frame_equal(found.drop(columns="system"), expected.drop(columns="system"))


@pytest.mark.parametrize("reference", ["all.xml", "ref.sgm"])
@pytest.mark.parametrize(
    "systems", [["all.xml"], ["base.sgm", "good.out"], ["base.txt", "good.txt"]]
)
def test_segments_are_matched_by_id_and_documents_are_groups(reference, systems):
    found = compare(systems, reference)
    assert_same_numbers(found, compare(SYSTEMS, [FIRST, SECOND], groups=DOCUMENTS))
    assert "12 groups" in found.attrs["test"]
    names = ["all.xml: base", "all.xml: good"] if len(systems) == 1 else systems
    assert list(found["system"]) == names


def test_segments_without_a_reference_are_left_out_and_counted(tmp_path):
    found = compare(
        ["base.txt", "good.out"], write(tmp_path / "a.xml", xml([*FIRST[:33], *[""] * 3]))
    )
    systems = {name: lines[:33] for name, lines in SYSTEMS.items()}
    assert_same_numbers(found, compare(systems, [FIRST[:33], SECOND[:33]], groups=DOCUMENTS[:33]))
    assert "no reference: 3." in found.attrs["notes"][0]


def test_the_declared_language_chooses_the_tokeniser(tmp_path):
    reference = write(tmp_path / "zh.sgm", sgm("refset", {"A": FIRST}, language="Chinese"))
    assert "tok:zh" in compare(["base.txt"], reference).attrs["signatures"]["bleu"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (sgm("tstset", {"a": FIRST}, range(11)), "lacks 3 .* 1 of the document 'd11'"),
        (sgm("tstset", {"a": FIRST}, language="fr"), "declares the target language fr, not en"),
        (xml().replace("hyp", "other"), "holds no system's output"),
        ('<?xml version="1.0"?>\n<tmx/>', "holds markup"),
    ],
    ids=["short", "language", "no output", "other XML"],
)
def test_what_does_not_fit_the_reference_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        compare([write(tmp_path / "out", content)], "ref.sgm")


def test_a_source_is_no_reference(tmp_path):
    with pytest.raises(InputError, match="holds no reference"):
        compare(["base.txt"], write(tmp_path / "src.sgm", sgm("srcset", {"a": FIRST})))
