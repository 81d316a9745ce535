"""Requests to an OpenAI-compatible server: which key it is sent, and what is tried again.

OpenAI's own client is not used, since it sends its environment variables to any address.
"""

import math
import os
import random
import re
import threading
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from damt_bench.base.errors import InputError
from damt_bench.base.extras import require_extra
from damt_bench.methods.engines.chat.prompting_settings import KEY_VARIABLE

_OPENAI_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
# Gemini words its limit for each minute as OpenAI words a want of credit, so the code decides.
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|credit|balance|fund)|\bcredits?\b|budget[_ ](has been )?exceeded"
    r"|billing_(hard_limit|not_active)",
    re.IGNORECASE,
)
_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_ASKED_PAUSE = 0.5, 8.0, 120.0


class ServerError(Exception):
    """A request failed. The message says how, in the server's own words."""

    def __init__(self, message: str, status: int = 0, body: object = None) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status, or 0 if there was no reply."""
        self.body = str(body or "")
        self.lacks_credit = status == 402 or (
            400 <= status < 500 and bool(_NO_CREDIT.search(self.body))
        )

    @property
    def may_pass(self) -> bool:
        """Whether the same request may succeed after a pause."""
        is_busy = self.status in (0, 408, 409, 429) or self.status >= 500
        return is_busy and not self.lacks_credit


class Connection:
    """A client for one base address, which several threads may use."""

    def __init__(self, address: str, timeout: float, retries: int) -> None:
        require_extra("endpoint", "prompting.endpoint", "httpx2")
        import httpx2

        self._address, self._retries = urlsplit(address), retries
        self.stopping = threading.Event()
        """Once it is set, nothing is tried again."""
        # Text goes to the address that was named: no redirect or proxy takes it off the machine.
        is_here = self._address.hostname in ("localhost", "127.0.0.1", "::1")
        self._key = key_for(address)
        self._client = httpx2.Client(
            headers=headers_for(address),
            timeout=httpx2.Timeout(timeout, connect=min(timeout, 10)),
            limits=httpx2.Limits(max_connections=None),
            follow_redirects=False,
            trust_env=not is_here,
        )

    def close(self) -> None:
        self._client.close()

    def request(self, path: str, body: object = None) -> Any:
        """Return the JSON that the server replies, or else its text. A `body` is posted."""
        import httpx2

        address = self._address._replace(path=f"{self._address.path}/{path}").geturl()
        tries = 0
        while True:
            pause = min(_FIRST_PAUSE * 2**tries, _LONGEST_PAUSE) * random.uniform(0.75, 1)
            tries += 1
            try:
                reply = self._client.request("GET" if body is None else "POST", address, json=body)
            except httpx2.RequestError as cause:
                said = self.shown(f"{type(cause).__name__}: {cause}")
                error = ServerError(f"gave no answer in {tries} tries ({said})")
            else:
                content: Any = reply.text
                with suppress(ValueError):
                    content = reply.json()
                if (found := self._error_in(reply.status_code, content)) is None:
                    return content
                error = found
                with suppress(ValueError):
                    asked = float(reply.headers.get("Retry-After", ""))
                    pause = min(asked, _LONGEST_ASKED_PAUSE) if math.isfinite(asked) else pause
            if not error.may_pass or tries > self._retries or self.stopping.wait(pause):
                raise error

    def _error_in(self, status: int, content: Any) -> ServerError | None:
        """Return the error in a reply. A gateway may send one with HTTP 200."""
        if isinstance(content, list) and len(content) == 1:  # Gemini wraps its errors so.
            content = content[0]
        error = content.get("error") if isinstance(content, dict) else None
        if status < 300 and not error:
            return None
        message = f"answered HTTP {status}: {self.shown(error or content)}"
        if status < 300:
            code = str(error.get("code")) if isinstance(error, dict) else ""
            status = int(code) if re.fullmatch(r"[45]\d\d", code) else 400
        return ServerError(message, status, error or content)

    def without_key(self, text: str) -> str:
        """Hide the key, which a server may quote. One of a few letters may be an ordinary word."""
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    def shown(self, said: object) -> str:
        """Return what a server said as one short line of printable text."""
        message = (said.get("message") or said) if isinstance(said, dict) else said
        text = self.without_key(str(message))
        words = "".join(letter if letter.isprintable() else " " for letter in text).split()
        return " ".join(words)[:300].rstrip(".")


def key_for(address: str) -> str:
    """Return the key that this address may be sent, or an empty string."""
    own = _variable(KEY_VARIABLE)
    return own or (_variable("OPENAI_API_KEY") if _is_openai(address) else "")


def headers_for(address: str) -> dict[str, str]:
    """Return the headers that identify the user to this address."""
    key = key_for(address)
    # An address with a version is one of Azure's deployments.
    is_azure = "api-version=" in urlsplit(address).query
    headers = {"api-key": key} if is_azure else {"Authorization": key and f"Bearer {key}"}
    if _is_openai(address):
        headers |= {header: _variable(name) for header, name in _OPENAI_HEADERS.items()}
    return {header: value for header, value in headers.items() if value}


def _is_openai(address: str) -> bool:
    """Return whether the `OPENAI_*` variables are meant for this address."""
    parts, named = urlsplit(address), urlsplit(os.environ.get("OPENAI_BASE_URL", "").strip())
    if parts.scheme == "https" and f".{parts.hostname}".endswith(".api.openai.com"):
        return True
    here, there = ((url.scheme, url.netloc.lower(), url.path.rstrip("/")) for url in (parts, named))
    return here == there


def _variable(name: str) -> str:
    value = os.environ.get(name, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"{name} holds characters that no header may have. Set it again.")
    return value
