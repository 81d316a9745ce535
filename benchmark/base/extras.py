"""The check that an optional part of the installation is there, before any work starts."""

import importlib.util

from damt_bench.base.errors import InputError


def require_extra(extra: str, needed_by: str, *modules: str, limit: str = "") -> None:
    """Raise an error that names the extra if one of its modules cannot be imported.

    `limit` says where the extra can be installed, as in "on Python up to 3.12".
    """
    if missing := [module for module in modules if importlib.util.find_spec(module) is None]:
        where = f", {limit}" if limit else ""
        raise InputError(
            f"{needed_by} needs {', '.join(missing)}. In the clone{where}, run: "
            f'pip install ".[{extra}]"'
        )
