"""Fetching a checkpoint from the Hugging Face Hub, file by file, as `from_pretrained` does.

Nothing is listed, since many mirrors cannot list. Offline, the Hub's cache answers.
"""

import functools
import json
import sys
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.base.files import digest_of, write_file

_WHOLE, _INDEX = "model.safetensors", "model.safetensors.index.json"
_SMALL_FILES = (
    "generation_config.json",
    "tokenizer_config.json",
    "tokenizer.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "chat_template.json",
    "vocab.json",
    "vocab.txt",
    "target_vocab.json",
    "merges.txt",
    "source.spm",
    "target.spm",
    "spiece.model",
    "sentencepiece.bpe.model",
    "tokenizer.model",
)
FETCHED = ("config.json", *_SMALL_FILES, _INDEX, "model*.safetensors")
"""Other programs share the Hub's cache, and may add further files to a revision's folder."""
_CONVERTER = "SFconvertbot"  # It is Hugging Face's own account, which transformers trusts too.


@functools.cache
def fetch_config(name: str) -> Path:
    """Return the revision's folder in the Hub's cache, with its own or its adapter's config."""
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
    """Return the folder with all the files. It has no weights if the Hub has no safetensors."""
    from huggingface_hub import constants

    folder, repository = fetch_config(name), name.partition("@")[0]
    # The weights come last, so that offline they show that no other file is missing.
    for file in _SMALL_FILES:
        _fetch(repository, folder.name, file)
    if _fetch_weights(repository, folder.name):
        return folder
    if "@" not in name and (converted := _conversion(name, folder.name)):
        print(f"{name} has no safetensors, so {name}@{converted} is used.", file=sys.stderr)
        return fetch_checkpoint(f"{name}@{converted}")
    if constants.HF_HUB_OFFLINE:
        raise InputError(
            f"The cache has no safetensors of {name}. Run the command once without HF_HUB_OFFLINE."
        )
    return folder


def _fetch_weights(repository: str, commit: str) -> bool:
    if _fetch(repository, commit, _WHOLE):
        return True
    if not (index := _fetch(repository, commit, _INDEX)):
        return False
    files = set(json.loads(index.read_bytes())["weight_map"].values())
    shards = sorted(file for file in files if file.endswith(".safetensors"))
    return all(_fetch(repository, commit, shard) for shard in shards)


def _fetch(repository: str, commit: str, file: str) -> Path | None:
    """Return a file, or None if the Hub says, or once said, that there is no such file."""
    from huggingface_hub import (
        cached_assets_path,
        constants,
        hf_hub_download,
        try_to_load_from_cache,
    )

    cached = try_to_load_from_cache(repository, file, revision=commit)
    if cached or constants.HF_HUB_OFFLINE:
        return Path(cached) if isinstance(cached, str) else None
    # The client remembers a missing file only by the Hub's error code, which mirrors do not send.
    asked = digest_of([constants.ENDPOINT, commit, file])[:32]
    if (absent := cached_assets_path("damt-bench", repository) / f"absent-{asked}").exists():
        return None
    try:
        return Path(hf_hub_download(repository, file, revision=commit))
    except Exception as error:  # The client may raise its HTTP library's errors, which vary.
        cause = error.__cause__ if not hasattr(error, "response") and error.__cause__ else error
        if getattr(getattr(cause, "response", None), "status_code", None) == 404:
            absent.touch()
            return None
        raise InputError(
            f"The Hugging Face Hub did not give {file} of {repository}, nor say that there is "
            "none. Try again. If this command has run before, HF_HUB_OFFLINE=1 uses the cache. "
            f"The cause: {_cause(cause)}"
        ) from None


def _conversion(name: str, commit: str) -> str | None:
    """Return the pull request in which the Hub converted this commit to safetensors, if any."""
    from huggingface_hub import HfApi, cached_assets_path

    remembered = cached_assets_path("damt-bench", name) / f"conversion-{commit}"
    if remembered.is_file():
        return remembered.read_text("utf-8")
    api = HfApi()
    try:
        proposals = api.get_repo_discussions(
            name, author=_CONVERTER, discussion_type="pull_request", discussion_status="open"
        )
        numbers = sorted(found.num for found in proposals if found.author == _CONVERTER)
        for number in reversed(numbers):
            _, parent, *_ = api.list_repo_commits(name, revision=f"refs/pr/{number}")
            if parent.commit_id == commit:
                write_file(remembered, f"refs/pr/{number}")
                return f"refs/pr/{number}"
    except Exception:  # Many mirrors cannot list, and offline nothing can.
        return None
    if numbers:
        raise InputError(
            f"{name} has no safetensors, and the Hub's conversion is of an older commit, whose "
            f"weights may differ. To use that older model, name {name}@refs/pr/{numbers[-1]}. "
            "Otherwise load the model in transformers, if you trust it, write it and its "
            "tokeniser to a folder with save_pretrained, and name that folder."
        )
    return None


def _cause(error: BaseException) -> str:
    return " ".join(str(error).split("\n")[:3]).strip()
