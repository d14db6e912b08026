"""NACC's Uniform Data Set (UDS), and its MRI, CSF and PET files."""

from __future__ import annotations

import re
from functools import partial

import numpy as np
import pandas as pd

from longmark.cohort import COGNITION, MRI
from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers.columns.coding import plain
from longmark.readers.columns.measures import CSF
from longmark.readers.columns.table import Layout, Table
from longmark.readers.layouts.freesurfer_names import is_measure, volume_name
from longmark.readers.layouts.shared_rules import with_diagnoses, with_other_dementias, with_tracer
from longmark.readers.names import ROLES
from longmark.readers.sheets import Sheet
from longmark.readers.sheets.reshaping import split_off
from longmark.text import key

# The year, month and day of each kind of visit.
DATES = {
    "UDS": ("VISITYR", "VISITMO", "VISITDAY"),
    "MRI": ("MRIYR", "MRIMO", "MRIDY"),
    "CSF": ("CSFLPYR", "CSFLPMO", "CSFLPDY"),
}
NO_DATE = (-4, 88, 99, 8888, 9999)
MIDDLE_DAY, MIDDLE_MONTH = 15, 7
OWN_COLUMNS = ("NACCADC", "NACCUDSD", "NACCICV", "NACCMMSE", "SCANDT", *(year for year, _, _ in DATES.values()))
LABELS = {"1": "CN", "2": "Impaired", "3": "MCI", "4": "AD"}
# The e4 alleles for each code, in the better column first.
E4_COUNTS = {"naccne4s": {"0": 0, "1": 1, "2": 2}, "naccapoe": {"1": 0, "2": 1, "3": 0, "4": 2, "5": 1, "6": 0}}
# Volumes and thicknesses are missing as 8s or 9s throughout, such as 88.8888 and 9999.999.
MISSING_CODES = [-4, -4.4] + [
    float(f"{digit * whole}.{digit * decimals}") for digit in "89" for whole in (1, 2, 3, 4) for decimals in (3, 4)
]
# Above its highest score, a test's column says why it was not taken.
HIGHEST_SCORES = {
    **{"naccmmse": 30, "mocatots": 30, "naccmoca": 30, "craftvrs": 44, "crafturs": 25, "logimem": 25, "memunits": 25},
    **{"udsbentc": 17, "digforct": 14, "digbacct": 14, "digif": 12, "digib": 12, "animals": 77, "veg": 77},
    **{"boston": 30, "traila": 150, "trailb": 300},
}
HIGHEST = {**HIGHEST_SCORES, "educ": 36, "naccgds": 15, "cdrsum": 18, "cdrglob": 3}
CORTEX = (
    "cac|cmf|cun|ent|fus|infpar|inftemp|insula|isthc|latocc|latorbf|ling|medorbf|midtemp|parcen|parhip|parsop|parorb"
    "|partri|percal|poscen|poscin|precen|precun|rosanc|rosmf|supfr|suppar|suptem|supmar|trtem"
)
VOLUMES = re.compile(
    rf"[lr]({CORTEX})|nacc(brnv|wmvl)|(front|occip|par|temp)(gry|wht|csf)|(csf|gray|white|wmh|hippo)vol"
    r"|cere(all|tiss|csf|gr|wh)|[lr]hippo|[lr]?(latvent|frcort|oc+cort|parcort|tempcor)|thirvent"
    r"|brainseg|([lr]h)?(cortex|cerebralwhitematter)|(subcort|total)gray|supratentorial(notvent)?|gm|wmh|cerebrumtcv"
)
OTHER_MRI = re.compile(rf"[lr]({CORTEX}|inftem|latorb|medorb|midtem)m|[lr]h.+(avgth|sarea)")
ANALYTES = re.compile("csf(abeta|ptau|ttau)")
DIAGNOSIS_COLUMNS = re.compile(r"nacc(udsd|alz[dp]|etpr|tmci|idem|norm)|demented|normcog|impnomci")


def _is_nacc(sheet: Sheet) -> bool:
    return sheet.has("NACCID") and sheet.has_any(*OWN_COLUMNS) and not sheet.has("label")


def _is_mri(column: str) -> bool:
    return bool(VOLUMES.fullmatch(key(column)) or OTHER_MRI.fullmatch(key(column)) or is_measure(column))


def _visit_kind(column: str) -> str:
    """The kind of visit at which a column is measured. CSFVOL is MRI's."""
    if _is_mri(column) or key(column) == "naccicv":
        return "MRI"
    return "CSF" if key(column).startswith("csf") else "UDS"


def _dated_kinds(sheet: Sheet) -> list[str]:
    return [kind for kind, parts in DATES.items() if sheet.has(*parts)]


