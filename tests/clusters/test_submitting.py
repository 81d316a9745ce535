"""What `sbatch` is given. Scripts stand in for Slurm's commands."""

import os

from extras import import_extra

from damt_bench.execution.executors.cluster_options import SlurmOptions
from damt_bench.execution.executors.mailbox import Mailbox

OF_THE_USER = {"SLURM_CONF": "/etc/other.conf", "SBATCH_ACCOUNT": "mine"}
OF_A_JOB = {
    "SLURM_JOB_ID": "7",
    "SLURM_MEM_PER_CPU": "1",
    "SLURMD_NODENAME": "a",
    "SRUN_DEBUG": "3",
}


def test_a_job_inherits_nothing_of_the_job_that_submits_it(tmp_path, monkeypatch):
    import_extra("submitit")
    from damt_bench.execution.executors.slurm_cluster import Submitter

    for name in ("sbatch", "srun"):
        (tmp_path / name).write_text('#!/bin/sh\nenv > "$0.env"; echo Submitted batch job 8\n')
        (tmp_path / name).chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    for name, value in (OF_THE_USER | OF_A_JOB).items():
        monkeypatch.setenv(name, value)
    submitter = Submitter(SlurmOptions(cpus=1), None, "0", tmp_path / "logs")
    assert submitter.submit(Mailbox(tmp_path)) == "8"
    given = {line.partition("=")[0] for line in (tmp_path / "sbatch.env").read_text().splitlines()}
    assert given & {*OF_THE_USER, *OF_A_JOB} == set(OF_THE_USER)
    assert os.environ["SLURM_JOB_ID"] == "7"
