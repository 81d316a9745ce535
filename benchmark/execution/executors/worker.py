"""A process that builds the jobs on its standard input, and stops when that closes."""

import contextlib
import os
import pickle
import queue
import sys
import threading
from typing import Any

from damt_bench.base.context import Stopped
from damt_bench.base.startup import prepare_process
from damt_bench.execution.stopping import (
    end_worker,
    stop_asked,
    stop_worker,
    stop_worker_on_signals,
)


def serve() -> None:
    prepare_process()
    stop_worker_on_signals()
    # Keep the two pipes to ourselves: a step may read or print anything.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    received = queue.SimpleQueue[Any]()

    def listen() -> None:
        try:
            while True:
                received.put(pickle.load(requests))
        except (EOFError, pickle.UnpicklingError):  # The parent is done, or dead.
            stop_worker()

    threading.Thread(target=listen, daemon=True).start()
    sys.path[:] = received.get()
    from damt_bench.execution.job import attempt_job

    with contextlib.suppress(Stopped, BrokenPipeError):
        while not stop_asked.is_set():
            replies.write(pickle.dumps(attempt_job(*pickle.loads(received.get()))))
    end_worker()


if __name__ == "__main__":
    serve()
