"""Turn a user's files into inputs: what each feeds, and how it is read."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.formats.aligned import read_aligned
from damt_bench.datasets.readers.formats.known_formats import ONE_SIDED, READERS, TABLES
from damt_bench.datasets.readers.formats.plain_text import check_sentences
from damt_bench.datasets.readers.formats.wmt import pair_sgm, read_sgm, read_test_set, versions_of
from damt_bench.datasets.readers.layout import couples, labels
from damt_bench.datasets.readers.layout.file_names import side_of
from damt_bench.datasets.readers.limits import MAX_LINE_CHARACTERS
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.datasets.readers.rows import Findings, ReadingOptions, Row
from damt_bench.datasets.readers.user_files import UserFile, user_files
from damt_bench.datasets.text.languages import Pair

FILES_THAT_MAKE_GROUPS = 5
_ROWS_THAT_SHOW_SPLITS = 1000
_PARALLEL_SPLITS = ("train", "dev", "test", "glossary")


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
    further: int = 0
    """How many further references its sentences have in all."""
    is_leftovers: bool = False
    """Whether this is monolingual text that an alignment left over."""

    @property
    def name(self) -> str:
        return ", ".join(map(str, self.paths))

    @property
    def target(self) -> str:
        """Return `train`, `dev`, `test`, `glossary`, `mono.LANGUAGE` or `extra.LANGUAGE`."""
        return f"{self.split}.{self.language}" if self.language else self.split

    def rows(self) -> Iterator[Row]:
        for row in self.reader(self.findings):
            self.count += 1
            self.first = self.first or row
            if max(len(row.source), len(row.target)) > MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{self.name}: segment {self.count:,} has over {MAX_LINE_CHARACTERS:,} "
                    "characters. Remove it, or cut it into sentences."
                )
            if any(row.further):
                further = sum(bool(line.strip()) for side in row.further for line in side)
                if self.split == "train":
                    self.findings.skipped["further reference"] += further
                else:
                    self.further += further
            yield row._replace(group=self.group) if self.group and not row.group else row


def find_inputs(paths: Sequence[Path], options: ReadingOptions) -> tuple[list[Input], list[Path]]:
    """Return the inputs among files and folders, and the files that are passed over."""
    if options.language not in (None, *options.pair.languages):
        raise InputError(f"--language must be {' or '.join(options.pair.languages)}.")
    if options.language and options.split in _PARALLEL_SPLITS:
        raise InputError(f"--language marks monolingual text, which cannot be {options.split}.")
    files = user_files(paths, options)
    inputs = [
        each for file in files if file.format in READERS for each in _two_sided(file, options)
    ]
    sides = [_with_declared(file, options) for file in files if file.format in ONE_SIDED]
    for file in sides:
        if (side := side_of(spelled := couples.language_of(file), options.pair)) is not None:
            labels.check_scripts([options.pair.languages[side]], [spelled], options, file.path)
    aligned = couples.find_couples(sides, options)
    coupled = {file for couple in aligned for side in couple for file in side}
    inputs += [_aligned(*couple, options) for couple in aligned]
    alone = (_monolingual(file, options) for file in sides if file not in coupled)
    inputs += filter(None, alone)
    if not inputs:
        raise InputError(
            f"Nothing to read for {options.pair} in {', '.join(map(str, paths))}. Text files need "
            "their language in their name (corpus.de), or --language if they are monolingual. "
            "Give a file on its own to learn why it is not read."
        )
    training = [each for each in inputs if each.split == "train"]
    are_many = options.group_by is None and len(training) >= FILES_THAT_MAKE_GROUPS
    for each in inputs if options.group_by_file else training if are_many else ():
        each.group = " ".join(str(Path(*each.paths[0].absolute().parts[-2:])).split())
        each.findings.note("where nothing else gives a group, the file is one")
    used = {path for each in inputs for path in each.paths}
    return inputs, [file.path for file in files if file.path not in used]


def by_target(inputs: Sequence[Input]) -> dict[str, list[Input]]:
    targets: dict[str, list[Input]] = {}
    for each in inputs:
        targets.setdefault(each.target, []).append(each)
    return targets


def _two_sided(file: UserFile, options: ReadingOptions) -> list[Input]:
    """Return one input, or one for each split that the file's rows or sheets name."""
    if options.language or options.split in ("mono", "extra"):
        if file.in_folder:
            return []
        raise InputError(f"{file.path} holds pairs. Give monolingual text as one sentence a line.")

    named = file.split(options)
    own_options = replace(options, split=named) if named == "glossary" else options

    def read(findings: Findings) -> Iterator[Row]:
        return READERS[file.format](file.path, own_options, findings)

    try:
        # The first rows show whether the file is for this pair, and whether it marks splits.
        rows = (getattr(row, "split", None) for row in read(Findings()))
        marks = set(
            islice(rows, _ROWS_THAT_SHOW_SPLITS if file.format in TABLES else file.in_folder)
        )
        marks.update(rows if marks - {None} or file.format == "xlsx" else ())
    except labels.NoSidesError as error:
        # A folder's spreadsheets are often about something else.
        is_unrelated = isinstance(error, labels.OtherPairError) or file.format in (
            "xlsx",
            "parquet",
        )
        if file.in_folder and is_unrelated:
            return []
        raise
    default = named or "train"
    splits = [split for split in _PARALLEL_SPLITS if split in {mark or default for mark in marks}]
    if options.split:
        # --split chooses among several splits, and overrules a single one.
        if len(splits) < 2:
            return [Input([file.path], file.format, options.split, None, read)]
        splits = [options.split]
    elif named in ("dev", "test", "glossary") and splits not in ([], [named]):
        raise InputError(
            f"{file.path} is named as {named}, but has rows marked as {' and '.join(splits)}. "
            "Rename it, or choose one with --split."
        )
    splits = splits or [default]

    def part(split: str) -> Input:
        def read_part(findings: Findings) -> Iterator[Row]:
            # What the file loses is counted once.
            own = findings if split == splits[0] else Findings(Counter(), findings.notes)
            for row in read(own):
                marked = getattr(row, "split", "") or default
                if marked == split:
                    yield row
                elif marked not in splits:
                    own.skipped[f"marked as {marked}"] += 1

        return Input([file.path], file.format, split, None, read_part)

    return list(map(part, splits))


