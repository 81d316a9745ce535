"""`damt-bench data`: list, fetch, inspect, import, align and crawl."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from damt_bench.base.errors import InputError
from damt_bench.base.locations import cache_folder, cache_path, scratch_folder
from damt_bench.commands import align, crawl
from damt_bench.commands.aligning_flags import (
    DEFAULT_ENCODER,
    DEFAULT_MIN_SCORE,
    AligningFlags,
    Encoder,
    MinScore,
    Sentences,
    counted,
)
from damt_bench.commands.reading_flags import (
    Columns,
    Encoding,
    FormatOption,
    GroupBy,
    KeepTags,
    Language,
    PairOption,
    Paths,
    QuotesOption,
    ReadingFlags,
    SplitOption,
    reading,
    warn_of,
)
from damt_bench.datasets.readers.rows import Doubt
from damt_bench.datasets.text.languages import Pair

if TYPE_CHECKING:
    from damt_bench.datasets.preparation.survey import Survey

command = typer.Typer(
    help="List, fetch, inspect, import, align and crawl data.", no_args_is_help=True
)


@command.command("list")
def list_suites(
    suite: Annotated[str | None, typer.Argument(help="One suite or suite folder.")] = None,
) -> None:
    """Show the suites with their pairs, domains and default tasks."""
    from damt_bench.datasets.suites.opening import BUILT_IN, open_suite

    for name in [suite] if suite else BUILT_IN:
        opened = open_suite(name, cache_path())
        print(f"{name}: {opened.summary()}")
        for pair in opened.listed_pairs():
            try:
                tasks = ", ".join(map(":".join, opened.default_tasks(pair)))
            except InputError:
                tasks = "none"
            print(f"  {pair}  domains: {', '.join(opened.domains(pair))}")
            print(f"  {' ' * len(str(pair))}  default tasks: {tasks}")
    print("Each pair also runs in reverse. In any suite, opus:CORPUS is a domain for any pair.")


@command.command("fetch")
def fetch(
    suite: Annotated[str, typer.Argument(help="A suite, or opus:CORPUS.")],
    pair_lists: Annotated[
        list[str] | None, typer.Option("--pairs", "--pair", help="Default: all.")
    ] = None,
    domain_lists: Annotated[
        list[str] | None, typer.Option("--domains", help="Names or tasks. Default: all.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show size and terms.")] = False,
) -> None:
    """Download a suite, so that it runs offline. DAMT_BENCH_MIRROR names a mirror."""
    from damt_bench.datasets.suites import opus
    from damt_bench.datasets.suites.downloads import megabytes
    from damt_bench.datasets.suites.opening import open_suite
    from damt_bench.datasets.suites.suite import TASK_SEPARATOR

    pairs, domains = ",".join(pair_lists or ()), ",".join(domain_lists or ())
    if opus.is_corpus(suite):
        if not pairs:
            raise InputError(f"{suite} needs --pairs, such as de-en.")
        suite, domains = "starter", suite
    opened = open_suite(suite, cache_folder())
    wanted = [Pair.parse(pair) for pair in pairs.split(",")] if pairs else opened.listed_pairs()
    spelled = "+".join(n for task in domains.split(",") for n in TASK_SEPARATOR.split(task))
    downloads = dict.fromkeys(
        download
        for pair in wanted
        for name in (opened.members(pair, spelled) if domains else opened.domains(pair))
        for download in opened.downloads(pair, name)
    )
    missing = [download for download in downloads if not download.is_fetched()]
    sizes = [download.size if dry_run else download.asked_size() for download in missing]
    for download, size in zip(missing, sizes, strict=True):
        print(f"{download}\n  {megabytes(size)}; {download.terms}")
    if missing:
        total = megabytes(sum(filter(None, sizes)))
        total = f"more than {total}" if None in sizes else total
        print(f"To download: {total}, into {opened.download_folder}", flush=True)
    if not (dry_run and missing):
        for download in missing:
            download.fetch()
        print("Everything is here, and runs offline.")


@command.command("inspect")
def inspect(
    paths: Paths,
    pair: PairOption,
    split: SplitOption = None,
    language: Language = None,
    input_format: FormatOption = None,
    encoding: Encoding = None,
    columns: Columns = None,
    group_by: GroupBy = None,
    quotes: QuotesOption = None,
    keep_tags: KeepTags = False,
) -> None:
    """Say what files or a suite folder hold, what would be dropped, and which methods fit."""
    from damt_bench.datasets.preparation.prepared_store import PreparedStore
    from damt_bench.datasets.preparation.survey import domain_of, survey
    from damt_bench.datasets.suites.folder_suite import FolderSuite
    from damt_bench.datasets.suites.layout import is_suite_folder

    languages = Pair.parse(pair)
    flags = ReadingFlags(
        split, language, input_format, encoding, columns, group_by, quotes, keep_tags
    )
    with scratch_folder() as scratch:
        if len(paths) == 1 and is_suite_folder(paths[0]):
            if any(flags):
                raise InputError(f"{paths[0]} is a suite folder, which takes only --pair.")
            suite = FolderSuite(str(paths[0]), scratch)
            for name in suite.domains(languages):
                found = survey(suite.domain(languages, name), languages)
                print(f"{name}")
                doubts = list(suite.doubts(languages, name))
                for path, doubt in doubts:
                    warn_of(path, doubt)
                _show_survey(found, "  ", [doubt for _, doubt in doubts])
        else:
            with reading(paths, languages, flags) as given:
                (inputs,) = given.values()
                domain = domain_of(inputs, languages, PreparedStore(scratch))
                found = survey(domain, languages)
            _show_survey(found, "", [doubt for each in inputs for doubt in each.findings.doubts])


@command.command("import")
def import_files(
    paths: Paths,
    pair: PairOption,
    to: Annotated[Path, typer.Option(metavar="FOLDER", help="The suite folder, new or not.")],
    domain: Annotated[
        str | None, typer.Option(help="The domain's name. Default: each folder is a domain.")
    ] = None,
    split: SplitOption = None,
    language: Language = None,
    input_format: FormatOption = None,
    encoding: Encoding = None,
    columns: Columns = None,
    group_by: GroupBy = None,
    quotes: QuotesOption = None,
    keep_tags: KeepTags = False,
    append: Annotated[bool, typer.Option("--append", help="Add to a split.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Write over a split.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Go on though the sides seem shifted, swapped or wrong.")
    ] = False,
    unaligned: Annotated[
        bool, typer.Option("--align", help="The files are translated documents: align them.")
    ] = False,
    sentences: Sentences = False,
    encoder: Encoder = DEFAULT_ENCODER,
    min_score: MinScore = DEFAULT_MIN_SCORE,
) -> None:
    """Add files to a suite folder. The files themselves are never changed."""
    from damt_bench.datasets.imports.user_data import IfPresent, import_domains

    if append and replace:
        raise InputError("Give either --append or --replace.")
    if_present: IfPresent = "append" if append else "replace" if replace else "refuse"
    languages = Pair.parse(pair)
    flags = ReadingFlags(
        split, language, input_format, encoding, columns, group_by, quotes, keep_tags
    )
    suite, aligning = to.expanduser(), AligningFlags(sentences, encoder, min_score)
    if unaligned:
        if domain is None:
            raise InputError("--align needs --domain, the name to give the domain.")
        given = paths, languages, suite, domain, if_present, flags, aligning, force
        results = [align.import_aligned(*given)]
    elif aligning != AligningFlags():
        raise InputError("--sentences, --encoder and --min-score need --align.")
    else:
        with reading(paths, languages, flags, domain) as inputs:
            results = import_domains(inputs, languages, suite, if_present, force)
    for folder, written in results:
        print(f"Wrote to {folder}")
        for each in written:
            print(f"  {each.target}: {each.count:,}; dropped: {counted(each.dropped)}")


command.command("align")(align.command)
command.command("crawl")(crawl.command)


def _show_survey(found: "Survey", indent: str, doubts: list[Doubt]) -> None:
    from damt_bench.datasets.task_data import Resource
    from damt_bench.methods.core.registry import all_methods

    lines = [f"Dropped: {counted(found.dropped)}"]
    for name, counts in found.leaks.items():
        lines.append(f"Leaks of dev or test removed from {name}: {counted(counts)}")
    lines.append(f"Usable: {', '.join(f'{name} {n:,}' for name, n in found.sizes.items())}")
    lines.append(f"Split: {found.split}")
    as_out = "usable" if found.sizes["train"] else "no training pairs"
    is_faulty = any(doubt.refuses for doubt in doubts)
    lines.append(f"As an out domain: {'not as it is' if is_faulty else as_out}")
    if is_faulty:
        lines.append("`data import` refuses such text without --force. The warnings say why.")
    elif found.sizes["test"]:
        # A study takes these from other domains.
        others = {
            Resource.OUT_PARALLEL,
            Resource.OUT_MONO,
            Resource.EXTRA_MONO,
            Resource.SELECTION_POOL,
        }
        lacking: dict[str, list[str]] = {}
        for name, method in all_methods().items():
            needs = method.reads - method.optional - found.as_in_domain - others
            lacking.setdefault(" and ".join(sorted(needs)), []).append(name)
        lines.append(f"As the in domain it allows: {', '.join(lacking.pop('', ['no method']))}")
        lines += [f"Not without {needs}: {', '.join(names)}" for needs, names in lacking.items()]
    else:
        lines.append("As the in domain it allows no method until it has test pairs, given or cut")
    print("\n".join(indent + line for line in lines))
