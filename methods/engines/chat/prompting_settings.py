"""Where the prompting methods find a model, when the run's backbone is none."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field, PositiveInt, field_validator

from damt_bench.base.options import Options

KEY_VARIABLE = "OPENAI_API_KEY"


class PromptingSettings(Options):
    endpoint: str | None = None
    """The base address of an OpenAI-compatible server, as in http://localhost:8080/v1."""
    model: str | None = None
    """By default, the only one that the server lists."""
    max_tokens: PositiveInt | None = None
    """Of an answer. By default it follows from the sentence's length."""
    # These change no answer, and so are none of a run's terms.
    concurrency: Annotated[int, Field(ge=1, le=256, exclude=True)] = 8
    timeout: Annotated[float, Field(gt=0, exclude=True)] = 120.0
    retries: Annotated[int, Field(ge=0, le=100, exclude=True)] = 8

    @field_validator("endpoint")
    @classmethod
    def _is_base_address(cls, endpoint: str | None) -> str | None:
        if endpoint is None:
            return None
        parts = urlsplit(endpoint.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("give an address such as http://localhost:8080/v1")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError(f"the address is stored, so put any key into {KEY_VARIABLE} instead")
        return parts.geturl().rstrip("/").removesuffix("/chat/completions")
