import json
import re
import runpy
from pathlib import Path

import pandas as pd
import pytest

from damt_bench.methods.core.run_settings import Settings
from damt_bench.planning.study import flattened, shipped_studies

ROOT = Path(__file__).parents[2]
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
        re.sub("^(pretraining|base|adaptation)[.]", "", key.replace("validation.", "decoding."))
        for key in flattened(Settings().model_dump())
    ]
    described = [*keys, "validation.KEY", *shipped_studies()]
    assert not [key for key in described if f"{key}`" not in manual]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", read(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_files_that_a_page_names_exist(page):
    named = re.findall(r"(?<![\w/.])(?:tests|benchmark|docs)/[\w/.-]*\w", read(page))
    assert not [path for path in named if not (ROOT / path).exists()]


RESULTS = ROOT / "docs" / "results"


@pytest.fixture(scope="module")
def writer():
    return runpy.run_path(str(RESULTS / "pages.py"))


def test_the_results_pages_agree_with_their_csvs(writer):
    for path, text in writer["pages"]().items():
        assert path.read_text("utf-8") == text, "Run python docs/results/pages.py."
    assert {path.stem for path in RESULTS.glob("*.csv")} == set(writer["listed"]("runs.toml"))


def test_every_stored_score_is_of_a_registered_method(cli, writer):
    stored = (writer["rows_of"](run).dropna(subset="bleu") for run in writer["listed"]("runs.toml"))
    registered = json.loads(cli("methods", "--format", "json").out)
    assert {it["name"] for it in registered} >= {it for rows in stored for it in rows["method"]}


@pytest.mark.parametrize(
    ("intervals", "outcome"),
    [
        ([(1.0, 0.1, 2.0), (3.0, 2.0, 4.0)], "holds"),
        ([(1.0, -0.1, 2.0), (3.0, 2.0, 4.0)], "undecided"),
        ([(0.1, -0.2, 0.4), (3.0, 2.0, 4.0)], "does not hold"),
        ([(-2.0, -3.0, -1.0)], "does not hold"),
    ],
)
def test_a_claim_is_decided_by_its_intervals(writer, intervals, outcome):
    assert writer["outcome"](intervals) == outcome


def test_a_gain_and_its_interval_turn_with_the_comparison(writer):
    mean, low, high = writer["gain"]("jin-starter", "ibt", "back")
    assert writer["gain"]("jin-starter", "back", "ibt") == pytest.approx((-mean, -high, -low))
    means = writer["rows_of"]("jin-starter").groupby("label")["bleu"].mean()
    assert low < mean == pytest.approx(means["ibt"] - means["back"], abs=0.001)


def test_a_claim_from_one_seed_allows_for_other_seeds(writer):
    stored = pd.read_csv(RESULTS / "gains" / "jin-starter.csv").set_index(["system", "other"])
    _, low, high = writer["gain"]("jin-starter", "back", "ibt")
    assert low < stored.loc[("back", "ibt"), "low"] - 1
    assert high > stored.loc[("back", "ibt"), "high"] + 1


def test_a_claim_about_one_direction_reads_only_that(writer):
    run = "sanchez-cartagena-starter"
    scores = writer["rows_of"](run).pivot_table("bleu", "label", "pair")
    for pair in ("en-el", "el-en"):
        mean, *_ = writer["gain"](f"{run} {pair}", "pb-in", "pb-concat")
        assert mean == pytest.approx(scores[pair]["pb-in"] - scores[pair]["pb-concat"], abs=0.001)
