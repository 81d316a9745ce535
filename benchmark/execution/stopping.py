"""Ending a worker process without losing its step's work."""

import os
import signal

from damt_bench.methods.engines.context import running_context


def stop() -> None:
    """Let a step that can save do so and raise `Stopped`. End any other at once."""
    context = running_context()
    if context is None or not context.saves_on_stop:
        os._exit(1)
    context.stop_requested.set()


def stop_on_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop())
