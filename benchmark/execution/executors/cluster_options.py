"""The settings of the cluster executors."""

import os
import re
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field, PositiveInt

from damt_bench.base.options import Options


def _like(pattern: str, example: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"it should be like {example}")
        return value

    return AfterValidator(check)


_Name = Annotated[str, _like(r"[^\s\"'\\#]+", "a name, without spaces or quotes")]


class RayOptions(Options):
    address: Annotated[str, _like(r"auto|(ray://)?[^\s/]+:\d{1,5}", "HOST:PORT or auto")] | None = (
        None
    )
    cpus: PositiveInt = 1
    """For each step."""
    gpus: Annotated[float, Field(ge=0, le=1)] | None = None
    """For each neural step. Default: 1 if the cluster has any."""

    @property
    def cluster(self) -> str | None:
        """The address to join, or None for a Ray of our own."""
        address = self.address or os.environ.get("RAY_ADDRESS") or "local"
        return None if address == "local" else address


class SlurmOptions(Options):
    """What is left out is left to the cluster's defaults."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    partition: _Name | None = None
    cpu_partition: _Name | None = None
    """For the steps that ask for no GPU. Default: `partition`."""
    time: Annotated[str, _like(r"(\d+-)?\d+(:\d+){0,2}", "90, 4:00:00 or 2-0")] | None = None
    """For each Slurm job. A training that outlasts it carries on in the next."""
    gpus: Annotated[str, _like(r"0|([\w.-]+:)?1", "0, 1 or a100:1")] | None = None
    """For each neural step. Default: 1 if the partition has any."""
    cpus: PositiveInt | None = None
    """For each Slurm job. Default: 4, or as many as the smallest node has."""
    memory: Annotated[str, _like(r"\d+[KMGT]?", "32G")] | None = None
    account: _Name | None = None
    qos: _Name | None = None
    constraint: _Name | None = None
