"""What the runner hands to the run folder about one system and seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from damt_bench.base.cost import Cost
from damt_bench.metrics.metric import Metric
from damt_bench.scoring.statistics_store import Statistics

Status = Literal["ok", "collapsed", "failed"]
Split = Literal["test", "dev", "out-test"]

SPLITS: dict[Split, str] = {"test": "in-test", "dev": "in-dev", "out-test": "out-test"}
"""Each split's name among the manifest's data."""
DEFAULT_BASELINE = "unadapted"
UNKNOWN_DATA = "unknown"
"""A row reads this if it was built on a plugin's external system."""


@dataclass(frozen=True)
class SystemRecord:
    """One row of `results.csv` before it is scored, with its outputs."""

    pair: str
    out_domain: str
    in_domain: str
    method: str
    label: str
    seed: int
    test_domain: str = ""
    """The domain of the test set, if it is not `in_domain`."""
    domain_label: str = ""
    """It is "none" or "wrong" if a system that knows domains was not given the right label."""
    role: str = ""
    """It is "floor" for the copied source, and "unadapted" for where gains start from."""
    status: Status = "ok"
    problem: str = ""
    """Why the status is not `ok`."""
    options: Mapping[str, Any] = field(default_factory=dict)
    backbone: str = ""
    start: str = ""
    size: int | None = None
    """Lines of the varied resource, on a curve."""
    varied: str = ""
    size_words: int | None = None
    reads: Sequence[str] = ()
    """Resources read through all parent steps."""
    in_pairs_from: Sequence[str] = ()
    """The resources from which it learned real in-domain pairs. Choosing on dev does not count."""
    in_pairs: int | None = None
    """How many real in-domain pairs it learned from, if that is known."""
    engine_settings: Sequence[str] = ()
    """The groups of settings that it read, of those that only some methods read."""
    baseline: str = "unadapted"
    """The label that this system's family is tested against."""
    training: Cost = field(default_factory=Cost)
    """The cost of building the system, shared steps included."""
    translating: Cost = field(default_factory=Cost)
    """The cost of translating the test set."""
    stored_bytes: int = 0
    trained_parameters: int | None = None
    trials: int = 1
    """How many settings were tried on dev."""
    chosen: Mapping[str, Any] = field(default_factory=dict)
    """The values of the trial that won."""
    external: bool = False
    key: str = ""
    """A hash that changes whenever the outputs could."""
    code: Mapping[str, str] = field(default_factory=dict)
    environments: Sequence[Mapping[str, Any]] = ()
    notes: Mapping[str, Any] = field(default_factory=dict)
    """JSON for the report. `learning_curve` is [[update, dev BLEU], ...]; `cut_curve` is
    [[fraction, dev perplexity], ...]; `caveat` lists sentences for under the table; any other
    key holds a number, a string or a mapping of names to numbers, and is shown as it is."""
    outputs: Mapping[Split, Sequence[str]] = field(default_factory=dict)
    """The translations of each split. A failed system has none."""
    flags: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """For each flag, the test lines that have it, counted from 0."""
    statistics: Mapping[Split, Statistics] = field(default_factory=dict)
    """The statistics that steps have computed. The run folder computes any others."""


def on_split(metrics: Sequence[Metric], split: Split) -> list[Metric]:
    """Return the metrics that score a split. The test set gets them all."""
    wanted = {"dev": ("bleu", "chrf2"), "out-test": ("bleu",)}
    return [metric for metric in metrics if split == "test" or metric.name in wanted[split]]


def score_column(metric: str, split: Split) -> str:
    return {"test": "", "dev": "dev_", "out-test": "out_"}[split] + metric
