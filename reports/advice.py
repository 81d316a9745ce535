"""The facts of a verdict and of a curve's answer, and the English for them."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from damt_bench.reports.numbers import duration

Doubt = Literal["equal", "test set", "training", "one seed", "dev", "metrics"]
Need = Literal["enough", "more helps", "undecided", "no gain"]

_DOUBTS: dict[Doubt, str] = {
    "equal": "{leader} and {rival} are equal within {margin}",
    "test set": "{leader} leads {rival} by {lead}, which may be the noise of the test set",
    "training": "{leader} leads {rival} by {lead}, which may be the noise of training",
    "one seed": "{leader} leads {rival} by {lead}, which another seed could reverse",
    "dev": "{leader} leads on test, but {rival} on dev",
    "metrics": "the metrics disagree, with {leader} ahead on {title} and {rival} on {others}",
}
_UNITS = {"in-parallel": "pairs", "out-parallel": "out-of-domain pairs", "in-mono": "lines of text"}


class Scale(NamedTuple):
    """The metric that advice goes by, and the margin within which scores are equal."""

    title: str
    decimals: int
    margin: float

    def figure(self, value: float, sign: str = "") -> str:
        return f"{value:{sign}.{max(0, self.decimals - 1)}f}"

    def amount(self, value: float, sign: str = "") -> str:
        return f"{self.figure(value, sign)} {self.title}"

    @property
    def stated_margin(self) -> str:
        return f"{self.margin:g} {self.title}"


class Rival(NamedTuple):
    """A system behind the leader, with the reason why it may be as good, if there is one."""

    name: str
    lead: float
    doubt: Doubt | None
    ahead_on: Sequence[str]
    """The titles of the other metrics by which it is significantly better."""


class Cheapest(NamedTuple):
    name: str
    seconds: float
    next_seconds: float
    on_gpu: bool


class Rerun(NamedTuple):
    """What would settle a verdict. There are no `words` if no command is known to work."""

    seeds: str
    words: Sequence[str] = ()
    needs_sentences: bool = False

    @property
    def command(self) -> str:
        return shlex.join(self.words)

    @property
    def has_local_path(self) -> bool:
        return any(re.search(r"(^|[=:,\"])[/~]", word) for word in self.words)


@dataclass(frozen=True)
class Verdict:
    answer: Literal["use", "either", "undecided", "source", "too little data", "no verdict"]
    scale: Scale
    systems: Sequence[str] = ()
    """The leader, and those close behind it that may be as good."""
    rivals: Sequence[Rival] = ()
    """The rivals that the text speaks of, the one that matters most first."""
    cheapest: Cheapest | None = None
    unadapted: str = ""
    gains: Mapping[str, float] = field(default_factory=dict)
    out_before: float = 0.0
    out_losers: Mapping[str, float] = field(default_factory=dict)
    """The BLEU on the out domain of those systems that have lost it."""
    rerun: Rerun | None = None
    scores: Mapping[str, float] = field(default_factory=dict)
    """Those of the best system and of the source, if no system beats the source."""
    sentences: tuple[int, int] = (0, 0)
    """How many the test set has and how many it needs, if it is too small."""


class Size(NamedTuple):
    lines: int
    words: float
    varied: str

    def __str__(self) -> str:
        words = f" ({self.words:,.0f} words)" if self.words > 0 else ""
        return f"{self.lines:,} {_UNITS.get(self.varied, 'lines')}{words}"


@dataclass(frozen=True)
class CurveAnswer:
    answer: Need
    scale: Scale
    label: str
    best: Size
    enough: Size | None
    best_is_largest: bool
    one_seed: bool
    unadapted: str
    rival: str = ""
    """The best system without pairs, where pairs are what is varied."""
    passes_at: Size | None = None


def verdict_text(verdict: Verdict) -> str:
    """Return the verdict in at most three sentences, without its command."""
    if verdict.answer == "too little data":
        found, needed = verdict.sentences
        return f"Too little data to tell: test has {found} sentences, and needs {needed}."
    if verdict.answer == "no verdict":
        return (
            f"No verdict: fewer than two systems have a score by {verdict.scale.title} "
            "without having failed or collapsed."
        )
    if verdict.answer == "source":
        (name, score), (source, floor) = verdict.scores.items()
        return (
            f"No system beats {source}, the copied input, beyond the noise: {name} has "
            f"{verdict.scale.amount(score)} against {verdict.scale.figure(floor)}. Start from a "
            "backbone that already translates this pair, with --backbone hf:MODEL."
        )
    sentences = (_choice(verdict), _gains(verdict), _settling(verdict.rerun))
    return " ".join(filter(None, sentences))


def curve_text(curve: CurveAnswer) -> str:
    label, best, margin = curve.label, curve.best, curve.scale.stated_margin
    if curve.answer == "no gain":
        text = f"{label} scores no better than {curve.unadapted} at any size that was tried."
    elif curve.answer == "more helps":
        rising = ", and more may help" if curve.best_is_largest else ""
        text = f"{label} is best with {best}, and worse with less{rising}."
    elif curve.answer == "undecided":
        text = (
            f"How much {label} needs is undecided: it is best with {best}, and no smaller size is "
            f"shown to come within {margin} of that. More seeds would narrow the intervals."
        )
    elif curve.enough == best:
        text = f"{label} is best with the least that was tried, {best}."
    else:
        text = (
            f"{label} needs only {curve.enough}: the whole 95% interval lies within {margin} of "
            f"its best, at {best.lines:,}."
        )
    if curve.rival:
        when = f"from {curve.passes_at}" if curve.passes_at else "at no size that was tried"
        text += f" It is shown to pass {curve.rival}, the best system without pairs, {when}."
    if curve.one_seed:
        text += " This rests on one sample of the data: add seeds to draw others."
    return text


def _choice(verdict: Verdict) -> str:
    scale, leader, (first, *_) = verdict.scale, verdict.systems[0], verdict.rivals

    def reason(rival: Rival, doubt: Doubt) -> str:
        return _DOUBTS[doubt].format(
            leader=leader,
            rival=rival.name,
            lead=scale.amount(rival.lead),
            margin=scale.stated_margin,
            title=scale.title,
            others=" and ".join(rival.ahead_on),
        )

    disagreements = [reason(rival, "metrics") for rival in verdict.rivals if rival.ahead_on][:1]
    if first.doubt is None:
        lead = (
            f"It leads {first.name} by {scale.amount(first.lead)}, beyond the noise of the test "
            "set and of training"
        )
        return f"Use {leader}. {', though '.join([lead, *disagreements])}."
    reasons = list(dict.fromkeys([reason(first, first.doubt), *disagreements]))
    if cheapest := verdict.cheapest:
        times = f"{duration(cheapest.seconds)} against {duration(cheapest.next_seconds)}"
        which = "cheaper" if len(verdict.systems) == 2 else "cheapest"
        unit = "GPU" if cheapest.on_gpu else "processor"
        reasons.append(f"{cheapest.name} is {which} to train ({times} of {unit} time)")
    if verdict.answer in ("use", "either"):
        opening = f"Use {' or '.join(verdict.systems)}"
    elif len(verdict.systems) > 1:
        opening = f"Undecided among {len(verdict.systems)} systems"
    else:
        opening = "Undecided"
    return f"{opening}: {'; '.join(reasons)}."


def _gains(verdict: Verdict) -> str:
    if not verdict.unadapted:
        return ""
    if not verdict.gains:
        return f"No method scores better than {verdict.unadapted}."
    gains = [
        f"{verdict.scale.amount(gain, '+z')} for {name}" for name, gain in verdict.gains.items()
    ]
    text = f"The gain over {verdict.unadapted} is {' and '.join(gains)}"
    if verdict.out_losers:
        after = " and ".join(f"{bleu:.1f} for {name}" for name, bleu in verdict.out_losers.items())
        text += f", but the out domain is lost: from {verdict.out_before:.1f} BLEU to {after}"
    return f"{text}."


def _settling(rerun: Rerun | None) -> str:
    if rerun is None:
        return ""
    text = f"To settle it, repeat the run with the seeds {rerun.seeds}"
    if rerun.needs_sentences:
        text += ", and if that is not enough, begin a new run with more test sentences"
    return f"{text}."
