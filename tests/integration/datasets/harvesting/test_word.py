import random
from itertools import pairwise

import pytest
from document_files import STRICT, TRANSITIONAL, docx, paragraph, run
from translations import sentence_pairs, side

from damt_bench.base.errors import InputError

STYLES = (
    '<w:style w:styleId="Hidden"><w:rPr><w:vanish/></w:rPr></w:style>'
    '<w:style w:styleId="Note"><w:basedOn w:val="Hidden"/></w:style>'
    '<w:style w:styleId="Mark"><w:basedOn w:val="Mark"/>'
    '<w:rPr><w:vertAlign w:val="superscript"/></w:rPr></w:style>'
)
HIDING = ["<w:vanish/>", '<w:vanish w:val="true"/>', '<w:rStyle w:val="Note"/>']
BOX = f"<w:txbxContent>{paragraph(run('Box'))}</w:txbxContent>"


def symbol(font, code):
    return f'<w:r><w:sym w:font="{font}" w:char="{code}"/></w:r>'


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        (symbol("Symbol", "F06D") + symbol("Symbol", "00A3") + symbol("Wingdings", "F0FC"), "µ≤✓"),
        (run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g"), "µg"),
        (run("\uf0b1", '<w:rFonts w:ascii="Symbol"/>'), "±"),
        (run("-6", '<w:vertAlign w:val="superscript"/>'), "⁻⁶"),
        (run("2", '<w:vertAlign w:val="subscript"/>'), "₂"),
        (run("1", '<w:rStyle w:val="Mark"/>'), "¹"),
        (run("6", '<w:position w:val="8"/>'), "⁶"),
        ('<w:r><w:footnoteReference w:id="1"/></w:r>', ""),
        (run("a", '<w:rStyle w:val="Note"/><w:vanish w:val="0"/>'), "a"),
        (
            f"<w:r><w:ruby><w:rt>{run('a')}</w:rt><w:rubyBase>{run('薬')}</w:rubyBase></w:ruby></w:r>",
            "薬",
        ),
        ("<m:oMath><m:r><m:t>x</m:t></m:r></m:oMath>", "x"),
        ("<m:oMath><m:sSup><m:e/><m:sup/></m:sSup></m:oMath>", "\ufffd"),
        (symbol("Own", "F041") + symbol("Symbol", "no"), "\ufffd\ufffd"),
        (run("\uf041"), "\ufffd"),
        (run("5", "<w:strike/>"), "\ufffd"),
        ("<w:r><w:object/></w:r><w:unheardOf/>", "\ufffd\ufffd"),
    ],
)
def test_what_a_run_shows(read, content, shown):
    body = paragraph(run("10") + content + run("."))
    assert read("docx", docx(body, STYLES)) == ([f"10{shown}."], {})


def test_tables_text_boxes_and_tracked_changes_are_read_in_order(read):
    boxes = (
        f"<w:r><mc:AlternateContent><mc:Choice><w:drawing>{BOX}</w:drawing></mc:Choice>"
        f"<mc:Fallback><w:pict>{BOX}</w:pict></mc:Fallback></mc:AlternateContent></w:r>"
    )
    body = (
        paragraph(run("One ") + boxes + run("sentence."))
        + paragraph(run("First half "), "<w:rPr><w:del/></w:rPr>")
        + paragraph(run("second half."))
        + paragraph(run("Secret"), '<w:pStyle w:val="Note"/>')
        + paragraph(f"<w:r><w:rPr><w:vanish/></w:rPr><w:pict>{BOX}</w:pict></w:r>")
        + f"<w:tbl><w:tr><w:tc>{paragraph(run('Cell'))}</w:tc></w:tr>"
        + f"<w:tr><w:trPr><w:del/></w:trPr><w:tc>{paragraph(run('Gone'))}</w:tc></w:tr></w:tbl>"
        + "<w:altChunk/>"
        + paragraph(run("End."))
    )
    paragraphs = ["One sentence.", "Box", "First half second half.", "Cell", "\ufffd", "End."]
    assert read("docx", docx(body, STYLES)) == (paragraphs, {"hidden passages": 2})


@pytest.mark.parametrize(
    ("start", "end", "count", "limit"),
    [("<w:sdt>", "</w:sdt>", 300, "nests over 256"), ("<w:p/>", "", 2_000_000, "250 times")],
)
def test_a_file_past_a_limit_is_refused(read, start, end, count, limit):
    with pytest.raises(InputError, match=f"a.docx .*{limit}"):
        read("docx", docx(start * count + end * count))


@pytest.mark.parametrize("seed", range(5))
def test_text_comes_back_whole_through_any_markup(read, seed):
    draw = random.Random(seed)
    wrappers = [
        *(f"<w:{tag}>{{}}</w:{tag}>" for tag in ("hyperlink", "ins", "smartTag", "fldSimple")),
        "<w:sdt><w:sdtPr/><w:sdtContent>{}</w:sdtContent></w:sdt>",
        f"<w:moveFrom>{run('Old')}</w:moveFrom><w:moveTo>{{}}</w:moveTo>",
        "<w:del><w:r><w:delText>Old</w:delText></w:r></w:del>{}",
        "<w:bookmarkStart/><w:proofErr/>{}<w:bookmarkEnd/>",
        "<w:r><w:fldChar/><w:instrText>REF a</w:instrText><w:softHyphen/></w:r>{}",
    ]
    texts = [f"{text} <5 & ≤ 'é'" for text in side(sentence_pairs(20, seed), 0)]
    body, hidden = "", 0
    for text in texts:
        cuts = [0, *sorted(draw.sample(range(1, len(text)), 4)), len(text)]
        runs = [run(text[a:b], draw.choice(["", "<w:b/>"])) for a, b in pairwise(cuts)]
        if draw.random() < 0.3:
            runs.insert(draw.randrange(5), run("Secret", draw.choice(HIDING)))
            hidden += 1
        for _ in range(draw.randrange(4)):
            runs = [draw.choice(wrappers).format(inner) for inner in runs]
        body += paragraph("".join(runs))
    file = docx(body, STYLES, draw.choice([STRICT, TRANSITIONAL]))
    assert read("docx", file) == (texts, {"hidden passages": hidden})
