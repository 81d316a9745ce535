import tempfile
from collections import Counter

import pytest
from extras import import_extra
from translations import ToyEncoder

from damt_bench.datasets.harvesting import harvest
from damt_bench.datasets.harvesting.aligning.sentence_vectors import VectorSpool
from damt_bench.datasets.harvesting.documents import read_paragraphs


@pytest.fixture
def spool():
    with tempfile.TemporaryFile() as file:
        yield VectorSpool(ToyEncoder(), file)


@pytest.fixture
def toy_encoder(monkeypatch):
    """The commands use it in place of a downloaded model."""
    import_extra("selectolax")
    monkeypatch.setattr(harvest, "PretrainedEncoder", ToyEncoder)


@pytest.fixture
def read(tmp_path):
    """Return a function from a file's ending and content to its paragraphs and dropped counts."""
    for module in ("mammoth", "pypdfium2", "selectolax", "w3lib", "wordfreq"):
        import_extra(module)

    def read_file(ending, content, encoding=None):
        path, dropped = tmp_path / f"a.{ending}", Counter()
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_paragraphs(path, encoding, dropped), +dropped

    return read_file
