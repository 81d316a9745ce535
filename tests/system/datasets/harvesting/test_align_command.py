import json
import sys

import pytest
from document_files import docx, paragraph, run
from extras import import_extra
from text_berg import strict_f1
from translations import html_page, sentence_pairs, side

from damt_bench.datasets.suites.opening import open_suite
from damt_bench.datasets.text.languages import Pair

PAIRS = sentence_pairs(12)
LONELY = "A storm closed every road across those northern hills."


def save(path, paragraphs):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = html_page(paragraphs) if path.suffix == ".html" else "\n".join(paragraphs) + "\n"
    path.write_text(text, "utf-8")
    return path


def lines(path):
    return path.read_text("utf-8").splitlines()


def printed(outcome):
    assert outcome.code == 0, outcome.err
    return [tuple(line.split("\t")[:2]) for line in outcome.out.splitlines()]


@pytest.fixture
def documents(tmp_path, toy_encoder):
    """Their paragraphs differ, and the English has a sentence of its own."""
    german, english = side(PAIRS, 0), side(PAIRS, 1)
    return (
        save(tmp_path / "a.txt", [" ".join(german[:5]), " ".join(german[5:])]),
        save(tmp_path / "b.html", [" ".join(english[:8]), LONELY, " ".join(english[8:])]),
    )


@pytest.fixture
def import_documents(cli, tmp_path):
    options = "--align", "--pair", "de-en", "--domain", "d", "--to", tmp_path / "suite"
    return lambda *arguments: cli("data", "import", *arguments, *options)


def test_pairs_go_to_standard_output_and_the_rest_to_mono(cli, documents, tmp_path):
    arguments = "data", "align", *documents, "--pair", "de-en", "--mono", tmp_path / "rest"
    outcome = cli(*arguments)
    assert printed(outcome) == PAIRS
    assert all(0.5 <= float(line.split("\t")[2]) <= 1 for line in outcome.out.splitlines())
    assert "12 pairs; sentences without a partner: 1 en" in outcome.err
    assert "already exists" in cli(*arguments).err
    assert lines(tmp_path / "rest/mono.en") == [LONELY]


def test_the_order_of_the_documents_does_not_matter(cli, documents):
    outcome = cli("data", "align", *documents[::-1], "--pair", "de-en")
    assert printed(outcome) == PAIRS
    assert "a.txt is the de side" in outcome.err


def test_poor_and_untranslated_pairs_are_dropped_and_counted(cli, tmp_path, toy_encoder):
    german, english = side(PAIRS, 0), side(PAIRS, 1)
    german[3], english[7] = english[3], LONELY
    german[10] = german[10].replace("im", "i\ufffd")
    files = save(tmp_path / "a.de", german), save(tmp_path / "a.en", english)
    outcome = cli("data", "align", *files, "--pair", "de-en")
    assert printed(outcome) == [pair for n, pair in enumerate(PAIRS) if n not in (3, 7, 10)]
    assert "1 untranslated paragraphs, 1 pairs that score below 0.5, 1 passages" in outcome.err


def test_beads_count_lines_from_zero_and_blank_ones_too(cli, tmp_path, toy_encoder):
    german, english = side(PAIRS[:4], 0), side(PAIRS[:4], 1)
    files = (
        save(tmp_path / "a", [german[0], "", *german[1:]]),
        save(tmp_path / "b", [english[0], " ".join(english[1:3]), english[3]]),
    )
    outcome = cli("data", "align", *files, "--pair", "de-en", "--sentences", "--format", "beads")
    assert outcome.out == "[0]:[0]\n[1]:[]\n[2, 3]:[1]\n[4]:[2]\n"


@pytest.mark.parametrize(
    ("german", "english", "report"),
    [
        ("de/{n}_de.txt", "en/{n}-EN.html", "5 by name"),
        ("de/b{n}.txt", "en/a{m}.txt", "5 by content"),
        ("de/{n}.txt", "en/{m}.txt", "1 by name, 4 by content"),
        ("en/de/{n}.txt", "en/{n}.txt", "5 by name"),
    ],
    ids=["names", "content", "misleading names", "nested"],
)
def test_folders_are_paired(cli, tmp_path, toy_encoder, german, english, report):
    texts = [sentence_pairs(8, seed) for seed in range(5)]
    for n, pairs in enumerate(texts):
        one = save(tmp_path / german.format(n=n), side(pairs, 0))
        other = save(tmp_path / english.format(n=n, m=4 - n), side(pairs, 1))
    save(other.with_name("alone.txt"), side(sentence_pairs(8, 9), 1))
    save(other.with_name("logo.png"), ["x"])
    outcome = cli("data", "align", one.parent, other.parent, "--pair", "de-en")
    assert sorted(printed(outcome)) == sorted(pair for pairs in texts for pair in pairs)
    assert f"Documents paired: {report}" in outcome.err
    assert "Without a translation (1)" in outcome.err
    assert "Passed over (1)" in outcome.err


def test_an_import_writes_pairs_and_monolingual_text(import_documents, documents, tmp_path):
    assert import_documents(*documents).code == 0
    domain = tmp_path / "suite/de-en/d"
    assert list(zip(lines(domain / "train.de"), lines(domain / "train.en"), strict=True)) == PAIRS
    assert lines(domain / "mono.en") == [LONELY]
    again = import_documents(*documents)
    assert "already exists" in again.err
    assert "Loading" not in again.err
    assert import_documents(*documents, "--append").code == 0
    assert len(lines(domain / "train.de")) == 24


