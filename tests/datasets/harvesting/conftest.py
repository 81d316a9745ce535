import tempfile

import pytest
from extras import import_extra
from translations import ToyEncoder

from damt_bench.datasets.harvesting import harvest
from damt_bench.datasets.harvesting.aligning.sentence_vectors import VectorSpool


@pytest.fixture
def spool():
    with tempfile.TemporaryFile() as file:
        yield VectorSpool(ToyEncoder(), file)


@pytest.fixture
def toy_encoder(monkeypatch):
    """The commands use it in place of a downloaded model."""
    import_extra("docx")
    monkeypatch.setattr(harvest, "PretrainedEncoder", ToyEncoder)
