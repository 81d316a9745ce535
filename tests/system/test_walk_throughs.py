"""The commands of each walk-through in the manual, at small size."""

import re
import shlex
import subprocess
import sys
from pathlib import Path
from xml.sax.saxutils import escape

import pytest
from extras import import_extra
from manual import blocks
from plugin_files import fresh_registry, guide_block
from tiny_models import tiny

from damt_bench import load_results
from damt_bench.testing import fixture_task

pytestmark = pytest.mark.slow
SMALL = ["--jobs=0", "--set=adaptation.updates=4", "--set=decoding.beam=1"]
PACKAGE = """
def translate(line):
    return dict(row.split("\\t") for row in open("model.bin").read().splitlines())[line]
"""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with fresh_registry():
        yield


def commands(page):
    text = "".join(blocks(page, "console")).replace("\\\n", "")
    return [shlex.split(line) for line in re.findall(r"^\$ (.*)", text, re.M)]


def follow(cli, words, *more):
    assert words[0] == "damt-bench"
    outcome = cli(*words[1:], *more)
    assert outcome.code == 0, outcome.err
    return outcome.out


def test_a_researchers(cli):
    Path("filtered_back.py").write_text(guide_block("class FilteredBack"))
    Path("paper.toml").write_text(*blocks("for-researchers.md", "toml"))
    trial, report, study, rank = commands("for-researchers.md")
    brief = [*SMALL, "--set=pretraining.objective=none", "--set=base.updates=60"]

    assert re.search(r"filtered-back .* ± ", follow(cli, trial, *brief))
    follow(cli, report)
    assert any("filtered-back" in it.read_text() for it in Path("runs/trial/tables").iterdir())

    here = "--suite=fixture --domains=market+harbour:clinic --preset=smoke --backbone=transformer"
    here += " --set=test_domains=harbour"
    follow(cli, study, *here.split(), "--seeds=1", "--metrics=chrf2", *brief)
    assert load_results("runs/paper").set_index("label").trials["filtered-back"] == 4
    assert "filtered-back" in follow(cli, rank)


def test_a_localisation_engineers(cli, translate, tmp_path_factory):
    import_extra("transformers")
    pairs = list(fixture_task().in_parallel)
    for name, part in {"memory": pairs[:80], "dev": pairs[80:90], "test": pairs[90:100]}.items():
        units = (
            f'<tu><tuv xml:lang="de"><seg>{escape(de)}</seg></tuv>'
            f'<tuv xml:lang="en"><seg>{escape(en)}</seg></tuv></tu>'
            for de, en in part
        )
        Path(f"{name}.tmx").write_text(f"<tmx><body>{''.join(units)}</body></tmx>")
    de, en = (side.split()[1] for side in pairs[90])
    Path("glossary.csv").write_text(f"en,de\n{en},{de}\n")
    Path("messages.pot").write_text(f'msgid "{pairs[0][1]}"\nmsgstr ""\n')
    imported, run, curve, export, fill, piped = commands("for-localisers.md")
    _, line, _, _, *translating = piped
    small = [*SMALL, f"--backbone=hf:{tiny('t5', tmp_path_factory)},de=German,en=English"]

    assert "glossary: 1" in follow(cli, imported, "--force")
    table = follow(cli, run, *small)
    assert all(name in table for name in ("terms", "untouched", "edits", "memory-only"))
    follow(cli, curve, *small)
    assert list(load_results("runs/sizes", "curve")["size"].dropna()) == [0, 20, 80]
    follow(cli, export, "--allow-collapsed")
    follow(cli, fill)
    assert f'msgstr "{pairs[0][0]}"' in Path("de.po").read_text()
    output = translate(f"{line}\n", *translating[1:]).out
    assert all(code in output for code in ("<b>", "%1", "</b>"))


def test_a_teams(cli):
    """In processes of their own, since the plugin imports a package from the current folder."""
    pairs = [
        (
            f"Nehmen Sie {'nicht ' * (n % 3 == 0)}mehr als {n} mg am Tag.",
            f"Do {'not ' * (n % 3 == 0)}take more than {n} mg a day.",
        )
        for n in range(1, 61)
    ]
    table = "".join(f"{de}\t{en}\n" for de, en in pairs)
    for name in ("checked.tsv", "model.bin"):
        Path(name).write_text(table)
    Path("our_package.py").write_text(PACKAGE)
    imported, before, _, after, check = commands("ci.md")
    follow(cli, imported)
    Path("bench/plugin.py").write_text(blocks("ci.md", "python")[0])
    for run in (before, after):
        command = [sys.executable, "-P", "-m", "damt_bench", *run[1:], "--jobs=0"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        Path("model.bin").write_text(table.replace("not ", ""))

    outcome = cli(*check[1:])
    assert outcome.code == 1
    printed = " ".join(outcome.out.split())
    for shown in blocks("ci.md", "console")[-1].partition("--against runs/old\n")[2].splitlines():
        assert shown == "..." or " ".join(shown.split()) in printed
