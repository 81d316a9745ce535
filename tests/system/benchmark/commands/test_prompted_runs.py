"""Whole runs with a glossary, tags, an endpoint and an outside system. Nothing is trained."""

import json
import shutil

import pytest
from chat_server import chat_server
from plugin_files import fresh_registry

import damt_bench

TEST = [
    ("Öffne die <b>Datei</b>", "Open the <b>file</b>"),
    ("Die Datei %1 fehlt im Ordner", "The file %1 is missing from the folder"),
    ("Der Ordner ist leer", "The directory is empty"),
]
PARTS = {
    "test": TEST,
    "dev": [("Schließe das Fenster", "Close the window")],
    "train": [("Speichere das Bild", "Save the picture"), ("Drucke die Seite", "Print the page")],
}
GLOSSARY = "English;Deutsch\nfile;Datei\nfolder;Ordner\nfile;Datei\n;leer\n"
OUTSIDE = """
import os
from pathlib import Path

from damt_bench import Metric, register_metric
from damt_bench.methods import Method, StepError, System, register


class Service(System):
    def translate(self, sentences):
        if os.environ.get("SERVICE_FAILS_AT") in sentences:
            raise StepError("The service is down.")
        with Path("billed.txt").open("a", encoding="utf-8") as bill:
            bill.writelines(f"{line}\\n" for line in sentences)
        return [line.replace("Datei", "file") for line in sentences]

    def save(self, folder):
        pass

    @classmethod
    def load(cls, folder):
        return cls()


@register
class Mine(Method):
    name, reads, external = "service", set(), True

    def build(self, task, workspace):
        return workspace.step(Service)


@register_metric
class Seven(Metric):
    name = "seven"

    def sentence_scores(self, outputs, test):
        return [7.0] * len(outputs)
"""


def careless(language, sentence):
    return sentence.replace("Datei", "file").translate(dict.fromkeys(map(ord, "<>/%")))


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DAMT_BENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("DAMT_BENCH_API_KEY", "made-up-for-this-test")
    domain = tmp_path / "suite" / "de-en" / "ui"
    domain.mkdir(parents=True)
    for split, pairs in PARTS.items():
        for language, lines in zip(("de", "en"), zip(*pairs, strict=True), strict=True):
            (domain / f"{split}.{language}").write_text("\n".join(lines) + "\n", "utf-8")
    (tmp_path / "terms.csv").write_text(GLOSSARY, "utf-8-sig")
    with chat_server() as found:
        found.answer = careless
        yield found


@pytest.fixture
def run(cli, server):
    named = f"--set=prompting.endpoint={server.address}"
    return lambda *flags: cli("run", "--suite=suite", "--jobs=0", "--out=run", named, *flags)


def scores(column):
    return dict(damt_bench.load_results("run")[["label", column]].to_numpy())


def test_a_run_pays_once_protects_tags_and_gains_a_glossary(cli, run, server, translate, tmp_path):
    flags = ("--methods=prompt-fuzzy", "--seeds=1,2")
    assert "\n8 requests to toy at" in run(*flags, "--dry-run").out
    assert not server.requests
    first = run(*flags)
    assert (first.code, "tags" in first.out) == (0, True), first.err
    assert set(scores("tags").values()) == {100}
    assert scores("backbone")["prompt-fuzzy"] == "endpoint:toy"
    paid = [json.dumps(request) for request in server.requests]
    assert len(paid) == len(set(paid))

    into = ("--pair=de-en", "--domain=ui", "--to=suite")
    assert "glossary: 2;" in cli("data", "import", "terms.csv", "--split=glossary", *into).out
    assert "prompt-terms" in cli("data", "inspect", "suite", "--pair=de-en").out.split("allows")[1]
    shutil.rmtree("cache/steps")
    assert run(*flags, "--set=prompting.concurrency=1").code == 0
    assert len(server.requests) == len(paid)
    assert scores("terms")["prompt"] == pytest.approx(200 / 3)
    assert "Ordner: folder (1 of 1)" in (tmp_path / "run" / "report.md").read_text("utf-8")

    export = ("export", "run", "--method=prompt-fuzzy", "--to=export", "--allow-collapsed")
    assert "--with-memory" in cli(*export).err
    assert cli(*export, "--with-memory").code == 0
    assert translate("Die <i>Datei</i> %2\n\n", "export").out == "Die <i>file</i> %2\n\n"
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not [path for path in files if b"made-up-for" in path.read_bytes()]


