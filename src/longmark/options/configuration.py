"""All the options of a study, from keywords and from study.toml."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longmark.errors import InputError
from longmark.options.keywords import names_of, refuse_unknown
from longmark.options.reading import ReadOptions, join_names, with_modalities
from longmark.options.study import StudyOptions, TrainingOptions

FORMAT_VERSION = 2  # version 1 has fewer options, and means the same by them
FILE_OPTIONS = ("atlas", "variants")
INPUTS = ("data", "genotypes", "test", "test_genotypes")
# Options are stored as TOML and JSON, so a list of names becomes text, as its option reads it.
_JOINED: dict[str, Callable[[Iterable[str]], str]] = {
    "methods": ",".join,
    "task": ",".join,
    "reference": "+".join,
    "among": join_names,
    "subgroups": join_names,
}
_GROUPS = (ReadOptions, TrainingOptions, StudyOptions)


@dataclass(frozen=True)
class Configuration:
    """The inputs and options of a command.

    Attributes
    ----------
    checksums : those that a study file recorded for its inputs.
    estimators : the methods that are a name, a representation and an estimator, which no file can hold.
    not_given : what the study file's study had in memory, and has not been given again.
    """

    data: Any
    genotypes: Any
    test: Any
    test_genotypes: Any
    reading: ReadOptions
    training: TrainingOptions
    study: StudyOptions
    checksums: dict[Path, str]
    estimators: list[tuple[str, str, Any]]
    not_given: list[str]

    @property
    def options(self) -> dict[str, Any]:
        """Every option that has a value."""
        every = vars(self.reading) | vars(self.training) | vars(self.study)
        return {name: value for name, value in every.items() if value is not None}


def refuse_unused(command: str, given: Mapping[str, Any], unused: Iterable[str]) -> None:
    """An option that would have no effect is a mistake. A study file may hold any, since commands share it."""
    for name in unused:
        if given.get(name) is not None:
            raise InputError(f"{command} has no use for --{name.replace('_', '-')}. Leave it out.")


def configure(config: str | os.PathLike[str] | None, **given: Any) -> Configuration:
    """The options in a study file, if there is one, overridden by those given that are not None."""
    stored, checksums, in_memory = ({}, {}, []) if config is None else _read_study_file(Path(config).expanduser())
    names, estimators = _split_methods(given.get("methods"))
    not_given = [name for name in in_memory if given.get(name) is None]
    # The rest of a study's inputs matter only to `evaluate`.
    refuse_not_given(config, [name for name in not_given if name in ("data", "genotypes")])
    chosen = stored | {name: _plain(name, value) for name, value in with_modalities(given).items() if value is not None}
    if estimators:
        chosen["methods"] = _plain("methods", names) or None
    if chosen.get("data") is None or (isinstance(chosen["data"], list | tuple) and not chosen["data"]):
        raise InputError("No data was given. Name a table or a folder, or a --config file that does.")
    refuse_unknown(chosen, [*INPUTS, "modalities", *names_of(*_GROUPS)], config)

    def build(group: Any) -> Any:
        return group(**{name: chosen[name] for name in names_of(group) if name in chosen})

    reading, training, study = map(build, _GROUPS)
    data, genotypes, test, test_genotypes = map(chosen.get, INPUTS)
    return Configuration(
        data, genotypes, test, test_genotypes, reading, training, study, checksums, estimators, not_given
    )


def refuse_not_given(config: object, names: list[str]) -> None:
    """A study cannot be run again from its file alone if some of it was in memory."""
    if names:
        lost = names[0]
        raise InputError(f"The study in {config} had its {lost} in memory, not in a file. Give the {lost} again.")


def _split_methods(methods: Any) -> tuple[list[str], list[tuple[str, str, Any]]]:
    """The methods that are names, and those that are a user's own."""
    if methods is None or isinstance(methods, str):
        return [], []
    items = list(methods) if isinstance(methods, list | tuple) else [methods]
    if len(items) == 3 and hasattr(items[2], "fit"):  # one method of the user's, with no list around it
        items = [tuple(items)]
    own = [item for item in items if not isinstance(item, str)]
    for item in own:
        if not isinstance(item, list | tuple) or [isinstance(part, str) for part in item] != [True, True, False]:
            raise InputError(
                "Each of methods is a name, such as 'auto', or a name, a representation and a scikit-learn estimator, "
                f"such as ('forest', 'mean', RandomForestClassifier()); got {item!r:.200}."
            )
    return [item for item in items if isinstance(item, str)], [tuple(item) for item in own]


def _plain(name: str, value: Any) -> Any:
    """An option's value as text, a number or a truth value, where it was given as a list, a path or numpy's."""
    if name in _JOINED and isinstance(value, list | tuple):
        return _JOINED[name](map(str, value))
    if name in FILE_OPTIONS and isinstance(value, str | os.PathLike) and (file := _file(Path(), value)):
        return str(file.absolute())
    if name == "atlas":
        return str(value)
    return value.item() if name not in INPUTS and getattr(value, "ndim", None) == 0 else value


def _within(folder: Path, name: object) -> Path:
    return folder / os.path.expanduser(str(name))  # noqa: PTH111 (Path's own raises for an unknown user)


def _file(folder: Path, name: object) -> Path | None:
    """The file of this name, if it is one: a list of variants may be too long to be a path."""
    return path if os.path.isfile(path := _within(folder, name)) else None  # noqa: PTH113


def _read_study_file(path: Path) -> tuple[dict[str, Any], dict[Path, str], list[str]]:
    """Its inputs and options, the checksums that it recorded, and the names of what its study had in memory."""
    try:
        stored = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f'{path} is not a TOML file ({error}). Write options as in: task = "AD:CN"') from error
    stored = with_modalities({name.replace("-", "_"): value for name, value in stored.items()})
    version = stored.pop("format_version", FORMAT_VERSION)
    if not isinstance(version, int | float) or version < 1:
        raise InputError(f"{path} has format version {version!r}. Write format_version = {FORMAT_VERSION}, unquoted.")
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {version}; this longmark reads up to {FORMAT_VERSION}. Upgrade longmark."
        )
    if version == 1 and stored.get("horizon") == 24:  # it wrote down the default, whether or not a task used it
        del stored["horizon"]
    checksums, in_memory = _read_record(stored.pop("record", {}), path)
    for name, value in stored.items():
        if name in INPUTS:  # relative to the file, wherever the command runs
            stored[name] = [_within(path.parent, item) for item in (value if isinstance(value, list) else [value])]
        elif name in FILE_OPTIONS:
            stored[name] = _file(path.parent, value) or value
    return {name: _plain(name, value) for name, value in stored.items()}, checksums, in_memory


def _read_record(record: Any, path: Path) -> tuple[dict[Path, str], list[str]]:
    if isinstance(record, dict):
        checksums, in_memory = record.get("sha256", {}), record.get("in_memory", [])
        if isinstance(checksums, dict) and isinstance(in_memory, list):
            return {_within(path.parent, name).resolve(): sha for name, sha in checksums.items()}, in_memory
    raise InputError(f"{path}: the [record] table is damaged. Delete it.")
