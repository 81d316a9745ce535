"""Resolving settings: a preset, the backbone's defaults, the study, flags, then a variant's own."""

import tomllib
from collections.abc import Mapping
from importlib import resources
from typing import Any

from damt_bench.base.errors import InputError, unknown_name
from damt_bench.base.options import Precision, checked
from damt_bench.methods.core.registry import all_methods, family_of
from damt_bench.methods.core.run_settings import Settings
from damt_bench.methods.engines.neural.neural_settings import TrainingSettings
from damt_bench.planning.study import Study, Tree, flattened, merged, nested

_PHASES = ("pretraining", "base", "adaptation")
_STUDY_KEYS = ("extra_mono", "selection_pool", "in_pairs")


def _read_preset(name: str) -> tuple[Tree, dict[str, Tree]]:
    """Its settings, and its options for each method."""
    presets = tomllib.loads((resources.files(__package__) / "presets.toml").read_text("utf-8"))
    if name not in presets:
        raise unknown_name("preset", name, presets)
    options = presets[name].pop("options", {})
    return presets[name], options


def with_preset_options(study: Study) -> Study:
    """The options that were tuned for the preset's own model, where the study is silent."""
    if resolve_settings(study.preset, study.settings).backbone != Settings().backbone:
        return study
    tuned = {
        name: {key: value for key, value in options.items() if key not in study.grid.get(name, {})}
        for name, options in _read_preset(study.preset)[1].items()
    }
    return study.model_copy(update={"options": merged(tuned, study.options)})


def resolve_settings(preset: str, *layers: Mapping[str, Any]) -> Settings:
    own, _ = _read_preset(preset)
    values: Tree = {}
    named = [str(layer["backbone"]) for layer in layers if "backbone" in layer]
    defaults = family_of(named[-1]).defaults(preset) if named else {}
    for layer in (own, defaults, *layers):
        values = merged(values, _spread(layer))
    return checked(Settings, values)


def with_precision(settings: Settings, precision: Precision) -> Settings:
    """With this in the place of each `auto`, so that a step's key says what it really uses."""
    parts = {name: getattr(settings, name) for name in (*_PHASES, "decoding")}
    return settings.model_copy(
        update={
            name: part.model_copy(update={"precision": precision})
            for name, part in parts.items()
            if part.precision == "auto"
        }
    )


def with_assignments(study: Study, assignments: Mapping[str, Any]) -> Study:
    """The study after `--set`. A key names a setting, or a method and one of its options."""
    values, methods = study.model_dump(), all_methods()
    values["settings"] = _spread(study.settings)
    # `training.*` goes first, so that a key for one phase wins wherever it stands.
    for key, value in sorted(assignments.items(), key=lambda a: not a[0].startswith("training.")):
        section = key.partition(".")[0]
        if key in _STUDY_KEYS:
            values[key] = value
        elif section in (*Settings.model_fields, "training") and not _is_option(key):
            values["settings"] = merged(values["settings"], _spread(nested(key, value)))
        elif section in methods and section != key:
            values["options"] = merged(values["options"], nested(key, value))
            searched = (values["search"] or {}).get("methods", {})
            for spaces in (values["grid"], searched):
                spaces.get(section, {}).pop(key.partition(".")[2], None)
        else:
            raise _unknown_key(key)
    return checked(Study, values)


def _is_option(key: str) -> bool:
    """A plugin may be older than a group of settings with its name, such as `prompting`."""
    name, _, option = key.partition(".")
    return name in all_methods() and option in all_methods()[name].Options.model_fields


def _unknown_key(key: str) -> InputError:
    options = [f"{n}.{o}" for n, kind in all_methods().items() for o in kind.Options.model_fields]
    keys = [*flattened(Settings().model_dump()), *options, *_STUDY_KEYS]
    hint = str(unknown_name("key", key, keys)).partition("Valid:")[0]
    if same_ending := [known for known in keys if known.endswith(f".{key}")]:
        hint = f"Unknown key {key!r}. Did you mean {' or '.join(map(repr, same_ending))}? "
    sections = ", ".join([*Settings.model_fields, "training"])
    return InputError(f"{hint}A key begins with a method's name, or with one of: {sections}.")


def _spread(layer: Mapping[str, Any]) -> Tree:
    """`training` stands for all three phases."""
    rest = dict(layer)
    if "training" not in rest:
        return rest
    shared = rest.pop("training")
    checked(TrainingSettings, shared, "training.")
    return merged(dict.fromkeys(_PHASES, shared), rest)
