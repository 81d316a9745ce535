"""Ray on this machine. Every process runs under the settings that confine it to loopback."""

import ipaddress
import json
import os
import signal
import socket
import tempfile
from pathlib import Path

import psutil
import pytest
import toy_run
from processes import kill_all, programs, wait_until
from small_runs import products

from damt_bench.base.errors import InputError
from damt_bench.execution.executors.ray_session import private_environment, ray_session

CLUSTER = """
import json, signal
from ray.cluster_utils import Cluster

node = dict(node_ip_address="127.0.0.1", resources={"TPU": 0}, object_store_memory=80 << 20)
node |= dict(no_monitor=True, include_log_monitor=False)
cluster = Cluster()
cluster.add_node(num_cpus=0, num_gpus=0, include_dashboard=False, **node)
workers = [cluster.add_node(num_cpus=1, num_gpus=1, **node) for _ in range(2)]
raylets = [worker.all_processes["raylet"][0].process.pid for worker in workers]
print("READY", json.dumps([cluster.address, raylets]), flush=True)
signal.pause()
"""
# Ray's own limits are too short for a loaded machine.
PATIENCE = {
    "RAY_agent_register_timeout_ms": "300000",
    "RAY_worker_register_timeout_seconds": "300",
    "RAY_DASHBOARD_STARTUP_TIMEOUT_S": "300",
}


@pytest.fixture(scope="module", autouse=True)
def home():
    """Ray's files stay out of the user's folders. Its sockets need a short path."""
    if [name for name, state in psutil.net_if_stats().items() if state.isup] != ["lo"]:
        pytest.fail("Ray looks for clouds' metadata services. Run this through `tox -e clusters`.")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", folder)
        patch.setenv("RAY_TMPDIR", folder)
        patch.delenv("RAY_ADDRESS", raising=False)
        for name, value in PATIENCE.items():
            patch.setenv(name, value)
        yield Path(folder)


@pytest.fixture(scope="module")
def private(home):
    (home / "private").mkdir()
    return private_environment(home / "private")


@pytest.fixture(scope="module")
def cluster(home, private):
    """A head and two workers, each with a GPU in name only."""
    with programs(home) as start:
        program = start("-c", CLUSTER, environment=private)
        program.reach(lambda: "]]" in program.out)
        assert_on_loopback(program.family())
        yield json.loads(program.out.partition("READY")[2])


def assert_on_loopback(processes):
    ends = [
        ipaddress.ip_address(end.ip)
        for process in processes
        for connection in process.net_connections()
        for end in (connection.laddr, connection.raddr)
        if end
    ]
    assert ends
    assert all((getattr(ip, "ipv4_mapped", None) or ip).is_loopback for ip in ends)


def test_a_ray_of_its_own_stays_private_and_saves_on_ctrl_c(start, notes, tmp_path, home):
    notes.hold("count").touch()
    program = start(*toy_run.arguments(tmp_path, executor="ray", jobs=1))
    program.reach(lambda: notes.names("held"))
    assert_on_loopback(program.family())
    assert psutil.Process(notes.entries("held")[0]["pid"]).environ()["HOME"] == str(home)
    os.killpg(program.process.pid, signal.SIGINT)
    assert program.finish() == 130, program.err
    assert notes.names("saved") == ["count"]
    wait_until(lambda: not program.family())


def test_an_address_with_no_cluster_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        with (
            pytest.raises(InputError, match=f"Cannot join the Ray cluster at {address}"),
            ray_session(address, cpus=1, gpus=0),
        ):
            pass


def test_results_equal_the_local_executors(start, tmp_path, study, cluster, private):
    arguments, local = study
    where = [
        "--executor=ray",
        f"--executor-option=address={cluster[0]}",
        "--executor-option=gpus=0",
    ]
    program = start(*arguments, *where, environment={**private, "DAMT_BENCH_CACHE": tmp_path})
    assert program.finish() == 0, program.err
    assert products(tmp_path / "run") == local


def test_a_run_outlives_one_of_two_workers(start, notes, tmp_path, cluster, private):
    address, raylets = cluster
    notes.hold("count").touch()
    settings = {"executor": "ray", "options": {"address": address}}
    program = start(*toy_run.arguments(tmp_path, **settings), environment=private)
    program.reach(lambda: notes.names("held"))
    builder = psutil.Process(notes.entries("held")[0]["pid"])
    (raylet,) = (parent for parent in builder.parents() if parent.pid in raylets)
    kill_all([raylet, *raylet.children(recursive=True)])
    notes.hold("count").unlink()
    assert program.finish() == 0, program.err
    assert json.loads(program.out) == toy_run.VALUE
    assert "count: Ray lost its worker" in program.err
    assert notes.names("begun").count("count") == 2
    assert {entry["name"] for entry in notes.entries("begun") if entry["gpus"]} == {"count"}
