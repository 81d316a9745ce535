"""A model behind an OpenAI-compatible server."""

import functools
import importlib.util
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

from damt_bench.base.context import StepError, step_context
from damt_bench.base.errors import InputError
from damt_bench.methods.engines.chat.answer_store import Answer, Keep
from damt_bench.methods.engines.chat.chat_model import ChatModel
from damt_bench.methods.engines.chat.prompting_settings import KEY_VARIABLE, PromptingSettings
from damt_bench.methods.engines.chat.prompts import Prompt

if TYPE_CHECKING:
    import openai

_REFUSALS = (400, 413, 422)  # Of one prompt: it is too long, say, or was filtered.
_MOST_REFUSALS_AT_FIRST = 20
_MALFORMED_TRIES = 3
_UNKEYED = {"key": False}


class _RefusedError(Exception):
    pass


@dataclass(frozen=True)
class Endpoint(ChatModel):
    address: str
    model: str
    max_tokens: int | None
    concurrency: int = field(metadata=_UNKEYED)
    timeout: float = field(metadata=_UNKEYED)
    retries: int = field(metadata=_UNKEYED)

    is_remote = True

    @classmethod
    def of(cls, settings: PromptingSettings) -> Self:
        assert settings.endpoint
        _require_client()
        model = settings.model or _only_model(settings.endpoint)
        patience = settings.concurrency, settings.timeout, settings.retries
        return cls(settings.endpoint, model, settings.max_tokens, *patience)

    def __str__(self) -> str:
        return f"{self.model} at {self.address}"

    def identity(self) -> str:
        return json.dumps([self.address, self.model, self.max_tokens])

    def limit(self, prompt: Prompt) -> int:
        # A vocabulary may take several tokens for each letter of a script that it hardly knows.
        return self.max_tokens or 64 + 2 * len(prompt.sentence.encode())

    def ask(self, prompts: dict[str, Prompt], keep: Keep) -> None:
        _require_client()
        _announce(self.address)
        step_context().device = "endpoint"
        refusals, rejected = list[str](), set[str]()
        client = _client(self.address, self.timeout, self.retries)
        pool = ThreadPoolExecutor(self.concurrency)

        def ask_one(key: str) -> None:
            keep(key, self._answer(client, prompts[key], rejected))

        try:
            for request in as_completed([pool.submit(ask_one, key) for key in prompts]):
                try:
                    request.result()
                except _RefusedError as refusal:
                    refusals.append(str(refusal))
                if not self._store and len(refusals) >= min(len(prompts), _MOST_REFUSALS_AT_FIRST):
                    raise self._failure(f"refuses every request ({refusals[0]})")
        finally:
            # What is under way is paid for, and so is waited for.
            pool.shutdown(cancel_futures=True)
            client.close()
        if refusals:
            step_context().warn(f"The endpoint refused a prompt: {min(refusals)}")

    def _answer(self, client: "openai.OpenAI", prompt: Prompt, rejected: set[str]) -> Answer:
        """`rejected` gathers the parameters that this model takes none of, as reasoning ones do."""
        import openai

        malformed = 0
        while malformed < _MALFORMED_TRIES:
            sent: dict[str, Any] = {"temperature": 0, "max_tokens": self.limit(prompt)}
            if "max_tokens" in rejected and self.max_tokens:
                sent["max_completion_tokens"] = self.max_tokens
            sent = {name: value for name, value in sent.items() if name not in rejected}
            request: dict[str, Any] = {"model": self.model, "messages": prompt.messages(), **sent}
            try:
                return _read(client.chat.completions.create(**request))
            except openai.APIStatusError as error:
                cause = f"HTTP {error.status_code}: {_shown(error.body or error.message)}"
                if error.status_code == 400 and error.param in sent:
                    rejected.add(error.param)
                elif error.status_code in _REFUSALS:
                    raise _RefusedError(cause) from None
                else:
                    raise self._failure(f"answered {cause}", error.status_code) from None
            except openai.APIConnectionError as error:
                tries = self.retries + 1
                raise self._failure(f"gave no answer in {tries} tries ({_shown(error)})") from None
            except (ValueError, LookupError, TypeError, AttributeError):
                malformed += 1
        raise self._failure("does not answer with chat completions", 404)

    def _failure(self, what: str, status: int = 0) -> StepError:
        cure = {
            **dict.fromkeys((401, 403), f"Put your key into {KEY_VARIABLE}. "),
            404: "Check prompting.model, and prompting.endpoint, which mostly ends in /v1. ",
            429: "Lower prompting.concurrency, or wait. ",
        }.get(status, "")
        return StepError(
            f"{self.address} {what}. {cure}Its answers so far are stored, and the same command "
            "carries on from there."
        )

    def save(self, folder: Path) -> None:
        described = {it.name: getattr(self, it.name) for it in fields(self)}
        (folder / "endpoint.json").write_text(json.dumps(described, indent=2), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / "endpoint.json").read_bytes()))


def _read(completion: Any) -> Answer:
    choice, usage = completion.choices[0], completion.usage
    text = _without_key(choice.message.content or "").encode(errors="replace").decode()
    tokens = (usage.prompt_tokens or 0) + (usage.completion_tokens or 0) if usage else 0
    return Answer(text, tokens, choice.finish_reason == "length")


def _require_client() -> None:
    if importlib.util.find_spec("openai") is None:
        raise InputError('prompting.endpoint needs the openai package: pip install ".[endpoint]"')


def _client(address: str, timeout: float, retries: int) -> "openai.OpenAI":
    import openai

    if not (_key().isascii() and _key().isprintable()):
        raise InputError(f"{KEY_VARIABLE} holds characters that no key has. Set it again.")
    # Text goes to the address that was named: no redirect takes it on, nor a proxy off the machine.
    is_here = urlsplit(address).hostname in ("localhost", "127.0.0.1", "::1")
    return openai.OpenAI(
        base_url=address,
        api_key=_key() or "none",
        timeout=timeout,
        max_retries=retries,
        http_client=openai.DefaultHttpxClient(follow_redirects=False, trust_env=not is_here),
    )


@functools.cache
def _only_model(address: str) -> str:
    import openai

    cure = "Check prompting.endpoint, or name the model with --set prompting.model=NAME."
    try:
        with _client(address, timeout=20, retries=2) as client:
            models = sorted(model.id for model in client.models.list())
    except openai.APIError as error:
        if getattr(error, "status_code", 0) in (404, 405, 501):
            return "default"  # It keeps no list, and so has no choice to offer.
        if getattr(error, "status_code", 0) in (401, 403):
            cure = f"Put your key into {KEY_VARIABLE}."
        raise InputError(f"{address} does not list its models ({_shown(error)}). {cure}") from None
    except (ValueError, TypeError, AttributeError):
        raise InputError(f"{address} does not answer with a list of models. {cure}") from None
    if len(models) != 1:
        raise InputError(
            f"{address} has {len(models)} models. Name one with --set prompting.model=NAME: "
            f"{', '.join(models[:20])}."
        )
    return str(models[0])


@functools.cache
def _announce(address: str) -> None:
    print(f"Sending text to {address}.", file=sys.stderr)


def _key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()


def _without_key(text: str) -> str:
    """A server may quote the key. One of a few letters is a dummy, and may be a word."""
    return text.replace(_key(), "[key]") if len(_key()) >= 8 else text


def _shown(said: object) -> str:
    message = said.get("message", said) if isinstance(said, dict) else said
    return " ".join(_without_key(str(message)).split())[:300].rstrip(".")
