"""Prepared data that is damaged is prepared again."""

import pytest
from sample_data import DE_EN, pairs, write_split

from damt_bench.datasets.preparation import prepared_store as storage
from damt_bench.datasets.suites.opening import open_suite
from damt_bench.planning.subsets import subsets

DAMAGE = {
    "cut": lambda path: path.write_bytes(path.read_bytes()[:30]),
    "changed": lambda path: path.write_bytes(path.read_bytes().replace(b"e", b"f", 1)),
    "missing": lambda path: path.unlink(),
}


@pytest.fixture
def prepare(tmp_path):
    for domain in ("news", "med"):
        write_split(tmp_path / "de-en" / domain, "train", pairs(40, domain))

    def prepare():
        task = open_suite(str(tmp_path), tmp_path / ".c").task(DE_EN, "news", "med")
        (small,) = subsets(task, "out-parallel", [9], tmp_path / ".c" / "subsets").values()
        read = (task.in_parallel, task.in_mono_target, task.in_test.pairs, small.out_parallel)
        return task, [list(each) for each in read]

    return prepare


@pytest.mark.parametrize("damage", DAMAGE)
def test_any_damaged_file_is_made_again_and_named(prepare, tmp_path, capsys, damage):
    whole = prepare()
    files = {p: p.read_bytes() for p in (tmp_path / ".c").glob("*/*") if p.suffix != ".lock"}
    assert {path.suffix for path in files} == {".json", ".npy", ".txt"}
    for path, content in files.items():
        if not content:
            continue
        capsys.readouterr()
        DAMAGE[damage](path)
        assert prepare() == whole
        said = capsys.readouterr().err
        # Without its record, data has simply not been prepared.
        assert said.count(f"{path} is damaged") == ((damage, path.suffix) != ("missing", ".json"))
        assert path.read_bytes() == content


def test_a_large_file_is_hashed_again_only_once_it_is_touched(prepare, monkeypatch, capsys):
    monkeypatch.setattr(storage, "_REHASH_BELOW_BYTES", 0)
    whole = prepare()
    prepare()
    with monkeypatch.context() as patch:
        patch.delattr(storage, "file_digest")
        assert prepare() == whole
    DAMAGE["cut"](whole[0].in_parallel.source.path)
    assert prepare() == whole
    assert capsys.readouterr().err.count("is damaged") == 1
