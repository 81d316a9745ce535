"""Compare domain adaptation methods for machine translation."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from damt_bench.analysis.adding import add
    from damt_bench.analysis.checking import check
    from damt_bench.analysis.loading import load_results, plot
    from damt_bench.analysis.ranks import rank
    from damt_bench.api import run
    from damt_bench.datasets.errors import InputError
    from damt_bench.results.exports import export
    from damt_bench.results.translator import load_system
    from damt_bench.scoring.comparison import compare
    from damt_bench.scoring.metric import Metric
    from damt_bench.scoring.metric_registry import register_metric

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

# Every import of the package passes through here, so nothing is loaded until it is asked for.
_MODULES = {
    "InputError": "datasets.errors",
    "Metric": "scoring.metric",
    "add": "analysis.adding",
    "check": "analysis.checking",
    "compare": "scoring.comparison",
    "export": "results.exports",
    "load_results": "analysis.loading",
    "load_system": "results.translator",
    "plot": "analysis.loading",
    "rank": "analysis.ranks",
    "register_metric": "scoring.metric_registry",
    "run": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name != "InputError":
        importlib.import_module(f"{__name__}.datasets.platforms").refuse_windows()
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
