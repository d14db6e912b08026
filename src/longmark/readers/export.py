"""A cohort as one tidy table, which reads back as the same cohort."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from longmark.cohort import DEMOGRAPHICS, MRI, Cohort, Modality
from longmark.errors import InputError
from longmark.readers.columns.grouping import MEASURES
from longmark.readers.columns.measures import known_modality
from longmark.readers.join.pool import nearest
from longmark.readers.layouts.tidy import LABEL_MONTH

VISIT = ["owner", "month"]
# Keeps a covariate apart from any other column of its name, until the table is put together.
COVARIATE = "covariate "


def tidy_table(cohort: Cohort) -> pd.DataFrame:
    """One row for each day on which a subject was measured, and one for each other diagnosis or subject.

    The columns are `subject`, `month`, `label`, what else is known, the covariates and the features. Those that start
    with `meta_` are no default features, and `modality:` starts one whose name does not say its modality.
    `meta_label_month`, where there is a need for it, is when the label was given: empty if it holds at all times.
    """
    dated = {name: modality for name, modality in cohort.modalities.items() if name != DEMOGRAPHICS}
    rows = _with_other_rows(cohort, _visits(dated))
    names = _feature_columns(cohort)
    parts = [_other_columns(cohort, rows, names)]
    days, is_visit = pd.MultiIndex.from_frame(rows[VISIT]), ~rows.duplicated(VISIT)
    for modality in dated.values():
        headers = [names[feature] for feature in modality.features.index]
        if clashes := [header for header in headers if header in parts[0]]:
            raise InputError(f"The feature {clashes[0]!r} has the name of another column of a tidy table. Rename it.")
        found = pd.MultiIndex.from_frame(_days(modality)).get_indexer(days)
        values = pd.DataFrame(modality.visits.values, columns=headers, copy=False)
        parts.append(values.reindex(np.where(is_visit, found, -1)).set_axis(rows.index))
    return pd.concat(parts, axis=1).reset_index(drop=True)


def _days(modality: Modality) -> pd.DataFrame:
    return pd.DataFrame({"owner": modality.visits.owners, "month": modality.visits.months})


def _visits(modalities: Mapping[str, Modality]) -> pd.DataFrame:
    """Each day on which a subject was measured, with its context and covariates. MRI's come before any other's."""
    in_order = (modalities[name] for name in sorted(modalities, key=lambda name: name != MRI))
    parts = [_days(own).join(own.context).join(own.covariates.add_prefix(COVARIATE)) for own in in_order]
    none = pd.DataFrame({"owner": np.zeros(0, int), "month": 0.0, "label": None})
    return pd.concat([part for part in parts if len(part)] or [none]).groupby(VISIT, as_index=False).first()


def _other_columns(cohort: Cohort, rows: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
    """The columns that come before the dated features. `names` holds the column of each feature."""
    facts = cohort.subjects.iloc[rows["owner"]].set_axis(rows.index)
    columns = {"subject": cohort.subjects.index[rows["owner"]], "month": rows["month"], "label": rows["label"]}
    # This column also marks the layout in which a colon names a modality.
    if not _reads_back_plainly(rows) or any(":" in name for name in names.values()):
        columns[LABEL_MONTH] = rows[LABEL_MONTH]
    if "site" in facts:
        sites = facts.pop("site")
        columns["site"] = rows["site"].where(rows["site"].notna(), sites) if "site" in rows else sites
    columns |= {names.get(name, "meta_group" if name == "group" else name): facts[name] for name in facts}
    measures = cohort.features[cohort.features["modality"] != DEMOGRAPHICS]
    if "head_size" in rows and not measures["kind"].eq("constant").any():
        columns["meta_head_size"] = rows["head_size"]
    covariates = {name.removeprefix(COVARIATE): rows[name] for name in rows if name.startswith(COVARIATE)}
    columns |= {name: values for name, values in covariates.items() if name not in columns and name not in names}
    return pd.DataFrame(columns, rows.index)


def _feature_columns(cohort: Cohort) -> dict[str, str]:
    """The column of each feature."""
    names = {}
    for name, kind, use, modality in cohort.features[["kind", "use", "modality"]].itertuples():
        if use != "default":
            names[name] = f"meta_{name}" if modality == DEMOGRAPHICS else f"meta_{modality}:{name}"
        elif modality == DEMOGRAPHICS:
            names[name] = "baseline_age" if name == "age" else name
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
    absent = np.setdiff1d(np.arange(len(cohort)), np.union1d(visits["owner"], history["owner"]))
    parts = [part for part in (visits, unmeasured, pd.DataFrame({"owner": absent})) if len(part)]
    rows = pd.concat([part.dropna(axis=1, how="all") for part in parts], ignore_index=True)
    rows = rows.reindex(columns=visits.columns)
    return rows.fillna({"month": 0.0}).sort_values(VISIT, kind="stable")


def _label_sources(visits: pd.DataFrame, history: pd.DataFrame) -> pd.Series:
    """For each labelled visit, the row of `history` that is its subject's nearest diagnosis of that label."""
    both = pd.concat([visits.loc[visits["label"].notna(), history.columns], history], keys=["visits", "history"])
    # With an owner for each subject and label, only diagnoses of the same label are near.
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
