"""A report as GitHub's Markdown."""

import html
import re
from collections.abc import Iterable
from urllib.parse import quote

from damt_bench.reports.document import (
    Block,
    Cell,
    Heading,
    Paragraph,
    SentenceList,
    Table,
    visible,
)

# Markup anywhere in a line, and what would start a list, a rule or a link.
_MARKUP = re.compile(r"[\\`*_\[\]~$#]|^[-+=]|:(?=//)|(?<=www)\.")
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")


def to_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks))) + "\n"


def escape(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", html.escape(visible(text).strip(), quote=False))
    return _NUMBERED.sub(r"\1\\\2", escaped)


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"{'#' * block.level} {escape(block.text)}"
    if isinstance(block, Paragraph):
        return escape(block.text)
    if isinstance(block, Table):
        parts = [_table(block)]
        for advice in block.advice:
            parts.append(f"> {escape(advice.text)}")
            if advice.command:
                parts.append(f"    {visible(advice.command)}")
        parts.append(_listed(block.notes))
        if block.details:
            parts += ["<details><summary>Details</summary>", _listed(block.details), "</details>"]
        return "\n\n".join(filter(None, parts))
    if isinstance(block, SentenceList):
        return ""
    return f"![{block.name}]({quote(block.link)})\n\n{escape(block.caption)}"


def _listed(notes: Iterable[str]) -> str:
    return "\n".join(f"- {escape(note)}" for note in notes)


def _table(table: Table) -> str:
    count = len(table.header)
    lines = [
        [
            _cell(Cell(" / ".join(filter(None, titles))))
            for titles in zip(*table.above, table.header, strict=True)
        ],
        ["---" if column < table.text_columns else "---:" for column in range(count)],
    ]
    for row in table.rows:
        if isinstance(row, str):
            lines.append([f"*{row}*", *[""] * (count - 1)])
        else:
            lines.append([_cell(cell) for cell in row])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(cell: Cell) -> str:
    # A sign cannot start a list inside a table.
    text = re.sub(r"^\\(?=[-+])", "", escape(cell.text)).replace("|", "\\|")
    return (f"**{text}**" if cell.best else text) + escape(cell.mark)
