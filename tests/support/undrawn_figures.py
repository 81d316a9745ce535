import pytest

from damt_bench.analysis import publishing


@pytest.fixture(scope="module", autouse=True)
def no_figures():
    """Drawing takes a fifth of a small run. The tests of the reports have the figures."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            publishing, "_pictures", lambda frames: {str(it.name): [] for it in frames.tasks}
        )
        yield
