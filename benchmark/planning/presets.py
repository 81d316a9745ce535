"""Resolves settings from a preset, the backbone's defaults, and then the user's own values."""

import difflib
import functools
import tomllib
from collections.abc import Mapping
from importlib import resources
from typing import Any

from damt_bench.base.errors import InputError, unknown_name
from damt_bench.base.options import Precision, checked
from damt_bench.datasets.suites.fixture import FixtureSuite
from damt_bench.datasets.suites.suite import Suite
from damt_bench.methods.core.descriptions import described_methods
from damt_bench.methods.core.registry import family_of
from damt_bench.methods.core.run_settings import Settings
from damt_bench.planning.study import DATA_KEYS, Study, Tree, flattened, merged, nested

_PHASES = ("pretraining", "base", "adaptation")


@functools.cache
def _read_preset(name: str) -> Tree:
    presets = tomllib.loads((resources.files(__package__) / "presets.toml").read_text("utf-8"))
    if name not in presets:
        raise unknown_name("preset", name, presets)
    return dict(presets[name])


def default_backbone(preset: str, suite: Suite | None = None) -> str:
    """Return the backbone of a run that names none."""
    if isinstance(suite, FixtureSuite):  # No pretrained model knows its generated languages.
        return Settings().backbone
    return str(_read_preset(preset).get("backbone", Settings().backbone))


def resolve_settings(preset: str, *layers: Mapping[str, Any]) -> Settings:
    """Return the preset's settings, overridden by the backbone's and then by each layer's."""
    own = _read_preset(preset)
    backbones = [str(layer["backbone"]) for layer in (own, *layers) if "backbone" in layer]
    defaults = family_of(backbones[-1]).defaults(preset) if backbones else {}
    values = merged(_spread(own), _spread(defaults))
    # The user's `decoding` never reaches validation, so changing it retrains nothing.
    decoding = values.get("decoding", {})
    search = {key: decoding[key] for key in keys_of("validation") if key in decoding}
    values = merged({"validation": search}, values)
    for layer in layers:
        values = merged(values, _spread(layer))
    return _checked_settings(values)


def refuse_mistyped(study: Study) -> None:
    """Refuse what is wrong whatever the backbone, which is known before an engine is imported."""
    _read_preset(study.preset)
    values, methods = _spread(study.settings), described_methods()
    if isinstance(values.get("model"), Mapping):  # These two are checked against each other.
        values["model"] = {**values["model"], "width": 2, "heads": 1}
    _checked_settings(values)
    for name in (*study.methods, *study.options):
        if name not in methods:
            raise unknown_name("method", name, methods)
        valid = [f"{name}.{option}" for option in methods[name]["options"]]
        for option in study.options.get(name, {}):
            if f"{name}.{option}" not in valid:
                raise unknown_name("key", f"{name}.{option}", valid)


def _checked_settings(values: Mapping[str, Any]) -> Settings:
    for phase, _, key in (dotted.partition(".") for dotted in flattened(values)):
        if phase in _PHASES and key not in keys_of(phase) and (phases := _phases_with(key)):
            raise InputError(f"{phase}.{key} would have no effect. Set {phases[0]}.{key}.")
    return checked(Settings, values)


def with_precision(settings: Settings, precision: Precision) -> Settings:
    """Replace each `auto` by this precision, so that a step's key says what it really uses."""
    return settings.model_copy(
        update={
            name: section.model_copy(update={"precision": precision})
            for name, section in settings
            if getattr(section, "precision", None) == "auto"
        }
    )


def with_assignments(study: Study, assignments: Mapping[str, Any]) -> Study:
    """Return the study after `--set`. A key names a setting, or else a method and its option."""
    values, methods = study.model_dump(), described_methods()
    values["settings"] = _spread(study.settings)
    # `training.*` goes first, so that a key for one phase wins wherever it stands.
    for key in sorted(assignments, key=lambda key: not key.startswith("training.")):
        value = assignments[key]
        section, _, option = key.partition(".")
        if key in DATA_KEYS:
            values[key] = value
        elif section in (*Settings.model_fields, "training"):
            values["settings"] = merged(values["settings"], _spread(nested(key, value)))
        elif section in methods and option:
            values["options"] = merged(values["options"], nested(key, value))
            searched = (values["search"] or {}).get("methods", {})
            for spaces in (values["grid"], searched):
                spaces.get(section, {}).pop(option, None)
        else:
            raise _unknown_key(key)
    return checked(Study, values)


def keys_of(section: str) -> list[str]:
    """Return the keys of one section of the settings, such as `adaptation`."""
    return list(_class_of(section).model_fields)


def _class_of(section: str) -> Any:
    return Settings.model_fields[section].annotation


def _phases_with(key: str) -> list[str]:
    return [phase for phase in _PHASES if key in keys_of(phase)]


def _unknown_key(key: str) -> InputError:
    options = [
        f"{name}.{option}"
        for name, method in described_methods().items()
        for option in method["options"]
    ]
    keys = [*flattened(Settings().model_dump()), *options, *DATA_KEYS]
    same_ending = [known for known in keys if known.endswith(f".{key}")]
    similar = same_ending or difflib.get_close_matches(key, keys, n=1)
    hint = f" Did you mean {' or '.join(map(repr, similar))}?" if similar else ""
    sections = ", ".join([*Settings.model_fields, "training"])
    return InputError(
        f"Unknown key {key!r}.{hint} A key begins with a method's name, or with one of: {sections}."
    )


def _spread(layer: Mapping[str, Any]) -> Tree:
    """Hand each key under `training` to all the phases that have it."""
    rest = dict(layer)
    if "training" not in rest:
        return rest
    shared = rest.pop("training")
    checked(_class_of("adaptation"), shared, "training.")
    spread = {
        phase: {key: value for key, value in shared.items() if key in keys_of(phase)}
        for phase in _PHASES
    }
    return merged(spread, rest)
