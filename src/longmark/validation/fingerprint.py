"""A digest of everything that decides a study's results, which ties checkpoints and outputs to it."""

import hashlib
import json
import re
from dataclasses import fields, is_dataclass
from types import CodeType, FunctionType
from typing import Any

import joblib
import numpy as np
import pandas as pd

from longmark.cohort import Cohort

DEEPEST = 30  # levels of an estimator's parameters, which may refer to themselves


def fingerprint(cohort: Cohort, facts: list[Any], estimators: list[Any]) -> str:
    """Of a cohort, of facts that JSON can hold, and of the user's estimators."""
    # 24 and 24.0 are the same horizon.
    facts = json.loads(json.dumps([*facts, _described(estimators)]), parse_int=float)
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
