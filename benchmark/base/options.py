"""The base of all settings, and their checking."""

import typing
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from damt_bench.base.errors import InputError, unknown_name

Precision = Literal["auto", "fp32", "bf16"]
SearchPrecision = Literal[Precision, "int8"]
"""Only CTranslate2 has int8. To torch it means fp32."""


class Options(BaseModel):
    """Typed settings that cannot change, and that refuse an unknown key."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )


Checked = TypeVar("Checked", bound=BaseModel)


def checked(kind: type[Checked], values: Mapping[str, Any], prefix: str = "") -> Checked:
    """Build settings, or say which key is wrong and what it may be."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problems = error.errors()
        problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
        place = problem["loc"]
        key = prefix + ".".join(map(str, place))
        if problem["type"] == "extra_forbidden":
            section = key.removesuffix(str(place[-1]))
            valid = [section + name for name in _section(kind, place[:-1]).model_fields]
            raise unknown_name("key", key, valid) from None
        if problem["type"] == "missing":
            raise InputError(f"{key} is missing. Give it a value.") from None
        message = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"{key.rstrip('.')} cannot be {problem['input']!r}: {message}.") from None


def _section(kind: type[BaseModel], place: Sequence[str | int]) -> type[BaseModel]:
    for name in place:
        if isinstance(name, str):
            annotation = kind.model_fields[name].annotation
            kind = next(
                choice
                for choice in (annotation, *typing.get_args(annotation))
                if isinstance(choice, type) and issubclass(choice, BaseModel)
            )
    return kind
