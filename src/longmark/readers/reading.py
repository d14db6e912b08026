"""Reading one tidy table."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from longmark.cohort import Cohort, Visits
from longmark.cohort.visits import offsets_of
from longmark.options.reading import ReadOptions


def read_cohort(data: Any, genotypes: Any = None, **options: Any) -> Cohort:
    """Read a tidy table into a cohort."""
    chosen = ReadOptions(**options)
    source = data[0] if isinstance(data, list | tuple) else data
    subject, time, label = chosen.subject or "subject", chosen.time or "month", chosen.label or "label"
    in_memory = isinstance(source, pd.DataFrame)
    table = source.copy() if in_memory else pd.read_csv(source, dtype={subject: str, label: str})
    table[subject] = table[subject].astype(str)
    timed = time in table
    table = table.sort_values([subject, time] if timed else [subject]).reset_index(drop=True)
    owners, ids = pd.factorize(table[subject])
    months = (table[time] - table.groupby(subject)[time].transform("min")).to_numpy(float) if timed else owners * 0.0
    labels = table[label].map(str, na_action="ignore") if label in table else pd.Series(None, table.index, object)
    covariates = chosen.covariates.split(",") if chosen.covariates else []
    roles = {subject, time, label, "site", chosen.site, chosen.group, *covariates}
    names = [name for name in table.select_dtypes("number") if name not in roles]
    first = table.groupby(subject).first()
    subjects = pd.DataFrame(index=pd.Index(ids, name="subject"))
    scans = pd.DataFrame({"label": labels})
    if "age" in table:
        subjects["age"] = first["age"]
    if "sex" in table:
        subjects["sex"] = first["sex"].isin(["M", 1]).astype(float)
    if "apoe" in table:
        subjects["apoe4"] = first["apoe"].astype(str).str.count("4").astype(float)
    if (chosen.site or "site") in table:
        subjects["site"] = first[chosen.site or "site"].astype(str)
    if chosen.group:
        subjects["group"] = first[chosen.group].astype(str)
    if chosen.site:
        scans["site"] = table[chosen.site].astype(str)
    if "icv" in table:
        scans["head_size"] = table["icv"]
    kinds = [
        "demographic" if name in ("age", "sex", "icv") else "volume" if name.endswith(("_L", "_R")) else "other"
        for name in names
    ]
    attached = None
    if genotypes is not None:
        from longmark.readers.genotypes import attach, read_genotypes

        attached = attach([read_genotypes(genotypes, chosen.variants)], subjects.index).genotypes
    history = pd.DataFrame({"subject": owners, "month": months if timed else np.nan, "label": labels})
    return Cohort(
        subjects=subjects,
        features=pd.DataFrame({"kind": kinds}, index=names),
        visits=Visits(np.ascontiguousarray(table[names].to_numpy(float)), months, offsets_of(np.bincount(owners))),
        scans=scans,
        covariates=table[covariates],
        diagnoses=history.dropna(subset="label").reset_index(drop=True),
        genotypes=attached,
        layouts=("tidy table",),
        sources=() if in_memory else (Path(source),),
    )
