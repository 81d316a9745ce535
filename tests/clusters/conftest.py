import pytest
from processes import programs
from small_runs import products, write_study
from toy_steps import Notes


@pytest.fixture
def start(tmp_path):
    with programs(tmp_path) as starter:
        yield starter


@pytest.fixture
def notes(tmp_path):
    return Notes(tmp_path)


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Python's arguments for a run with training and a plugin, and what it gives locally."""
    folder = tmp_path_factory.mktemp("local")
    arguments = ["-m", "damt_bench", *write_study(folder), "--methods=toy,ibt", "--out=run"]
    with programs(folder) as start:
        program = start(*arguments, "--jobs=1")
        assert program.finish() == 0, program.err
    return arguments, products(folder / "run")
