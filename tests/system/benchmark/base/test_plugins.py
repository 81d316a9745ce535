import json
import runpy
import subprocess
import sys
import types
from pathlib import Path

import pytest
from brief_systems import LAST, brief_workspace, value_of
from plugin_files import fresh_registry, guide_block

import damt_bench
import damt_bench.methods
from damt_bench import InputError
from damt_bench.api import plan_study
from damt_bench.base.plugins import load_plugins
from damt_bench.execution.executors.placement import Placement
from damt_bench.execution.step_store import StepStore
from damt_bench.methods import Translate
from damt_bench.methods.core.registry import all_methods
from damt_bench.methods.core.step import ancestry
from damt_bench.planning.asked_study import asked_study
from damt_bench.results.run_folder import RunFolder
from damt_bench.runner import carry_out
from damt_bench.testing import check_method, fixture_task

EXAMPLE = guide_block("class FilteredBack")
WRAPPER = guide_block("class Remembering")
FIXTURE = {"suite": "fixture", "preset": "smoke"}
BRIEF = {"adaptation.updates": 6, "adaptation.generate_every": 1}

SHOUT = """
from damt_bench.methods import Method, Options, Resource, System, register

MARK = "!"

def loud(line):
    return line.upper() + MARK if line.strip() else line

class Shouting(System):
    def translate(self, sentences):
        return [loud(line) for line in sentences]

    def save(self, folder):
        pass

    @classmethod
    def load(cls, folder):
        return cls()

@register
class Shout(Method):
    name = "shout"
    reads = set()

    def build(self, task, workspace):
        return workspace.step(Shouting)
"""


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("damt_bench.runner.write_reports", lambda folder: None)
    with fresh_registry():
        yield


def written(source, name="mine.py"):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(source, "utf-8")
    return path


def edited(source, old, new):
    assert old in source
    return source.replace(old, new)


def install_by_hand(monkeypatch, module, source, entry):
    written(source, f"site/{module}.py")
    written(f"Name: {module}\nVersion: 1\n", f"site/{module}-1.dist-info/METADATA")
    entries = f"[damt_bench.methods]\n{module} = {entry}\n"
    written(entries, f"site/{module}-1.dist-info/entry_points.txt")
    monkeypatch.syspath_prepend(Path("site").resolve())


def statuses(folder):
    return {row.label: row.problem or row.status for row in RunFolder.open(Path(folder)).rows()}


def first_output(folder, label):
    (path,) = Path(folder).glob(f"outputs/*/*/{label}.1.txt")
    return path.read_text("utf-8").splitlines()[0]