def test_a_failed_endpoint_gives_no_score_and_deleted_answers_are_asked_again(run, server):
    no_credit = 400, {"message": "Your credit balance is too low"}
    server.answer = lambda _, line: no_credit if line == TEST[2][0] else dict(TEST).get(line, line)
    failed = run("--methods=prompt")
    assert (failed.code, "credit balance is too low" in failed.out + failed.err) == (1, True)
    assert scores("status")["prompt"] == "failed"

    server.answer = lambda _, line: dict(TEST).get(line, line)
    assert run("--methods=prompt").code == 0
    assert scores("bleu")["prompt"] > 50
    earlier = scores("bleu")["prompt"]

    shutil.rmtree("cache/answers")
    server.answer = lambda _, line: line
    assert run("--methods=prompt").code == 0
    assert scores("bleu")["prompt"] == scores("bleu")["source"] < earlier


def test_protection_can_be_turned_off(run, translate):
    assert run("--methods=prompt", "--set=protect_tags=false").code == 0
    assert scores("tags") == {"source": 100, "unadapted": 0, "prompt": 0}
    assert translate("Datei %2\n", "run", "--method=prompt").out == "file 2\n"


def test_an_outside_system_is_paid_once(run, tmp_path, monkeypatch):
    (tmp_path / "outside.py").write_text(OUTSIDE)
    flags = ("--plugin=outside.py", "--methods=service", "--metrics=seven", "--seeds=1,2")
    monkeypatch.setattr("damt_bench.methods.systems.external_system.LINES_A_CALL", 1)
    with fresh_registry():
        monkeypatch.setenv("SERVICE_FAILS_AT", TEST[2][0])
        failed = run(*flags)
        assert failed.code == 1
        monkeypatch.delenv("SERVICE_FAILS_AT")
        assert run(*flags).code == 0
    billed = (tmp_path / "billed.txt").read_text("utf-8").splitlines()
    assert sorted(billed) == sorted(source for source, _ in TEST + PARTS["dev"])
    summary = damt_bench.load_results("run", "summary").set_index("label")
    assert list(summary.loc["service", ["tier", "seven"]]) == ["external", 7]


@pytest.mark.parametrize(
    ("glossary", "flags", "terms"),
    [
        (GLOSSARY, ["--pair=de-en", "--source=suite/de-en/ui/test.de"], 200 / 3),
        ("de,en\nDatei,file\nOrdner,folder\n", ["--source=suite/de-en/ui/test.de"], 200 / 3),
        ("Datei,file\nOrdner,folder\nVerzeichnis,directory\n", [], 50),
    ],
)
def test_compare_takes_a_glossary(cli, server, tmp_path, glossary, flags, terms):
    (tmp_path / "terms.csv").write_text(glossary, "utf-8")
    (tmp_path / "out").write_text("Open the </b>File<b>\nfile %1 files\nfolder\n", "utf-8")
    reference = "suite/de-en/ui/test.en"
    given = ("--ref", reference, "--glossary=terms.csv", "--format=json", *flags)
    outcome = cli("compare", reference, "out", *given)
    assert outcome.code == 0, outcome.err
    rows = json.loads(outcome.out)
    assert [row["terms"] for row in rows] == pytest.approx([100, terms])
    assert [row.get("tags") for row in rows] == ([100, 50] if flags else [None, None])
    assert "p_terms" in rows[1]
