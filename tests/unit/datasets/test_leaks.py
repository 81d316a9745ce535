"""Test sentences that training text holds in disguise, and look-alikes that it may keep."""

import html
import json
import random

import pytest
from sample_data import DE_EN, pairs, text, write, write_split

from damt_bench.datasets.preparation.leaks import sources_in_training
from damt_bench.datasets.preparation.survey import survey
from damt_bench.datasets.suites.opening import open_suite
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.normalisation import normalise

SENTENCE = "The café's well-known cook won't serve \"fish & chips\"."
BEFORE, AFTER = "It rained all day in the old town.", "Nobody in the street was surprised."
TITLE = "Fracture of shaft of femur"


@pytest.fixture
def audited(tmp_path):
    def audit(held_out, line, language="en"):
        """Why the line is removed from monolingual text, if it is."""
        folder = tmp_path / f"{language}-fi" / "in"
        write_split(folder, "test", [(held_out, "Jotakin muuta")], (language, "fi"))
        write(folder / f"mono.{language}", text([line, "a", "b"]))
        task = open_suite(str(tmp_path), tmp_path / ".c").task(Pair(language, "fi"), "none", "in")
        reasons = [why for why, n in task.audit["leaks"]["in-mono-source"].items() if n]
        assert len(task.in_mono_source) == 3 - len(reasons)
        return reasons[0] if reasons else None

    return audit


DISGUISED = [
    (html.escape(SENTENCE), "escaped"),
    (html.escape(html.escape(SENTENCE)), "escaped"),
    (SENTENCE.replace("é", "&eacute;"), "escaped"),
    (SENTENCE.replace("é", "&#xE9;"), "escaped"),
    (SENTENCE.replace("'", " & amp ; apos ; ").replace("-", " @-@ "), "escaped"),
    (SENTENCE.replace("'", " &apos;").replace("serve", "ser@@ ve"), "escaped"),
    (SENTENCE.replace("'", " &ap@@ os;"), "escaped"),
    (json.dumps(f"{SENTENCE}\n"), "escaped"),
    (json.dumps(json.dumps(SENTENCE)), "escaped"),
    (str(SENTENCE.encode())[1:], "escaped"),
    (ascii(SENTENCE), "escaped"),
    (f'<seg id="4">{SENTENCE}</seg>', "tagged"),
    (SENTENCE.replace("cook", '<a href="/x?y=z">co</a>ok<br/>'), "tagged"),
    (html.escape(f"<p>{SENTENCE}</p>"), "tagged"),
    (f"< b > {SENTENCE} < / b >", "tagged"),
    (f"<![CDATA[{SENTENCE}]]>", "tagged"),
    (f"{{\\i1}}[b]{SENTENCE}[/b]", "tagged"),
]
PARAGRAPHS = [
    f"{SENTENCE} {AFTER}",
    f"{BEFORE} {SENTENCE}",
    f"{BEFORE} {SENTENCE} {AFTER}",
    f"{BEFORE}{SENTENCE}{AFTER}",
    f"{BEFORE} {SENTENCE[:-1]}",
    f"{BEFORE[:-1]} {SENTENCE[:-1]} {AFTER}",
    f"{BEFORE} {SENTENCE} {AFTER}".lower().replace(".", " ."),
    f"<li>one</li><li>{html.escape(SENTENCE[:-1])}</li><li>two</li>",
    f"{BEFORE}\\n{SENTENCE}".replace("cook", "co@@ ok"),
]


@pytest.mark.parametrize(("line", "reason"), DISGUISED)
def test_escapes_and_tags_hide_nothing_on_either_side(audited, line, reason):
    assert audited(SENTENCE, line) == audited(line, SENTENCE) == reason


@pytest.mark.parametrize("paragraph", PARAGRAPHS)
def test_a_paragraph_hides_nothing_on_either_side(audited, paragraph):
    assert audited(SENTENCE, paragraph) == "in a paragraph"
    assert audited(paragraph, SENTENCE) == "from a paragraph"


@pytest.mark.parametrize(
    ("language", "sentence", "paragraph"),
    [
        ("zh", "请把药品放在阴凉处。", "今天下雨了。{}谢谢大家。"),
        ("zh", "请把药品放在阴凉处", "今天下雨了！{}。谢谢"),
        ("ja", "薬は涼しい所に保管してください。", "雨です。{}以上です。"),
        ("th", "โปรดเก็บยาไว้ในที่เย็น และแห้งเสมอ", "วันนี้ฝนตก {} ขอบคุณ"),
        ("hi", "दवा को हमेशा ठंडी जगह पर रखें।", "आज बारिश हुई। {} धन्यवाद।"),
        ("el", "Πού φυλάσσεται αυτό το φάρμακο;", "Βρέχει. {} Ευχαριστώ."),
        ("de", "Das gilt z. B. für Art. 5 Abs. 2 des Vertrags.", "Es regnet. {} Danke."),
        ("en", TITLE, "It rained. {}. Thanks."),
        ("en", TITLE, "{} The patient must rest."),
    ],
)
def test_sentences_are_found_in_any_script(audited, language, sentence, paragraph):
    assert audited(sentence, paragraph.format(sentence), language) == "in a paragraph"
    assert audited(paragraph.format(sentence), sentence, language) == "from a paragraph"


def test_two_paragraphs_that_share_a_sentence_match(audited):
    assert audited(f"{BEFORE} {SENTENCE}", f"{SENTENCE} {AFTER}") == "from a paragraph"


