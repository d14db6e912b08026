"""A cohort as one tidy table, which reads back as the same cohort."""

from __future__ import annotations

import numpy as np
import pandas as pd

from longmark.cohort import DEMOGRAPHICS, MRI, Cohort
from longmark.errors import InputError
from longmark.readers.columns.grouping import MEASURES
from longmark.readers.columns.measures import known_modality
from longmark.readers.join.pool import nearest
from longmark.readers.layouts.tidy import LABEL_MONTH

VISIT = ["owner", "month"]


def tidy_table(cohort: Cohort) -> pd.DataFrame:
    """One row for each day on which a subject was measured, and one for each other diagnosis or subject.

    The columns are `subject`, `month`, `label`, what else is known, the covariates and the features. Those that start
    with `meta_` are no default features, and `modality:` starts one whose name does not say its modality.
    `meta_label_month`, where there is a need for it, is when the label was given: empty if it holds at all times.
    """
    dated = {name: modality for name, modality in cohort.modalities.items() if name != DEMOGRAPHICS}
    days = {name: pd.DataFrame({"owner": own.visits.owners, "month": own.visits.months}) for name, own in dated.items()}
    about = [
        days[name].join(dated[name].context).join(dated[name].covariates.add_prefix(" "))
        for name in sorted(dated, key=lambda name: name != MRI)
    ]
    visits = pd.concat(
        [part for part in about if len(part)]
        or [pd.DataFrame({"owner": np.zeros(0, int), "month": 0.0, "label": None})]
    )
    rows = _with_other_rows(cohort, visits.groupby(VISIT, as_index=False).first())
    is_visit = ~rows.duplicated(VISIT)

    facts = cohort.subjects.iloc[rows["owner"]].set_axis(rows.index)
    names = _feature_columns(cohort)
    columns = {"subject": cohort.subjects.index[rows["owner"]], "month": rows["month"], "label": rows["label"]}
    if not _reads_back_plainly(rows) or any(":" in name for name in names.values()):
        columns[LABEL_MONTH] = rows[LABEL_MONTH]
    if "site" in facts:
        columns["site"] = rows["site"].where(rows["site"].notna(), facts["site"]) if "site" in rows else facts["site"]
    columns |= {
        names.get(name, "meta_group" if name == "group" else name): facts[name] for name in facts if name != "site"
    }
    if "head_size" in rows and not cohort.features.query("modality != @DEMOGRAPHICS")["kind"].eq("constant").any():
        columns["meta_head_size"] = rows["head_size"]
    columns |= {name[1:]: rows[name] for name in rows if name.startswith(" ") and name[1:] not in {*columns, *names}}
    parts = [pd.DataFrame(columns, rows.index)]
    for name, modality in dated.items():
        headers = [names[feature] for feature in modality.features.index]
        if clashes := [header for header in headers if header in columns]:
            raise InputError(f"The feature {clashes[0]!r} has the name of another column of a tidy table. Rename it.")
        found = pd.MultiIndex.from_frame(days[name]).get_indexer(pd.MultiIndex.from_frame(rows[VISIT]))
        values = pd.DataFrame(modality.visits.values, columns=headers, copy=False)
        parts.append(values.reindex(np.where(is_visit, found, -1)).set_axis(rows.index))
    return pd.concat(parts, axis=1).reset_index(drop=True)


def _feature_columns(cohort: Cohort) -> dict[str, str]:
    """The column of each feature."""
    names = {}
    for name, kind, use, modality in cohort.features[["kind", "use", "modality"]].itertuples():
        if modality == DEMOGRAPHICS:
            names[name] = f"meta_{name}" if use != "default" else "baseline_age" if name == "age" else name
        elif use != "default":
            names[name] = f"meta_{modality}:{name}"
        else:
            is_plain = kind == "constant" or (":" not in name and modality == (known_modality(name) or MEASURES))
            names[name] = name if is_plain else f"{modality}:{name}"
    return names


def _with_other_rows(cohort: Cohort, visits: pd.DataFrame) -> pd.DataFrame:
    """The visits with the month of each label, and a row for each diagnosis or subject that no visit shows."""
    history = cohort.diagnoses.rename(columns={"subject": "owner"})
    sources = _label_sources(visits, history)
    visits = visits.assign(**{LABEL_MONTH: pd.Series(history["month"].to_numpy()[sources], sources.index)})
    shown = history.index.isin(sources) | (history["month"].isna() & history["owner"].isin(visits["owner"]))
    unmeasured = history.assign(**{LABEL_MONTH: history["month"]})[~shown]
    rowless = pd.DataFrame(
        {"owner": np.setdiff1d(np.arange(len(cohort)), np.union1d(visits["owner"], history["owner"]))}
    )
    rows = pd.concat(
        [part.dropna(axis=1, how="all") for part in (visits, unmeasured, rowless) if len(part)], ignore_index=True
    )
    return rows.reindex(columns=visits.columns).fillna({"month": 0.0}).sort_values(VISIT, kind="stable")


def _label_sources(visits: pd.DataFrame, history: pd.DataFrame) -> pd.Series:
    """For each labelled visit, the row of `history` that is its subject's nearest diagnosis of that label."""
    both = pd.concat([visits.loc[visits["label"].notna(), history.columns], history], keys=["visits", "history"])
    both["owner"] = both.groupby(["owner", "label"]).ngroup()
    is_visit = both.index.get_level_values(0) == "visits"
    return nearest(both[is_visit].droplevel(0), both[~is_visit].droplevel(0))["row"]


def _reads_back_plainly(rows: pd.DataFrame) -> bool:
    """Whether `month` and `label` alone, read as any tidy table, give each subject's diagnoses."""
    labelled = rows[rows["label"].notna()]
    once_each = labelled["owner"].is_unique
    times_agree = labelled[LABEL_MONTH].isna() if once_each else labelled[LABEL_MONTH] == labelled["month"]
    has_neighbours = rows["label"].isna() & rows["owner"].isin(labelled["owner"])
    return bool(times_agree.all() and not has_neighbours.any())
