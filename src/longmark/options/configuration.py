"""All the options of a study, from keywords and from study.toml."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.options.study import StudyOptions, TrainingOptions

FORMAT_VERSION = 1
INPUTS = ("data", "genotypes")
_GROUPS = (ReadOptions, TrainingOptions, StudyOptions)


@dataclass(frozen=True)
class Configuration:
    """`checksums` are those that a study file recorded for its inputs."""

    data: Any
    genotypes: Any
    reading: ReadOptions
    training: TrainingOptions
    study: StudyOptions
    checksums: dict[str, str]

    @property
    def options(self) -> dict[str, Any]:
        """Every option that has a value."""
        every = vars(self.reading) | vars(self.training) | vars(self.study)
        return {name: value for name, value in every.items() if value is not None}


def configure(config: str | os.PathLike[str] | None, **given: Any) -> Configuration:
    """The options in a study file, if there is one, overridden by those given that are not None."""
    stored = {} if config is None else _read_study_file(Path(config))
    checksums = stored.pop("record", {}).get("sha256", {})
    chosen = stored | {name: _plain(name, value) for name, value in given.items() if value is not None}
    if chosen.get("data") is None or (isinstance(chosen["data"], list | tuple) and not chosen["data"]):
        raise InputError("No data was given. Name a table or a folder, or a --config file that does.")
    known = [*INPUTS, *(field.name for group in _GROUPS for field in fields(group))]
    for name in chosen.keys() - known:
        advice = "".join(f" Did you mean {match}?" for match in get_close_matches(name, known, 1))
        raise InputError(f"{f'{config}: ' if name in stored else ''}{name} is not an option.{advice}")
    groups: list[Any] = [
        group(**{f.name: chosen[f.name] for f in fields(group) if f.name in chosen}) for group in _GROUPS
    ]
    return Configuration(chosen["data"], chosen.get("genotypes"), groups[0], groups[1], groups[2], checksums)


def _plain(name: str, value: Any) -> Any:
    """Options are stored as TOML and JSON, so lists of names become text, and so do paths."""
    if name in ("methods", "task") and isinstance(value, list | tuple):
        return ",".join(map(str, value))
    if name in ("atlas", "variants") and isinstance(value, str | os.PathLike) and os.path.isfile(value):  # noqa: PTH113
        return str(Path(value).resolve())
    if name == "atlas":
        return str(value)
    return value.item() if name not in INPUTS and getattr(value, "ndim", None) == 0 else value


def _read_study_file(path: Path) -> dict[str, Any]:
    try:
        stored = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f'{path} is not a TOML file ({error}). Write options as in: task = "AD:CN"') from error
    stored = {name.replace("-", "_"): value for name, value in stored.items()}
    version = stored.pop("format_version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}; this longmark reads {FORMAT_VERSION}. Upgrade longmark."
        )
    record = stored.get("record", {})
    if not isinstance(record, Mapping) or not isinstance(record.get("sha256", {}), Mapping):
        raise InputError(f"{path}: the [record] table is damaged. Delete it.")
    for name, value in stored.items():
        if name in INPUTS:  # relative to the file, wherever the command runs
            stored[name] = [path.parent / str(item) for item in (value if isinstance(value, list) else [value])]
        elif name in ("atlas", "variants") and os.path.isfile(path.parent / str(value)):  # noqa: PTH113
            stored[name] = path.parent / value
    return {name: _plain(name, value) for name, value in stored.items()}
