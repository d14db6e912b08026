"""A cohort as one tidy table, which reads back as the same cohort."""

from __future__ import annotations

import numpy as np
import pandas as pd

from longmark.cohort import Cohort
from longmark.errors import InputError
from longmark.readers.layouts.tidy import LABEL_MONTH
from longmark.readers.pool import nearest


def tidy_table(cohort: Cohort) -> pd.DataFrame:
    """One row a scan, and one for each diagnosis or subject that has no scan.

    The columns are `subject`, `month`, `label`, what else is known, the covariates and the features. Those that start
    with `meta_` are never features. `meta_label_month`, where there is a need for it, is when the label was given:
    empty for a label that holds at all times.
    """
    visits, subjects = cohort.visits, cohort.subjects
    history = cohort.diagnoses.rename(columns={"subject": "owner"})
    scans = cohort.scans.assign(owner=visits.owners, month=visits.months)
    sources = _label_sources(scans, history)
    scans[LABEL_MONTH] = pd.Series(history["month"].to_numpy()[sources], sources.index)
    shown = history.index.isin(sources) | (history["month"].isna() & history["owner"].isin(scans["owner"]))
    unscanned = history.assign(**{LABEL_MONTH: history["month"]})[~shown]
    rowless = pd.DataFrame(
        {"owner": np.setdiff1d(np.arange(len(cohort)), np.union1d(scans["owner"], history["owner"]))}
    )
    rows = pd.concat([part for part in (scans, unscanned, rowless) if len(part)], ignore_index=True)
    rows = rows.reindex(columns=[*scans.columns]).fillna({"month": 0.0}).sort_values(["owner", "month"], kind="stable")

    facts = subjects.iloc[rows["owner"]].set_axis(rows.index)
    columns = {"subject": subjects.index[rows["owner"]], "month": rows["month"], "label": rows["label"]}
    if not _reads_back_plainly(rows):
        columns[LABEL_MONTH] = rows[LABEL_MONTH]
    if "site" in facts or "site" in rows:
        columns["site"] = rows["site"] if "site" in rows else facts["site"]
    columns |= {f"meta_{name}": facts[name] for name in facts.columns.drop("site", errors="ignore")}
    if "head_size" in rows:
        columns["meta_head_size"] = rows["head_size"]
    features = cohort.features.index
    columns |= {
        name: values.reindex(rows.index)
        for name, values in cohort.covariates.items()
        if name not in {*columns, *features}
    }
    if clashes := [name for name in features if name in columns]:
        raise InputError(f"The feature {clashes[0]!r} has the name of another column of a tidy table. Rename it.")
    values = pd.DataFrame(visits.values, columns=features.rename(None), copy=False).reindex(rows.index)
    return pd.concat([pd.DataFrame(columns, rows.index), values], axis=1).reset_index(drop=True)


def _label_sources(scans: pd.DataFrame, history: pd.DataFrame) -> pd.Series:
    """For each labelled scan, the row of `history` that is its subject's nearest diagnosis of that label."""
    both = pd.concat([scans[scans["label"].notna()], history], keys=["scans", "history"])
    both["owner"] = both.groupby(["owner", "label"]).ngroup()
    is_scan = both.index.get_level_values(0) == "scans"
    return nearest(both[is_scan].droplevel(0), both[~is_scan].droplevel(0))["row"]


def _reads_back_plainly(rows: pd.DataFrame) -> bool:
    """Whether `month` and `label` alone, read as any tidy table, give each subject's baseline and diagnoses."""
    labelled = rows[rows["label"].notna()]
    once_each = labelled["owner"].is_unique
    times_agree = labelled[LABEL_MONTH].isna() if once_each else labelled[LABEL_MONTH] == labelled["month"]
    has_neighbours = rows["label"].isna() & rows["owner"].isin(labelled["owner"])
    return bool(
        times_agree.all() and not has_neighbours.any() and rows["month"].eq(0).groupby(rows["owner"]).any().all()
    )
