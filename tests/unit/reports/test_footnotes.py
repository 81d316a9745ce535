from types import SimpleNamespace

import pandas as pd
import pytest

from damt_bench.reports.footnotes import _options, flag_notes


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


def test_a_note_on_a_flag_names_the_systems_with_the_greatest_shares():
    summary = pd.DataFrame({"system": list("abcdef"), "seeds": [1, 3, 1, 1, 1, 1]})
    flags = pd.DataFrame(
        {"flag": "untranslated", "system": list("abbcdef"), "lines": [1, 4, 5, 4, 2, 5, 1]}
    )

    def notes(flags):
        (both,) = flag_notes(flags, summary, SimpleNamespace(sentences=10))
        return [text.removeprefix("Lines left untranslated: ") for text in both]

    worst = "e 5 of 10, c 4 of 10, b 9 of 30, d 2 of 10"
    assert notes(flags) == [
        f"{worst}, and no greater share for 2 other systems.",
        f"{worst}, a 1 of 10, f 1 of 10.",
    ]
    assert notes(flags[:-1]) == [f"{worst}, a 1 of 10."] * 2
