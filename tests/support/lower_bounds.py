"""Install the oldest version of each dependency that pyproject.toml allows, for `tox -e oldest`."""

import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

# The others need later versions of some of the plain install's packages.
EXTRAS = ("dali", "parquet")


def oldest():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    extras = [each for extra in EXTRAS for each in project["optional-dependencies"][extra]]
    for requirement in map(Requirement, [*project["dependencies"], *extras]):
        if requirement.marker is None or requirement.marker.evaluate():
            (bound,) = (it.version for it in requirement.specifier if it.operator in (">=", "=="))
            yield f"{requirement.name}=={bound}"


if __name__ == "__main__":
    subprocess.run([sys.executable, "-m", "pip", "install", "--no-compile", *oldest()], check=True)
