"""ADNI's clinical tables (ADNIMERGE, TADPOLE, DXSUM, APOERES and the rest), and AIBL's, which copy their columns."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.cohort import COGNITION
from longmark.options.reading import ReadOptions
from longmark.readers.columns.coding import plain
from longmark.readers.columns.measures import CSF, PLASMA, is_volume, known_modality
from longmark.readers.columns.table import Layout, Table
from longmark.readers.layouts import ucsf
from longmark.readers.layouts.adni_visits import ADNI_ROLES, MISSING_CODES, is_adni, with_visits
from longmark.readers.layouts.shared_rules import with_tracer, without_other_dementias
from longmark.readers.names import COGNITIVE
from longmark.readers.sheets import Sheet
from longmark.readers.sheets.reshaping import split_off
from longmark.text import key

MRI_SUMMARIES = ("ventricles", "hippocampus", "wholebrain", "entorhinal", "fusiform", "midtemp")
NOT_MEASURES = re.compile(r"pt[a-z]+|.*(id|bl)|age|apoe4|d[12]|m|month|fldstreng|icv")
CAN_BE_NEGATIVE = re.compile(r"mpacc|ravlt(learning|(perc)?forgetting)|(years|month)bl")
SCORES = {"mmscore": "MMSE", "total13": "ADAS13", "faqtotal": "FAQ"}
ASSAYS = {CSF: r"(abeta|p?tau)upennbiomk\d+", PLASMA: r"(pt217|ab4[02]|nfl|gfap)+[fq]"}
STATES = {
    **dict.fromkeys(("cn", "nl", "smc", "normal", "1"), "CN"),
    **dict.fromkeys(("mci", "emci", "lmci", "2"), "MCI"),
    **dict.fromkeys(("ad", "dementia", "3"), "AD"),
}
CHANGES = dict(zip("179248356", ["CN"] * 3 + ["MCI"] * 3 + ["AD"] * 3, strict=True))


def _state(text: str) -> str | None:
    """The current state in a word, a code, or a transition such as `MCI to Dementia`."""
    return STATES.get(plain(text).casefold().split()[-1])


def _with_states(table: Table, typed: pd.Series, states: pd.Series) -> Table:
    unknown = typed.notna() & states.isna() & ~typed.isin(MISSING_CODES)
    table = table.excluding("value", typed.index[unknown], "a diagnosis code that is not CN, MCI or AD")
    return table.with_rows(label=states).barring(table.sheet.matching("(dx|diagnosis).*"))


def _with_usual_names(table: Table) -> Table:
    """With ADNIMERGE's names for the scores of the single tables, and the modality of each assay."""
    table = table.with_names({column: SCORES[key(column)] for column in table.sheet.columns if key(column) in SCORES})
    for modality, assays in ASSAYS.items():
        table = table.with_modality(table.sheet.matching(assays), modality)
    return table


def without_summaries(tables: Sequence[Table]) -> list[Table]:
    """ADNIMERGE's copies give way to the tables that they were taken from."""
    merged = [table for table in tables if table.layout.name in (ADNIMERGE.name, TADPOLE.name)]
    sources = [table for table in tables if table.layout.name in (ucsf.UCSF.name, OTHER.name)]
    given = {key(table.name_of(column)) for table in sources for column in table.sheet.columns}
    given = {name for name in given if known_modality(name) in (CSF, COGNITION)}
    if any(table.layout.name == ucsf.UCSF.name for table in sources):
        given.update(key(column) for table in merged for column in table.sheet.columns if _is_imaging(column))
    reason = "a copy of what another of ADNI's tables gives in full"
    return [
        table.keeping_out((column for column in table.sheet.columns if key(column) in given), reason)
        if table in merged
        else table
        for table in tables
    ]


def _by_source(sheet: Sheet, options: ReadOptions) -> list[Sheet]:
    """TADPOLE's scans and CSF have dates of their own, in columns with the suffix of their source."""
    stream = "ucsffsl" if options.long_stream else "ucsffsx"
    scans = sheet.matching("|".join((".*ucsffs.*|icv|fldstreng|fsversion|imageuid", *MRI_SUMMARIES)))
    sources = {"MRI": (stream, scans), "CSF": ("upennbiomk", sheet.matching(".*upennbiomk.*"))}
    groups, dates = {}, {}
    for name, (source, columns) in sources.items() if sheet.has("EXAMDATE") and not options.time else ():
        if date := next((column for column in columns if key(column).startswith(f"examdate{source}")), None):
            groups[name], dates[f"{name} in {sheet.name}"] = columns, date
    keys = filter(None, map(sheet.find, ("RID", "PTID", "VISCODE", "SITE", "EXAMDATE")))
    main, *parts = split_off(sheet, keys, groups)
    visit = str(sheet.find("EXAMDATE"))
    own = [part.text(dates[part.name]).combine_first(part.text(visit)) for part in parts]
    return [main, *(part.with_columns({visit: days}) for part, days in zip(parts, own, strict=True))]


