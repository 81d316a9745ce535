"""An export's folder is filled whole or not at all."""

import pytest

from damt_bench.base.errors import InputError
from damt_bench.results.new_folder import filling

WRITER = """
import sys, time
from pathlib import Path
from damt_bench.results.new_folder import filling
with filling(Path(sys.argv[1]), last="manifest") as staged:
    (staged / "half").write_text("written")
    time.sleep(600)
"""


def fill(folder):
    with filling(folder, last="manifest") as staged:
        (staged / "manifest").write_text("whole")


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_of_two_writers_one_is_refused_and_the_other_is_whole(tmp_path):
    with filling(tmp_path, last="manifest") as staged:
        (staged / "weights").write_text("first")
        with pytest.raises(InputError, match="Another command is writing"):
            fill(tmp_path)
    with pytest.raises(InputError, match="already holds something"):
        fill(tmp_path)
    assert names(tmp_path) == ["weights"]


def test_a_killed_writer_does_not_block_its_folder(start, tmp_path):
    writer = start("-c", WRITER, folder := tmp_path / "export")
    writer.reach(lambda: any(folder.rglob("half")))
    writer.kill()
    fill(folder)
    assert names(folder) == ["manifest"]


def test_a_full_disk_is_named_and_only_our_files_are_removed(tmp_path):
    def write():
        with filling(tmp_path, last="manifest") as staged:
            (staged / "weights").write_text("half")
            (tmp_path / "mine").write_text("put here meanwhile")
            raise RuntimeError("Error while serializing: No space left on device (os error 28)")

    with pytest.raises(InputError, match=r"No space left on device\. Free some space"):
        write()
    assert names(tmp_path) == ["mine"]