@pytest.mark.slow
def test_the_guides_example_installs_and_runs_in_workers(monkeypatch, tmp_path):
    assert len(EXAMPLE.splitlines()) < 40
    written(EXAMPLE, "package/filtered_back.py")
    written(guide_block("[project]"), "package/pyproject.toml")
    offline = ["--isolated", "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    pip = [sys.executable, "-m", "pip", "install", "--disable-pip-version-check", *offline]
    subprocess.run([*pip, "--target", "site", "./package"], check=True, capture_output=True)
    install_by_hand(monkeypatch, "memory_plugin", WRAPPER, "memory_plugin")
    # The worker then meets this package only in a stored system, not in a function to call.
    value_of(brief_workspace().system("memory"))

    results = damt_bench.run(
        methods="filtered-back,memory", settings=BRIEF, jobs=1, out="run", **FIXTURE
    ).set_index("label")

    assert statuses("run") == dict.fromkeys(
        ["source", "unadapted", "filtered-back", "memory"], "ok"
    )
    assert results.updates["filtered-back"] == results.updates["unadapted"] + 6
    assert "in-mono-target" in results.reads["filtered-back"]
    tests = {}
    exec(guide_block("check_method("), tests)
    tests["test_contract"]()


def test_the_guides_example_runs_from_a_file(cli):
    plugin = written(EXAMPLE, "filtered_back.py")
    sets = [f"--set={key}={value}" for key, value in BRIEF.items()]
    outcome = cli(
        *("run", "--plugin", plugin, "--suite=fixture", "--preset=smoke", "--jobs=0", *sets),
        *("--methods=filtered-back", "--set=filtered-back.ratio=1.2", "--out=run"),
    )
    assert outcome.code == 0, outcome.err
    assert "filtered-back" in outcome.out
    folder = RunFolder.open(Path("run"))
    (row,) = [row for row in folder.rows() if row.label == "filtered-back"]
    assert 0 < folder.notes(row)["pairs kept"] < len(fixture_task().in_mono_target)
    described = cli("methods", "filtered-back", "--plugin", plugin).out
    assert "your paper" in described
    assert "How many times longer" in described


@pytest.mark.slow
def test_a_worker_runs_a_plugin_file_as_it_was_when_the_run_began(cache):
    plugin = written(edited(SHOUT, '"!"', '"?"'))
    plan = plan_study(asked_study(None, {"methods": "shout", **FIXTURE}, {}, [plugin]))
    written("this is being rewritten (")
    carry_out(plan, StepStore(cache), Path("run"), Placement(jobs=1))
    assert first_output("run", "shout") == first_output("run", "source").upper() + "?"


def test_a_plugin_can_subclass_ibt_with_its_own_batches_and_loss():
    source = guide_block("class FocalCopy")
    load_plugins([written(source)])
    check_method("ibt+copy")
    focal = value_of(brief_workspace(**LAST).system("ibt+copy")).backbone.state_dict()
    load_plugins([written(edited(source, "(1 - (-losses).exp())", "-1"))])
    other = value_of(brief_workspace(**LAST).system("ibt+copy")).backbone.state_dict()
    assert any(not focal[name].equal(other[name]) for name in focal)


def test_a_plugin_can_wrap_another_system():
    load_plugins([written(WRAPPER)])
    check_method("memory")
    source, target = next(iter(fixture_task().in_parallel))
    assert value_of(brief_workspace().system("memory")).translate([source]) == [target]


def test_editing_a_plugin_changes_only_its_own_steps():
    def steps(source):
        load_plugins([written(source)])
        return {s.key: s.label for s in ancestry([brief_workspace().system("filtered-back")])}

    before, after = steps(EXAMPLE), steps(edited(EXAMPLE, "<= ratio", "< ratio"))
    changed = [label for key, label in after.items() if key not in before]
    assert changed == ["drop lopsided", "filtered-back: train", "filtered-back: assemble"]
    assert steps(EXAMPLE) == before


def test_a_script_can_define_a_method_and_run_it():
    call = f"import damt_bench\ndamt_bench.run(methods='shout', out=OUT, **{FIXTURE})\n"
    for out, mark in [("first", "!"), ("second", "!!")]:
        script = written(edited(SHOUT, '"!"', repr(mark)) + call)
        runpy.run_path(str(script), {"OUT": out}, "__main__")
        assert first_output(out, "shout") == first_output(out, "source").upper() + mark


@pytest.fixture
def notebook(monkeypatch):
    """Runs a cell in a new kernel."""

    def run_cell(source, cell="<cell 1>"):
        monkeypatch.setitem(sys.modules, "__main__", main := types.ModuleType("__main__"))
        exec(compile(source, cell, "exec"), vars(main))
        return brief_workspace().system("shout")

    return run_cell


def test_a_notebook_can_define_a_method_and_run_it(notebook):
    first = notebook(SHOUT)
    damt_bench.run(methods="shout", out="run", **FIXTURE)
    assert first_output("run", "shout") == first_output("run", "source").upper() + "!"
    assert brief_workspace().system("shout").key == first.key
    assert notebook("\n\nunrelated = 1\n" + SHOUT, "<cell 7>").key == first.key


@pytest.mark.parametrize(
    ("old", "new"),
    [('"!"', '"?"'), ("upper", "lower"), ("cls()", "cls() or 0"), ("in sentences", "in []")],
)
def test_a_notebooks_helpers_and_constants_are_part_of_a_steps_key(notebook, old, new):
    assert notebook(SHOUT).key != notebook(edited(SHOUT, old, new)).key


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('MARK = "!"', "MARK = (", "failed at line 4: SyntaxError"),
        ('MARK = "!"', "import no_such_thing", "line 4: ModuleNotFoundError"),
        ('MARK = "!"', "raise SystemExit(0)", "line 4: SystemExit"),
        ("@register\n", "", "has no method or metric. Put @register"),
        ('"shout"', '"back"', "both named 'back'"),
        ('"shout"', '"Back"', "both named 'back'"),
        ('"shout"', '"fuzzy-match"', "Give yours another `name`"),
        ('"shout"', '"../up"', "needs a `name`"),
        ("set()", "{'in-parallel'}", "`reads` to be a set of Resource members"),
        ("Shout(Method)", "Shout", "subclass of Method"),
        ("def build", "def biuld", "needs a `build`"),
        ("set()", "set()\n    Options = dict", "`Options` to be a subclass"),
        (
            "set()",
            "set()\n    class Options(Options):\n        size: int",
            "default for its option",
        ),
    ],
)
def test_a_faulty_file_is_refused_and_leaves_nothing_behind(cli, old, new, message):
    known = set(all_methods())
    outcome = cli("methods", "--plugin", written(edited(SHOUT, old, new)))
    assert outcome.code == 2
    assert message in outcome.err
    assert "mine.py" in outcome.err
    assert set(all_methods()) == known


