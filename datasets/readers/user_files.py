"""The files among a user's files, folders and zips, with what their names and folders say."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.base.locations import scratch_folder
from damt_bench.datasets.readers.archives import unpack_zip
from damt_bench.datasets.readers.formats import known_formats as formats
from damt_bench.datasets.readers.layout.file_names import Name, read_name, side_of
from damt_bench.datasets.readers.layout.splits import one_split, splits_named
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.datasets.readers.rows import ReadingOptions
from damt_bench.datasets.text.languages import Pair

_SIDE_FOLDER = re.compile(r"(src|source|tgt|trg|target|ref|reference)s?", re.IGNORECASE)


@dataclass(frozen=True)
class UserFile:
    path: Path
    in_folder: bool
    format: str
    """The format, which is empty for a file that is passed over."""
    name: Name
    folder: Name
    """What the name of its folder says."""
    folders: tuple[str, ...]
    """The folders whose names count for its split, the nearest first."""

    @property
    def language(self) -> str | None:
        """Return its language as its name or its folder spells it."""
        return self.name.language or self.folder_language

    @property
    def folder_language(self) -> str | None:
        return None if self.folder.stem else self.folder.language

    @property
    def in_side_folder(self) -> bool:
        return bool(self.folder_language or _SIDE_FOLDER.fullmatch(self.path.parent.name))

    def named_splits(self) -> dict[str, bool]:
        """Return the splits in its name and nearest such folder, and whether each is plain."""
        in_folders = (splits_named(name, whole=not self.in_folder) for name in self.folders)
        splits = next(filter(None, in_folders), {})
        for split, is_plain in splits_named(formats.stem_and_ending(self.path)[0]).items():
            splits[split] = is_plain or splits.get(split, False)
        if self.format not in formats.ONE_SIDED:
            return {split: splits[split] for split in splits.keys() - {"mono", "extra"}}
        if splits.keys() & {"mono", "extra"} and not splits.keys() & {"dev", "test"}:
            return {"extra": splits["extra"]} if "extra" in splits else {"mono": splits["mono"]}
        is_all = "all" in re.split("[._ -]", self.name.stem.lower())
        return splits or ({"train": True} if is_all else {})

    def split(self, options: ReadingOptions) -> str | None:
        if options.split or self.format == "tbx":
            return options.split or "glossary"
        return one_split(self.named_splits(), f"{self.path}: its name or folder")


def user_files(paths: Sequence[Path], options: ReadingOptions) -> list[UserFile]:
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
                    files[inner.absolute()] = _user_file(inner, True, folders, options)
        elif path.is_file():
            files[path.absolute()] = _user_file(path, False, (), options)
        else:
            problem = "is not a regular file" if path.exists() else "does not exist"
            raise InputError(f"{path} {problem}. Give files or folders.")
    return list(files.values())


def _user_file(
    path: Path, in_folder: bool, folders: tuple[str, ...], options: ReadingOptions
) -> UserFile:
    (stem, ending), pair = formats.stem_and_ending(path), options.pair
    name = read_name(stem, pair)
    folder = read_name(re.sub(r"(?i)\.zip$", "", path.absolute().parent.name), pair)
    if not in_folder:
        # The folders further up, such as ~/dev, were not named for this file.
        is_for_side = not folder.stem or _SIDE_FOLDER.fullmatch(path.parent.name)
        folders = path.parts[-2 : -4 if is_for_side else -3 : -1]
    format = "" if ending == "groups" else options.format or formats.format_of(path)
    if in_folder and not options.format:
        if ending == "json" or (format is None and not _is_text_ending(ending, name, pair)):
            format = ""
    elif format == "" and ending != "groups":
        kind = "this kind of XML is" if ending == "xml" else f".{ending} files are"
        raise InputError(
            f"{path}: {kind} not read. Unpack it, or export it as TMX, XLIFF, xlsx, CSV, JSON "
            "Lines or plain text. If it is one of those, say so with --input-format."
        )
    file = UserFile(path, in_folder, "text" if format is None else format, name, folder, folders)
    is_bare = file.format == "text" and not (options.format or name.language or options.language)
    # OmegaT's glossary.txt is a table, while each of two aligned files has one term a line.
    if is_bare and "glossary" in ([options.split] if options.split else file.named_splits()):
        top = islice(read_lines(path, options.encoding or "utf-8"), 30)
        return replace(file, format="tsv") if any("\t" in line for line in top) else file
    return file


def _is_text_ending(ending: str, name: Name, pair: Pair) -> bool:
    """Accept a.de, a.src, deu_Latn.devtest and test.en.ref1, but not en.png or a.de.bpe."""
    is_in_stem = name.stem.lower().rpartition(".")[2] == ending
    is_for_split = bool(splits_named(ending)) or ending.isdecimal()
    return (
        not ending or not is_in_stem or (is_for_split and side_of(name.language, pair) is not None)
    )


@dataclass(frozen=True)
class Unpacked:
    paths: list[Path]
    """The given paths, with a folder in the place of each zip."""
    zips: dict[str, str]

    def shown(self, text: str) -> str:
        """Return a message with the names of the zips in the place of their folders."""
        for folder, archive in self.zips.items():
            text = text.replace(folder, archive)
        return text


@contextmanager
def unpacked(paths: Sequence[Path]) -> Iterator[Unpacked]:
    """Unpack the zips among paths into the cache, for as long as they are read."""
    zips = [path for path in paths if path.suffix.lower() == ".zip" and path.is_file()]
    if not zips:
        yield Unpacked(list(paths), {})
        return
    with scratch_folder() as top:
        folders = {path: Path(top, str(number), path.name) for number, path in enumerate(zips)}
        names = {str(folder): str(path) for path, folder in folders.items()}
        found = Unpacked([folders.get(path, path) for path in paths], names)
        try:
            for path, folder in folders.items():
                unpack_zip(path, folder)
            yield found
        except InputError as error:
            raise InputError(found.shown(str(error))) from None
