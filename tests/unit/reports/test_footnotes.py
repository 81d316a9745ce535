from types import SimpleNamespace

import pytest

from damt_bench.reports.footnotes import _options


@pytest.mark.parametrize(
    ("terms", "note"),
    [
        ({"start": "pretrained"}, "wide is lora with start = base, rank = 64."),
        ({"start": "base"}, "wide is lora with rank = 64."),
        ({}, "wide is lora with rank = 64."),
    ],
)
def test_a_variant_names_only_what_sets_it_apart(terms, note):
    row = SimpleNamespace(
        label="wide",
        method="lora",
        tier="",
        options_in_use='{"rank": 64}',
        start="base",
        backbone="hf:x",
    )
    assert _options([row], {**terms, "backbone": "hf:x"}) == [note]