def test_leftovers_add_to_the_halves_of_the_pairs(import_documents, tmp_path, toy_encoder):
    pairs = sentence_pairs(60)
    german = save(tmp_path / "a.txt", side(pairs, 0))
    english = save(tmp_path / "b.txt", [*side(pairs, 1), LONELY])
    assert import_documents(german, english).code == 0
    task = open_suite(str(tmp_path / "suite"), tmp_path / "cache").task(
        Pair("de", "en"), "none", "d"
    )
    assert LONELY in list(task.in_mono_target)
    assert len(task.in_mono_source) + len(task.in_mono_target) == len(task.in_parallel) + 1


def test_hidden_and_unreadable_text_reaches_no_file(import_documents, tmp_path, toy_encoder):
    english = [run(sentence) for sentence in side(PAIRS, 1)]
    english[2] += run(" Our lowest price is nine.", "<w:vanish/>")
    english[5] = english[5].replace(
        "in the", '</w:t><w:sym w:font="Own" w:char="F041"/><w:t>in the'
    )
    (tmp_path / "b.docx").write_bytes(docx("".join(map(paragraph, english))))
    assert import_documents(save(tmp_path / "a.txt", side(PAIRS, 0)), tmp_path / "b.docx").code == 0
    domain = tmp_path / "suite/de-en/d"
    assert lines(domain / "train.en") == side(PAIRS[:5] + PAIRS[6:], 1)
    assert not (domain / "mono.en").exists()
    assert json.loads((domain / "dropped.json").read_text())["train"] == {
        "hidden passages": 1,
        "passages with unreadable characters or markup": 1,
    }


def test_a_test_document_gives_no_training_text(import_documents, documents, tmp_path):
    assert import_documents(*documents, "--split", "test").code == 0
    domain = tmp_path / "suite/de-en/d"
    assert {path.name for path in domain.iterdir()} == {"test.de", "test.en", "dropped.json"}
    dropped = json.loads((domain / "dropped.json").read_text())
    assert dropped == {
        "test": {"menus, footers and blocks of code": 2, "sentences without a partner": 1}
    }


def test_one_folder_may_hold_both_languages(import_documents, tmp_path, toy_encoder):
    for n in range(5):
        save(tmp_path / f"all/text{n}.de.txt", side(sentence_pairs(8, n), 0))
        save(tmp_path / f"all/text{n}.txt", side(sentence_pairs(8, n), 1))
    assert "5 by name" in import_documents(tmp_path / "all").err
    groups = lines(tmp_path / "suite/de-en/d/train.groups")
    assert groups == [f"all/text{n}.de.txt" for n in range(5) for _ in range(8)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("align a.txt none.txt --pair de-en", "none.txt does not exist"),
        ("align a.txt a.txt --pair de-en", "given twice"),
        ("align a.txt b.html --pair fr-en", "a.txt is in neither fr nor en"),
        ("align a.txt b.html --pair de-en --sentences", "Leave out --sentences"),
        ("align a.txt b.html --pair de-en --min-score 1", "No sentence"),
        ("align . a.txt --pair de-en --format beads", "takes two files"),
        ("import a.txt --align --pair de-en --domain d --to s", "is in en"),
        ("import a.txt b.html --align --pair de-en --domain d --to s --language de", "--language"),
        ("import a.txt b.html --sentences --pair de-en --domain d --to s", "need --align"),
    ],
)
def test_mistakes_are_named(cli, documents, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    outcome = cli("data", *arguments.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert not (tmp_path / "s").exists()


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        ("align a b", "align"),
        ("import a b --align --domain d --to s", "align"),
        ("crawl a --offline --domain d --to s", "crawl"),
    ],
)
def test_a_missing_extra_is_named_first(cli, monkeypatch, arguments, extra):
    monkeypatch.setitem(sys.modules, "selectolax", None)
    assert f'pip install ".[{extra}]"' in cli("data", *arguments.split(), "--pair", "de-en").err


def test_a_folder_that_is_no_encoder_is_named(cli, tmp_path):
    import_extra("sentence_transformers")
    files = save(tmp_path / "a", side(PAIRS, 0)), save(tmp_path / "b", side(PAIRS, 1))
    outcome = cli("data", "align", *files, "--pair", "de-en", "--encoder", tmp_path)
    assert outcome.code == 2
    assert "Give --encoder" in outcome.err


def test_an_encoder_in_a_folder_gives_a_vector_for_each_token(tmp_path):
    import_extra("sentence_transformers")
    from transformers import BertConfig, BertModel, BertTokenizer

    from damt_bench.datasets.harvesting.aligning.sentence_vectors import PretrainedEncoder

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b"]
    BertTokenizer(vocab={word: n for n, word in enumerate(words)}).save_pretrained(tmp_path)
    sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=7, intermediate_size=8, **sizes)).save_pretrained(tmp_path)
    encoder = PretrainedEncoder(str(tmp_path))
    long, short, empty = encoder(["a b a b", "b", ""])
    assert (long.token_ids.tolist(), long.tokens.shape) == ([5, 6, 5, 6], (4, 8))
    assert short.sentence == pytest.approx(encoder(["b"])[0].sentence, abs=1e-5)
    assert len(empty.tokens) == 1


@pytest.mark.slow
def test_f1_on_text_berg(cli, shared):
    import_extra("sentence_transformers")
    files = [shared / f"oracles/sentence-alignment/dev.{it}" for it in ("de", "fr", "defr")]
    outcome = cli(
        "data", "align", *files[:2], "--pair", "de-fr", "--sentences", "--format", "beads"
    )
    if "cannot be used" in outcome.err:
        pytest.skip("the encoder cannot be downloaded")
    assert strict_f1(outcome.out, files[2].read_text()) > 0.915
