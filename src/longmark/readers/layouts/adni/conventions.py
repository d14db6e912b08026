"""What ADNI's tables share: their keys, and their codes for visits, diagnoses and missing values."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from longmark.cohort.adni_ids import ptid_of
from longmark.cohort.sessions import visit_key
from longmark.readers.columns.coding import plain
from longmark.readers.columns.measures import CSF, PLASMA, is_volume
from longmark.readers.columns.table import Table
from longmark.readers.layouts.shared_rules import with_diagnoses
from longmark.readers.sheets import Sheet
from longmark.text import key

ADNI_ROLES = {
    "subject": ("rid", "ptid"),
    "scan": (),
    "session": ("viscode2", "viscode"),
    "time": ("examdate", "visdate", "scandate|drawda?te"),
    "label": (),
    "site": ("site",),
}
MISSING_CODES = ("-4", "-1")
MISSING_REASON = "ADNI's code for a missing value (-1 or -4)"
CAN_BE_NEGATIVE = re.compile(r"centiloid|mpacc|ravlt(learning|(perc)?forgetting)|(years|month)bl")
SCREENING = ("sc", "f", "v01", "4sc")
FIRST_VISIT = (*SCREENING, "scmri", "v02", "bl", "v03", "4bl")
DIAGNOSES = {
    **dict.fromkeys(("cn", "nl", "smc", "normal", "1"), "CN"),
    **dict.fromkeys(("mci", "emci", "lmci", "2"), "MCI"),
    **dict.fromkeys(("ad", "dementia", "3"), "AD"),
}
DIAGNOSIS_COLUMNS = "(dx|diagnosis).*"
# ADNIMERGE's name for each score of the single tables.
SCORES = {"mmscore": "MMSE", "total13": "ADAS13", "faqtotal": "FAQ"}
ASSAYS = {CSF: r"(abeta|p?tau)upennbiomk\d+", PLASMA: r"(pt217|ab4[02]|nfl|gfap)+[fq]"}


def has_subjects(sheet: Sheet) -> bool:
    return sheet.has_any("RID", "PTID")


def has_visits(sheet: Sheet) -> bool:
    """Whether a sheet has ADNI's keys for both subjects and visits."""
    return has_subjects(sheet) and sheet.has_any("VISCODE", "VISCODE2", "EXAMDATE")


def is_download(sheet: Sheet) -> bool:
    """Whether a sheet has ADNI's bookkeeping columns. A table without any was made by a user, and is tidy."""
    return sheet.has_any("PHASE", "COLPROT", "SITEID", "USERDATE", "update_stamp", "DXDDUE")


def is_volume_at_visit(column: str) -> bool:
    return is_volume(column) and not key(column).endswith("bl")


def with_visits(table: Table) -> Table:
    """With visits, years of birth and sites. Screening and baseline are one visit."""
    translated, raw = table.text("VISCODE2", _visit), table.text("VISCODE", _visit)
    table = table.with_rows(session=translated.where(translated.notna(), raw))
    if born := table.sheet.find("PTDOBYY") or table.sheet.find("PTDOB"):
        table = table.with_role("born", born, table.text(born, _year).astype(float))
    if "site" in table.roles or table.options.site:
        return table
    return table.with_rows(site=table.text("PTID", _site))


def _visit(code: str) -> str | None:
    """A code's visit key. Codes other than `m06` and its kin do not say when a visit was."""
    if key(code) in FIRST_VISIT:
        return "m0"
    return visit_key(code) if re.fullmatch(r"m\d+", key(code)) else None


def _site(text: str) -> str | None:
    """The site that a PTID starts with. An id of the user's own making names none."""
    site, underscore, _ = (ptid_of(text) or text).partition("_")
    return site if underscore else None


def _year(text: str) -> str | None:
    return match[0] if (match := re.search(r"\d{4}", text)) else None


def diagnosis(text: str) -> str | None:
    """CN, MCI or AD: the current diagnosis in a word, a code, or a transition such as `MCI to Dementia`."""
    return DIAGNOSES.get(plain(text).casefold().split()[-1])


def with_labels(table: Table, cells: pd.Series, labels: pd.Series) -> Table:
    """With the `labels` that were read from these cells, and no column of diagnoses as a feature."""
    table = with_diagnoses(table, cells.mask(cells.isin(MISSING_CODES)), labels, expected="CN, MCI or AD")
    return table.barring(table.sheet.matching(DIAGNOSIS_COLUMNS))


def with_measure_names(table: Table) -> Table:
    """With ADNIMERGE's names for the scores of the single tables, and the modality of each assay."""
    table = table.with_names({column: SCORES[key(column)] for column in table.sheet.columns if key(column) in SCORES})
    for modality, assays in ASSAYS.items():
        table = table.with_modality(table.sheet.matching(assays), modality)
    return table


def with_conventions(table: Table) -> Table:
    """With a table's visits, the names of its measures, and its codes for missing values applied."""
    return with_measure_names(with_visits(table)).with_fault(MISSING_REASON, _is_missing)


def _is_missing(column: str, values: np.ndarray) -> np.ndarray | bool:
    if re.fullmatch(ASSAYS[PLASMA], key(column)):
        return values < 0
    return not CAN_BE_NEGATIVE.match(key(column)) and (values == -1) | (values == -4)