def _split_by_visit_kind(sheet: Sheet, options: ReadOptions) -> list[Sheet]:
    """In a file that merges them, scans and lumbar punctures keep their own dates."""
    if options.time:
        return [sheet]
    groups = {}
    for kind in _dated_kinds(sheet)[1:]:
        dates = [str(sheet.find(part)) for part in DATES[kind]]
        groups[kind] = dates + [name for name in sheet.columns if _visit_kind(name) == kind and name not in dates]
    return split_off(sheet, sheet.matching("naccid|naccadc"), groups)


def _with_dates(sheet: Sheet, options: ReadOptions) -> Sheet:
    """With the columns `date` and `death date`, from their years, months and days."""
    if not (kinds := _dated_kinds(sheet)):
        return sheet
    dates = {"date": _dates(sheet, *map(sheet.numbers, DATES[kinds[0]]))}
    if sheet.has("NACCYOD", "NACCMOD"):
        # Only the month of a death is given, or only its year. It cannot precede the last visit.
        months = sheet.numbers("NACCMOD")
        months = np.where((months >= 1) & (months <= 12), months, MIDDLE_MONTH)
        deaths = _dates(sheet, sheet.numbers("NACCYOD"), months, MIDDLE_DAY)
        last_visits = dates["date"].groupby(sheet.text("NACCID")).transform("max")
        dates["death date"] = deaths.mask(deaths < last_visits, last_visits)
    return sheet.with_columns({name: days.dt.strftime("%Y-%m-%d").astype(object) for name, days in dates.items()})


def _dates(sheet: Sheet, years: np.ndarray, months: np.ndarray, days: np.ndarray | int) -> pd.Series:
    """Each row's date, or none without its year or month."""
    parts = pd.DataFrame({"year": years, "month": months, "day": days}).replace(dict.fromkeys(NO_DATE, np.nan))
    parts = parts.fillna({"day": MIDDLE_DAY}).dropna()
    # pandas would overflow on a huge number.
    dates = pd.to_datetime(parts[(parts.abs() < 3000).all(axis=1)], errors="coerce").reindex(parts.index)
    if dates.hasnans:
        row = dates.isna().idxmax()
        written = "-".join(f"{part:g}" for part in parts.loc[row])
        raise InputError(f"{sheet.place(row)}: {written} is no date. Correct it, or leave its year empty.")
    return dates.reindex(range(len(sheet)))


def _is_missing(sheet: Sheet, column: str, values: np.ndarray) -> np.ndarray:
    if key(column).startswith("centiloid") and not _dated_kinds(sheet):
        # In PET's own file, -4 is an ordinary Centiloid. In one merged with other visits, it marks no scan.
        return np.isin(values, MISSING_CODES) & (values > 0)
    return np.isin(values, MISSING_CODES) | (values > HIGHEST.get(key(column), np.inf))


def _refine(table: Table) -> Table:
    sheet = table.sheet
    table = with_tracer(table).with_fault("NACC's code for a missing value", partial(_is_missing, sheet))
    table = table.with_modality(sheet.matching("|".join(HIGHEST_SCORES)), COGNITION)
    table = table.with_modality(sheet.matching(ANALYTES), CSF)
    table = table.with_modality(filter(_is_mri, sheet.columns), MRI)
    table = table.with_names({column: volume_name(column) for column in sheet.matching(VOLUMES)})
    table = table.with_names(dict.fromkeys(sheet.matching("naccmmse"), "MMSE"))
    if column := table.roles.get("education"):
        table = table.with_rows(education=table.values(column))
    if coded := next(filter(table.sheet.has, E4_COUNTS), None):
        counts = table.text(coded, lambda text: E4_COUNTS[coded].get(plain(text))).astype(float)
        table = table.with_role("apoe4", table.sheet.find(coded), counts)
    if table.roles.get("time") == "date":
        parts = [part for kind in _dated_kinds(sheet)[:1] for part in DATES[kind]]
        table = table.with_roles(**{f"time {part}": sheet.find(part) for part in parts})
    table = table.barring(sheet.matching(DIAGNOSIS_COLUMNS))
    return _with_labels(table) if table.reads_own_label("NACCUDSD") else table


def _with_labels(table: Table) -> Table:
    labels = table.text("NACCUDSD", lambda text: LABELS.get(plain(text)))
    table = with_diagnoses(table, table.text("NACCUDSD"), labels, expected="1 to 4")
    table = with_other_dementias(table, table.text("NACCALZD", plain).eq("0"))
    return table.noting("Without NACCALZD, dementia of any cause counts as AD.", not table.sheet.has("NACCALZD"))


NACC = Layout(
    name="NACC",
    matches=_is_nacc,
    split=_split_by_visit_kind,
    prepare=_with_dates,
    roles={
        "subject": ("naccid",),
        "scan": (),
        "session": (),
        "time": ("date", "scandt|scandate|visitdate", "naccfdys"),
        "label": ("naccudsd",),
        "age": ("naccage", *ROLES["age"]),
        "sex": ("sex|naccsex",),
        "head_size": ("naccicv", *ROLES["head_size"]),
        "site": ("naccadc",),
    },
    refine=_refine,
)
