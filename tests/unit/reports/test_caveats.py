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
    assert caveats(notes) == [
        "back, ibt: The base stopped at base.updates.",
        "back: 3 lines were cut. Raise it.",
    ]
