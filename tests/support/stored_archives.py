"""Unpacking the archives in `tests/stored`."""

import tarfile
from pathlib import Path


def unpacked(name, folder):
    with tarfile.open(Path(__file__).parents[1] / "stored" / f"{name}.tar.xz") as archive:
        for member in archive:
            if member.isfile() or member.islnk():
                (path := folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(archive.extractfile(member).read())
    return folder
