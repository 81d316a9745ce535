"""Compare domain adaptation methods for machine translation."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from damt_bench.analysis.adding import add
    from damt_bench.analysis.checking import check
    from damt_bench.analysis.ranks import rank
    from damt_bench.analysis.result_frames import load_results, plot
    from damt_bench.api import run
    from damt_bench.base.errors import InputError
    from damt_bench.inference.translator import load_system
    from damt_bench.metrics.metric import Metric
    from damt_bench.metrics.metric_registry import register_metric
    from damt_bench.results.exports import export
    from damt_bench.scoring.comparison import compare

__all__ = [
    "InputError",
    "Metric",
    "add",
    "check",
    "compare",
    "export",
    "load_results",
    "load_system",
    "plot",
    "rank",
    "register_metric",
    "run",
]

# In an editable install, setuptools cannot find `datasets`, which has no __init__.py.
if Path(__file__).parent.name == "benchmark":
    __path__.append(str(Path(__file__).parent.parent))

# Every import of the package passes through here, so nothing is loaded until it is asked for.
_MODULES = {
    "InputError": "base.errors",
    "Metric": "metrics.metric",
    "add": "analysis.adding",
    "check": "analysis.checking",
    "compare": "scoring.comparison",
    "export": "results.exports",
    "load_results": "analysis.result_frames",
    "load_system": "inference.translator",
    "plot": "analysis.result_frames",
    "rank": "analysis.ranks",
    "register_metric": "metrics.metric_registry",
    "run": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name != "InputError":
        importlib.import_module(f"{__name__}.base.platforms").refuse_windows()
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
