"""Ending a process without losing its step's work."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from damt_bench.base.context import Stopped, running_context

SECONDS_TO_SAVE = 120
_SIGNALS = (signal.SIGINT, signal.SIGTERM)

stop_asked = threading.Event()
"""It is set in a worker that must take no further job, even if its step went on to finish."""


def _ask_step_to_save() -> bool:
    context = running_context()
    if context is None or not context.saves_on_stop:
        return False
    context.stop_requested.set()
    return True


def end_worker() -> NoReturn:
    """Exit at once, along with any programs that a step has started."""
    if os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGTERM)
    os._exit(1)


def stop_worker() -> None:
    """Let a step that can save do so and raise `Stopped`. End any other at once."""
    if not stop_asked.is_set():
        stop_asked.set()
        if not _ask_step_to_save():
            end_worker()


def stop_worker_on_signals() -> None:
    # Some Slurm clusters announce pre-emption with SIGUSR2.
    for number in (*_SIGNALS, signal.SIGUSR2):
        signal.signal(number, lambda *_: stop_worker())


@contextmanager
def interruptible() -> Iterator[None]:
    """Make Ctrl-C and SIGTERM raise KeyboardInterrupt, once a step in this process has saved."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        context = running_context()
        if (context and context.stop_requested.is_set()) or not _ask_step_to_save():
            raise KeyboardInterrupt

    previous = {number: signal.signal(number, interrupt) for number in _SIGNALS}
    try:
        yield
    except Stopped:
        raise KeyboardInterrupt from None
    except RuntimeError as error:
        # A second signal can land while `threading` takes a lock back, which it then lacks.
        if isinstance(error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
