"""Fetching a checkpoint from the Hugging Face Hub, file by file, as `from_pretrained` does.

Nothing is listed, since many mirrors cannot list. Offline, the Hub's cache answers.
"""

import contextlib
import functools
import json
import sys
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.base.files import write_file

_WHOLE, _INDEX = "model.safetensors", "model.safetensors.index.json"
_SMALL_FILES = (
    "generation_config.json",
    "tokenizer_config.json",
    "tokenizer.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "vocab.json",
    "target_vocab.json",
    "merges.txt",
    "source.spm",
    "target.spm",
    "spiece.model",
    "sentencepiece.bpe.model",
    "tokenizer.model",
)
_CONVERTER = "SFconvertbot"  # Hugging Face's own account, which transformers trusts too.


@functools.cache
def fetch_config(name: str) -> Path:
    """The folder of this revision in the Hub's cache, with its config.json, or its adapter's."""
    from huggingface_hub import hf_hub_download

    repository, _, revision = name.partition("@")
    errors = []
    for file in ("config.json", "adapter_config.json"):
        try:
            return Path(hf_hub_download(repository, file, revision=revision or None)).parent
        except (OSError, ValueError) as error:
            errors.append(error)
    raise InputError(
        f"{name} is no folder here, and the Hugging Face Hub did not give it. Check the name, "
        f"or copy the model to a folder and name that. The cause: {_cause(errors[0])}"
    )


@functools.cache
def fetch_checkpoint(name: str) -> Path:
    """The folder has no weights if the Hub says that the model has no safetensors."""
    folder, repository = fetch_config(name), name.partition("@")[0]
    failure = None
    try:
        found = _fetch_weights(repository, folder.name)
    except OSError as error:
        found, failure = False, error
    if not found and "@" not in name and (converted := _conversion(name)):
        print(f"{name} has no safetensors, so {name}@{converted} is used.", file=sys.stderr)
        return fetch_checkpoint(f"{name}@{converted}")
    if failure:
        raise InputError(
            f"The Hugging Face Hub did not give the safetensors of {name}. Try again, or copy the "
            f"model to a folder and name that. The cause: {_cause(failure)}"
        )
    for file in _SMALL_FILES:
        # Offline, a file that was never asked for is one that the model did without.
        with contextlib.suppress(OSError):
            _fetch(repository, folder.name, file)
    return folder


def _fetch_weights(repository: str, commit: str) -> bool:
    if _fetch(repository, commit, _WHOLE):
        return True
    if not (index := _fetch(repository, commit, _INDEX)):
        return False
    shards = set(json.loads(index.read_bytes())["weight_map"].values())
    return all(_fetch(repository, commit, it) for it in shards if it.endswith(".safetensors"))


def _fetch(repository: str, commit: str, file: str) -> Path | None:
    """None if the Hub says, or once said, that there is no such file."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    if cached := try_to_load_from_cache(repository, file, revision=commit):
        return Path(cached) if isinstance(cached, str) else None
    try:
        return Path(hf_hub_download(repository, file, revision=commit))
    except RemoteEntryNotFoundError:
        return None


def _conversion(name: str) -> str | None:
    """Many older models have their safetensors only in a pull request from the Hub's converter."""
    from huggingface_hub import HfApi, cached_assets_path

    remembered = cached_assets_path("damt-bench", name) / "conversion"
    try:
        proposals = HfApi().get_repo_discussions(
            name, author=_CONVERTER, discussion_type="pull_request", discussion_status="open"
        )
        newest = max((p.num for p in proposals if p.author == _CONVERTER), default=None)
    except Exception:  # Offline, the client raises its HTTP library's errors, which vary.
        newest = None
    if newest:
        write_file(remembered, f"refs/pr/{newest}")
    return remembered.read_text("utf-8") if remembered.is_file() else None


def _cause(error: Exception) -> str:
    return " ".join(str(error).split("\n")[:3]).strip()
