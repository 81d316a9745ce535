import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np
import pytest
from extras import import_extra
from made_up_runs import make_record, make_run, make_task
from manual import blocks
from plugin_files import fresh_registry

import damt_bench
from damt_bench.base.context import StepContext, running
from damt_bench.metrics.metric import EvaluationSet
from damt_bench.metrics.metric_registry import metric_named

(EXACT,) = blocks("writing-a-metric.md", "python")
COUNTING = EXACT.replace("        return", "        open('calls', 'a').write('x')\n        return")


@pytest.fixture(autouse=True)
def _alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    with fresh_registry():
        yield


def test_a_plugins_metric_joins_a_finished_run_and_is_computed_once(cli, tmp_path):
    task = make_task(tmp_path / "text")
    records = [make_record(task, "unadapted", 0.5), make_record(task, "back", 0.0)]
    run = make_run(tmp_path / "run", [task], records).path
    Path("exact.py").write_text(COUNTING)
    with fresh_registry():
        for _ in range(2):
            shown = cli(
                "report", run, "--plugin", "exact.py", "--metrics", "exact", "--format", "csv"
            )
    assert ("exact match" in shown.out, Path("calls").read_text()) == (True, "xx")

    # From here on, without the plugin.
    assert damt_bench.load_results(run)["exact"][1] == 100
    assert damt_bench.load_results(run, "summary")["p_holm_exact"][1] < 0.01
    assert damt_bench.plot(run, "gains", metric="exact").axes[0].get_xlabel().startswith("exact")
    damt_bench.add(run, "vendor", ["x", *list(task.in_test.pairs.target)[1:]])
    assert damt_bench.load_results(run, "summary")["exact"].isna().tolist() == [False, False, True]

    Path("exact.py").write_text(COUNTING.replace("100.0", "50.0"))
    cli("report", run, "--plugin", "exact.py", "--metrics", "exact", "--format", "csv")
    assert list(damt_bench.load_results(run)["exact"][1:]) == pytest.approx([50, 50 * 59 / 60])


def test_a_run_scores_it_in_a_step_and_compare_tests_it(cli):
    Path("exact.py").write_text(COUNTING)
    terms = {"suite": "fixture", "preset": "smoke", "methods": "pb-out", "out": "run", "jobs": 0}
    results = damt_bench.run(**terms, plugins="exact.py", metrics="exact")
    assert (results["exact"].notna().all(), Path("calls").read_text()) == (True, "xx")
    source, reference = (
        next(Path("run").glob(f"*/*/*/{side}.txt")) for side in ("source", "reference")
    )
    flags = ("--ref", reference, "--metrics", "bleu,exact", "--format", "json")
    _, best = json.loads(cli("compare", source, reference, *flags).out)
    assert (best["exact"], best["p_exact"] < 0.01, "ter" in best) == (100, True, True)


def test_a_metric_is_found_by_its_entry_point(tmp_path):
    Path("their_metric.py").write_text(EXACT)
    (info := Path("theirs-1.dist-info")).mkdir()
    (info / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[damt_bench.metrics]\nexact = their_metric:ExactMatch\n"
    )
    sys.path.append(str(tmp_path))
    try:
        assert damt_bench.compare({"a": ["x y"]}, ["x y"], metrics="exact")["exact"][0] == 100
    finally:
        sys.modules.pop("their_metric", None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("100.0 *", "float('nan') *"), "no finite score for sentence 1"),
        (("choices())]", "choices())][1:]"), "a score for each sentence"),
        (('"exact",', '"seconds",'), "no column of a table"),
    ],
)
def test_a_faulty_metric_is_refused(change, message):
    Path("exact.py").write_text(EXACT.replace(*change))
    with pytest.raises(damt_bench.InputError, match=message):
        damt_bench.compare({"a": ["x y"]}, ["x y"], metrics="exact", plugins="exact.py")


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("comet", "DAMT_BENCH_COMET"),
        ("bertscore:./gone:9", "neither a folder"),
        ("bleurt", "'bleu'"),
    ],
)
def test_a_missing_metric_is_refused_before_any_work(metric, message, cli, monkeypatch):
    import_extra("transformers")
    monkeypatch.delenv("DAMT_BENCH_COMET", raising=False)
    outcome = cli("run", "--suite", "fixture", "--methods", "back", "--metrics", metric)
    assert (outcome.code, message in outcome.err, Path("runs").exists()) == (2, True, False)


