"""What the runner hands to the run folder about one system and seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from damt_bench.methods.engines.cost import Cost

Status = Literal["ok", "collapsed", "failed"]
Split = Literal["test", "dev", "out-test"]

DEFAULT_BASELINE = "unadapted"
FLOOR = "source"


@dataclass(frozen=True)
class SystemRecord:
    """One row of `results.csv` before it is scored, with its outputs."""

    pair: str
    out_domain: str
    in_domain: str
    method: str
    label: str
    seed: int
    status: Status = "ok"
    problem: str = ""
    """Why the status is not `ok`."""
    options: Mapping[str, Any] = field(default_factory=dict)
    backbone: str = ""
    start: str = ""
    size: int | None = None
    """Lines of the varied resource, on a curve."""
    reads: Sequence[str] = ()
    """Resources read through all parent steps."""
    baseline: str = "unadapted"
    """The label that this system's family is tested against."""
    training: Cost = field(default_factory=Cost)
    """Shared parents included."""
    translating: Cost = field(default_factory=Cost)
    """Of the test set."""
    stored_bytes: int = 0
    trials: int = 1
    """How many settings were tried on dev."""
    external: bool = False
    key: str = ""
    """Changes whenever the outputs could."""
    code: Mapping[str, str] = field(default_factory=dict)
    environments: Sequence[Mapping[str, Any]] = ()
    notes: Mapping[str, Any] = field(default_factory=dict)
    """JSON for the report. `learning_curve` is [[update, dev BLEU], ...]; `cut_curve` is
    [[fraction, dev perplexity], ...]; `caveat` is a sentence for under the table; any other key
    holds a number, a string or a mapping of names to numbers, and is shown as it is."""
    outputs: Mapping[Split, Sequence[str]] = field(default_factory=dict)
    """Empty for a failed system."""
