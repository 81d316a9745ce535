import shutil
import subprocess
import sys
from collections import defaultdict
from urllib.parse import unquote

import lxml.html
import nbformat
import pandas as pd
import pytest
from made_up_runs import make_record, make_run, make_task, sentences
from nbclient import NotebookClient

from damt_bench.analysis import publishing
from damt_bench.analysis.loading import load_results, plot
from damt_bench.analysis.publishing import print_tables, write_reports

ODD = "=<script>\"'|%_&$\\x{$λ"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A run with odd text everywhere, reported in a process without torch, then moved."""
    root = tmp_path_factory.mktemp("reports")
    task = make_task(root / "text", in_domain=ODD, test=[f"{it} {ODD}" for it in sentences(60, 1)])
    notes = {
        "learning_curve": [[10, 1.0], [20, 2.0]],
        "cut_curve": [[0.5, 90], [1, 95]],
        "oov_rate": 0.0312,
        "caveat": "Its pairs are synthetic.",
    }
    records = [
        make_record(task, "unadapted", 0.5),
        make_record(task, ODD, 0.2, method="back", options={"k": 4}, trials=7, notes=notes),
        make_record(task, "ibt", 0.9, status="collapsed", problem="it copies"),
        make_record(task, "dali", status="failed", problem="the loss is not finite"),
    ]
    make_run(root / "first", [task], records)
    shutil.rmtree(root / "text")
    script = "import sys; sys.modules['torch'] = None; from damt_bench.cli import main; main()"
    arguments = ["report", root / "first", "--published", "--baseline", "unadapted"]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True)
    assert done.returncode == 0, done.stderr
    return (root / "first").rename(root / "moved"), done.stdout.decode()


@pytest.fixture
def run(built):
    return built[0]


def test_the_printed_table_tells_all_that_a_reader_needs(built):
    run, printed = built
    assert max(map(len, printed.splitlines())) <= 100
    best = load_results(run, "summary").iloc[1]
    for wanted in [
        f"{ODD} out in-tgt dev {best.bleu:.2f}* {best.gain_bleu:+.2f} <0.002",
        f"{best.chrf2:.2f}* {best.chrf1:.2f}* {best.ter:.2f}* 7",
        "ibt (collapsed)",
        "dali: seed 1 failed (the loss is not finite)",
        "100 10 s 7",
        f"{ODD} is back with k = 4",
        "Its pairs are synthetic.",
        "One seed",
        "Start: base. Pre-training: denoising.",
        "drawn at random",
        "tok:13a",
        "in-mono-target (3 exact, 5 folded)",
        f"Use {ODD}.",
        "Not comparable with this run",
        "ibt+back 40.40 35.41",
    ]:
        assert wanted in " ".join(printed.split())


def test_the_page_stands_alone_and_shows_odd_text_as_text(run):
    page = lxml.html.parse(run / "report.html")
    assert not page.xpath("//script|//link")
    assert [it[:22] for it in page.xpath("//@src")] == ["data:image/png;base64,"] * 6
    texts = [cell.text_content() for cell in page.xpath("//td")]
    assert {ODD, "0.0312"} <= set(texts)
    assert any(text.endswith(f" {ODD}") for text in texts)


def test_markdown_links_to_its_figures(run):
    lines = (run / "report.md").read_text("utf-8").splitlines()
    links = [line.partition("](")[2][:-1] for line in lines if line.startswith("![")]
    assert [(run / unquote(link)).is_file() for link in links] == [True] * 6


def test_the_csv_files_hold_the_scores_and_no_formula(run):
    summary, overview = (pd.read_csv(run / name) for name in ("report.csv", "overview.csv"))
    assert list(summary["bleu"][:3]) == pytest.approx(list(load_results(run)["bleu"][:3]))
    assert list(overview["system"]) == ["unadapted", f"'{ODD}", "ibt", "dali"]
    assert overview.iloc[3, 2] == "failed"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(run, tmp_path):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", run / "report.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout[-2000:]


def test_the_moved_notebook_runs_and_gives_the_outputs_that_it_came_with(run):
    def outputs(notebook):
        shown = [it for cell in notebook.cells for it in cell.get("outputs", ())]
        return [it.data.get("image/png", "").strip() or it.data["text/html"] for it in shown]

    notebook = nbformat.read(run / "report.ipynb", 4)
    nbformat.validate(notebook)
    stored = outputs(notebook)
    assert len(stored) == 16
    assert not any("<script>" in it for it in (*stored, *(cell.source for cell in notebook.cells)))
    NotebookClient(notebook, resources={"metadata": {"path": run}}).execute()
    assert outputs(notebook) == stored


def test_a_curve_run_gets_its_files_once(tmp_path, capsys, monkeypatch):
    task = make_task(tmp_path / "text")
    records = [make_record(task, "unadapted", 0.5, seconds=0)]
    records += [make_record(task, "back", 4 / size, size=size) for size in (100, 10)]
    folder = make_run(tmp_path / "run", [task], records, vary="in-mono")
    write_reports(folder)
    curve = pd.read_csv(folder.path / "curve.csv")
    assert list(curve["size"].fillna(0)) == [0, 100, 10]
    assert curve["bleu"].between(curve["bleu_low"], curve["bleu_high"]).all()
    assert (folder.path / "curve.pdf").read_bytes().startswith(b"%PDF")
    (axes,) = plot(folder.path, "curve").axes
    assert (axes.get_xscale(), list(axes.lines[0].get_xdata())) == ("log", [10, 100])
    print_tables(folder)
    assert "Use back @ 100" in capsys.readouterr().out

    monkeypatch.setattr(publishing, "_pictures", lambda frames: defaultdict(list))
    folder.ledger.write(folder.path / "report.md", "untouched")
    write_reports(folder)
    assert (folder.path / "report.md").read_text() == "untouched"
    folder.add_system(make_record(task, "copy", size=10))
    write_reports(folder)
    assert "copy @ 10" in (folder.path / "report.md").read_text("utf-8")


def test_an_unknown_format_is_refused(cli, run):
    assert "Did you mean 'latex'" in cli("report", run, "--format", "md,tex").err
