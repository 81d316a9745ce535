import pytest
from chat_server import chat_server
from extras import skip_without_extra_for

from damt_bench.methods.core.registry import all_methods
from damt_bench.testing import check_method


@pytest.mark.parametrize("name", sorted(all_methods()))
def test_every_method_keeps_the_contract(name):
    skip_without_extra_for(name)
    if not name.startswith("prompt"):
        check_method(name)
        return
    with chat_server() as server:
        options = {"lines": 10} if name == "prompt-back" else {}
        check_method(name, options, {"prompting": {"endpoint": server.address}})
