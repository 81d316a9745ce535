"""A process that builds the jobs on its standard input, and stops when that closes."""

import os
import pickle
import queue
import sys
import threading
from typing import Any

from damt_bench.execution.stopping import stop, stop_on_signals
from damt_bench.methods.engines.context import Stopped


def serve() -> None:
    stop_on_signals()
    # Keep the two pipes to ourselves: a step may read or print anything.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.path[:] = pickle.load(requests)
    from damt_bench.execution.job import run_job

    jobs = queue.SimpleQueue[Any]()

    def listen() -> None:
        try:
            while True:
                jobs.put(pickle.load(requests))
        except (EOFError, pickle.UnpicklingError):  # The parent is done, or dead.
            stop()
            jobs.put(None)

    threading.Thread(target=listen, daemon=True).start()
    try:
        while job := jobs.get():
            replies.write(pickle.dumps(run_job(job)))
    except (Stopped, BrokenPipeError):
        pass
    os._exit(0)


if __name__ == "__main__":
    serve()