def _is_merged(sheet: Sheet) -> bool:
    return is_adni(sheet) and (sheet.has("DX_bl") or (sheet.has("DX") and any(map(_is_imaging, sheet.columns))))


def _is_tadpole(sheet: Sheet) -> bool:
    has_dates = bool(sheet.matching("examdateucsffs.*"))
    return _is_merged(sheet) and (has_dates or (sheet.has("D1", "D2") and any(map(_is_imaging, sheet.columns))))


def _refine_merged(table: Table) -> Table:
    sheet = table.sheet
    states = table.text("DX", _state) if table.reads_own_label("DX") else table.rows["label"]
    table = _with_states(_with_codes(table), table.text("DX"), states)
    table = table.keeping_out(
        (column for column in sheet.columns if re.search(r"[\W_]bl$", column, re.I)), "a copy of the baseline's value"
    )
    for name, months in (("Month_bl", 1), ("Years_bl", 12)):
        if not table.options.time and (column := sheet.find(name)):
            table = table.with_rows(month=sheet.numbers(column) * months).barring([column])
    if key(table.roles.get("age", "")) == "age":
        # AGE is the age at baseline on every row.
        rows = table.rows
        table = table.with_rows(baseline_age=rows["age"], age=np.nan)
        if rows["month"].notna().any() and not table.options.time:
            ages = (rows["age"] + rows["month"] / 12).reindex(range(len(sheet)))
            table = replace(table, sheet=sheet.with_columns({table.roles["age"]: ages}))
    table = ucsf.with_quality_flags(ucsf.with_region_names(table))
    fullest = table.rows.loc[table.text("ICV").isna()[table.rows.index].sort_values(kind="stable").index]
    same_day = fullest["date"].notna() & fullest.duplicated(["subject", "date"])
    table = table.without(
        same_day & ~fullest.duplicated(["subject", "date", "session"]), "a second visit code on one day"
    )
    # The user may have put other measures in the place of ADNI's.
    own_measures = replace(table.layout, is_feature=_is_own_measure, modality=None)
    is_own = table.layout.name == ADNIMERGE.name and not any(map(_is_imaging, sheet.columns))
    return replace(table, layout=own_measures) if is_own else table


def _is_own_measure(column: str) -> bool:
    return not (NOT_MEASURES.fullmatch(key(column)) or COGNITIVE.match(key(column)))


def _missing_code(column: str, values: np.ndarray) -> np.ndarray | bool:
    if re.fullmatch(ASSAYS[PLASMA], key(column)):
        return values < 0
    return not CAN_BE_NEGATIVE.match(key(column)) and (values == -1) | (values == -4)


def _is_imaging(column: str) -> bool:
    return key(column) in MRI_SUMMARIES or bool(ucsf.ST_COLUMN.match(column))


def _refine_dxsum(table: Table) -> Table:
    table = with_visits(table)
    if not table.reads_own_label("DIAGNOSIS", "DXCURREN", "DXCHANGE"):
        return table
    typed = table.text("DXCHANGE")
    states = table.text("DXCHANGE", lambda text: CHANGES.get(plain(text)) or _state(text))
    for name in ("DXCURREN", "DIAGNOSIS"):
        typed, states = table.text(name).combine_first(typed), table.text(name, _state).combine_first(states)
    table = without_other_dementias(_with_states(table, typed, states), _has_other_cause(table))
    rows = table.rows
    screening = table.text("VISCODE", lambda code: key(code) in ("sc", "v01", "4sc", "f")).eq(True)
    superseded = screening & rows["subject"].isin(
        rows["subject"][(rows["session"] == "m0") & ~screening & rows["label"].notna()]
    )
    table = table.without(superseded, "a screening diagnosis, which the baseline's replaces")
    merits = [states.notna(), pd.Series(range(len(states)))]
    return table.keeping_best(["subject", "date"], merits, "a second diagnosis on one day (the last is kept)")


def _has_other_cause(table: Table) -> pd.Series:
    """ADNI1 ticks DXAD or DXOTHDEM, and later phases give the cause in DXDDUE."""
    alzheimers, other = (table.text(name, plain).isin(("1", "Yes")) for name in ("DXAD", "DXOTHDEM"))
    due_to_other = table.text("DXDDUE", lambda text: plain(text) == "2" or "other" in text.casefold()).eq(True)
    return due_to_other | (other & ~alzheimers)


