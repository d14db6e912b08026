"""The content of study.toml, from which a study can be run again."""

import hashlib
import logging
import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from longmark import __version__
from longmark.cohort import Cohort
from longmark.options.configuration import FILE_OPTIONS, FORMAT_VERSION, INPUTS, Configuration
from longmark.validation.fingerprint import fingerprint

NEAR = 4  # levels of folders, the study's own among them
LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba")


def study_record(
    configuration: Configuration, cohort: Cohort, folder: Path, first_tested: int | None = None
) -> dict[str, Any]:
    """The content of the folder's study.toml. Inputs that were DataFrames have no path, so a rerun needs them again."""
    found = {path.resolve(): _checksum(path) for path in cohort.sources if path.is_file()}
    checksums = {_portable(path, folder): checksum for path, checksum in found.items()}
    for path, recorded in configuration.checksums.items():
        if found.get(path, recorded) != recorded:
            logging.getLogger("longmark").warning("%s has changed since the study in --config was run.", path)
    inputs = {name: _paths(getattr(configuration, name), folder) for name in INPUTS}
    estimators = configuration.estimators
    in_memory = [name for name, paths in inputs.items() if paths is None] + (["methods"] if estimators else [])
    versions = {"longmark": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in LIBRARIES}
    options = configuration.options
    files = {name: Path(options[name]) for name in FILE_OPTIONS if os.path.isfile(options.get(name, ""))}  # noqa: PTH113
    deciding = {name: value for name, value in options.items() if name not in files}
    facts = [deciding, versions, sorted(checksums.values()), first_tested]
    record = {"fingerprint": fingerprint(cohort, facts, estimators), "versions": versions, "sha256": checksums}
    return (
        {"format_version": FORMAT_VERSION}
        | {name: paths for name, paths in inputs.items() if paths}
        | options
        | {name: _portable(path, folder) for name, path in files.items()}
        | {"record": record | ({"in_memory": in_memory} if in_memory else {})}
    )


def _paths(inputs: Any, folder: Path) -> list[str] | None:
    """None if any input is not a file. Links are kept, since a fileset's other files lie beside the link."""
    if inputs is None:
        return []
    items = inputs if isinstance(inputs, list | tuple) else [inputs]
    if not all(isinstance(item, str | os.PathLike) for item in items):
        return None
    return [_portable(Path(item).expanduser(), folder) for item in items]


def _portable(path: Path, folder: Path) -> str:
    """The path from the folder if they lie near each other, so that they can be moved together; else in full."""
    path, folder = path.absolute().parent.resolve() / path.name, folder.resolve()
    is_near = any(path.is_relative_to(above) for above in [folder, *folder.parents[:-1]][:NEAR])
    return Path(os.path.relpath(path, folder)).as_posix() if is_near else str(path)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
