"""A model behind an OpenAI-compatible server."""

import functools
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from damt_bench.base.context import StepError, step_context
from damt_bench.base.errors import InputError
from damt_bench.base.extras import require_extra
from damt_bench.methods.engines.chat.answer_store import Answer, Keep
from damt_bench.methods.engines.chat.chat_model import ChatModel
from damt_bench.methods.engines.chat.connection import Connection, ServerError
from damt_bench.methods.engines.chat.prompting_settings import KEY_VARIABLE, PromptingSettings
from damt_bench.methods.engines.chat.prompts import Prompt

_REFUSALS = (400, 413, 422)  # These may concern one prompt: it is too long, say, or was filtered.
_REFUSALS_BEFORE_STOPPING = 20
_TRIES_FOR_A_WHOLE_ANSWER = 3
_THINKING_TOKENS = 4096
# Any other finish reason, such as `abort` or `content_filter`, means that the answer broke off.
_FINISHED = ("", "stop", "stop_sequence", "eos", "eos_token", "end_turn", "complete")
_CUT = ("length", "model_length", "max_tokens")
_UNKEYED = {"key": False}


@dataclass(frozen=True)
class Endpoint(ChatModel):
    """A served model. A step that uses it fails unless every prompt gets a whole answer."""

    address: str
    model: str
    max_tokens: int | None
    concurrency: int = field(metadata=_UNKEYED)
    timeout: float = field(metadata=_UNKEYED)
    retries: int = field(metadata=_UNKEYED)
    max_refused: int = 0
    store_identifier: str = ""
    """It is part of each step's key, so that no step outlives the answers that it was made of."""

    is_remote = True

    @classmethod
    def of(cls, settings: PromptingSettings) -> Self:
        """Return the endpoint that the settings name."""
        assert settings.endpoint
        require_extra("endpoint", "prompting.endpoint", "httpx2")
        endpoint = cls(
            settings.endpoint,
            settings.model or _only_model(settings.endpoint),
            settings.max_tokens,
            settings.concurrency,
            settings.timeout,
            settings.retries,
            settings.max_refused or 0,
        )
        return replace(endpoint, store_identifier=endpoint._store.identifier())

    def __str__(self) -> str:
        return f"{self.model} at {self.address}"

    def identity(self) -> str:
        return json.dumps([self.address, self.model, self.max_tokens])

    def ask(self, prompts: dict[str, Prompt], keep: Keep) -> None:
        _announce(self.address)
        context = step_context()
        context.device = "endpoint"
        connection = Connection(self.address, self.timeout, self.retries)
        session, pool = _Session(self, connection), ThreadPoolExecutor(self.concurrency)
        refusals: dict[str, ServerError] = {}

        def ask_one(key: str) -> None:
            try:
                keep(key, session.answer(prompts[key]))
            except ServerError as error:
                if error.status not in _REFUSALS or error.lacks_credit:
                    raise
                refusals[key] = error

        try:
            for request in as_completed([pool.submit(ask_one, key) for key in prompts]):
                request.result()
                if len(refusals) >= self.max_refused + _REFUSALS_BEFORE_STOPPING:
                    break
        except ServerError as error:
            raise self._failure(f"{error}. {_cure(error)}") from None
        finally:
            connection.stopping.set()
            # What is under way is paid for, and so is waited for.
            pool.shutdown(cancel_futures=True)
            connection.close()
        if "temperature" in session.rejected:
            context.warn(f"{self.model} takes no temperature of 0, so its answers are samples.")
        if refusals:
            first = next(key for key in prompts if key in refusals)
            said = (
                f"gave no whole answer to {len(refusals):,} prompts. To the first, for "
                f"{prompts[first].sentence[:60]!r}, it {refusals[first]}."
            )
            if len(refusals) > self.max_refused:
                raise self._failure(
                    f"{said} If it will always refuse a few lines, --set prompting.max_refused=N "
                    "lets so many stay blank."
                )
            context.warn(f"The endpoint {said}")

    def _failure(self, what: str) -> StepError:
        return StepError(
            f"{self.address} {what.strip()} Its whole answers are stored, and the same command "
            "asks for the rest."
        )

    def save(self, folder: Path) -> None:
        described = asdict(replace(self, store_identifier=""))
        (folder / "endpoint.json").write_text(json.dumps(described, indent=2), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / "endpoint.json").read_bytes()))


