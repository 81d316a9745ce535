import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from urllib.parse import unquote

import lxml.html
import nbformat
import pandas as pd
import pytest
from extras import import_extra
from made_up_runs import make_record, make_run, make_task, sentences
from matplotlib.figure import Figure
from nbclient import NotebookClient

from damt_bench.analysis import publishing
from damt_bench.analysis.publishing import print_tables, write_reports
from damt_bench.analysis.result_frames import load_results, plot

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


def test_the_terminal_has_the_table_and_what_must_not_be_missed(built):
    run, printed = built
    assert max(map(len, printed.splitlines())) <= 100
    best, printed = load_results(run, "summary").iloc[1], " ".join(printed.split())
    for wanted in [
        f"{best.bleu:.2f}* {best.gain_bleu:+.2f} <0.002",
        "en text, dev pairs",
        "Columns left out for lack of room: trials",
        "ibt (collapsed)",
        "dali: seed 1 failed (the loss is not finite)",
        "100 7 10 s cpu",
        "Its pairs are synthetic.",
        "chosen by BLEU on in-domain dev pairs",
        "leaks of dev or test: 8 from in-mono-target",
        f"Use {ODD}.",
        "Not comparable with this run",
        "ibt+back 40.40 35.41",
    ]:
        assert wanted in printed
    page = lxml.html.parse(run / "report.html").getroot().text_content()
    for detail in [
        f"{ODD} is back with k = 4",
        "One seed",
        "Start: base. Pre-training: denoising.",
        "drawn at random",
        "tok:13a",
        "in-mono-target (3 exact, 5 folded)",
    ]:
        assert (detail in page, detail in printed) == (True, False)


def test_the_page_stands_alone_and_shows_odd_text_as_text(run):
    page = lxml.html.parse(run / "report.html")
    assert [it.get("type") for it in page.xpath("//script|//link")] == ["application/json", None]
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
    inputs = "".join(rf"\input{{{path}}}\clearpage" for path in (run / "tables").iterdir())
    preamble = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}"
    (tmp_path / "paper.tex").write_text(rf"{preamble}\begin{{document}}{inputs}\end{{document}}")
    for file in (run / "report.tex", "paper.tex"):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", file]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stdout[-2000:]


def test_each_table_is_a_fragment_with_a_caption_and_its_own_label(run):
    fragments = {path.stem: path.read_text("utf-8") for path in (run / "tables").iterdir()}
    assert {"scores", "cost", "diagnostics", "overview"} <= {it.split("-")[-1] for it in fragments}
    for name, text in fragments.items():
        assert (rf"\label{{tab:{name}}}" in text, r"\caption{" in text) == (True, True)


def test_a_browser_sorts_the_tables_and_searches_the_sentences(run):
    if not (chromium := shutil.which("chromium")) and not os.environ.get("DAMT_BENCH_ALL_EXTRAS"):
        pytest.skip("needs chromium")
    sentences = load_results(run, "sentences").query("system == @ODD")
    with import_extra("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto((run / "report.html").as_uri())
        scores = page.locator("table").first
        orders = []
        for _ in range(2):
            scores.get_by_role("button", name="TER").click()
            orders.append(scores.locator("td:first-child").all_text_contents())
        assert orders == [
            ["ibt (collapsed)", "unadapted", ODD, "dali"],
            [ODD, "unadapted", "ibt (collapsed)", "dali"],
        ]
        wanted = sentences.iloc[41]
        page.get_by_label("Search").fill(wanted.reference.upper())
        shown = page.locator(".sentences tbody td").all_text_contents()
        assert shown[:4] == ["42", wanted.source, wanted.reference, wanted.output]
        assert len(shown) == 6


def test_a_plot_takes_systems_a_metric_and_axes_and_keeps_each_look(run):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert plot(run, "cost", systems=[ODD, "ibt"], metric="ter", ax=left) is figure
    plot(run, "forgetting", ax=right)
    assert (left.get_ylabel(), len(left.lines)) == ("TER", 2)
    looks = [[(it.get_color(), it.get_marker()) for it in ax.lines[:2]] for ax in (left, right)]
    assert looks[0] == looks[1]


@pytest.mark.slow
def test_the_moved_notebook_runs_and_gives_the_outputs_that_it_came_with(run):
    def outputs(notebook):
        shown = [it for cell in notebook.cells if cell.id in filled for it in cell.outputs]
        return [it.data.get("image/png", "").strip() or it.data["text/html"] for it in shown]

    notebook = nbformat.read(run / "report.ipynb", 4)
    nbformat.validate(notebook)
    filled = {cell.id for cell in notebook.cells if cell.get("outputs")}
    stored = outputs(notebook)
    assert len(stored) == 17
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
    assert "back is best with 100 lines of text" in capsys.readouterr().out

    monkeypatch.setattr(publishing, "_pictures", lambda frames: defaultdict(list))
    folder.ledger.write(folder.path / "report.md", "untouched")
    write_reports(folder)
    assert (folder.path / "report.md").read_text() == "untouched"
    folder.add_system(make_record(task, "copy", size=10))
    write_reports(folder)
    assert "copy @ 10" in (folder.path / "report.md").read_text("utf-8")


def test_a_fragment_shows_the_named_systems_and_metrics_with_their_options(tmp_path, cli):
    task = make_task(tmp_path / "text")
    records = [
        make_record(task, name, share, seed, trained_parameters=count)
        for name, share, count in [("unadapted", 0.5, 10), ("lora", 0.2, 4096), ("back", 0.3, 10)]
        for seed in (1, 2)
    ]
    settings = {"options": {"lora": [{"rank": 8, "path": "/home/someone/table.bin"}]}}
    run = make_run(tmp_path / "run", [task], records, settings).path
    limits = ["--systems", "lora,unadapted", "--columns", "chrf,ter"]
    printed = cli("report", run, "--format", "latex", *limits).out
    assert ("back" in printed, "chrF1" in printed) == (True, False)
    scores, options = (
        (run / f"tables/{name}.tex").read_text()
        for name in ("de-en-news-medical-scores", "options")
    )
    assert "chrF2 & gain & p & TER & trained parameters" in scores
    assert re.search(r"\nlora & .*\\pm.*\\pm.* & 4,096 ", scores)
    assert "lora has path = table.bin, rank = 8." in scores
    assert "rank = 8 & 4,096" in options
    assert "back &" not in scores + options
    assert "Did you mean 'lora'" in cli("report", run, "--systems", "lorra").err
    assert "Did you mean 'ter'" in cli("report", run, "--columns", "terr").err


def test_an_unknown_format_is_refused(cli, run):
    assert "Did you mean 'latex'" in cli("report", run, "--format", "md,tex").err


def test_rows_with_different_baselines_each_name_theirs(tmp_path, cli):
    task = make_task(tmp_path / "text", "en-de", in_domain="emea")
    records = [make_record(task, "unadapted", 0.5), make_record(task, "back", 0.2)]
    records.append(make_record(task, "mine", 0.19, baseline="back"))
    run = make_run(tmp_path / "run", [task], records, suite="opus-samples").path
    lines = cli("report", run, "--format", "csv").out.splitlines()
    mine, back = (next(it for it in lines if it.startswith(f"  {n} ")) for n in ("mine", "back"))
    assert (" back " in mine, " unadapted " in back) == (True, True)
    assert "Llama-2-13B, three examples 34.0" in " ".join(" ".join(lines).split())
    ticks = [it.get_text() for it in plot(run, "gains").axes[0].get_yticklabels()]
    assert sorted(ticks) == ["back vs unadapted", "mine vs back"]
