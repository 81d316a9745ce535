"""Hand a run's frames to the reports, and put what they make into its folder."""

import hashlib
import sys
from collections.abc import Collection, Sequence
from importlib.metadata import version
from pathlib import Path

from damt_bench.analysis.result_frames import Frames
from damt_bench.base.files import write_file
from damt_bench.reports import contents
from damt_bench.reports.details import published_tables
from damt_bench.reports.document import Block, Picture
from damt_bench.reports.latex import to_fragments, to_latex
from damt_bench.reports.markdown import to_markdown
from damt_bench.reports.scores import overview_frame
from damt_bench.reports.spreadsheet import to_csv
from damt_bench.reports.terminal import print_blocks
from damt_bench.results.run_files import CURVE_FILES, FRAGMENTS, OVERVIEW_FILE, REPORT_FILES, holds
from damt_bench.results.run_folder import RunFolder

USUAL_FORMATS = ("md", "html", "ipynb")
_DOMAINS_FIGURE = "figures/all/tasks/domains.png"


def write_reports(folder: RunFolder) -> None:
    """Bring the reports up to date: the usual ones, and any other that is already there."""
    frames = Frames(folder)
    formats = [
        form
        for form, name in REPORT_FILES.items()
        if form in USUAL_FORMATS or (folder.path / name).exists()
    ]
    names = [REPORT_FILES[form] for form in formats]
    names += CURVE_FILES if frames["results"]["size"].notna().any() else ()
    missing = not all((folder.path / name).exists() for name in names)
    stamp = _stamp(frames)
    if frames.tasks and (missing or not holds(_stamp_path(folder), stamp)):
        publish(frames, formats)
        write_file(_stamp_path(folder), stamp)


def print_tables(folder: RunFolder) -> None:
    if (frames := Frames(folder)).tasks:
        show(frames, costs=False)


def show(frames: Frames, costs: bool, published: bool = False, asked: Collection[str] = ()) -> None:
    print_blocks([*contents.terminal_report(frames, costs, asked), *_appendix(frames, published)])


def publish(
    frames: Frames,
    formats: Collection[str],
    baseline: str | None = None,
    published: bool = False,
    systems: Sequence[str] = (),
    columns: Sequence[str] = (),
) -> list[Path]:
    """Write the formats, and return the files' paths. Nothing is written until all are made.

    `systems` and `columns` name the only labels and metrics that the LaTeX tables are to show.
    """
    root, appendix = frames.folder.path, _appendix(frames, published)
    files: dict[str, str | bytes] = {}
    fragments: dict[str, str] = {}
    curve = _curve(frames, files)
    illustrated = any(form in USUAL_FORMATS for form in formats)
    pictures = _pictures(frames) if illustrated else {}
    blocks = [*contents.full_report(frames, pictures, curve), *appendix] if illustrated else []
    if "md" in formats:
        files[REPORT_FILES["md"]] = to_markdown(blocks)
    if "html" in formats:
        from damt_bench.reports.page import to_html

        files[REPORT_FILES["html"]] = to_html(blocks)
    if "ipynb" in formats:
        from damt_bench.reports.notebook import to_notebook

        files[REPORT_FILES["ipynb"]] = to_notebook(frames, pictures, curve, baseline, published)
    if "latex" in formats:
        chosen = frames.of_systems(systems) if systems else frames
        paper = [*contents.paper_report(chosen, columns), *appendix]
        files[REPORT_FILES["latex"]] = to_latex(paper)
        fragments = to_fragments([*paper, *contents.supplement(chosen)])
    if "csv" in formats:
        files[REPORT_FILES["csv"]] = to_csv(frames["summary"])
        files[OVERVIEW_FILE] = to_csv(overview_frame(frames["summary"], frames.primary))

    _stamp_path(frames.folder).unlink(missing_ok=True)
    for name, fragment in fragments.items():
        _write(frames.folder, f"{FRAGMENTS}/{name}.tex", fragment)
    if "md" in formats:
        for picture in (picture for drawn in pictures.values() for picture in drawn):
            frames.folder.ledger.write(root / picture.link, picture.png)
    written = [_write(frames.folder, name, content) for name, content in files.items()]
    return [*written, root / FRAGMENTS] if fragments else written


def _write(folder: RunFolder, name: str, content: str | bytes) -> Path:
    """Write a report. If the user has edited the old one, it stays, and ours goes beside it."""
    path = folder.path / name
    # The first format kept no list of its files, so there every report would pass for edited.
    is_known = folder.manifest.format_version > 1 or name == REPORT_FILES["ipynb"]
    if is_known and folder.ledger.is_foreign(path):
        edited, path = path, path.with_suffix(f".new{path.suffix}")
        print(f"Left {edited} as it is, since it may hold your changes.", file=sys.stderr)
        print(f"The new one is {path}.", file=sys.stderr)
    folder.ledger.write(path, content)
    return path


def _appendix(frames: Frames, published: bool) -> list[Block]:
    return published_tables(frames["published"]) if published else []


def _pictures(frames: Frames) -> dict[str, list[Picture]]:
    from damt_bench.reports.canvas import rendered
    from damt_bench.reports.plots import DOMAINS_CAPTION, PLOTS, domain_map, draw

    pictures: dict[str, list[Picture]] = {}
    for task in frames.tasks:
        folder = task.name.folder(Path("figures")).as_posix()
        pictures[str(task.name)] = [
            Picture(name, kind.caption, rendered(figure, "png"), f"{folder}/{name}.png")
            for name, kind in PLOTS.items()
            if (figure := draw(name, frames, str(task.name)))
        ]
    if figure := domain_map(frames):
        picture = Picture("domains", DOMAINS_CAPTION, rendered(figure, "png"), _DOMAINS_FIGURE)
        pictures[contents.ALL_TASKS] = [picture]
    return pictures


def _curve(frames: Frames, files: dict[str, str | bytes]) -> Picture | None:
    """On a curve run, add its files and return its picture."""
    if frames["summary"]["size"].isna().all() and not frames.folder.manifest.terms.get("vary"):
        return None
    from damt_bench.reports.canvas import rendered
    from damt_bench.reports.plots import CURVE_CAPTION, size_curve

    table, png, pdf = CURVE_FILES
    files[table] = to_csv(frames["curve"])
    if (figure := size_curve(frames)) is None:
        return None
    picture = Picture("curve", CURVE_CAPTION, rendered(figure, "png"), png)
    files.update({png: picture.png, pdf: rendered(figure, "pdf")})
    return picture


def _stamp(frames: Frames) -> str:
    """Return a hash that changes whenever the reports would."""
    manifest = frames.folder.manifest.model_dump_json(include={"terms", "tasks"})
    rows = [repr(system.rows) for task in frames.all_tasks for system in task.systems]
    facts = [version("damt-bench"), manifest, frames.primary, rows]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _stamp_path(folder: RunFolder) -> Path:
    return folder.path / "details" / "reported.txt"
