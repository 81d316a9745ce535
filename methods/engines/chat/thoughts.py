"""Finding a reasoning model's thoughts by the marks around them."""

import regex

MARK = regex.compile(
    r"<\|channel\|?>\w*(?:\s*<\|message\|>)?|<\|?/?[\w:-]{2,30}\|?>|\[/?[A-Z_]{3,}\]|◁/?\w+▷"
)
"""A control token or a bare tag, such as `<think>`, `[/THINK]` or `<|channel|>final<|message|>`."""
_OF_THOUGHT = regex.compile(r"(?i)think|thought|reason|analysis|reflect|scratchpad|channel")
_CLOSES = regex.compile(r"(?i)/|end_|final|<channel\|>")
_CONTROLS = regex.compile(r"(?i)\||answer|response|output|translation")
# This is what remains of gpt-oss's marks when a server drops special tokens.
_BARE_CHANNELS = regex.compile(
    r"(?s)^\s*analysis(?=\p{Lu}|.*assistantfinal)(?:.*assistantfinal|.*)"
)


def is_of_thought(token: str) -> bool:
    """Return whether a token is a mark, or part of one, that opens or closes a thought."""
    return bool(MARK.fullmatch(token) and _OF_THOUGHT.search(token)) or token == "<|message|>"


def without_thoughts(answer: str, source: str = "") -> str:
    """Return what follows the last thought, without control tokens. An open thought is dropped.

    A chat template may have written the opening mark. The source's own marks are ordinary text.
    """
    kept: list[str] = []
    is_thought = False
    parts = regex.split(f"({MARK.pattern})", _BARE_CHANNELS.sub("", answer))
    for place, part in enumerate(parts):
        is_mark = place % 2 == 1 and part not in source
        if is_mark and _OF_THOUGHT.search(part):
            is_thought = not _CLOSES.search(part)
            if not is_thought:
                kept.clear()
        elif not is_thought and not (is_mark and _CONTROLS.search(part)):
            kept.append(part)
    return "".join(kept)