def _with_declared(file: UserFile, options: ReadingOptions) -> UserFile:
    """Add the language and the role that an SGM file declares to what its name says."""
    if file.format != "sgm" or (file.in_folder and couples.is_for_others(file, options.pair)):
        return file
    language = file.name.language or read_sgm(file.path, options.encoding).language
    role = file.name.role
    if role is None and not language and file.path.suffix.lower() == ".sgm":
        role = 0 if read_test_set(file.path, "sgm", options.encoding).source else 1
    return replace(file, name=replace(file.name, language=language, role=role))


def _aligned(sources: list[UserFile], targets: list[UserFile], options: ReadingOptions) -> Input:
    source, target, files = sources[0], targets[0], [*sources, *targets]
    is_sgm, encoding = source.format == "sgm", options.encoding or "utf-8"
    if not is_sgm:
        labels.check_group(source.path, options)
    beside = source.path.with_name(f"{source.name.stem}.groups")
    groups = beside if options.group_by is None and not is_sgm and beside.is_file() else None

    def read(findings: Findings) -> Iterator[Row]:
        pair = options.pair
        findings.note(f"{source.path.name} is {pair.source}, {target.path.name} is {pair.target}")
        if is_sgm:
            texts = [read_sgm(file.path, encoding) for file in files]
            return pair_sgm(texts[: len(sources)], texts[len(sources) :], options, findings)
        for file in files:
            check_sentences(file.path, encoding, tabs_are_text=bool(options.format))
        further = [[file.path for file in side[1:]] for side in (sources, targets)]
        return read_aligned(source.path, target.path, groups, encoding, further)

    paths = [file.path for file in files] + ([groups] if groups else [])
    split = next(filter(None, (file.split(options) for file in files)), "train")
    return Input(paths, "sgm" if is_sgm else "aligned text", split, None, read)


def _monolingual(file: UserFile, options: ReadingOptions) -> Input | None:
    pair, encoding, spelled = options.pair, options.encoding or "utf-8", couples.language_of(file)
    side = side_of(spelled, pair)
    named = spelled if side is None else pair.languages[side]
    if options.language and side is None and not _is_surely_named(file, pair):
        named = None
    language = options.language or named
    is_wanted = language in pair.languages and named in (None, language)
    is_for_others = not options.language and couples.is_for_others(file, pair)
    if file.in_folder and (is_for_others or not is_wanted):
        return None
    if file.format == "text":
        check_sentences(file.path, encoding, tabs_are_text=bool(options.format))
    if not language:
        raise InputError(
            f"{file.path}: its name gives no language. Add --language if it is monolingual, the "
            "other side's file if it is aligned, or --input-format tsv if it is a table."
        )
    if not is_wanted:
        raise InputError(
            f"{file.path}: its name or folder says {spelled}, not "
            f"{options.language or ' or '.join(pair.languages)}. Leave it out, or rename it."
        )
    if options.language:
        split = options.split or ("extra" if file.named_splits().get("extra") else None)
    else:
        split = file.split(options)
        is_side = file.name.role is not None or file.format == "sgm"
        if split in _PARALLEL_SPLITS or (is_side and not split):
            raise InputError(
                f"{file.path} has no other side. Give that file too, or add --language {language} "
                "to take this one as monolingual text. A further reference is named like its "
                f"source, as test.ref2.{language} is."
            )

    def read(_: Findings) -> Iterator[Row]:
        if file.format == "sgm":
            segments = versions_of(read_sgm(file.path, encoding).texts).values()
            return (Row(line, "") for versions in segments for line in versions or [""])
        return (Row(line, "") for line in read_lines(file.path, encoding))

    return Input([file.path], file.format, split or "mono", language, read)


def _is_surely_named(file: UserFile, pair: Pair) -> bool:
    """Return whether a name outweighs --language: a.it does, but cat.txt does not."""
    if file.name.language:
        is_word = couples.is_only_a_word(file.name.language, pair)
        return file.name.stands_alone and (bool(file.name.stem) or not is_word)
    is_given = len(file.folders) < 2 or not file.in_folder
    return not (is_given and couples.is_only_a_word(file.folder_language or "", pair))
