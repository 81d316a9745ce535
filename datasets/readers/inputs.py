"""Work out, from the names of a user's files, what each one is and how to read it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from damt_bench.datasets.errors import InputError
from damt_bench.datasets.readers import labels
from damt_bench.datasets.readers.aligned import read_aligned
from damt_bench.datasets.readers.gettext import OtherLanguageError, read_mo, read_po
from damt_bench.datasets.readers.json_lines import read_json_lines
from damt_bench.datasets.readers.lines import COMPRESSIONS, read_lines
from damt_bench.datasets.readers.rows import Findings, Options, Row
from damt_bench.datasets.readers.tables import read_csv, read_tsv
from damt_bench.datasets.readers.tmx import read_tmx

FILES_THAT_MAKE_GROUPS = 5

_READERS: dict[str, Callable[[Path, Options, Findings], Iterator[Row]]] = {
    "tsv": read_tsv,
    "csv": read_csv,
    "jsonl": read_json_lines,
    "tmx": read_tmx,
    "po": read_po,
    "mo": read_mo,
}
_ENDINGS = {name: name for name in _READERS} | {"tab": "tsv", "ndjson": "jsonl", "json": "jsonl"}
_NOT_READ = "xlsx xls ods docx doc pdf zip tgz tar bz2 zst 7z parquet xlf xliff sdlxliff sdltm xml"
_SPLIT_WORDS = {word: word for word in ("train", "dev", "test", "mono", "extra")}
_SPLIT_WORDS |= {"all": "train", "valid": "dev", "validation": "dev"}


@dataclass(frozen=True)
class Choices:
    """What the user says of all the files in one call. None leaves it to their names."""

    split: str | None = None
    language: str | None = None
    format: str | None = None
    group_by_file: bool = False


@dataclass
class Input:
    """A file, or aligned files, that feed one split. Monolingual rows have only a source."""

    paths: list[Path]
    format: str
    split: str
    language: str | None
    reader: Callable[[Findings], Iterator[Row]]
    group: str = ""
    findings: Findings = field(default_factory=Findings)
    count: int = 0
    first: Row | None = None

    @property
    def target(self) -> str:
        """`train`, `dev`, `test`, `mono.LANGUAGE` or `extra.LANGUAGE`."""
        return f"{self.split}.{self.language}" if self.language else self.split

    def rows(self) -> Iterator[Row]:
        for row in self.reader(self.findings):
            self.count += 1
            self.first = self.first or row
            yield row._replace(group=self.group) if self.group and not row.group else row


@dataclass(frozen=True)
class _File:
    path: Path
    in_folder: bool
    format: str
    language: str | None
    """From the file's own name."""
    stem: str
    """Its name without language and endings: the same for aligned files."""


def find_inputs(
    paths: Sequence[Path], options: Options, choices: Choices
) -> tuple[list[Input], list[Path]]:
    """The inputs among files and folders, and the files in those folders that are passed over."""
    if choices.language not in (None, *options.pair.languages):
        raise InputError(f"--language must be {' or '.join(options.pair.languages)}.")
    if choices.language and choices.split in ("train", "dev", "test"):
        raise InputError(f"--language marks monolingual text, which cannot be {choices.split}.")
    inputs: list[Input] = []
    texts: list[_File] = []
    files = _files(paths, options, choices)
    for file in files:
        if file.format in _READERS:
            inputs.append(_structured(file, options, choices))
        elif file.format == "text":
            texts.append(file)
    inputs += _text_inputs(texts, options, choices)
    if not inputs:
        raise InputError(
            f"Nothing to read for {options.pair} in {', '.join(map(str, paths))}. Text files need "
            "their language in their name (corpus.de), or --language if they are monolingual."
        )
    training = [each for each in inputs if each.split == "train"]
    if choices.group_by_file or (
        options.group_by is None and len(training) >= FILES_THAT_MAKE_GROUPS
    ):
        for each in inputs if choices.group_by_file else training:
            each.group = " ".join(str(Path(*each.paths[0].absolute().parts[-2:])).split())
            each.findings.note("where nothing else gives a group, the file is one")
    used = {path for each in inputs for path in each.paths}
    return inputs, [file.path for file in files if file.path not in used]


def by_target(inputs: Sequence[Input]) -> dict[str, list[Input]]:
    targets: dict[str, list[Input]] = {}
    for each in inputs:
        targets.setdefault(each.target, []).append(each)
    return targets


def _files(paths: Sequence[Path], options: Options, choices: Choices) -> list[_File]:
    files = {}
    for path in paths:
        if path.is_dir():
            for inner in sorted(path.rglob("*")):
                hidden = any(p.startswith((".", "~$")) for p in inner.relative_to(path).parts)
                if inner.is_file() and not hidden:
                    files[inner] = _named(inner, True, options, choices)
        elif path.is_file():
            files[path] = _named(path, False, options, choices)
        else:
            problem = "is not a regular file" if path.exists() else "does not exist"
            raise InputError(f"{path} {problem}. Give files or folders.")
    return list(files.values())


