import pytest
import toy_run
from toy_steps import count, piece

from damt_bench.base.corpus import Text
from damt_bench.base.options import Options
from damt_bench.execution.reporting import Reporter
from damt_bench.execution.step_store import StepStore, Timing
from damt_bench.execution.timings import Timings, total_seconds
from damt_bench.methods.core.step import Given, Step, ancestry


class Training(Options):
    updates: int
    width: int = 8


def test_a_training_is_scaled_by_its_updates_without_its_overheads(tmp_path, monkeypatch):
    now = [0.0]
    monkeypatch.setattr("damt_bench.execution.reporting.time.monotonic", lambda: now[0])
    reporter = Reporter(StepStore(tmp_path), "key")
    reporter.begin()
    now[0] += 5  # Reading the data.
    for update in range(1, 11):
        now[0] += 2 + 30 * (update == 10)  # The last one evaluates.
        reporter.progress(update, 10)

    def training(**settings):
        return Step(count, (Training(**settings),), seed=settings["updates"])

    Timings(tmp_path, "here").remember(training(updates=10), reporter.timing())
    assert Timings(tmp_path, "here").estimate(training(updates=1000)) == 5 + 2000 + 30
    assert Timings(tmp_path, "here").estimate(training(updates=10, width=16)) is None
    assert Timings(tmp_path, "there").estimate(training(updates=10)) is None


@pytest.mark.parametrize(
    ("cap", "lines", "updates"), [(2000, 10, 30), (2000, 40, 120), (100, 40, 100)]
)
def test_a_training_ends_with_its_epochs_or_at_its_cap(tmp_path, cap, lines, updates):
    def training(cap, lines):
        return Step(piece, (Training(updates=cap), Given(Text.write("x" * lines, "en", tmp_path))))

    timings = Timings(tmp_path, "here")
    probe = Timing(seconds=10, done=5, seconds_each=2, updates_by_epochs=30)
    timings.remember(training(5, 10), probe)
    assert timings.estimate(training(cap, lines)) == 2 * updates


def test_other_steps_are_scaled_by_their_lines(tmp_path):
    def reading(lines):
        return Step(piece, ("read", Given(Text.write("x" * lines, "en", tmp_path))))

    timings = Timings(tmp_path, "here")
    timings.remember(reading(10), Timing(seconds=3))
    assert timings.estimate(reading(40)) == 12


@pytest.mark.parametrize(("slots", "seconds"), [(1, 25), (2, 16)])
def test_the_total_allows_for_steps_side_by_side(slots, seconds):
    each = {"root": 1, "count": 10, "side": 5, "left": 4, "right": 4, "top": 1}
    steps = ancestry([toy_run.graph()])
    found = total_seconds(steps, {step.key: each[step.label] for step in steps}, slots)
    assert found == seconds
