"""What harvesting needs beyond the plain install."""

from importlib.util import find_spec

from damt_bench.base.errors import InputError

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_MIN_SCORE = 0.5

_ALIGNING = ("sentence_transformers", "docx", "pdfminer", "w3lib")
_MODULES = {"align": _ALIGNING, "crawl": (*_ALIGNING, "scrapy", "protego", "trafilatura")}


def require(extra: str) -> None:
    if missing := [module for module in _MODULES[extra] if not find_spec(module)]:
        raise InputError(
            f"This needs the extra {extra}, of which {', '.join(missing)} cannot be found. "
            f'In the clone, run: pip install ".[{extra}]"'
        )