class _Session:
    """The requests for one text, and what they have shown about the model."""

    def __init__(self, endpoint: Endpoint, connection: Connection) -> None:
        self._endpoint, self._connection = endpoint, connection
        self.rejected: set[str] = set()
        """The parameters that the model does not take, as many reasoning models do not."""
        self._thinks = False

    def answer(self, prompt: Prompt) -> Answer:
        """Return a whole answer. One that is cut at our own limit is given room to think."""
        if self._endpoint.max_tokens:
            return self._whole_answer(prompt, self._endpoint.max_tokens)
        # A vocabulary may take several tokens for each letter of a script that it hardly knows.
        limit = 64 + 2 * len(prompt.sentence.encode())
        if self._thinks:
            return self._whole_answer(prompt, limit + _THINKING_TOKENS)
        short = self._whole_answer(prompt, limit)
        if not short.cut or "max_tokens" in self.rejected:
            return short
        long = self._whole_answer(prompt, limit + _THINKING_TOKENS)
        self._thinks |= not long.cut
        return long._replace(tokens=short.tokens + long.tokens)

    def _whole_answer(self, prompt: Prompt, limit: int) -> Answer:
        for _ in range(_TRIES_FOR_A_WHOLE_ANSWER - 1):
            with suppress(_BadAnswerError):
                return self._read(self._completion(prompt, limit))
        return self._read(self._completion(prompt, limit))

    def _completion(self, prompt: Prompt, limit: int) -> Any:
        """Return the server's reply. A parameter that its refusal names is left out."""
        left_out = set(self.rejected)
        while True:
            wanted = {"temperature": 0, "max_tokens": limit}
            if "max_tokens" in left_out and self._endpoint.max_tokens:
                wanted["max_completion_tokens"] = limit
            sent = {name: value for name, value in wanted.items() if name not in left_out}
            body = {"model": self._endpoint.model, "messages": prompt.messages(), **sent}
            try:
                completion = self._connection.request("chat/completions", body)
            except ServerError as error:
                named = {name for name in sent if name in error.body.lower()}
                if error.status not in _REFUSALS or not named:
                    raise
                # A server may list its other parameters too, and this one matters most.
                left_out |= named - {"temperature"} or named
            else:
                # Only now is it sure: a refusal may have quoted a sentence about temperature.
                self.rejected |= left_out
                return completion

    def _read(self, completion: Any) -> Answer:
        shown = self._connection.shown
        try:
            choice, usage = completion["choices"][0], completion.get("usage") or {}
            message = choice["message"]
            content = message.get("content") or ""
            if isinstance(content, list):  # The other chunks are thoughts.
                content = "".join(chunk["text"] for chunk in content if chunk["type"] == "text")
            text = self._connection.without_key(content).encode(errors="replace").decode()
            tokens = (usage.get("prompt_tokens") or 0) + (usage.get("completion_tokens") or 0)
        except (LookupError, TypeError, AttributeError):
            problem = f"does not answer with a chat completion, but with: {shown(completion)}"
            raise _BadAnswerError(problem, 404) from None
        reason = str(choice.get("finish_reason") or "").lower()
        if said := choice.get("error") or message.get("refusal"):
            raise _BadAnswerError(f"answered: {shown(said)}", 400, said)
        if reason not in (*_FINISHED, *_CUT):
            raise _BadAnswerError(f"broke off its answer, for the reason {shown(reason)!r}", 400)
        return Answer(text, tokens, reason in _CUT)


class _BadAnswerError(ServerError):
    """A request succeeded, but its reply holds no whole answer."""


def _cure(error: ServerError) -> str:
    if error.lacks_credit:
        return "Add credit to the account."
    if error.status in (401, 403):
        return f"Put the endpoint's key into {KEY_VARIABLE}."
    if error.status == 404:
        return "Check prompting.model, and prompting.endpoint, which mostly ends in /v1."
    return "Lower prompting.concurrency, or wait." if error.status == 429 else ""


@functools.cache
def _only_model(address: str) -> str:
    """Return the name of the one model that a server offers."""
    if deployment := re.search(r"/openai/deployments/([^/?]+)", address):  # Azure's
        return deployment[1]
    cure = "Check prompting.endpoint, or name the model with --set prompting.model=NAME."
    with closing(Connection(address, timeout=20, retries=2)) as connection:
        try:
            listed = connection.request("models")
            models = sorted(str(model["id"]) for model in listed["data"])
        except ServerError as error:
            if error.status in (404, 405, 501):
                return "default"  # It keeps no list, and so has no choice to offer.
            raise InputError(
                f"{address} {error}, when asked for its models. {_cure(error) or cure}"
            ) from None
        except (LookupError, TypeError):
            raise InputError(
                f"{address} does not answer with a list of models, but with: "
                f"{connection.shown(listed)}. {cure}"
            ) from None
    if len(models) != 1:
        raise InputError(
            f"{address} has {len(models)} models. Name one with --set prompting.model=NAME: "
            f"{', '.join(models[:20])}."
        )
    return models[0]


@functools.cache
def _announce(address: str) -> None:
    print(f"Sending text to {address}.", file=sys.stderr)
