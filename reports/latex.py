"""A report's tables as a LaTeX document, with booktabs."""

import re
from collections.abc import Iterable, Sequence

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
        '"': r"\textquotedbl{}",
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
    # pdfLaTeX stops at a character that it does not know, so show its code point instead.
    unknown = "".join(
        rf"\ifcsname u8:\detokenize{{{character}}}\endcsname\else"
        rf"\DeclareUnicodeCharacter{{{ord(character):04X}}}{{{{[U+{ord(character):04X}]}}}}\fi"
        "\n"
        for character in sorted(set(body))
        if not character.isascii()
    )
    return f"{_PREAMBLE % unknown}\n\n{body}\n\n\\end{{document}}\n"


def escape(text: str) -> str:
    return re.sub(r"([-,])(?=\1)", r"\1{}", visible(text).translate(_ESCAPES))


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return rf"\{'sub' * (block.level > 2)}section*{{{escape(block.text)}}}"
    if isinstance(block, Paragraph):
        return escape(block.text)
    return _table(block) if isinstance(block, Table) else ""


def _table(table: Table) -> str:
    count = len(table.header)
    lines = [
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'l' * table.text_columns}{'r' * (count - table.text_columns)}}}",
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
    lines += [f"\n{escape(verdict)}" for verdict in table.verdicts]
    if table.notes:
        lines += ["", r"{\footnotesize", " \\\\\n".join(map(escape, table.notes)), r"\par}"]
    return "\n".join(lines)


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
