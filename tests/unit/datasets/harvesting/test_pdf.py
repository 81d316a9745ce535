import random
import sys
import textwrap

import pytest
from document_files import drawn, page_of, pdf, spaces
from translations import sentence_pairs, side

from damt_bench.base.errors import InputError

HEADS = "page numbers and running heads"


@pytest.mark.parametrize("seed", range(3))
def test_text_comes_back_whole_through_lines_hyphens_and_pages(read, seed):
    draw = random.Random(seed)
    text = " ".join(side(sentence_pairs(60, seed), seed % 2))
    lines = textwrap.wrap(text, draw.randrange(60, 90))
    for number in range(len(lines) - 1):
        word = lines[number + 1].split()[0]
        if len(word) > 5:
            cut = draw.randrange(2, len(word) - 2)
            lines[number] += f" {word[:cut]}-"
            lines[number + 1] = lines[number + 1][cut:]
    pages = [
        page_of(["Yearbook 1957", *lines[start : start + 9]]) + drawn(str(start), y=40)
        for start in range(0, len(lines), 9)
    ]
    if seed == 2:
        pages = [f"0 1 -1 0 842 0 cm {page}" for page in pages]  # It is printed sideways.
    paragraphs, dropped = read("pdf", pdf(pages))
    assert (" ".join(paragraphs), dropped) == (text, {HEADS: 2 * len(pages)})


def test_only_the_number_goes_from_a_top_row(read):
    steps = side(sentence_pairs(3), 1)
    pages = [drawn(str(number)) + drawn(step, x=80) for number, step in enumerate(steps, 1)]
    paragraphs, dropped = read("pdf", pdf(pages))
    assert (" ".join(paragraphs), dropped) == (" ".join(steps), {HEADS: 3})


def test_accents_superscripts_and_symbols_are_read_by_their_places_and_fonts(read):
    rows = {
        "Für": drawn("F", 50, 800) + drawn("¨", 57.2, 800) + drawn("ur", 56.1, 800),
        "Öl": drawn("O", 50, 780) + drawn("¨", 52.2, 782) + drawn("l", 57.8, 780),
        "A `b´": drawn("A `b´", 50, 760),
        "5 × 10⁶ g": drawn("5 × 10", 50, 740) + drawn("6", 78.6, 744, 7) + drawn("g", 86, 740),
        "H₂O": drawn("H", 50, 720) + drawn("2", 57.2, 718, 7) + drawn("O", 61.1, 720),
        "50 µg": drawn("50", 50, 700) + drawn("m", 64, 700, font="S") + drawn("g", 69.8, 700),
        "No \ufffd": drawn("No A", 50, 680, font="U"),
    }
    shown = " ".join(read("pdf", pdf(["".join(rows.values())]))[0])
    assert shown.replace("\u03bc", "µ") == " ".join(rows)


def test_hebrew_and_arabic_are_read_from_the_right(read):
    # Each line is given as the pieces that keep their direction, in reading order.
    lines = [
        [*"בית הקפה נמצא בקומה ", "3", "."],
        [*"הכרטיס עולה ", "45.50", *" שקלים (לאדם) ל-", "24", *" שעות."],
        [*"התקינו את ", "Debian Linux", *" במחשב שלכם."],
        [*"و", "لا", *" يسمح بدخول الك", "لا", *"ب."],
    ]
    glyphs = [
        [glyph for piece in line[::-1] for glyph in ([piece] if piece == "لا" else piece)]
        for line in lines
    ]
    distinct = sorted({glyph for line in glyphs for glyph in line})
    codes = {glyph: chr(ord("A") + number) for number, glyph in enumerate(distinct)}
    page = "".join(
        drawn("".join(map(codes.get, line)), y=800 - 14 * number, font="M")
        for number, line in enumerate(glyphs)
    )
    paragraphs, _ = read("pdf", pdf([page], {code: glyph for glyph, code in codes.items()}))
    assert " ".join(paragraphs) == " ".join(map("".join, lines))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit on memory")
def test_a_file_that_unpacks_past_the_limit_is_refused(read):
    with pytest.raises(InputError, match=r"a\.pdf .* unpacks past the limits .* MiB"):
        read("pdf", pdf([page_of(["Some text."]), spaces(400)]))
