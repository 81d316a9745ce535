import warnings

import pytest
from made_up_runs import make_record, make_run, make_task

from damt_bench.analysis.result_frames import plot
from damt_bench.reports import fonts
from damt_bench.reports.canvas import rendered

NAMES = ["医疗模型", "การแพทย์", "चिकित्सा v2"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = tmp_path_factory.mktemp("fonts")
    task = make_task(root / "text")
    records = [make_record(task, name, n / 9) for n, name in enumerate(["unadapted", *NAMES], 1)]
    return make_run(root / "run", [task], records).path


def drawn_names(run):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph .* missing")
        figure = plot(run, "gains")
        rendered(figure, "png")
    return [it.get_text() for it in figure.axes[0].get_yticklabels()]


def test_installed_fonts_draw_the_names(run):
    if fonts.stand_in_note(NAMES):
        pytest.skip("needs fonts for Chinese, Thai and Hindi")
    assert drawn_names(run) == NAMES


def test_without_a_font_the_caption_explains_a_stand_in(run, cli, monkeypatch):
    monkeypatch.setattr(fonts, "_family_with", lambda code: None)
    names = drawn_names(run)
    assert all(map(str.isascii, names))
    assert names[2].endswith("] v2")
    assert cli("report", run, "--format", "html").code == 0
    page = (run / "report.html").read_text("utf-8")
    for drawn, name in zip(names, NAMES, strict=True):
        assert f"{drawn.split()[0]} stands for {name.split()[0]}" in page


def test_the_usual_font_needs_no_help():
    assert fonts.drawable("größe λ ș") == "größe λ ș"
    assert fonts.fallback_families(["größe λ ș"]) == []
