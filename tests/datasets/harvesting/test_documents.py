import textwrap

import pytest
from extras import import_extra
from translations import html_page, sentence_pairs, side

from damt_bench.base.errors import InputError
from damt_bench.datasets.harvesting import marks
from damt_bench.datasets.harvesting.documents import read_paragraphs
from damt_bench.datasets.harvesting.markup import html_paragraphs, parse_page
from damt_bench.datasets.harvesting.prose import FOREIGN, SOURCE, TARGET, side_of, split_sentences
from damt_bench.datasets.text.languages import Pair

DE_EN = Pair("de", "en")
PARAGRAPHS = [" ".join(side(sentence_pairs(4, seed), 0)) + " Ende." for seed in (1, 2, 3, 5)]


def pdf(pages):
    """Each page is lines of Helvetica. As in TeX's files, a space is only a gap."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for lines in pages:
        shown = (f"[({line.replace(' ', ')-220(')})] TJ 0 -14 Td " for line in lines)
        text = "BT /F 10 Tf 50 800 Td " + "".join(shown) + "ET"
        objects.append(
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>"
        )
        objects.append(f"<</Length {len(text)}>>stream\n{text}\nendstream")
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    end = f"trailer<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + table + end).encode("cp1252")


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(PARAGRAPHS),
        "\ufeff" + "\r\n\r\n".join(PARAGRAPHS) + "\r\n",
        "\n\n".join(textwrap.fill(it, 72) for it in PARAGRAPHS),
    ],
    ids=["lines", "windows", "wrapped"],
)
def test_text_gives_its_paragraphs(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert read_paragraphs(tmp_path / "a.txt") == PARAGRAPHS


def test_a_heading_does_not_make_a_short_text_wrapped(tmp_path):
    lines = ["Ein Tag im Leben eines Bäckers auf dem Dorf", "Er steht früh auf."]
    (tmp_path / "a.txt").write_text("\n".join(lines), "utf-8")
    assert read_paragraphs(tmp_path / "a.txt") == lines


def test_html_is_read_in_the_encoding_that_it_declares(tmp_path):
    import_extra("w3lib")
    page, path = html_page(PARAGRAPHS, links=["a", "b"]), tmp_path / "index.html.de"
    path.write_bytes(page.replace("utf-8", "iso-8859-1").encode("latin-1"))
    assert read_paragraphs(path) == PARAGRAPHS
    path.write_bytes(page.encode("latin-1"))
    with pytest.raises(InputError, match="--encoding"):
        read_paragraphs(path)
    assert read_paragraphs(path, "cp1252") == PARAGRAPHS


@pytest.mark.parametrize(
    ("page", "paragraphs"),
    [
        ("<p>Run <code>ls</code>, <b>no</b>w.<script>x()</script>", ["Run ls, now."]),
        ("<div>One<ul><li>Two<li>Three</ul>Four</div>", ["One", "Two", "Three", "Four"]),
        ("<p>A line<br>goes on.<br>Another", ["A line goes on.", "Another"]),
        ("<p><a href=a>Home</a> | <a href=b>Shop</a><p>See <a href=c>us</a>.", ["See us."]),
        ("<div class='cookie-banner'>Accept</div><pre>x = 1</pre><p hidden>No", []),
        ("<header>Our site</header><article><header>Title</header></article>", ["Title"]),
        ("", []),
    ],
)
def test_the_prose_of_a_page(page, paragraphs):
    assert html_paragraphs(parse_page(page)) == paragraphs


def test_word_gives_its_body_and_tables_in_order(tmp_path):
    document = import_extra("docx").Document()
    document.add_heading("Titel")
    document.add_table(1, 2).cell(0, 0).merge(document.tables[0].cell(0, 1)).text = "Zelle"
    document.add_paragraph("Ein ").add_run("Satz.").bold = True
    document.sections[0].header.paragraphs[0].text = "Kopfzeile"
    document.save(tmp_path / "a.docx")
    assert read_paragraphs(tmp_path / "a.docx") == ["Titel", "Zelle", "Ein Satz."]


def test_a_pdf_loses_its_line_breaks_heads_and_page_numbers(tmp_path):
    import_extra("pdfminer")
    lines = textwrap.wrap(" ".join(PARAGRAPHS), 70)
    lines[0], lines[1] = lines[0] + " Wör-", "ter " + lines[1]
    pages = [["Jahrbuch 1957", *it, str(n)] for n, it in enumerate((lines[:5], lines[5:]), 1)]
    (tmp_path / "a.pdf").write_bytes(pdf(pages))
    assert read_paragraphs(tmp_path / "a.pdf") == [" ".join(lines).replace("- ", "")]


@pytest.mark.parametrize(
    ("name", "content", "cure"),
    [
        ("a.pdf", pdf([[]]), "OCR"),
        ("a.pdf", b"%PDF-1.4 cut", "Save it again"),
        ("a.docx", b"PK cut", "Save it again"),
        ("a.odt", b"PK", "Save it as text"),
        ("a.txt", "Tür".encode("cp1252"), "--encoding"),
    ],
    ids=["scan", "cut pdf", "cut docx", "odt", "cp1252"],
)
def test_what_cannot_be_read_is_named_with_a_cure(tmp_path, name, content, cure):
    import_extra("pdfminer"), import_extra("docx")
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{cure}"):
        read_paragraphs(tmp_path / name)


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("de-CH", ["6.3. Am 3. Mai kam z. B. Dr. Weber.", "Er blieb."]),
        ("en", ["Read README.Debian first.", "Then run ./configure there."]),
        ("el", ["Πού είναι το λιμάνι;", "Είναι κοντά."]),
        ("zh", ["今天下雨。", "我们不去了。"]),
    ],
)
def test_sentences_are_split_by_language(language, sentences):
    assert split_sentences(" ".join(sentences), language) == sentences


def test_a_paragraphs_language_is_told_only_where_it_is_clear():
    french = "Le musée est fermé tous les lundis, ainsi que pendant les fêtes de fin d'année."
    texts = [*sentence_pairs(1)[0], french, "Linux 5.10"]
    assert [side_of(text, DE_EN) for text in texts] == [SOURCE, TARGET, FOREIGN, None]
    assert side_of(texts[1], Pair("en-US", "en-GB")) is None


@pytest.mark.parametrize(
    ("german", "english"),
    [
        ("a.org/de/tour-de-france", "a.org/en/tour-de-france"),
        ("a.org/de-DE/", "a.org/en-US/index.html"),
        ("a.org/b.de.html", "a.org/b.en.html"),
        ("a.org/b.html.de", "a.org/b.html.en"),
        ("a.org/b_ger.html", "a.org/b_eng.html"),
        ("a.org/deutsch/b", "a.org/english/b"),
        ("a.org/b?id=1&lang=de", "a.org/b?lang=en&id=1"),
        ("de.a.org/b", "en.a.org/b"),
    ],
)
def test_addresses_that_differ_in_their_language_alone(german, english):
    one, other = (marks.in_address(f"https://{it}", DE_EN) for it in (german, english))
    assert (one.side, other.side, one.rest) == (SOURCE, TARGET, other.rest)
    assert marks.in_address("https://a.org/garden/order?id=2", DE_EN).side is None
