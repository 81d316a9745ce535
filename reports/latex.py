"""A report's tables as a LaTeX document, with booktabs."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from damt_bench.reports.document import Block, Cell, Heading, Paragraph, Table, visible

_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "#$%&_{}"},
        # Braced, so that none can be read as an argument of the line break before it.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "'": r"\textquotesingle{}",
        "`": r"\textasciigrave{}",
        "±": r"$\pm$",
        "†": r"$\dagger$",
    }
)
_MARKS = {"": "", "*": r"\rlap{$^{*}$}", "†": r"\rlap{$^{\dagger}$}"}
_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx,iftex}
\ifPDFTeX
\usepackage[T1]{fontenc}
%s\fi
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
\begin{document}
\raggedright"""


def to_latex(blocks: Iterable[Block]) -> str:
    body = "\n\n".join(filter(None, map(_block, blocks)))
    return f"{_PREAMBLE % _unknown_characters(body)}\n\n{body}\n\n\\end{{document}}\n"


def to_fragments(blocks: Iterable[Block]) -> dict[str, str]:
    """Return each table for `\\input`, by a name that suits a file and a label."""
    fragments: dict[str, str] = {}
    for table in (block for block in blocks if isinstance(block, Table)):
        stem = "-".join(re.findall("[a-z0-9]+", table.name.lower()))[-100:]
        names = (stem if count == 1 else f"{stem}-{count}" for count in itertools.count(1))
        name = next(name for name in names if name not in fragments)
        fragments[name] = to_fragment(table, name)
    return fragments


def to_fragment(table: Table, name: str) -> str:
    body = "\n".join(
        [
            rf"\caption{{{escape(table.caption)}.}}",
            rf"\label{{tab:{name}}}",
            rf"\centering {_table(replace(table, advice=[]))}",
        ]
    )
    unknown = _unknown_characters(body)
    guard = f"\\ifdefined\\DeclareUnicodeCharacter\n{unknown}\\fi\n" if unknown else ""
    needs = "% Needs the packages booktabs and graphicx."
    return f"{needs}\n\\begin{{table*}}\n{guard}{body}\n\\end{{table*}}\n"


def _unknown_characters(text: str) -> str:
    """pdfLaTeX stops at a character that it does not know, so show its code point instead."""
    return "".join(
        rf"\ifcsname u8:\detokenize{{{character}}}\endcsname\else"
        rf"\expandafter\def\csname u8:\detokenize{{{character}}}\endcsname"
        rf"{{{{[U+{ord(character):04X}]}}}}\fi"
        "\n"
        for character in sorted(set(text))
        if not character.isascii()
    )


def escape(text: str) -> str:
    return re.sub(r"([-,])(?=\1)", r"\1{}", visible(text).translate(_ESCAPES))


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return rf"\{'subsection' if block.level > 2 else 'section'}*{{{escape(block.text)}}}"
    if isinstance(block, Paragraph):
        return escape(block.text)
    return _table(block) if isinstance(block, Table) else ""


def _table(table: Table) -> str:
    count = len(table.header)
    lines = [
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join(_column(table, place) for place in range(count))}}}",
        r"\toprule",
        *map(_spanning, table.spans()),
        " & ".join(_cell(Cell(title)) for title in table.header) + r" \\",
    ]
    for position, row in enumerate(table.rows):
        if position == 0 or isinstance(row, str):
            lines.append(r"\midrule")
        if isinstance(row, str):
            lines.append(rf"\multicolumn{{{count}}}{{l}}{{\emph{{{escape(row)}}}}} \\")
        else:
            lines.append(" & ".join(map(_cell, row)) + r" \\")
    lines += [r"\bottomrule", r"\end{tabular}}"]
    for advice in table.advice:
        lines.append(f"\n{escape(advice.text)}")
        if advice.command:
            lines.append(f"\n\\texttt{{{escape(advice.command)}}}")
    if notes := [*table.notes, *table.details]:
        lines += [
            "",
            r"{\footnotesize\raggedright",
            " \\\\\n".join(map(escape, notes)),
            r"\par}",
        ]
    return "\n".join(lines)


def _column(table: Table, place: int) -> str:
    if place >= table.text_columns:
        return "r"
    lengths = (len(row[place].text) for row in table.rows if not isinstance(row, str))
    return "p{6cm}" if max(lengths, default=0) > 50 else "l"


def _spanning(spans: Sequence[tuple[str, int]]) -> str:
    titles, rules, end = [], "", 0
    for title, width in spans:
        titles.append(rf"\multicolumn{{{width}}}{{{'c' if end else 'l'}}}{{{escape(title)}}}")
        rules += rf"\cmidrule(lr){{{end + 1}-{end + width}}}" if end else ""
        end += width
    return " & ".join(titles) + rf" \\ {rules}"


def _cell(cell: Cell) -> str:
    text = escape(cell.text)
    # The brace keeps a name that starts with a parenthesis from a rule's optional argument.
    text = rf"\textbf{{{text}}}" if cell.best else f"{{}}{text}" if text[:1] == "(" else text
    return text + _MARKS[cell.mark]
