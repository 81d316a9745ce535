"""Accelerators: the _ or & before the letter that chooses a menu's item from the keyboard."""

from typing import NamedTuple

import regex

from damt_bench.datasets.text.protected_spans import Patterns, blanked

# Inside a word a mark stands before a small letter, which tells it from R&D and MAX_SIZE.
_MARKED_WORD = regex.compile(
    r"(?<![^\s(\"'/-])(?P<head>\p{L}*+)(?P<mark>[_&])"
    r"(?P<tail>(?:(?<!\p{L}.)[\p{L}\d]|\p{Ll})\p{L}*+)(?![\w&;(=]|\.\w)"
)
_CJK_STYLE = regex.compile(r"\s?\((?P<mark>[_&])(?P<letter>[A-Z\d])\)")
_SENTENCE_END = regex.compile(r"(?<!\.)\.$")
_FINAL_MARKS = regex.compile(r"(?r)[.…:：?？]*$")
_LONGEST_LABEL = 10


class Accelerator(NamedTuple):
    """A string without its accelerator, and what is needed to put one into the translation."""

    unmarked: str
    mark: str
    head: str
    """The part of its word before the mark."""
    tail: str

    @property
    def is_doubtful(self) -> bool:
        """Whether the word may be an identifier, as user_id is."""
        return self.mark == "_" and bool(self.head) and (self.head + self.tail).islower()

    def is_kept_in(self, translation: str) -> bool:
        """Return whether the translation has the marked word itself."""
        return self.head + self.mark + self.tail in translation

    def put_into(self, translation: str, keep: Patterns = ()) -> str:
        """Mark the same word, or else the same letter, or else the first letter."""
        letter, text = regex.escape(self.tail[0]), blanked(translation, keep)
        places = (
            rf"(?<=\b{self.head}){self.tail}\b",
            rf"(?i)\b{letter}",
            rf"(?i)(?=\p{{Ll}}){letter}",
            r"\b[A-Za-z]" if regex.search("[A-Za-z]", text) else r"\b\p{Cased}",
        )
        for place in places:
            if found := regex.search(place, text):
                return translation[: found.start()] + self.mark + translation[found.start() :]
        # Scripts without case, such as Chinese, name the key in brackets.
        key = f"({self.mark}{self.tail[0].upper()})"
        return _FINAL_MARKS.sub(lambda marks: key + marks[0], translation, count=1)


def find_accelerator(line: str, keep: Patterns = ()) -> Accelerator | None:
    """Return the line's accelerator, if it has exactly one."""
    if key := _CJK_STYLE.search(line):
        return Accelerator(line[: key.start()] + line[key.end() :], key["mark"], "", key["letter"])
    words = list(_MARKED_WORD.finditer(line))
    if len(words) != 1 or not _may_be_marked(words[0], line):
        return None
    place = words[0].start("mark")
    unmarked = line[:place] + line[place + 1 :]
    is_kept = any(
        match.start() <= place < match.end() for own in keep for match in own.finditer(line)
    )
    if is_kept or blanked(unmarked)[place].isspace():  # It stands in a path, a tag or the like.
        return None
    return Accelerator(unmarked, words[0]["mark"], words[0]["head"], words[0]["tail"])


def _may_be_marked(word: regex.Match[str], line: str) -> bool:
    """In a word in lower case, _ is a mark only in a label, and near one end of the word."""
    if word["mark"] == "&" or not word[0].islower():
        return True
    is_label = len(line.split()) <= _LONGEST_LABEL and not _SENTENCE_END.search(line)
    is_near_an_end = min(len(word["head"]), len(word["tail"])) <= 2
    return is_label and (not word["head"] or (is_near_an_end and line[0].isupper()))
