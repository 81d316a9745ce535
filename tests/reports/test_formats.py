import csv
import io
import re

import lxml.html
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from damt_bench.reports import latex
from damt_bench.reports.document import Cell, Heading, Paragraph, Table, cells
from damt_bench.reports.markdown import to_markdown
from damt_bench.reports.page import to_html
from damt_bench.reports.spreadsheet import to_csv, unescape
from damt_bench.reports.terminal import to_text

PIECES = [*"\\`*_[]()~$#|<>&\"'=+-!.1a", "<script>", "&amp;", "a b", "http://a.b", "---"]
TEXT = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join)


def blocks_of(text):
    table = Table([text], [cells(text)], notes=[text], verdicts=[text])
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


@pytest.mark.parametrize("width", [40, 60, 100])
def test_a_wide_table_fits_the_terminal_and_loses_nothing(width):
    numbers = [f"{n}234.56" for n in range(14)]
    row = cells("名前 a-long-name", "first second third fourth fifth", *numbers)
    text = to_text([Table(["system", "data", *"abcdefghijklmn"], ["Tier", row], 2)], width)
    assert max(map(len, text.splitlines())) <= width
    assert {"a-long-name", "first", "fifth", *numbers} <= set(text.split())


def test_no_control_character_reaches_the_terminal():
    assert to_text(blocks_of("a\x1b[2J\nb")).count("a\ufffd[2J b") == 6
