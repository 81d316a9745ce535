"""What a process of ours sets before it imports anything heavy."""

import atexit
import gc
import os

_ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000


def prepare_process() -> None:
    # Threads that spin while idle make a busy machine crawl. This is read when torch loads.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    # Imports make a million objects that never die. By default, the collector walks them again
    # and again, and once more at the exit, which together is a third of a short command.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
