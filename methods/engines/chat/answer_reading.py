"""The one line of translation in whatever a language model answered."""

from typing import NamedTuple

import regex

from damt_bench.methods.engines.chat.prompts import Prompt, language_name

CHATTER, SEVERAL_LINES, EMPTY = "with chatter", "of several lines", "empty"

_THOUGHT = regex.compile(r"(?s)^.*</think>|<think>.*")
_FENCE = regex.compile(r"(?m)^\s*```\w*\s*$")
_ASSENT = r"(?:sure|certainly|of course|okay|ok|absolutely)\b[^:.!\n]{0,30}[.!,]"
_NAMES_TASK = r"\btranslat(?:ion|ed|es)\b"
_WRAPPINGS = list(zip("\"“„«'`*", "\"”“»'`*", strict=True))
_LEAST_SHARE = 0.6  # Of the source's length, below which the next line is taken to go on.


class ReadAnswer(NamedTuple):
    translation: str
    faults: set[str]


def read_answer(answer: str, prompt: Prompt) -> ReadAnswer:
    sentence = prompt.sentence
    text = answer if "think>" in sentence else _THOUGHT.sub("", answer)
    lines = _lines(text)
    while len(lines) > 1 and _is_preamble(lines[0], sentence):
        lines.pop(0)
    kept = lines[:1]
    for line in lines[1:]:
        if len(" ".join(kept)) >= _LEAST_SHARE * len(sentence) or regex.match(r"\W*Note\b", line):
            break
        kept.append(line)
    translation = _unwrapped(_without_label(" ".join(kept), prompt), sentence)
    holds = {
        CHATTER: translation not in ("", " ".join(_lines(answer))) or "```" in answer,
        SEVERAL_LINES: len(answer.strip().splitlines()) > 1,
        EMPTY: not translation,
    }
    return ReadAnswer(translation, {fault for fault, held in holds.items() if held})


def _lines(text: str) -> list[str]:
    return [line.strip() for line in _FENCE.sub("", text).splitlines() if line.strip()]


def _is_preamble(line: str, sentence: str) -> bool:
    if line.rstrip("*").endswith(":"):
        return ":" not in sentence or bool(regex.search(_NAMES_TASK, line, regex.I))
    is_assent = regex.fullmatch(rf"{_ASSENT}(.*{_NAMES_TASK}.*)?|Sure\W*", line, regex.I)
    return bool(is_assent) and len(sentence.split()) > 3


def _without_label(line: str, prompt: Prompt) -> str:
    """A colon is the sentence's own, unless the answer has more of them than the source."""
    languages = "|".join(regex.escape(language_name(it)) for it in (prompt.target, prompt.source))
    label = regex.compile(rf"(?i)\**(?:{languages}|[^:]{{0,80}}{_NAMES_TASK}[^:]{{0,80}}):\**\s*")
    while line.count(":") > prompt.sentence.count(":") and (found := label.match(line)):
        line = line[found.end() :]
    return line


def _unwrapped(line: str, sentence: str) -> str:
    if any(sentence.startswith(opening) for opening, _ in _WRAPPINGS):
        return line
    for opening, closing in _WRAPPINGS:
        inner = line.strip(opening + closing)
        if line.startswith(opening) and line.endswith(closing) and closing not in inner:
            return inner.strip()
    return line
