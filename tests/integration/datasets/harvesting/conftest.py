from harvesting_fixtures import read, spool, toy_encoder  # noqa: F401
