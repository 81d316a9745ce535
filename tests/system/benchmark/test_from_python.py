import re
import shlex

import pandas as pd
import pytest
import typer

import damt_bench
from damt_bench import InputError
from damt_bench.cli import application
from damt_bench.commands.examples import EXAMPLES
from damt_bench.testing import fixture_task

TERMS = {"methods": "pb-concat", "pairs": "de-en", "preset": "smoke", "jobs": 0}


def test_data_in_memory_is_run_exported_loaded_added_and_checked(tmp_path):
    task, run = fixture_task(), tmp_path / "run"
    test = pd.DataFrame(list(task.in_test.pairs), columns=["de", "en"])[["en", "de"]]
    records = ({"translation": {"en": en, "de": de}} for de, en in task.in_parallel)
    inside = {"train": records, "test": test, "mono": {"en": list(task.in_mono_target)}}
    data = {"general": list(task.out_parallel), "clinic": inside}
    results = damt_bench.run(data=data, out=run, **TERMS).set_index("label")
    assert results["bleu"]["pb-concat"] > results["bleu"]["pb-out"] > results["bleu"]["source"]

    sentences = damt_bench.load_results(run, "sentences").query("system == 'pb-concat'")
    assert list(sentences["source"]) == list(test["de"])
    assert ((sentences["output"] == sentences["reference"]) == (sentences["bleu"] > 99.99)).all()
    assert sentences["fuzzy_match"].between(0, 100).all()
    assert damt_bench.export(run, "pb-concat", tmp_path / "export", with_memory=True).training_text
    system = damt_bench.load_system(tmp_path / "export")
    assert system.translate(test["de"]) == list(sentences["output"])
    assert system.translate(f"{test['de'][0]}\n") == f"{sentences['output'].iloc[0]}\n"

    assert damt_bench.add(run, "vendor", test["en"])["bleu"].iloc[-1] == pytest.approx(100)
    assert damt_bench.compare({"a": sentences["output"]}, test["en"])["bleu"][0] == pytest.approx(
        results["bleu"]["pb-concat"]
    )
    assert damt_bench.check(run, tmp_path / "expected.json", update=True)["holds"].all()


@pytest.mark.parametrize(
    ("splits", "message"),
    [
        ({"train": [("a", "b"), ("c", None)]}, "data['x']['train'], row 1: None is no string"),
        ({"train": ["ab"]}, "'ab' is no pair"),
        ({"train": pd.DataFrame({"fr": ["a"], "en": ["b"]})}, "Name two columns de and en"),
        ({"trian": []}, "Did you mean 'train'"),
        ({"mono": ["a"]}, "must map de or en to lines"),
    ],
)
def test_faulty_data_is_refused_with_its_place(splits, message):
    with pytest.raises(InputError, match=re.escape(message)):
        damt_bench.run(data={"x": splits}, **TERMS)


def test_every_command_has_an_example_that_parses(cli):
    def paths(command, path=""):
        yield path, command
        for name, inner in getattr(command, "commands", {}).items():
            yield from paths(inner, f"{path} {name}".strip())

    for path, command in paths(typer.main.get_command(application())):
        assert f"damt-bench {EXAMPLES[path]}" in cli(*path.split(), "-h").out
        if not hasattr(command, "commands"):
            command.make_context(path, shlex.split(EXAMPLES[path].removeprefix(path).split("<")[0]))


def test_the_shell_gets_a_version_completion_and_advice_on_lists(cli):
    assert re.fullmatch(r"damt-bench \d\S+\n", cli("--version").out)
    assert "--install-completion" in cli("--help").out
    for rest in (["back"], ["back", "copy"]):
        outcome = cli("run", "--methods", "ibt", *rest)
        assert (outcome.code, f"--methods ibt,{','.join(rest)}." in outcome.err) == (2, True)