def _named(path: Path, in_folder: bool, options: Options, choices: Choices) -> _File:
    name = path.stem if path.suffix.lower() in COMPRESSIONS else path.name
    ending = Path(name).suffix.lower()[1:]
    stem = name[: -len(ending) - 1] if ending in (*_ENDINGS, "txt", "text", "groups") else name
    language, stem = _take_language(stem, options)
    format = choices.format or _ENDINGS.get(ending, "text")
    if ending == "groups":
        format = ""
    elif in_folder and not choices.format:
        is_text = language or ending in ("txt", "text", "")
        if ending in ("json", *_NOT_READ.split()) or (format == "text" and not is_text):
            format = ""
    elif ending in _NOT_READ.split() and not choices.format:
        raise InputError(
            f"{path}: .{ending} files are not read. Unpack it, or export it as TMX, CSV, TSV, "
            "JSON Lines or plain text. If it is one of those, say so with --input-format."
        )
    return _File(path, in_folder, format, language, stem)


def _take_language(stem: str, options: Options) -> tuple[str | None, str]:
    """The language at the end of a name, or else at its start, and the rest of the name."""
    cuts = [(stem[: mark.start()], stem[mark.end() :]) for mark in re.finditer(r"[._-]", stem)]
    both = {code.lower() for code in options.pair.languages}
    for word, rest in [(stem, ""), *((tail, head) for head, tail in cuts), *reversed(cuts)]:
        if set(labels.plain(word).split("-")) == both:
            break
        codes = [code for code in options.pair.languages if labels.matching(code, [word])]
        if len(codes) == 1:
            return codes[0], rest
    return None, stem


def _split_of(file: _File, choices: Choices) -> str | None:
    words = [_SPLIT_WORDS.get(word) for word in re.split(r"[._ -]", file.stem.lower())]
    return choices.split or next(filter(None, words), None)


def _structured(file: _File, options: Options, choices: Choices) -> Input:
    if choices.language or choices.split in ("mono", "extra"):
        raise InputError(f"{file.path} holds pairs. Give monolingual text as one sentence a line.")

    def read(findings: Findings) -> Iterator[Row]:
        try:
            yield from _READERS[file.format](file.path, options, findings)
        except OtherLanguageError:
            if not file.in_folder:
                raise
            findings.note("passed over, as it is for other languages")

    split = _split_of(file, choices)
    return Input(
        [file.path], file.format, split if split in ("dev", "test") else "train", None, read
    )


def _text_inputs(files: list[_File], options: Options, choices: Choices) -> list[Input]:
    source, target = options.pair.languages
    pairable = [
        file
        for file in files
        if not choices.language and _split_of(file, choices) not in ("mono", "extra")
    ]
    targets = {(f.path.parent, f.stem): f for f in pairable if f.language == target}
    couples = [
        (file, targets.pop((file.path.parent, file.stem)))
        for file in pairable
        if file.language == source and (file.path.parent, file.stem) in targets
    ]
    if not couples and len(files) == len(pairable) == 2 and not any(f.in_folder for f in files):
        couples = _as_couple(files, options)
    coupled = {file for couple in couples for file in couple}
    alone = (_monolingual(file, options, choices) for file in files if file not in coupled)
    return [_aligned(*couple, options, choices) for couple in couples] + list(filter(None, alone))


def _as_couple(files: list[_File], options: Options) -> list[tuple[_File, _File]]:
    """Two files named alone are aligned: by their languages if known, or else in order."""
    first, second = (_language(file, options) for file in files)
    if first and first == second:
        return []
    swapped = first == options.pair.target or second == options.pair.source
    return [(files[1], files[0]) if swapped else (files[0], files[1])]


def _language(file: _File, options: Options) -> str | None:
    language, rest = _take_language(file.path.absolute().parent.name, options)
    return file.language or (None if rest else language)


def _aligned(source: _File, target: _File, options: Options, choices: Choices) -> Input:
    if options.group_by:
        raise labels.missing_group(source.path, options, [])
    beside = source.path.with_name(f"{source.stem}.groups")
    groups = beside if options.group_by is None and beside.is_file() else None

    def read(findings: Findings) -> Iterator[Row]:
        pair = options.pair
        findings.note(f"{source.path.name} is {pair.source}, {target.path.name} is {pair.target}")
        return read_aligned(source.path, target.path, groups, options.encoding or "utf-8")

    paths = [path for path in (source.path, target.path, groups) if path]
    return Input(paths, "aligned text", _split_of(source, choices) or "train", None, read)


def _monolingual(file: _File, options: Options, choices: Choices) -> Input | None:
    named, split = _language(file, options), _split_of(file, choices)
    language = choices.language or named
    if file.in_folder and (not language or (file.language or language) != language):
        return None
    if not language:
        raise InputError(
            f"{file.path}: its name gives no language. Add --language if it is monolingual, the "
            "other side's file if it is aligned, or --input-format tsv if it is a table."
        )
    if split in ("train", "dev", "test") and not choices.language:
        raise InputError(
            f"{file.path} has no other side. Give that file too, or add --language {language} to "
            "take this one as monolingual text."
        )

    def read(_: Findings) -> Iterator[Row]:
        return (Row(line, "") for line in read_lines(file.path, options.encoding or "utf-8"))

    return Input([file.path], "text", "extra" if split == "extra" else "mono", language, read)
