import pytest

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.layout.file_names import read_name
from damt_bench.datasets.readers.layout.language_names import is_language, matching
from damt_bench.datasets.readers.layout.splits import one_split, splits_named
from damt_bench.datasets.text.languages import Pair


@pytest.mark.parametrize(
    ("code", "same", "others"),
    [
        (
            "de",
            "DE_de|deu|ger|deu_Latn|German|Deutsch|allemand|German (Austria)",
            "dev|German note",
        ),
        ("fi", "fin|fin_Latn|Finnish|suomi", "final|sv"),
        ("jpn", "ja|ja-JP|Japanese|日本語", "zh"),
        ("ar", "arb_Arab|Arabic|العربية", "arz_Arab"),
        ("no", "nb|nob_Latn|Norwegian", "nn"),
        ("sc", "Sardinian", "src"),
        ("pt-BR", "pt|Portuguese (Brazil)|Brazilian Portuguese", "pt-PT|Portuguese (Portugal)"),
        ("zh-Hant", "zh-TW|zh_HK|zho_Hant|Chinese (Traditional)|zh-CHT", "zh-CN|简体中文|cmn_Hans"),
        ("zh-CN", "zh-Hans|Chinese Simplified|Chinese (China)", "zh-Hant|zh-TW"),
        ("sr-Latn", "sr@latin|sr-Latn-RS|Serbian (Latin)", "sr-Cyrl|Serbian (Cyrillic, Serbia)"),
        (
            "en",
            "English (United States)|en-UK|English US|English_United_States|eng",
            "en_url|English comment|en_id|English_United_States_Def",
        ),
    ],
)
def test_a_language_is_known_by_its_codes_and_names(code, same, others):
    assert [label for label in same.split("|") if not matching(code, [label])] == []
    assert [label for label in others.split("|") if matching(code, [label])] == []


def test_the_closest_label_is_taken_and_two_scripts_are_equally_close():
    assert matching("de", ["de-AT", "de"]) == [1]
    assert matching("sr-Latn", ["sr", "sr@latin"]) == [1]
    assert matching("zh", ["zh-Hans", "zh-Hant"]) == [0, 1]


def test_ordinary_words_are_no_languages():
    words = "id no src dev to val all raw tok bpe doc ref Hi It So key Male Even Bench text to-do"
    assert list(filter(is_language, words.split())) == []
    names = ["fr", "ces", "Swahili", "Ελληνικά", "pt-BR", "ace_Arab", "French (Canada)", "it-IT"]
    assert list(filter(is_language, names)) == names


@pytest.mark.parametrize(
    ("name", "stem", "language", "direction"),
    [
        ("corpus.en-de", "corpus.en-de", None, "en de"),
        ("corpus.en-de.de", "corpus.en-de", "de", "en de"),
        ("it.train.de", "it.train", "de", None),
        ("en.corpus.it", "en.corpus", "it", None),
        ("train.en.tok", "train.tok", "en", None),
        ("tm_en-US_de-DE", "tm_en-US_de-DE", None, "en-US de-DE"),
        ("eng_Latn-deu_Latn", "eng_Latn-deu_Latn", None, "eng_Latn deu_Latn"),
        ("English to German", "English to German", None, "English German"),
        ("en2de", "en2de", None, "en de"),
        ("newstest2019-deen-ref.en", "newstest2019-deen", "en", "de en"),
        ("newstest2019-fren-src.fr", "newstest2019-fren", "fr", "fr en"),
        ("wmt2019-news", "wmt2019-news", None, None),
        ("corpus.en-it", "corpus.en-it", None, "en it"),
        ("EN-FR", "EN-FR", None, "EN FR"),
        ("a.pt-br", "a", "pt-br", None),
        ("a.de-at", "a", "de-at", None),
        ("a.en_GB", "a", "en_GB", None),
        ("how-to", "how-to", None, None),
        ("it-manual", "it-manual", None, None),
    ],
)
def test_what_a_files_name_says(name, stem, language, direction):
    found = read_name(name, Pair("de", "en"))
    assert (found.stem, found.language) == (stem, language)
    assert found.direction == (direction and tuple(direction.split()))


def test_a_backslash_in_a_name_is_text():
    name = "German (u\\stria) to zh-Hant"
    assert read_name(name, Pair("en", "de")).stem == name


@pytest.mark.parametrize(
    ("names", "split"),
    [
        ("val|valid|newsdev2016|ted.dev2010|validation-00000-of-00001|Development", "dev"),
        (
            "a.devtest|newstest2019|tst2013|test_2016_flickr|myTestSet|test1|test-0-of-1-a09b74b3ef9c3b56|held-out",
            "test",
        ),
        ("Test set|medical_test|Test (en-de)|split=test|test_EN-US|Medical test set", "test"),
        ("newstest2019-deen-ref.en|wmttest2022|German test|emea-test|MedicalTest", "test"),
        ("Glossary|PumpGlossary|glossary2024|Our pump glossary, final", "glossary"),
        ("latest|contest|devices|values|child-development|testament|Training manual", None),
    ],
)
def test_a_name_that_plainly_is_a_splits_is_followed(names, split):
    found = {name: one_split(splits_named(name), name) for name in names.split("|")}
    assert found == dict.fromkeys(found, split)


@pytest.mark.parametrize(
    "name",
    ["Blood test leaflet", "Engine tune-up guide", "blood_test_leaflet", "Skin test", "test-kit"],
)
def test_a_name_that_may_be_a_title_is_refused(name):
    with pytest.raises(InputError, match=r"may be a title.*--split"):
        one_split(splits_named(name), name)
