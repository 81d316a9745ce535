import pytest
from brief_systems import LAST
from plugin_files import fresh_registry, guide_block

from damt_bench.base.plugins import load_plugins
from damt_bench.testing import check_method


@pytest.mark.parametrize(
    ("name", "holding"),
    [
        ("rescale", "class Rescaling"),
        ("term-hints", "class Hinting"),
        ("end-bias", "class EndBias"),
    ],
)
def test_an_example_keeps_the_contract(name, holding, tmp_path):
    (path := tmp_path / "example.py").write_text(guide_block(holding), "utf-8")
    with fresh_registry():
        load_plugins(path)
        check_method(name, {}, LAST)