def _with_codes(table: Table) -> Table:
    return _with_usual_names(with_visits(table)).with_fault("ADNI's code for a missing value (-1 or -4)", _missing_code)


def _refine_other(table: Table) -> Table:
    table = with_tracer(_with_codes(table))
    if not table.sheet.has("BATCH"):
        return table
    run = pd.to_datetime(table.text("RUNDATE"), errors="coerce", format="ISO8601")
    for same in ("session", "date"):
        merits = [table.text("BATCH", key).eq("median"), run, table.text("BATCH")]
        table = table.keeping_best(["subject", same], merits, "a sample's second assay (the median or last is kept)")
    return table


def _is_apoe_table(sheet: Sheet) -> bool:
    return is_adni(sheet, dated=False) and (sheet.has("GENOTYPE") or sheet.has("APGEN1", "APGEN2"))


def _is_download(sheet: Sheet) -> bool:
    """ADNI's own tables have bookkeeping columns. A table without any was made by a user, and is tidy."""
    return sheet.has_any("PHASE", "COLPROT", "SITEID", "USERDATE", "update_stamp", "DXDDUE")


def _is_dxsum(sheet: Sheet) -> bool:
    if not is_adni(sheet) or (column := sheet.find("DIAGNOSIS")) is None or sheet.has("DXCHANGE"):
        return False
    is_coded = sheet.share(column, _state) > 0.5
    is_bare = all(re.match("rid|ptid|viscode|examdate|diagnosis", key(name)) for name in sheet.columns)
    return _is_download(sheet) or (is_coded and (is_bare or "dxsum" in sheet.name.lower()))


def _is_volume_at_visit(column: str) -> bool:
    return is_volume(column) and not key(column).endswith("bl")


def _is_aibl(sheet: Sheet) -> bool:
    """AIBL's files start with its name. Renamed, they still lack the phase and record number that ADNI's have."""
    like_adni = sheet.has_any("PHASE", "COLPROT", "PTID", "ID", "VISCODE2", "label")
    return sheet.has("RID", "VISCODE") and (
        sheet.name.lower().startswith("aibl") or (sheet.has("SITEID") and not like_adni)
    )


def _refine_aibl(table: Table) -> Table:
    table = _with_usual_names(with_visits(table))
    if not table.reads_own_label("DXCURREN"):
        return table
    return _with_states(table, table.text("DXCURREN"), table.text("DXCURREN", _state))


ADNIMERGE = Layout(
    name="ADNIMERGE",
    matches=_is_merged,
    roles={**ADNI_ROLES, "label": ("dx",), "head_size": ("icv", "st10cv.*ucsffsx.*", "st10cv.*")},
    is_feature=_is_imaging,
    refine=_refine_merged,
    study="ADNI",
)
TADPOLE = replace(ADNIMERGE, name="TADPOLE", matches=_is_tadpole, split=_by_source)
DXSUM = Layout(
    name="ADNI DXSUM",
    matches=_is_dxsum,
    is_feature=_is_volume_at_visit,
    roles={**ADNI_ROLES, "label": ("diagnosis", "dxcurren", "dxchange")},
    refine=_refine_dxsum,
    study="ADNI",
    trust=2,
    missing=MISSING_CODES,
)
OLD_DXSUM = replace(
    DXSUM,
    name="ADNI DXSUM_PDXCONV",
    matches=lambda sheet: is_adni(sheet) and sheet.has_any("DXCHANGE", "DXCURREN"),
    trust=1,
)
APOERES = Layout(
    name="ADNI APOERES",
    matches=_is_apoe_table,
    roles={**ADNI_ROLES, "session": (), "time": (), "apoe4": ("genotype",)},
    study="ADNI",
    missing=MISSING_CODES,
)
OTHER = Layout(
    name="ADNI table",
    matches=lambda sheet: is_adni(sheet) and _is_download(sheet) and not sheet.has("label"),
    roles=ADNI_ROLES,
    is_feature=_is_volume_at_visit,
    refine=_refine_other,
    study="ADNI",
)
AIBL = (
    replace(APOERES, name="AIBL", matches=lambda sheet: _is_aibl(sheet) and _is_apoe_table(sheet), study="AIBL"),
    Layout(
        name="AIBL",
        matches=_is_aibl,
        roles={**ADNI_ROLES, "label": ("dxcurren",), "site": ("siteid",)},
        is_feature=_is_volume_at_visit,
        refine=_refine_aibl,
        study="AIBL",
        date_order="mdy",
        missing=MISSING_CODES,
    ),
)
LAYOUTS = (*AIBL, TADPOLE, ADNIMERGE, ucsf.UCSF, DXSUM, OLD_DXSUM, APOERES, OTHER)
