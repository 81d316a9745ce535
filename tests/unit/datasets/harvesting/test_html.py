import html
import random
from itertools import pairwise

import pytest
from translations import html_page, sentence_pairs, side

from damt_bench.base.errors import InputError

GERMAN = side(sentence_pairs(20), 0)


def test_a_page_is_read_in_the_encoding_that_it_declares(read):
    page = html_page(GERMAN, links=["a", "b"])
    assert read("html.de", page.replace("utf-8", "iso-8859-1").encode("latin-1"))[0] == GERMAN
    with pytest.raises(InputError, match="--encoding"):
        read("html", page.encode("latin-1"))
    assert read("html", page.encode("latin-1"), "cp1252")[0] == GERMAN


@pytest.mark.parametrize(
    ("page", "paragraphs"),
    [
        ("<p>Run <code>ls</code>, <b>no</b>w.<script>x()</script>", ["Run ls, now."]),
        ("<div>One<ul><li>Two<li>Three</ul>Four</div>", ["One", "Two", "Three", "Four"]),
        ("<p>A line<br>goes on.<br>Another", ["A line goes on.", "Another"]),
        ("<p><a href=a>Home</a> | <a href=b>Shop</a><p>See <a href=c>us</a>.", ["See us."]),
        ("<div class='cookie-banner'>Accept</div><pre>x = 1</pre><p hidden>No<p>Yes", ["Yes"]),
        ("<header>Our site</header><article><header>Title</header></article>", ["Title"]),
        ("<p>Press <button>Start</button> now.<p><button>Send</button>", ["Press Start now."]),
        ("<p>Tap <svg><title>i</title></svg> in <st1:place>Rome</st1:place>.", ["Tap in Rome."]),
        ("<p>5 × 10<sup>-6</sup> H<sub>2</sub>O, 1<sup>st</sup>", ["5 × 10⁻⁶ H₂O, 1st"]),
        ("<p>All 240<sup><a href=#n>1</a></sup> patients", ["All 240¹ patients"]),
        ("<p>10<span style='vertical-align: super'>6</span>", ["10⁶"]),
        ("<style>a{}.c1{vertical-align:super}</style>10<span class=c1>6</span>", ["10⁶"]),
        ("<style>@media print{a{}.c{display:none}}a .c{display:none}</style><p class=c>A", ["A"]),
        ("<p>50 <span style='font-family:\"Symbol\"'>m</span>g", ["50 µg"]),
        ("<p><ruby>薬<rt>くすり</rt></ruby>を<del>x</del>飲む", ["薬を飲む"]),
        ("<p>Add <math><mi>x</mi></math> litres.", ["Add x litres."]),
        ("<p>Add <math><msup><mn>10</mn><mn>6</mn></msup></math>.", ["Add \ufffd."]),
        ("<p>Press <input type=submit value=Go>.<input type=hidden>", ["Press \ufffd."]),
        ("<p>Take <s>5</s> 10<sup>1.5</sup> \ue001", ["Take \ufffd 10\ufffd \ufffd"]),
    ],
)
def test_the_prose_of_a_page(read, page, paragraphs):
    assert read("html", page)[0] == paragraphs


@pytest.mark.parametrize(
    "middle",
    [
        f'<img src="data:image/png;base64,{"A" * 11_000_000}">',
        "<font size=2>" * 3_000,
        "</body></html>",
        '<script src="a.js"/><title/>',
        "<nav><div>Menu</nav>",
    ],
    ids=["picture", "open tags", "early end", "xhtml", "open div"],
)
def test_nothing_ends_a_page_early(read, middle):
    assert read("html", f"<p>Before.</p>{middle}<p>After.</p>")[0] == ["Before.", "After."]


@pytest.mark.parametrize(
    ("tag", "count", "limit"),
    [("<div>", 5_001, "nests more than 5,000"), ("<p>", 2_000_001, "tags")],
)
def test_a_page_past_a_limit_is_refused(read, tag, count, limit):
    with pytest.raises(InputError, match=f"a.html .*{limit}"):
        read("html", tag * count)


def test_formatting_that_would_be_copied_into_every_paragraph_is_limited(read):
    with pytest.raises(InputError, match="leaves 2,000 formatting tags open"):
        read("html", "".join(f"<p><font size={size}>Text.</p>" for size in range(2_000)))


@pytest.mark.parametrize("seed", range(5))
def test_text_comes_back_whole_through_any_markup(read, seed):
    draw = random.Random(seed)
    inline = ["{}", "<b>{}</b>", "<my-term>{}</my-term>", "<o:p>{}</o:p>", "<font size=2>{}"]
    silent = ["", "<!-- a -->", "<svg><path/></svg>", "<img src=a>", "<wbr>", "&shy;"]
    hiding = ["hidden", "style='DISPLAY: none'", "style='visibility:hidden'", "class=note"]
    blocks = ["<p>{}", "<div>{}</div>", "<ul><li>{}</ul>", "<table><td>{}</table>", "<h2>{}</h2>"]
    texts = [f"{text} <5 & ≤ 'é'" for text in GERMAN]
    page, hidden = "<!doctype html><style>.note { display: none }</style>", 0
    for text in texts:
        cuts = [0, *sorted(draw.sample(range(1, len(text)), 4)), len(text)]
        pieces = [draw.choice(inline).format(html.escape(text[a:b])) for a, b in pairwise(cuts)]
        if draw.random() < 0.3:
            pieces.insert(draw.randrange(5), f"<span {draw.choice(hiding)}>Secret</span>")
            hidden += 1
        page += draw.choice(blocks).format(draw.choice(silent).join(pieces))
    assert read("html", page) == (texts, {"hidden passages": hidden})
