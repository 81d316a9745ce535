"""Finding the one line of translation in whatever a language model answered."""

import functools

import langcodes
import regex

from damt_bench.base.segments import Flag, Translation
from damt_bench.methods.engines.chat.prompts import Prompt, language_name
from damt_bench.methods.engines.chat.thoughts import MARK, without_thoughts

_FENCE = regex.compile(r"(?m)^ *+```\w*+[ \r]*+$")
_ASSENT = r"(?:sure|certainly|of course|okay|ok|absolutely)\b[^:.!\n]{0,30}[.!,]"
_TRANSLATION = regex.compile(
    "(?i)translat|tradu[cçktz]|traduit|übersetz|vertal|översätt|overs[æe]tt|käännö|t[łl]umacz"
    "|p[řr]eklad|prijevod|prevod|fordít|çeviri|terjemah|bản dịch|перевод|переклад|превод|μετάφρασ"
    "|ترجم|תרגום|अनुवाद|翻[译譯訳]|[译譯]文|번역|คำแปล"
)
_NOTE = r"(?:Note|Notes|Nota|Hinweis|Anmerkung|Remarque|Примечание|Literally|Explanation|注)\b"
_COLON, _STOP = (
    regex.compile("[:：]"),
    regex.compile(r"[\p{Sentence_Terminal}…](?![\p{Sentence_Terminal}…\d])"),
)
_ENDING = regex.compile(rf"{_STOP.pattern}[\p{{Quotation_Mark}}\p{{Pe}}\s]*$")
_OPENING_BRACKET = regex.compile(r"[(（\[]")
_QUOTE = regex.compile(r"[\p{Quotation_Mark}`*]")
_DENSE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_MOST_LEAD_INS = 3
_LEAST_SHARE = 0.6  # Below this share of the source's length, the next line is taken to go on.


def read_answer(answer: str, prompt: Prompt, cut: bool = False) -> Translation:
    """Return the translation in an answer, which is doubtful unless it was all that was said.

    A finished thought does not make it so. `cut` says that the answer reached its length limit.
    """
    source = prompt.sentence
    said = without_thoughts(answer, source)
    lines = _lines(_FENCE.sub("", said))
    for _ in range(_MOST_LEAD_INS):
        if len(lines) > 1 and _is_lead_in(lines[0], " ".join(lines[1:]), source):
            lines.pop(0)
    text = lines[0] if lines else ""
    for line in lines[1:]:
        if _length(text) >= _LEAST_SHARE * _length(source) or regex.match(rf"\W*{_NOTE}", line):
            break
        text += f" {line}"
    if cut and _is_longer(text, source, 3):  # It is a thought that no mark opened, or a loop.
        text = ""
    text = _unquoted(_without_note(_without_label(text, prompt), source), source)
    is_plain = _lines(said) == [text] and not _says_more(text, source)
    holds = {
        Flag.DOUBTFUL_ANSWER: bool(answer.strip()) and not is_plain,
        Flag.EMPTY: not text,
        Flag.CUT: cut,
    }
    return Translation(text, frozenset(flag for flag in holds if holds[flag]))


def is_plainly_whole(prompt: Prompt, answer: str) -> bool:
    """Return whether an answer ends its last sentence, and has as many sentences as its source."""
    text = read_answer(answer, prompt).text
    return bool(_ENDING.search(text)) and not _has_more(_STOP, prompt.sentence, text)


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _length(text: str) -> float:
    """Return a length that is comparable between scripts."""
    return len(text) + 1.5 * len(_DENSE.findall(text))


def _is_longer(text: str, source: str, ratio: float) -> bool:
    return _length(text) > ratio * _length(source) + 10


def _has_more(pattern: regex.Pattern[str], text: str, other: str) -> bool:
    return len(pattern.findall(text)) > len(pattern.findall(other))


def _is_lead_in(line: str, rest: str, source: str) -> bool:
    """Return whether a line only announces the `rest`."""
    if _COLON.fullmatch(line.rstrip("*")[-1:]):
        return not _has_more(_COLON, source, rest) or _has_more(_TRANSLATION, line, source)
    is_assent = regex.fullmatch(rf"(?i){_ASSENT}(.*translat.*)?|Sure\W*", line)
    return bool(is_assent) and len(source.split()) > 3


def _without_label(line: str, prompt: Prompt) -> str:
    """Remove a lead-in that ends in a colon which the source lacks, and that names the task."""
    source, languages = prompt.sentence, _language_names(prompt.source, prompt.target)
    for _ in range(_MOST_LEAD_INS):
        if not _has_more(_COLON, line, source):
            break
        label, rest = _COLON.split(line, 1)
        rest = rest.removeprefix("**").strip()
        # The source may itself speak of a translation or a language.
        names_task = any(_has_more(name, label, source) for name in (_TRANSLATION, languages))
        if not names_task or len(label) > 160 or _length(rest) < _length(source) / 3:
            break
        line = rest
    return line


def _without_note(line: str, source: str) -> str:
    """Remove a remark in brackets, or after "Note:", that follows the translation."""
    if _has_more(_OPENING_BRACKET, line, source):
        start = [found.start() for found in _OPENING_BRACKET.finditer(line)][
            len(_OPENING_BRACKET.findall(source))
        ]
        before, remark = line[:start].rstrip(" *"), line[start + 1 :]
        is_last = regex.search(r"[)）\]][.*]*$", remark)
        if before and is_last and (_ENDING.search(before) or regex.match(_NOTE, remark)):
            return before
    note = regex.search(rf"(?<={_STOP.pattern}\W{{0,4}})\s\*{{0,2}}{_NOTE}\W?[:：]", line)
    if note and _has_more(_COLON, line, source) and _has_more(_STOP, line, source):
        return line[: note.start()]
    return line


def _unquoted(line: str, source: str) -> str:
    """Remove quotes or emphasis around the whole line, unless the source begins with such."""
    if len(line) < 3 or _QUOTE.match(source) or not (_QUOTE.match(line) and _QUOTE.match(line[-1])):
        return line
    inner = line.strip(line[0]) if line[0] in "*`" else line[1:-1]
    return line if line[-1] in inner else inner.strip()


def _says_more(text: str, source: str) -> bool:
    """Return whether a line has marks, or long further parts, that its source does not have."""
    has_further_part = any(
        _has_more(boundary, text, source) for boundary in (_COLON, _STOP, _OPENING_BRACKET)
    )
    return (
        _has_more(MARK, text, source)
        or _is_longer(text, source, 1.3 if has_further_part else 2.5)
        or (has_further_part and _has_more(_TRANSLATION, text, source))
    )


@functools.cache
def _language_names(*codes: str) -> regex.Pattern[str]:
    """Return a pattern for the languages' names, in English and in each of them."""
    languages = [langcodes.get(code) for code in codes if langcodes.tag_is_valid(code)]
    names = {language_name(code) for code in codes}
    for spoken in (langcodes.get("en"), *languages):
        names.update(language.language_name(spoken) for language in languages)
    return regex.compile("(?i)" + "|".join(map(regex.escape, sorted(names, reverse=True))))
