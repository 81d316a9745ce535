"""The files among a user's files, folders and zips, with what their names and folders say."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.archives import unpack_zip
from damt_bench.datasets.readers.formats import known_formats as formats
from damt_bench.datasets.readers.layout.file_names import (
    Name,
    read_name,
    side_of,
    split_called,
    splits_in,
)
from damt_bench.datasets.text.languages import Pair

_SIDE_FOLDER = re.compile(r"(src|source|tgt|trg|target|ref|reference)s?", re.IGNORECASE)


@dataclass(frozen=True)
class Choices:
    """What the user says of all the files in one call. None leaves it to their names."""

    split: str | None = None
    language: str | None = None
    format: str | None = None
    group_by_file: bool = False


@dataclass(frozen=True)
class UserFile:
    path: Path
    in_folder: bool
    format: str
    """Empty for a file that is passed over."""
    name: Name
    folder: Name
    """That of the folder which holds it."""
    folders: tuple[str, ...]
    """Those whose names count for its split, the nearest first."""

    @property
    def language(self) -> str | None:
        """As its name or its folder spells it."""
        return self.name.language or self.folder_language

    @property
    def folder_language(self) -> str | None:
        return None if self.folder.stem else self.folder.language

    @property
    def in_side_folder(self) -> bool:
        return bool(self.folder_language or _SIDE_FOLDER.fullmatch(self.path.parent.name))

    def named_splits(self) -> set[str]:
        in_folders = next(filter(None, map(split_called, self.folders)), None)
        splits = splits_in(formats.stem_and_ending(self.path)[0]) | {in_folders or ""}
        splits.discard("")
        if self.format not in formats.ONE_SIDED:
            return splits - {"mono", "extra"}
        if splits & {"mono", "extra"} and not splits & {"dev", "test"}:
            return {"extra" if "extra" in splits else "mono"}
        is_all = "all" in re.split("[._ -]", self.name.stem.lower())
        return splits or ({"train"} if is_all else set())

    def split(self, choices: Choices) -> str | None:
        if choices.split:
            return choices.split
        if len(splits := self.named_splits()) > 1:
            raise InputError(
                f"{self.path}: its name and folder say both {' and '.join(sorted(splits))}. "
                "Import it on its own, and say which it is with --split."
            )
        is_glossary = self.format == "tbx" or "glossary" in re.split(
            "[._ -]", self.path.name.lower()
        )
        return next(iter(splits), "glossary" if is_glossary else None)


def user_files(paths: Sequence[Path], pair: Pair, choices: Choices) -> list[UserFile]:
    files = {}
    for path in paths:
        if path.is_dir():
            for inner in sorted(path.rglob("*")):
                parts = inner.relative_to(path).parts
                hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in parts)
                if inner.is_file() and not hidden:
                    # A zip's folder keeps its ending.
                    top = re.sub(r"(?i)\.zip$", "", path.name)
                    folders = (*reversed(parts[:-1]), top)
                    files[inner.absolute()] = _user_file(inner, True, folders, pair, choices)
        elif path.is_file():
            files[path.absolute()] = _user_file(path, False, (), pair, choices)
        else:
            problem = "is not a regular file" if path.exists() else "does not exist"
            raise InputError(f"{path} {problem}. Give files or folders.")
    return list(files.values())


def _user_file(
    path: Path, in_folder: bool, folders: tuple[str, ...], pair: Pair, choices: Choices
) -> UserFile:
    stem, ending = formats.stem_and_ending(path)
    name = read_name(stem, pair)
    folder = read_name(re.sub(r"(?i)\.zip$", "", path.absolute().parent.name), pair)
    if not in_folder:
        # The folders further up, such as ~/dev, were not named for this file.
        is_for_side = not folder.stem or _SIDE_FOLDER.fullmatch(path.parent.name)
        folders = path.parts[-2 : -4 if is_for_side else -3 : -1]
    format = "" if ending == "groups" else choices.format or formats.format_of(path)
    if in_folder and not choices.format:
        if ending == "json" or (format is None and not _is_text_ending(ending, name, pair)):
            format = ""
    elif format == "" and ending != "groups":
        kind = "this kind of XML is" if ending == "xml" else f".{ending} files are"
        raise InputError(
            f"{path}: {kind} not read. Unpack it, or export it as TMX, XLIFF, xlsx, CSV, JSON "
            "Lines or plain text. If it is one of those, say so with --input-format."
        )
    return UserFile(path, in_folder, "text" if format is None else format, name, folder, folders)


def _is_text_ending(ending: str, name: Name, pair: Pair) -> bool:
    """As in a.de, a.src, deu_Latn.devtest and test.en.ref1, but not in en.png or a.de.bpe."""
    is_in_stem = name.stem.lower().rpartition(".")[2] == ending
    is_for_split = bool(split_called(ending)) or ending.isdecimal()
    return (
        not ending or not is_in_stem or (is_for_split and side_of(name.language, pair) is not None)
    )


@dataclass(frozen=True)
class Unpacked:
    paths: list[Path]
    """The given ones, with a folder in the place of each zip."""
    zips: dict[str, str]

    def shown(self, text: str) -> str:
        """With the names of the zips in the place of their folders."""
        for folder, archive in self.zips.items():
            text = text.replace(folder, archive)
        return text


@contextmanager
def unpacked(paths: Sequence[Path], scratch: Path) -> Iterator[Unpacked]:
    """Unpack the zips among paths under `scratch`, for as long as they are read."""
    zips = [path for path in paths if path.suffix.lower() == ".zip" and path.is_file()]
    if not zips:
        yield Unpacked(list(paths), {})
        return
    scratch.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unpacked-", dir=scratch) as top:
        folders = {path: Path(top, str(number), path.name) for number, path in enumerate(zips)}
        names = {str(folder): str(path) for path, folder in folders.items()}
        found = Unpacked([folders.get(path, path) for path in paths], names)
        try:
            for path, folder in folders.items():
                unpack_zip(path, folder)
            yield found
        except InputError as error:
            raise InputError(found.shown(str(error))) from None
