"""What identifies a study: its study.toml, and a fingerprint of everything that decides its results."""

import hashlib
import json
import logging
import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from longmark import __version__
from longmark.cohort import Cohort
from longmark.options.configuration import FORMAT_VERSION, INPUTS, Configuration

LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba")


def study_record(configuration: Configuration, cohort: Cohort) -> dict[str, Any]:
    """The content of study.toml. Inputs that were DataFrames have no path, and appear only in the fingerprint."""
    checksums = {str(path.resolve()): _checksum(path) for path in cohort.sources if path.is_file()}
    for path, recorded in configuration.checksums.items():
        if checksums.get(path, recorded) != recorded:
            logging.getLogger("longmark").warning("%s has changed since the study in --config was run.", path)
    inputs = {name: _paths(getattr(configuration, name)) for name in INPUTS}
    versions = {"longmark": __version__, "python": platform.python_version()} | {
        name: version(name) for name in LIBRARIES
    }
    deciding = {name: value for name, value in configuration.options.items() if name != "atlas"}
    fingerprint = _fingerprint(cohort, [deciding, versions, sorted(checksums.values())])
    return (
        {"format_version": FORMAT_VERSION}
        | {name: paths for name, paths in inputs.items() if paths}
        | configuration.options
        | {"record": {"fingerprint": fingerprint, "versions": versions, "sha256": checksums}}
    )


def _paths(inputs: Any) -> list[str] | None:
    items = inputs if isinstance(inputs, list | tuple) else [inputs]
    return (
        [str(Path(item).resolve()) for item in items] if all(isinstance(i, str | os.PathLike) for i in items) else None
    )


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fingerprint(cohort: Cohort, facts: list[Any]) -> str:
    facts = json.loads(json.dumps(facts), parse_int=float)  # 24 and 24.0 are the same horizon
    digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
    arrays = [cohort.visits.values, cohort.visits.months, cohort.visits.offsets]
    tables = [cohort.subjects, cohort.features, cohort.scans, cohort.covariates, cohort.diagnoses]
    if genotypes := cohort.genotypes:
        tables.append(genotypes.variants)
        arrays.append(genotypes.samples)
        # Genotypes that are not in memory come from files, which have their checksums.
        arrays += [value for value in vars(genotypes.dosages).values() if isinstance(value, np.ndarray)]
    for table in tables:
        digest.update(repr(list(table.columns)).encode())
        arrays.append(pd.util.hash_pandas_object(table).to_numpy())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).ravel().data)
    return digest.hexdigest()
