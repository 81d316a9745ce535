import json
import re
import runpy
import tomllib
from pathlib import Path

import pytest

from damt_bench.methods.core.run_settings import Settings
from damt_bench.planning.study import flattened, shipped_studies

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]


def read(page):
    return (ROOT / page).read_text("utf-8")


def test_the_table_of_methods_is_the_registrys(cli):
    tables = [it for it in read("docs/methods.md").split("\n\n") if it.startswith("| Method |")]
    listed = [line[2:-2].split(" | ") for table in tables for line in table.splitlines()[2:]]
    registered = [
        [f"`{it['name']}`", it["summary"], it["citation"]]
        for it in json.loads(cli("methods", "--format", "json").out)
    ]
    assert sorted(listed) == sorted(registered)


def test_every_setting_and_study_is_described():
    manual = read("docs/settings.md") + read("docs/phrase-based.md") + read("docs/prompting.md")
    keys = [
        re.sub("^(pretraining|base|adaptation)[.]", "", key)
        for key in flattened(Settings().model_dump())
    ]
    assert not [key for key in [*keys, *shipped_studies()] if f"{key}`" not in manual]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", read(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings]


def test_the_results_pages_agree_with_their_csvs():
    folder = ROOT / "docs" / "results"
    for path, text in runpy.run_path(str(folder / "tables.py"))["pages"]().items():
        assert path.read_text("utf-8") == text, "Run python docs/results/tables.py."
    listed = tomllib.loads((folder / "runs.toml").read_text("utf-8"))
    assert {path.stem for path in folder.glob("*.csv")} == set(listed)
