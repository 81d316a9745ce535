import importlib.util

import pytest
from chat_server import chat_server
from extras import MODULE_OF_METHOD, skip_without_extra_for

import damt_bench
from damt_bench.execution.step_store import StepStore

pytest.register_assert_rewrite("mechanisms")

from mechanisms import MECHANISMS  # noqa: E402
from mechanisms.built import STUDY, build  # noqa: E402


@pytest.fixture(scope="session")
def scored():
    """The methods whose scores are checked, and that can run here."""
    absent = {m for m, module in MODULE_OF_METHOD.items() if not importlib.util.find_spec(module)}
    return sorted({name for name, it in MECHANISMS.items() if not it.is_prompted} - absent)


@pytest.fixture(scope="session")
def run(scored, cache, tmp_path_factory):
    """The folder of one run of them all."""
    folder = tmp_path_factory.mktemp("regression") / "run"
    damt_bench.run(STUDY, methods=scored, out=folder)
    return folder


@pytest.fixture(scope="session")
def trained(run, scored, cache, tmp_path_factory):
    return build(scored, StepStore(cache), tmp_path_factory.mktemp("replays"))


@pytest.fixture(scope="session")
def prompted(cache, tmp_path_factory):
    names = [name for name, it in MECHANISMS.items() if it.is_prompted]
    with chat_server() as server:
        yield build(names, StepStore(cache), tmp_path_factory.mktemp("prompts"), server)


@pytest.fixture(params=list(MECHANISMS))
def method(request):
    """Each method in turn, as the study builds it."""
    skip_without_extra_for(request.param)
    group = "prompted" if MECHANISMS[request.param].is_prompted else "trained"
    return request.getfixturevalue(group)[request.param]
