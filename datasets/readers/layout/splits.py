"""Which split the name of a file, a folder or a sheet stands for."""

import re

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.layout.headings import spaced
from damt_bench.datasets.readers.layout.language_names import is_language, is_ordinary_word

_SPLIT_WORDS = {
    "train": "train training",
    "dev": "dev devel val valid validation tune",
    "test": "test tst devtest eval heldout holdout",
    "mono": "mono monolingual",
    "extra": "extra",
    "glossary": "glossary glossaries glossar termbase",
}
_SPLITS = {word: split for split, words in _SPLIT_WORDS.items() for word in words.split()}
# Within a longer name, these words are more often its subject.
_WHOLE_NAMES = {"development": "dev", "tuning": "dev", "testing": "test", "evaluation": "test"}
_SPLIT_WORD = re.compile(
    rf"(?:news(?:discuss)?|general|wmt\d*|flores\d*)?({'|'.join(_SPLITS)})(?:sets?|data)?\d*[ab]?"
)
_NO_SUBJECT = re.compile(
    r"v?\d+|sets?|data|dataset|split|files|of|pairs|sentences|corpus|src|source|tgt|trg|target|"
    r"ref(?:erence)?\d*|[a-z]{2}2[a-z]{2}|en[a-z]{2}|[a-z]{2}en|us|gb|latn|[0-9a-f]{8,}"
)


def splits_named(name: str, whole: bool = False) -> dict[str, bool]:
    """Return the splits that words of a name stand for, each with whether it plainly does.

    A split's word is plain with no subject beside it (`Test set (en-de)`, `ted.dev2010`), or joined
    to one other word (`medical_test`). In "Blood test leaflet" it may be the subject itself.
    With `whole`, only a name that has no subject counts.
    """
    found: dict[str, bool] = {}
    for part in [name] if whole else name.split("."):
        joined = re.sub(r"\b(dev|held|hold)[ -](test|out)", r"\1\2", spaced(part))
        words = [word for word in re.findall(r"[^\W_]+", joined) if not _is_no_subject(word)]
        if len(words) == 1 and words[0] in _WHOLE_NAMES:
            found[_WHOLE_NAMES[words[0]]] = True
        for position, match in enumerate(map(_SPLIT_WORD.fullmatch, words)):
            if match and (len(words) == 1 or not whole):
                is_joined = len(words) == 2 and " " not in part and (position or "-" not in part)
                is_set = len(match[0]) > len(match[1]) + 1 or f"{match[0]} set" in joined
                split = _SPLITS[match[1]]
                found[split] = bool(len(words) == 1 or is_joined or is_set or split == "glossary")
    return found


def one_split(splits: dict[str, bool], place: str) -> str | None:
    """Return the split that names plainly give, if any. Refuse names that leave it open."""
    # A title such as "Training manual" goes where a file that names no split goes.
    named = sorted(split for split, is_plain in splits.items() if is_plain or split != "train")
    if len(named) > 1:
        problem = f"says both {' and '.join(named)}"
    elif named and not splits[named[0]]:
        problem = f"may mark it as {named[0]}, or may be a title"
    else:
        return named[0] if named else None
    raise InputError(f"{place} {problem}. Say which split it is with --split, or rename it.")


def table_split(name: str, path: object, is_chosen: bool) -> str:
    """Return the split of a sheet's name or a cell's value, or "". `--split` settles a doubt."""
    splits = splits_named(name)
    splits = {split: splits[split] for split in splits.keys() - {"mono", "extra"}}
    if is_chosen and (len(splits) > 1 or not all(splits.values())):
        return ""
    return one_split(splits, f"{path}: the name {name!r}") or ""


def _is_no_subject(word: str) -> bool:
    """Tell numbers, languages and words such as `set` from the words of a title."""
    is_known = is_language(word) or (len(word) == 2 and is_ordinary_word(word))
    return not _SPLIT_WORD.fullmatch(word) and bool(is_known or _NO_SUBJECT.fullmatch(word))
