"""Where the prompting methods find a model, when the run's backbone is not one."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from damt_bench.base.options import Options

KEY_VARIABLE = "DAMT_BENCH_API_KEY"


class PromptingSettings(Options):
    endpoint: str | None = None
    """The base address of an OpenAI-compatible server, as in http://localhost:8080/v1."""
    model: str | None = None
    """The server's name for the model. By default it is the only one that the server lists."""
    max_tokens: PositiveInt | None = None
    """The most tokens of an answer. By default it follows from the sentence's length."""
    max_refused: NonNegativeInt | None = None
    """How many lines of a text may stay blank because the server refuses them. By default none."""
    # These change no answer, so runs that differ in them are comparable.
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
        is_azures_query = re.fullmatch(r"api-version=[\w.-]+", parts.query)
        if "@" in parts.netloc or parts.fragment or (parts.query and not is_azures_query):
            raise ValueError(f"the address is stored, so put any key into {KEY_VARIABLE} instead")
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        if not path and not parts.query and parts.hostname.endswith(".azure.com"):
            path = "/openai/v1"  # Azure's portal shows the address without it.
        return parts._replace(path=path).geturl()
