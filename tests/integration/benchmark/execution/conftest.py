from execution_fixtures import _own_registry, _unreported, filled, notes, run, start, unbroken  # noqa: F401
