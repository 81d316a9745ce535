"""The paragraphs that Word shows of a .docx file, once its tracked changes are accepted."""

import re
import zipfile
import zlib
from collections import Counter
from lzma import LZMAError
from pathlib import Path
from typing import Any

from lxml import etree

from damt_bench.base.errors import InputError
from damt_bench.datasets.harvesting.characters import HIDDEN, UNREADABLE, as_shown
from damt_bench.datasets.readers.limits import check_unpacked_size

MAX_XML_BYTES = 100 << 20

# Every element that is in none of these three is marked as unreadable.
_CHARACTERS = {"tab": " ", "ptab": " ", "br": " ", "cr": " ", "noBreakHyphen": "-"}
_CHARACTERS["altChunk"] = f"{UNREADABLE}\n"  # It embeds a whole file of another format.
_CONTAINER = re.compile(
    "document|body|p|r|tbl|tr|tc|hyperlink|ins|moveTo|sdt|sdtContent|smartTag|customXml|fldSimple"
    "|ruby|rubyBase|dir|bdo|txbxContent|AlternateContent|Choice|oMath|oMathPara"
)
_NO_TEXT = re.compile(
    r"\w+(Pr|PrEx|Start|End|Reference)|tblGrid|background|drawing|pict|rt|fldChar|fldData|instrText"
    "|softHyphen|proofErr|lastRenderedPageBreak"
)
_DAMAGED_ZIP = (
    zipfile.BadZipFile,
    zlib.error,
    LZMAError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)
_STYLE_NAMES: Any = etree.XPath("ancestor::p[1]/pPr/pStyle/@val | rPr/rStyle/@val")
_OFF = ("0", "false", "off")


def word_paragraphs(path: Path, dropped: Counter[str]) -> list[str]:
    """Return the paragraphs of the body, its tables and its text boxes."""
    try:
        with zipfile.ZipFile(path) as archive:
            document, style_sheet = (_part(archive, name, path) for name in ("document", "styles"))
    except _DAMAGED_ZIP:
        document = None
    if document is None or document.tag != "document":
        raise InputError(
            f"{path} is no .docx file, or is damaged or locked. Save it again, with no password."
        )
    styles = {} if style_sheet is None else {part.get("styleId"): part for part in style_sheet}
    gone = "//Fallback | //tr[trPr/del] | //del[not(parent::rPr)] | //moveFrom[not(parent::rPr)]"
    for element in document.xpath(gone):
        element.getparent().remove(element)
    # A text box is stored inside a paragraph, where it would cut a sentence.
    for box in reversed(document.xpath("//p//r//txbxContent")):
        if _format(next(box.iterancestors("r")), styles).get("vanish", "0") in _OFF:
            next(box.iterancestors("p")).addnext(box)
        else:
            dropped[HIDDEN] += 1
    return _text(document, styles, dropped).split("\n")


def _part(archive: zipfile.ZipFile, name: str, path: Path) -> Any:
    """Return a part's XML without namespaces, which differ in the strict form of the format."""
    for member in archive.infolist():
        if re.fullmatch(rf"word/{name}\d*\.xml", member.filename):
            check_unpacked_size(str(path), member.compress_size, member.file_size)
            if member.file_size > MAX_XML_BYTES:
                raise InputError(f"{path} unpacks to over {MAX_XML_BYTES >> 20} MiB. Split it.")
            parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
            try:
                root: Any = etree.parse(archive.open(member), parser).getroot()
            except etree.XMLSyntaxError as error:
                raise InputError(
                    f"{path} is damaged, or nests over 256 elements ({error.msg}). Save it again."
                ) from None
            for element in root.iter(etree.Element):
                element.tag = element.tag.rpartition("}")[2]
                element.attrib.update({key.rpartition("}")[2]: val for key, val in element.items()})
            return root
    return None


def _format(run: Any, styles: dict[str, Any]) -> dict[str, str]:
    """Return a run's properties: its own, and else those of its style and its paragraph's."""
    holders = [run]
    for name in reversed(_STYLE_NAMES(run)):
        while name in styles and styles[name] not in holders:
            holders.append(styles[name])
            name = styles[name].xpath("string(basedOn/@val)")
    settings = [setting for holder in holders for setting in holder.iterfind("rPr/*")]
    return {setting.tag: setting.get("val", setting.get("ascii", "")) for setting in settings[::-1]}


def _text(element: Any, styles: dict[str, Any], dropped: Counter[str]) -> str:
    tag = str(element.tag)
    if tag == "t":
        return UNREADABLE if len(element) else (element.text or "").replace("\n", " ")
    if tag == "sym" and re.fullmatch("(?i)[0f]0[0-9a-f]{2}", code := element.get("char", "")):
        return as_shown(chr(0xF000 | int(code, 16)), element.get("font", ""))
    if not _CONTAINER.fullmatch(tag):
        return "" if _NO_TEXT.fullmatch(tag) else _CHARACTERS.get(tag, UNREADABLE)
    text = "".join([_text(child, styles, dropped) for child in element])
    if tag == "p":
        return text if element.xpath("pPr/rPr/del | pPr/rPr/moveFrom") else f"{text}\n"
    if tag != "r" or not text.strip():
        return text
    shown = _format(element, styles)
    if shown.get("vanish", "0") not in _OFF:
        dropped[HIDDEN] += 1
        return ""
    if shown.get("strike", "0") not in _OFF or shown.get("dstrike", "0") not in _OFF:
        return UNREADABLE
    # `position` moves text by half points, and a slight shift is no superscript.
    shift = re.match(r"(-?)([2-9]|\d\d)", shown.get("position", ""))
    alignment = ("sub" if shift[1] else "sup") if shift else shown.get("vertAlign", "")
    font = shown.get("rFonts", "") if element.find("sym") is None else ""
    return as_shown(text, font, alignment)
