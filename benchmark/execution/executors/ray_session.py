"""Joining a Ray cluster, or starting one that stays on this machine."""

import functools
import logging
import os
import signal
import site
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from damt_bench.base.errors import InputError

LOOPBACK = "127.0.0.1"
# Unless this is 0 when Ray is imported, it swaps a loopback address for the machine's own,
# which it finds by opening a socket towards a public one.
_MANY_MACHINES = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
_OBJECT_STORE_BYTES = 80 << 20  # About Ray's least. Values travel through the cache.


@contextmanager
def _environment(changes: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in changes}
    os.environ.update(changes)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def private_environment(home: Path) -> dict[str, str]:
    """Return variables under which a new Ray contacts nothing outside. `home` is for scratch."""
    # Even with statistics and dashboard off, Ray asks the clouds' metadata services where it is,
    # unless its home holds a cluster configuration.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        _MANY_MACHINES: "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",
    }


def is_connected() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


@functools.cache
def _home() -> tempfile.TemporaryDirectory[str]:
    """Return one home for the process, as Ray remembers the token that it has written there."""
    return tempfile.TemporaryDirectory(prefix="damt-bench-")


@contextmanager
def ray_session(address: str | None, cpus: int, gpus: int) -> Iterator[bool]:
    """Yield whether it has started a Ray of its own, with these cores and GPUs."""
    # Ray reports a lost node on standard output, which is for results.
    with redirect_stdout(sys.stderr), ExitStack() as stack:
        if is_connected():
            yield False
        elif address:
            _join(address, stack)
            yield False
        else:
            with _environment(private_environment(Path(_home().name))):
                _start(cpus, gpus, stack)
            yield True


def _start(cpus: int, gpus: int, stack: ExitStack) -> None:
    from ray._private import ray_constants

    if ray_constants.ENABLE_RAY_CLUSTER:
        raise InputError(
            "Ray was imported before damt-bench could confine it to this machine. "
            "Call ray.init() yourself first, or do not import it."
        )
    try:
        _connect(
            stack,
            address="local",
            _node_ip_address=LOOPBACK,
            include_dashboard=False,
            num_cpus=cpus,
            num_gpus=gpus,
            resources={"TPU": 0},  # A TPU, if found, would be looked up in a metadata service.
            object_store_memory=_OBJECT_STORE_BYTES,
        )
    except Exception as error:  # Ray raises the bare class.
        raise InputError(
            f"Ray did not start: {str(error).rstrip('.')}. On a busy machine, try again or use "
            "--executor local."
        ) from None


def _join(address: str, stack: ExitStack) -> None:
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        if port.isdigit():  # Ray itself would retry for minutes.
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        _connect(stack, address=address)
    except Exception as error:
        raise InputError(
            f"Cannot join the Ray cluster at {address}: {str(error).rstrip('.')}. Give the "
            "address that `ray start --head` printed, and run this on a node of that cluster."
        ) from None


def _connect(stack: ExitStack, **settings: Any) -> None:
    import ray

    stack.callback(ray.shutdown)
    handler = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(logging_level=logging.ERROR, log_to_driver=False, **settings)
    finally:  # Ray's own handler exits without letting steps save.
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
