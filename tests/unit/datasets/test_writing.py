import pytest

from damt_bench.datasets.text.writing import words, writing_in, writing_of


@pytest.mark.parametrize(
    ("codes", "tokenize"),
    [
        ("zh zho cmn yue zho_Hans zh-TW ZH_cn cmn_Hant zh_simplified_1", "zh"),
        ("ja jpn jpn_Jpan ja_XX th tha km lo my bo", "char"),
        ("en de hi ko ar ja-Latn en_XX qqq", "13a"),
    ],
)
def test_every_spelling_of_a_language_gets_its_tokeniser(codes, tokenize):
    assert {writing_of(code).tokenize for code in codes.split()} == {tokenize}


@pytest.mark.parametrize(
    ("line", "language"),
    [
        ("请在 Windows 10 中打开文件。", "zh"),
        ("設定画面で保存先を指定してください。", "ja"),
        ("กรุณาเปิดไฟล์", "th"),
        ("कृपया फ़ाइल खोलें", "hi"),
        ("The sign 門 means a gate.", "en"),
        ("", "en"),
    ],
)
def test_text_shows_its_writing(line, language):
    assert writing_in([line]) == writing_of(language)


def test_words_keep_their_marks_and_unspaced_letters_stand_alone():
    assert words("कृपया फ़ाइल खोलें।") == ["कृपया", "फ़ाइल", "खोलें"]
    assert words("打开USB端口。") == ["打", "开", "usb", "端", "口"]
    assert words("หนึ่ง") == ["ห", "นึ่", "ง"]
