"""Opening a checkpoint's files with transformers, quietly and with clear errors."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from damt_bench.base.errors import InputError
from damt_bench.base.extras import require_extra
from damt_bench.base.models.checkpoint import read_object

_VOCABULARIES = ("tokenizer.json", "*.model", "*.spm", "vocab.txt", "merges.txt")


def open_tokeniser(folder: Path) -> Any:
    """Return the folder's tokeniser, as transformers opens it."""
    # Without its files, transformers makes up an empty one.
    if not any(path for pattern in _VOCABULARIES for path in folder.glob(pattern)):
        raise InputError(f"{folder} has no tokeniser. Write it there with save_pretrained.")
    with reading(folder) as transformers:
        tokeniser = transformers.AutoTokenizer.from_pretrained(
            folder, trust_remote_code=False, local_files_only=True
        )
    # A model that reads images too may keep its template where only its processor looks.
    if not tokeniser.chat_template and (path := folder / "chat_template.json").is_file():
        tokeniser.chat_template = read_object(path).get("chat_template")
    return tokeniser


def open_saved_tokeniser(folder: Path) -> Any:
    """Open a tokeniser that we saved, by its own class, since `AutoTokenizer` imports torch."""
    name = read_object(folder / "tokenizer_config.json")["tokenizer_class"]
    with reading(folder) as transformers:
        kind = getattr(transformers, name)
        if not issubclass(kind, transformers.PreTrainedTokenizerBase):
            raise TypeError(f"{name} is no tokeniser")
        return kind.from_pretrained(folder, trust_remote_code=False, local_files_only=True)


@contextlib.contextmanager
def reading(folder: Path) -> Iterator[Any]:
    """Give the transformers module, and turn whatever it raises into an error about the folder."""
    require_extra("hf", "This model", "transformers")
    import transformers

    try:
        with quiet():
            yield transformers
    except Exception as error:  # A bad file may raise anything.
        raise InputError(
            f"transformers cannot open {folder} ({type(error).__name__}: {error}). "
            "Get the checkpoint again."
        ) from error


def _is_news(record: logging.LogRecord) -> bool:
    """Return False for the warning that transformers gives about every T5 that is not tied."""
    return "we will NOT tie them" not in record.getMessage()


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Hide the progress bars of transformers, which would break into ours at every step."""
    from transformers.utils.logging import set_tqdm_hook

    logger = logging.getLogger("transformers.modeling_utils")
    logger.addFilter(_is_news)
    previous = set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    try:
        yield
    finally:
        set_tqdm_hook(previous)
        logger.removeFilter(_is_news)
