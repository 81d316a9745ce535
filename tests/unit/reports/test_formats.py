import csv
import io
import re

import lxml.html
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len

from damt_bench.reports import latex
from damt_bench.reports.document import Advice, Cell, Heading, Paragraph, Table, cells
from damt_bench.reports.markdown import to_markdown
from damt_bench.reports.page import to_html
from damt_bench.reports.spreadsheet import to_csv, unescape
from damt_bench.reports.terminal import to_text

PIECES = [*"\\`*_[]()~$#|<>&\"'=+-!.1a", "<script>", "&amp;", "a b", "http://a.b", "---"]
TEXT = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join)


def blocks_of(text):
    table = Table([text], [cells(text)], notes=[text], advice=[Advice(text)])
    return [Heading(1, text), Paragraph(text), table]


def assert_only_text(page, text):
    leaves = lxml.html.fromstring(page).xpath("//h1|//p|//th[not(button)]|//th/button|//td|//li")
    assert [(leaf.text, len(leaf)) for leaf in leaves] == [(text, 0)] * 6


@given(TEXT)
@example("1. a")
@example("a\\|b")
def test_text_stays_text_in_markdown(text):
    page = MarkdownIt().enable(["table", "strikethrough"]).render(to_markdown(blocks_of(text)))
    assert_only_text(page, text)


def test_text_stays_text_in_html():
    text = "".join(PIECES) + "</td></title><img src=x onerror=alert(1)>{{ 1 }}"
    assert_only_text(to_html(blocks_of(text)), text)


@given(TEXT)
def test_latex_gets_no_special_character_unescaped(text):
    bare = re.sub(r"\\text[a-z]+\{(\\char34)?\}|\\[#$%&_{}]|\{[][*]?\}", "x", latex.escape(text))
    assert not set(bare) & set('\\{}#$%&_~^<>|[]*"')


@given(TEXT)
def test_a_command_is_code_and_details_are_folded(text):
    blocks = [
        Heading(1, "t"),
        Table(["a"], [], details=[text], advice=[Advice("b", f"run {text}")]),
    ]
    for page in (MarkdownIt().render(to_markdown(blocks)), to_html(blocks)):
        (code,), (detail,) = map(lxml.html.fromstring(page).xpath, ("//pre/code", "//details//li"))
        assert (code.text.strip(), detail.text) == (f"run {text}", text)


def test_latex_spans_columns_that_share_a_title():
    above = [["", "de-en", "de-en", "ro-en"], ["from", "law", "it", "it"]]
    row = [Cell("a_b"), Cell("1.0", "*", best=True), *cells("2.0", "3.0")]
    document = latex.to_latex([Table(["to", "x", "y", "z"], [row], above=above)])
    assert r"\multicolumn{2}{c}{de-en}" in document
    assert document.count(r"\multicolumn{1}{c}{it}") == 2
    assert r"a\_b & \textbf{1.0}\rlap{$^{*}$} & 2.0 & 3.0 \\" in document


@given(st.text("=+-@'\t\r\n ,\"a", max_size=4))
def test_no_csv_cell_is_a_formula_and_all_can_be_read_back(text):
    frame = pd.DataFrame({"name": [text], "gain": [-1.5], f"{text}x": [1]})
    header, (name, gain, _) = csv.reader(io.StringIO(to_csv(frame), newline=""))
    assert (unescape(name), unescape(header[2]), gain) == (text, f"{text}x", "-1.5")
    assert not any(it.lstrip().startswith(tuple("=+-@")) for it in (name, header[2]))


@pytest.mark.parametrize("width", [40, 60, 100, 200])
def test_a_wide_table_drops_its_least_columns_and_names_them(width):
    numbers = [f"{n}234.56" for n in range(8)]
    row = cells("名前 a-long-name", "first second third fourth fifth", *numbers)
    table = Table(["system", "data", *"abcdefgh"], ["Tier", row], 2, optional=[1])
    text = to_text([table], width)
    header, _, _, line, *rest = text.splitlines()
    assert max(map(cell_len, text.splitlines())) <= width
    shown = header.split()
    assert line.split()[-1] == numbers["abcdefgh".index(shown[-1])]
    assert ("data" in shown, "h" in shown) == (width == 200, width >= 100)
    left_out = re.findall(r"\w+", " ".join(rest).partition(":")[2])
    assert sorted(shown + left_out) == sorted(table.header)


def test_no_control_character_reaches_the_terminal():
    assert to_text(blocks_of("a\x1b[2J\nb")).count("a\ufffd[2J b") == 6
