"""A real Slurm of one node, in a network namespace that has nothing but loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
import toy_run
from processes import programs, wait_until
from small_runs import products

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
EnforcePartLimits=ALL
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
MessageTimeout=100
KillWait=120
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 Gres=gpu:1
PartitionName=usual Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2
"""
# The second address makes the C library believe that IPv4 is configured.
DAEMONS = """
import os, signal, subprocess, time

subprocess.run("ip link set lo up && ip address add 127.0.0.2/8 dev lo", shell=True, check=True)
files = [f"--{name}-file={os.getcwd()}/munge.{name}" for name in ("key", "pid", "seed")]
subprocess.Popen(["munged", "--foreground", "--force", f"--socket={os.getcwd()}/munge", *files])
while not os.path.exists("munge"):
    time.sleep(0.05)
daemons = [subprocess.Popen([name, "-D"]) for name in ("slurmctld", "slurmd")]
print("started", flush=True)
os.wait()
"""


class Slurm:
    def __init__(self, daemons, folder):
        self.prefix = ["nsenter", f"--target={daemons.process.pid}", "--net"]
        self.environment = {"SLURM_CONF": str(folder / "slurm.conf")}

    def __call__(self, *command):
        environment = {**os.environ, **self.environment}
        command = [*self.prefix, *command]
        return subprocess.run(command, env=environment, capture_output=True, text=True).stdout

    def start(self, start, *arguments, **environment):
        return start(*arguments, prefix=self.prefix, environment=self.environment | environment)


@pytest.fixture(scope="module")
def running_slurm():
    needed = ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter")
    if os.geteuid() or not all(map(shutil.which, needed)):
        give_up = pytest.fail if os.getenv("DAMT_BENCH_SLURM") else pytest.skip
        give_up(f"needs root, and {', '.join(needed)}")
    with tempfile.TemporaryDirectory(dir="/tmp") as name, programs(folder := Path(name)) as start:
        host = socket.gethostname().partition(".")[0]
        (folder / "slurm.conf").write_text(CONFIGURATION.format(host=host, folder=folder))
        (folder / "gres.conf").write_text("Name=gpu File=/dev/zero\n")  # A GPU in name only.
        (folder / "munge.key").write_bytes(os.urandom(64))
        (folder / "munge.key").chmod(0o600)
        settings = {"SLURM_CONF": folder / "slurm.conf"}
        daemons = start("-c", DAEMONS, prefix=["unshare", "--net"], environment=settings)
        daemons.reach(lambda: "started" in daemons.out)
        slurm = Slurm(daemons, folder)
        daemons.reach(lambda: slurm("sinfo", "-h", "-o", "%t").strip() == "idle")
        yield slurm


@pytest.fixture
def slurm(running_slurm):
    yield running_slurm
    running_slurm("scancel", "--me")
    wait_until(lambda: not running_slurm("squeue", "-h"))


def held_run(slurm, start, notes, root, **options):
    notes.hold("count").touch()
    program = slurm.start(start, *toy_run.arguments(root, executor="slurm", options=options))
    program.reach(lambda: notes.names("held"))
    return program, notes.entries("held")[0]["job"]


def test_a_pre_empted_step_saves_and_is_queued_again(slurm, start, notes, tmp_path):
    program, job = held_run(slurm, start, notes, tmp_path, time="1:30:00", cpus=2)
    assert slurm("squeue", "-h", "-j", job, "-o", "%P %l %C").split() == ["usual", "1:30:00", "2"]
    slurm("sbatch", "-p", "urgent", "--gres=gpu:1", "-c", "8", "-o", "/dev/null", "--wrap=true")
    program.reach(lambda: notes.names("saved"))
    notes.hold("count").unlink()
    assert program.finish() == 0, program.err
    assert json.loads(program.out) == toy_run.VALUE
    assert f"count: Slurm job {job} was pre-empted. It is queued again." in program.err
    assert notes.names("resumed") == ["count"]
    assert {entry["name"] for entry in notes.entries("begun") if entry["gpus"]} == {"count"}
    assert len({entry["job"] for entry in notes.entries("begun")}) < len(notes.names("begun"))


def test_a_step_outlasts_its_jobs_time_limit(slurm, start, notes, tmp_path):
    program, job = held_run(slurm, start, notes, tmp_path, gpus=0)
    slurm("scontrol", "update", f"JobId={job}", "EndTime=now+2")
    program.reach(lambda: notes.names("saved"))
    notes.hold("count").unlink()
    assert program.finish() == 0, program.err
    assert f"count: Slurm job {job} reached its time limit." in program.err
    assert notes.names("resumed") == ["count"]


def test_ctrl_c_cancels_the_jobs_which_save(slurm, start, notes, tmp_path):
    program, _ = held_run(slurm, start, notes, tmp_path, gpus=0)
    os.killpg(program.process.pid, signal.SIGINT)
    assert program.finish() == 130, program.err
    wait_until(lambda: not slurm("squeue", "-h"))
    assert notes.names("saved") == ["count"]


def test_a_job_cancelled_by_hand_is_not_queued_again(slurm, start, notes, tmp_path):
    program, job = held_run(slurm, start, notes, tmp_path, gpus=0)
    slurm("scancel", job)
    program.finish()
    assert f"Slurm job {job} was cancelled" in program.out


@pytest.mark.parametrize(
    ("options", "message"),
    [({"partition": "usaul"}, "of: usual, urgent"), ({"cpus": 99}, "Slurm refused a job")],
)
def test_what_slurm_cannot_give_is_named(slurm, start, tmp_path, options, message):
    program = slurm.start(start, *toy_run.arguments(tmp_path, executor="slurm", options=options))
    assert program.finish() != 0
    assert "InputError" in program.err.splitlines()[-1]
    assert message in program.err


def test_results_equal_the_local_executors(slurm, start, tmp_path, study):
    arguments, local = study
    where = ["--executor=slurm", "--executor-option=gpus=0", "--jobs=1"]
    program = slurm.start(start, *arguments, *where, DAMT_BENCH_CACHE=tmp_path / "cache")
    assert program.finish() == 0, program.err
    assert products(tmp_path / "run") == local