def tiny_bert(folder):
    hf = import_extra("transformers")
    import torch

    torch.manual_seed(0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abcdefg"]
    hf.BertTokenizer(vocab={word: n for n, word in enumerate(words)}).save_pretrained(folder)
    shape = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    hf.BertModel(
        hf.BertConfig(vocab_size=len(words), num_hidden_layers=3, **shape)
    ).save_pretrained(folder)
    return hf.AutoTokenizer.from_pretrained(folder), hf.AutoModel.from_pretrained(folder)


def test_bertscore_is_the_f1_of_greedily_matched_token_vectors(tmp_path):
    tokenizer, model = tiny_bert(tmp_path / "bert")

    def f1(output, reference):
        ours, theirs = (
            model(**tokenizer(line, return_tensors="pt"), output_hidden_states=True)
            .hidden_states[2][0]
            .detach()
            .numpy()
            for line in (output, reference)
        )

        def matched(these, those):
            unit = np.linalg.norm
            return np.mean([max(a @ b / unit(a) / unit(b) for b in those) for a in these[1:-1]])

        return 2 / (1 / matched(ours, theirs) + 1 / matched(theirs, ours))

    metric = metric_named(f"bertscore:{tmp_path / 'bert'}:2")
    test = EvaluationSet([["a b c", "d e", "f"], ["g", "a a b d c", None]])
    found = metric.of_sentences(metric.statistics([["c b", "a b d c", ""]], test)[0])
    assert found == pytest.approx([f1("c b", "a b c"), f1("a b d c", "a a b d c"), 0], abs=1e-5)
    assert str(tmp_path) not in metric.signature(test)


def test_bertscore_refuses_a_tokeniser_that_cannot_read_the_text(tmp_path):
    words = tiny_bert(folder := tmp_path / "bert")[0].convert_ids_to_tokens(range(12))
    (folder / "tokenizer.json").unlink()

    def score(reference):
        found = damt_bench.compare({"one": ["a b"]}, [reference], metrics=f"bertscore:{folder}:2")
        return found["bertscore"][0]

    with pytest.raises(damt_bench.InputError, match="has no tokeniser"):
        score("c d")
    (folder / "vocab.txt").write_text("\n".join(words))
    assert score("c d") < 0.99
    with pytest.raises(damt_bench.InputError, match="does not know 50% of their words"):
        score("c 猫")


STAND_IN_COMET = """
import os
from types import SimpleNamespace

class Model:
    eval = half = set_embedding_cache = lambda self: self

    def predict(self, samples, gpus, num_workers, progress_bar):
        if os.environ.get("COMET_IS_BROKEN"):
            raise TypeError("It is broken.")
        # It is an Apple with a GPU, where torch refuses to fork no workers.
        assert num_workers
        return SimpleNamespace(scores=[len(sample["mt"]) + 100 * gpus for sample in samples])

load_from_checkpoint = lambda path: Model()
"""


@pytest.fixture
def comet(tmp_path, monkeypatch):
    """COMET's metric, over an environment with stand-ins for its libraries."""
    venv.create(tmp_path / "env", symlinks=True)
    (site,) = (tmp_path / "env").glob("lib/*/site-packages")
    files = {
        site / "comet.py": STAND_IN_COMET,
        site / "torch.py": "class cuda: is_available = lambda: True\nclass backends: mps = cuda",
        site / "huggingface_hub.py": "snapshot_download = str",
        site / "unbabel_comet-2.dist-info/METADATA": "Name: unbabel-comet\nVersion: 2\n",
    }
    for path, content in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(content)
    monkeypatch.setenv("DAMT_BENCH_COMET", str(tmp_path / "env"))
    return metric_named("comet")


def test_comet_must_score_a_sentence_before_any_work(comet, cli, monkeypatch):
    monkeypatch.setenv("COMET_IS_BROKEN", "1")
    outcome = cli("run", "--suite", "fixture", "--methods", "back", "--metrics", "comet")
    assert (outcome.code, Path("runs").exists()) == (2, False)
    assert "TypeError: It is broken." in " ".join(outcome.err.split())


def test_comet_keeps_to_the_cpu_if_the_run_does(comet, tmp_path, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    test = EvaluationSet([["x", "y"]], ["u", "v"])
    with running(StepContext(tmp_path, cpu_only=True)):
        found = comet.statistics([["a", "bb"], ["a", "ccc"]], test)
    assert found[..., 0].tolist() == [[1, 2], [1, 3]]


@pytest.mark.skipif(not os.environ.get("DAMT_BENCH_COMET"), reason="needs COMET's environment")
def test_comet_and_bertscore_equal_their_own_packages(tmp_path):
    """The environment needs `bert-score` too. The COMET model is tiny and untrained."""
    sources = ["Die Dosis wird erhöht.", "Nicht schlucken!", "Zwei Tabletten täglich", "Ja"]
    references = ["The dose is raised.", "Do not swallow!", "Two tablets a day", "Yes"]
    outputs = ["The dose rises.", "Swallow\u2028it", "", "Yes " * 600]
    script, python = (
        Path(__file__).with_name("other_packages.py"),
        Path(os.environ["DAMT_BENCH_COMET"], "bin/python"),
    )
    texts = json.dumps([sources, outputs, references])
    subprocess.run([python, "-I", script, texts], check=True)
    theirs, test = json.loads(Path("theirs.json").read_text()), EvaluationSet([references], sources)
    for spelled, within in {"comet:tiny/checkpoints/model.ckpt": 2e-3, "bertscore": 1e-4}.items():
        metric = metric_named(spelled)
        metric.check()
        ours = metric.of_sentences(metric.statistics([references, outputs], test)[1])
        assert ours == pytest.approx(theirs[metric.name], abs=within)
        assert np.ptp(ours) > 5 * within
