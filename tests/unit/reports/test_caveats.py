import pandas as pd

from damt_bench.reports.details import caveats


def test_a_caveat_stands_once_whatever_the_seeds_said_beside_it():
    said = [
        ("back", "The base stopped at base.updates."),
        ("back", "3 lines were cut. Raise it."),
        ("back", "3 lines were cut. Raise it."),
        ("ibt", "The base stopped at base.updates."),
    ]
    notes = pd.DataFrame(said, columns=["system", "value"]).assign(name="caveat")
    assert caveats(notes, ["back", "ibt"]) == [
        "back, ibt: The base stopped at base.updates.",
        "back: 3 lines were cut. Raise it.",
    ]


def test_a_caveat_of_most_systems_names_the_exceptions():
    notes = pd.DataFrame({"system": list("abcdef"), "value": "Capped.", "name": "caveat"})
    assert caveats(notes, list("abcdef")) == ["All systems: Capped."]
    assert caveats(notes, list("abcdefgh")) == ["All systems but g, h: Capped."]
    assert caveats(notes, list("abcdefghijkl")) == ["a, b, c, d, e, f: Capped."]
