"""What identifies a study: its study.toml, and a fingerprint of everything that decides its results."""

import hashlib
import json
import logging
import os
import platform
import re
from dataclasses import fields, is_dataclass
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import joblib
import numpy as np
import pandas as pd

from longmark import __version__
from longmark.cohort import Cohort
from longmark.options.configuration import FILE_OPTIONS, FORMAT_VERSION, INPUTS, Configuration

NEAR = 4  # levels of folders, the study's own among them
DEEPEST = 30  # levels of an estimator's parameters, which may refer to themselves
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
    versions = {"longmark": __version__, "python": platform.python_version()} | {
        name: version(name) for name in LIBRARIES
    }
    options = configuration.options
    files = {name: Path(options[name]) for name in FILE_OPTIONS if os.path.isfile(options.get(name, ""))}  # noqa: PTH113
    deciding = {name: value for name, value in options.items() if name not in files}
    fingerprint = _fingerprint(
        cohort, [deciding, versions, sorted(checksums.values()), first_tested, _described(estimators)]
    )
    record = {"fingerprint": fingerprint, "versions": versions, "sha256": checksums}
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


def _described(value: Any, depth: int = 0) -> Any:
    """An estimator, or any of its parameters, as plain values that are the same in every process.

    Its code counts too, since a class or a function in a notebook may be edited between two runs.
    """

    def each(*parts: Any) -> list[Any]:
        return [_described(part, depth + 1) for part in parts] if depth < DEEPEST else []

    if isinstance(value, np.ndarray | pd.Series | pd.DataFrame | np.random.RandomState | np.random.Generator):
        return joblib.hash(value)
    if isinstance(value, list | tuple | dict):
        return each(*(value.items() if isinstance(value, dict) else value))
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, CodeType):
        return each(value.co_code, value.co_names, value.co_consts)
    if isinstance(value, FunctionType):
        constants = [own for own in map(value.__globals__.get, value.__code__.co_names) if np.isscalar(own)]
        return each(
            value.__code__, value.__defaults__, constants, *(own.cell_contents for own in value.__closure__ or ())
        )
    if hasattr(value, "get_params") and not isinstance(value, type):
        code = {name: own.__code__ for name, own in vars(type(value)).items() if isinstance(own, FunctionType)}
        return each(type(value), code, value.get_params(deep=False))
    if hasattr(value, "dist") and hasattr(value, "kwds"):  # one of scipy's distributions
        return each(type(value.dist), value.args, value.kwds)
    return re.sub(r" at 0x\w+", "", repr(value))


def _arrays_in(value: object) -> list[np.ndarray]:
    """At any depth, since merged genotypes hold those of their parts."""
    if isinstance(value, np.ndarray):
        return [value]
    if is_dataclass(value):
        value = tuple(getattr(value, field.name) for field in fields(value))
    return [array for part in value for array in _arrays_in(part)] if isinstance(value, tuple | list) else []


def _fingerprint(cohort: Cohort, facts: list[Any]) -> str:
    facts = json.loads(json.dumps(facts), parse_int=float)  # 24 and 24.0 are the same horizon
    digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
    modalities = cohort.modalities.values()
    arrays = _arrays_in([modality.visits for modality in modalities])
    tables = [cohort.subjects, cohort.features, cohort.diagnoses, cohort.attributes]
    tables += [table for modality in modalities for table in (modality.context, modality.covariates)]
    if genotypes := cohort.genotypes:
        tables.append(genotypes.variants)
        arrays.append(genotypes.samples)
        # Genotypes that are not in memory come from files, which have their checksums.
        arrays += _arrays_in(genotypes.dosages)
    for table in tables:
        digest.update(repr(list(table.columns)).encode())
        arrays.append(pd.util.hash_pandas_object(table).to_numpy())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).ravel().data)
    return digest.hexdigest()
