"""Word and PDF files, made from their markup."""

import io
import zipfile
import zlib
from xml.sax.saxutils import escape

TRANSITIONAL = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
STRICT = "http://purl.oclc.org/ooxml/wordprocessingml/main"
_OTHER_NAMESPACES = (
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{escape(text)}</w:t></w:r>'


def paragraph(content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{content}</w:p>"


def docx(body, styles="", namespace=TRANSITIONAL):
    names = f'xmlns:w="{namespace}" {_OTHER_NAMESPACES}'
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        document = f"<w:document {names}><w:body>{body}<w:sectPr/></w:body></w:document>"
        archive.writestr("word/document.xml", document)
        archive.writestr("word/styles.xml", f"<w:styles {names}>{styles}</w:styles>")
        archive.writestr("word/header1.xml", f"<w:hdr {names}>{paragraph(run('Head'))}</w:hdr>")
    return content.getvalue()


def drawn(text, x=50, y=800, size=10, font="F"):
    """Return the operators that draw text. As in TeX's files, a space is only a gap."""
    words = "-300".join(f"<{word.encode('cp1252').hex()}>" for word in text.split(" "))
    return f"BT /{font} {size} Tf {x} {y} Td [{words}] TJ ET\n"


def page_of(lines):
    return "".join(drawn(line, y=800 - 14 * number) for number, line in enumerate(lines))


def pdf(pages, meanings=None):
    """Return a file of pages, each given by its operators or as twice compressed bytes.

    The fonts are Helvetica (F), Symbol (S), and one whose glyphs are half an em wide and stand for
    what `meanings` says of their codes (M). In a fourth (U), the code of A stands for nothing.
    """
    codes = "".join(
        f"<{ord(code):02x}> <{meaning.encode('utf-16-be').hex()}>\n"
        for code, meaning in (meanings or {}).items()
    )
    font = "/Type/Font/Subtype/Type1/BaseFont"
    own = f"{font}/Own/FirstChar 0/LastChar 255/Widths[{'500 ' * 256}]"
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    fonts = (
        f"/F<<{font}/Helvetica/Encoding/WinAnsiEncoding>>/S<<{font}/Symbol>>"
        f"/M<<{own}/ToUnicode 3 0 R>>"
        f"/U<<{own}/Encoding<</Differences[65/g7]>>>>"
    )
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}/Resources<</Font<<{fonts}>>>>>>",
        _stream(f"begincmap {len(meanings or {})} beginbfchar\n{codes}endbfchar endcmap"),
    ]
    for page in pages:
        contents = f"/Contents {len(objects) + 2} 0 R"
        objects += [f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]{contents}>>", _stream(page)]
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    end = f"trailer<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + table + end).encode("latin-1")


def spaces(mebibytes):
    """Return a page for `pdf` that unpacks to this much white space."""
    packer = zlib.compressobj()
    first, further = (
        packer.compress(b" " * (1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2)
    )
    return zlib.compress(first + further * (mebibytes - 1))


def _stream(content):
    filters = "/Filter[/FlateDecode/FlateDecode]" if isinstance(content, bytes) else ""
    text = content.decode("latin-1") if filters else content
    return f"<</Length {len(text)}{filters}>>stream\n{text}\nendstream"
