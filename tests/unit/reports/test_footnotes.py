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
    summary = pd.DataFrame({"system": list("abcd"), "seeds": [1, 3, 1, 1]})
    flags = pd.DataFrame(
        {"flag": "untranslated", "system": list("abbcd"), "lines": [1, 4, 5, 4, 2]}
    )

    def note(most_named):
        (text,) = flag_notes(flags, summary, SimpleNamespace(sentences=10), most_named)
        return text.removeprefix("Lines left untranslated: ")

    assert note(2) == "c 4 of 10, b 9 of 30, and no greater share for 2 other systems."
    assert note(3) == note(None) == "c 4 of 10, b 9 of 30, d 2 of 10, a 1 of 10."
