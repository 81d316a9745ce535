"""`data import` and `data inspect` on text that is not what it claims to be."""

from itertools import pairwise

import pytest
from sample_data import write_split

from damt_bench.testing import fixture_task


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def rows():
    return list(fixture_task().out_parallel)[:600]


def shifted(rows):
    return [(one[0], other[1]) for one, other in pairwise(rows)]


def add(cli, *arguments):
    return cli("data", "import", *arguments, "--pair", "de-en", "--domain", "d", "--to", "s")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(shifted, "are shifted"), (lambda rows: [(de, de) for de, _ in rows], "the same text")],
)
def test_a_clear_fault_is_refused_until_it_is_forced(cli, tmp_path, rows, spoil, cause):
    write_split(tmp_path / "in", "good", rows)
    write_split(tmp_path / "in", "bad", spoil(rows))
    refused = add(cli, "in")
    assert (refused.code, (tmp_path / "s").exists()) == (2, False)
    assert all(part in refused.err for part in ("in/bad.de", cause, "--force"))
    forced = add(cli, "in", "--force")
    assert (forced.code, cause in forced.err, "good" in forced.err) == (0, True, False)
    for path in ("in", "s"):
        seen = cli("data", "inspect", path, "--pair", "en-de")
        assert (seen.code, cause in seen.err) == (0, True)
    assert "As an out domain: not as it is" in cli("data", "inspect", "in", "--pair", "de-en").out


def test_many_small_files_are_judged_together(cli, tmp_path, rows):
    for start in range(0, 600, 10):
        write_split(tmp_path / "good", f"part{start:03}", rows[start : start + 10])
        write_split(tmp_path / "bad", f"part{start:03}", shifted(rows)[start : start + 10])
    assert "Judged with 59 other small inputs. The sides are shifted" in add(cli, "bad").err
    assert add(cli, "good").err == ""


def test_tokenised_text_is_imported_with_a_warning(cli, tmp_path, rows):
    outcome = add(cli, *write_split(tmp_path, "a", [(f"{de}.", f"{en} .") for de, en in rows]))
    assert outcome.code == 0
    assert "The en text seems tokenised" in outcome.err
    assert "The de text" not in outcome.err