def test_files_that_cannot_be_plugins_are_refused():
    for path in (Path("absent.py"), written(SHOUT, "notes.txt"), Path()):
        with pytest.raises(InputError, match="is not there, or is no file"):
            load_plugins([path])
    with pytest.raises(InputError, match="one file name"):
        load_plugins([written(SHOUT, "a/mine.py"), written(EXAMPLE, "b/mine.py")])
    with pytest.raises(InputError, match="both named 'shout'"):
        load_plugins([written(SHOUT, "one.py"), written(SHOUT, "two.py")])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        ("workspace.step(lambda: 1)", r"mine\.py, line 26: TypeError.* top level"),
        ("workspace.step(Shouting, object())", "line 26: .*cannot be the input of a step"),
        ("workspace.step(Shouting, task.in_parallel)", r"Add Resource\.IN_PARALLEL"),
        ("Shouting()", "must return a step"),
    ],
)
def test_a_faulty_build_is_refused_before_any_work(build, message):
    plugin = written(edited(SHOUT, "workspace.step(Shouting)", build))
    with pytest.raises(InputError, match=message):
        damt_bench.run(methods="shout", plugins=[plugin], dry_run=True, **FIXTURE)


def test_an_attribute_that_no_key_would_cover_is_refused():
    class Scaled(Translate):
        def __init__(self, pairs, scale):
            super().__init__(pairs)
            self.scale = scale

    with pytest.raises(TypeError, match=r"Scaled\.scale must be a dataclass field"):
        brief_workspace().adapt([Scaled(fixture_task().in_parallel, 2)])


def test_a_broken_package_is_reported_and_the_rest_work(monkeypatch, cli, caplog):
    install_by_hand(monkeypatch, "broken_plugin", SHOUT + "1 / 0\n", "broken_plugin:Shout")
    install_by_hand(monkeypatch, "sound_plugin", EXAMPLE, "sound_plugin:FilteredBack")
    outcome = cli("methods", "--format", "json")
    names = {method["name"] for method in json.loads(outcome.out)}
    assert outcome.code == 0
    assert {"back", "filtered-back"} <= names
    assert "shout" not in names
    assert "broken_plugin:Shout) is broken and was left out: ZeroDivisionError" in caplog.text


def test_a_package_may_not_take_a_name(monkeypatch, cli):
    install_by_hand(monkeypatch, "rival_plugin", edited(SHOUT, '"shout"', '"ibt"'), "rival_plugin")
    outcome = cli("methods")
    assert outcome.code == 2
    assert "rival_plugin.Shout and damt_bench.methods.monolingual.ibt.Ibt" in outcome.err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("in sentences]", "in sentences if line]", "gives 16 lines for 17"),
        (" if line.strip() else line", "", "for a blank"),
        ('"!"', '"\\n"', "line feed"),
        ("loud(line) for", "loud(line).encode() for", "list of strings"),
        ("return cls()", "cls.translate = lambda self, lines: lines; return cls()", "once saved"),
        ("step(Shouting)", "step(dict)", "builds a dict"),
        ("step(Shouting)", "step(Shouting, [*[MARK] * next(TICKS)])", "different steps"),
        ("workspace.step(Shouting)", "workspace.system('finetune')", "in-parallel undeclared"),
    ],
)
def test_the_contract_test_catches_faults(old, new, message):
    load_plugins([written(edited(SHOUT, old, new) + "TICKS = iter(range(9))\n")])
    with pytest.raises(AssertionError, match=message):
        check_method("shout")


@pytest.mark.parametrize("reads", ["set()", "{Resource.EXTRA_MONO, Resource.SELECTION_POOL}"])
def test_the_contract_test_passes_a_sound_method(reads):
    load_plugins([written(edited(SHOUT, "set()", reads))])
    check_method("shout")