@pytest.mark.parametrize(
    ("language", "part", "whole"),
    [
        ("en", "Yes.", f"Yes. {SENTENCE}"),
        ("en", "Thank you very much.", f"{SENTENCE} Thank you very much."),
        ("en", TITLE, f"{TITLE}, closed"),
        ("en", TITLE, f"{TITLE} with infection"),
        ("en", TITLE, f"{TITLE}: Left side"),
        ("en", TITLE, f"Open {TITLE.lower()}"),
        ("en", TITLE, f"{TITLE}s"),
        ("de", "Fraktur des linken Oberschenkels", "Offene Fraktur des linken Oberschenkels"),
        ("zh", "谢谢。", "今天下雨了。谢谢。"),
        ("zh", "股骨干闭合性粉碎骨折", "左侧股骨干闭合性粉碎骨折"),
        ("en", "<b></b>", "<i></i>"),
        ("en", "Use it if now", "Use it if < dose and age > now"),
    ],
)
def test_short_lines_and_parts_of_titles_are_no_leaks(audited, language, part, whole):
    assert audited(part, whole, language) is audited(whole, part, language) is None


def test_a_short_line_still_matches_a_whole_one(audited):
    assert audited("Yes.", "<b>Yes</b>") == "tagged"


def test_exactly_the_planted_pairs_leave_a_corpus_of_many_chunks(tmp_path):
    draw = random.Random(1)

    def sentence():
        words = ["".join(draw.choices("abcdeßüλ", k=5)) for _ in range(draw.randint(4, 12))]
        return f"{' '.join(words).capitalize()}."

    test, kept = ([(sentence(), sentence()) for _ in range(n)] for n in (100, 3_000))
    planted = []
    for pair in test:
        parts = [draw.choice(pair), *(sentence() for _ in range(draw.randint(1, 3)))]
        draw.shuffle(parts)
        planted.append(draw.sample([" ".join(parts), f"{sentence()} {sentence() * 2}" * 2], 2))
    write_split(tmp_path / "de-en/in", "test", test)
    write_split(tmp_path / "de-en/in", "dev", pairs(1))
    write_split(tmp_path / "de-en/in", "train", draw.sample(kept + planted, 3_100))
    task = open_suite(str(tmp_path), tmp_path / ".c").task(DE_EN, "none", "in")
    assert set(task.in_parallel) == set(kept)
    lopsided = task.audit["dropped"]["in"].get("lopsided", 0)
    assert task.audit["leaks"]["in-parallel"]["in a paragraph"] == 100 - lopsided > 70


def test_a_dev_set_that_only_repeats_test_is_emptied_and_that_is_said(tmp_path, capsys):
    folder = tmp_path / "de-en/in"
    write_split(folder, "train", pairs(9))
    write_split(folder, "test", [("Eins", SENTENCE)])
    write_split(folder, "dev", [("<b>Eins</b>", "One"), ("Zwei", f"{BEFORE} {SENTENCE}")])
    suite = open_suite(str(tmp_path), tmp_path / ".c")
    for _ in range(2):
        task = suite.task(DE_EN, "none", "in")
        assert "Every dev line of in repeats a test line" in capsys.readouterr().err
    assert (len(task.in_dev.pairs), len(task.in_test.pairs)) == (0, 1)
    assert task.split.endswith("left with no dev set.")
    found = survey(suite.domain(DE_EN, "in"), DE_EN)
    assert found.dropped == task.audit["dropped"]["in"] == {"in dev, repeating a test line": 2}
    assert found.sizes["dev"] == 0


@pytest.mark.parametrize("code", ["ro", "ron", "rum", "mo", "mol", "ro-MD", "ron_Latn"])
def test_romanian_has_one_spelling_under_any_code(code):
    assert normalise("şi ţara", code) == "și țara"


def test_only_a_line_of_nothing_but_zero_width_characters_is_empty():
    assert normalise("\u200b \u2060\u200d\u00ad\ufe0f", "xyz") == ""
    assert normalise("\u200bمی\u200cرود", "fa") == "\u200bمی\u200cرود"


@pytest.mark.parametrize("pair", [DE_EN, DE_EN.reversed()], ids=str)
def test_a_glossary_loses_the_entries_that_are_held_out_lines(tmp_path, pair):
    folder, test, dev = tmp_path / "de-en" / "in", pairs(3, "test"), pairs(2, "dev")
    write_split(folder, "test", test)
    write_split(folder, "dev", dev)
    terms = [("Satz", "line"), ("Satz", "sentence")]
    leaks = [test[0], dev[0], (test[1][0].upper(), "other"), ("anders", f"<b>{test[2][1]}</b>")]
    write_split(folder, "glossary", [terms[0], *leaks, terms[1]])
    suite = open_suite(str(tmp_path), tmp_path / ".c")
    task = suite.task(pair, "none", "in")
    assert list(task.glossary if pair == DE_EN else task.glossary.reversed()) == terms
    assert task.audit["leaks"]["glossary"] == {"exact": 2, "folded": 1, "tagged": 1}
    assert survey(suite.domain(pair, "in"), pair).sizes["glossary"] == 2


def test_the_test_lines_that_the_training_pairs_hold_are_counted(tmp_path):
    test = pairs(4, "test")
    train = [test[0], (test[0][0], "again"), (test[1][0].upper(), "other"), ("anders", test[2][1])]
    write_split(tmp_path / "de-en" / "in", "test", test)
    write_split(tmp_path / "de-en" / "in", "train", train)
    domain = open_suite(str(tmp_path), tmp_path / ".c").domain(DE_EN, "in")
    assert sources_in_training(domain.held_out("test"), domain.training(), side=0) == 2
