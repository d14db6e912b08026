"""ADNI's clinical tables: ADNIMERGE, TADPOLE, DXSUM, APOERES and the rest."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.readers.coding import plain
from longmark.readers.layouts import ucsf
from longmark.readers.layouts.adni_visits import ADNI_ROLES, MISSING_CODES, is_adni, read_visits
from longmark.readers.names import COGNITIVE, is_volume, key
from longmark.readers.sheets import Sheet
from longmark.readers.table import NO_CLASS, Fault, Layout, Table

MRI_SUMMARIES = ("ventricles", "hippocampus", "wholebrain", "entorhinal", "fusiform", "midtemp")
NOT_MEASURES = re.compile(r"pt[a-z]+|.*(id|bl)|age|apoe4|d[12]|m|month|fldstreng|icv")
CAN_BE_NEGATIVE = re.compile(r"mpacc|ravlt(learning|(perc)?forgetting)|(years|month)bl")
STATES = {
    **dict.fromkeys(("cn", "nl", "smc", "normal", "1"), "CN"),
    **dict.fromkeys(("mci", "emci", "lmci", "2"), "MCI"),
    **dict.fromkeys(("ad", "dementia", "3"), "AD"),
}
CHANGES = dict(zip("179248356", ["CN"] * 3 + ["MCI"] * 3 + ["AD"] * 3, strict=True))


def state(text: str) -> str | None:
    """The current state in a word, a code, or a transition such as `MCI to Dementia`."""
    return STATES.get(plain(text).casefold().split()[-1])


def set_states(table: Table, typed: pd.Series, states: pd.Series) -> None:
    unknown = typed.notna() & states.isna() & ~typed.isin(MISSING_CODES)
    table.exclude_at("value", typed.index[unknown], "a diagnosis code that is not CN, MCI or AD")
    table.rows["label"] = states
    table.barred |= {column for column in table.sheet.columns if re.match("dx|diagnosis", key(column))}


def _is_merged(sheet: Sheet) -> bool:
    has_mri = any(key(column) in MRI_SUMMARIES or ucsf.ST_COLUMN.match(column) for column in sheet.columns)
    return is_adni(sheet) and (sheet.has("DX_bl") or (sheet.has("DX") and has_mri))


def _refine_merged(table: Table) -> None:
    sheet, rows = table.sheet, table.rows
    read_visits(table)
    own = table.reads_own_label("DX")
    set_states(table, table.text("DX"), table.text("DX", state) if own else rows["label"])
    if not table.options.time:
        for name, months in (("Month_bl", 1), ("Years_bl", 12)):
            if column := sheet.find(name):
                rows["month"] = pd.Series(sheet.numbers(column) * months)
                table.barred.add(column)
    if key(table.roles.get("age", "")) == "age":
        # AGE is the age at baseline on every row.
        rows["baseline_age"], rows["age"] = rows["age"], np.nan
        if rows["month"].notna().any() and not table.options.time:
            sheet.replace(
                table.roles["age"], (rows["baseline_age"] + rows["month"] / 12).reindex(range(len(sheet))).to_numpy()
            )
    table.faults.append(Fault("ADNI's code for a missing value (-1 or -4)", _missing_code))
    ucsf.name_regions(table)
    ucsf.apply_quality_flags(table)
    fullest = table.rows.loc[table.text("ICV").isna()[table.rows.index].sort_values(kind="stable").index]
    same_day = fullest["date"].notna() & fullest.duplicated(["subject", "date"])
    table.drop(same_day & ~fullest.duplicated(["subject", "date", "session"]), "a second visit code on one day")
    if not any(map(_is_imaging, sheet.columns)):
        # The user has put other measures in the place of ADNI's.
        table.layout = replace(
            table.layout, is_feature=lambda name: not (NOT_MEASURES.fullmatch(key(name)) or COGNITIVE.match(key(name)))
        )


def _missing_code(column: str, values: np.ndarray) -> np.ndarray | bool:
    return not CAN_BE_NEGATIVE.match(key(column)) and (values == -1) | (values == -4)


def _is_imaging(column: str) -> bool:
    return key(column) in MRI_SUMMARIES or bool(ucsf.ST_COLUMN.match(column))


def _refine_dxsum(table: Table) -> None:
    read_visits(table)
    if not table.reads_own_label("DIAGNOSIS", "DXCURREN", "DXCHANGE"):
        return
    typed = states = pd.Series([None] * len(table.sheet), dtype=object)
    for name, convert in (
        ("DIAGNOSIS", state),
        ("DXCURREN", state),
        ("DXCHANGE", lambda text: CHANGES.get(plain(text)) or state(text)),
    ):
        typed = typed.where(typed.notna(), table.text(name))
        states = states.where(states.notna(), table.text(name, convert))
    other_cause = (states == "AD") & table.text(
        "DXDDUE", lambda text: plain(text) == "2" or "other" in text.casefold()
    ).eq(True)
    set_states(table, typed, states.mask(other_cause, NO_CLASS))
    table.exclude_at("value", states.index[other_cause], "dementia that is not due to Alzheimer's disease")
    rows = table.rows
    screening = table.text("VISCODE", lambda code: key(code) in ("sc", "v01", "4sc", "f")).eq(True)
    superseded = screening & rows["subject"].isin(
        rows["subject"][(rows["session"] == "m0") & ~screening & rows["label"].notna()]
    )
    table.drop(superseded, "a screening diagnosis, which the baseline's replaces")
    merits = [states.notna(), pd.Series(range(len(states)))]
    table.keep_best(["subject", "date"], merits, "a second diagnosis on one day (the last is kept)")


def _refine_apoe(table: Table) -> None:
    if table.sheet.has("APGEN1", "APGEN2"):
        first, second = (table.text(name, {"2": 0, "3": 0, "4": 1}.get).astype(float) for name in ("APGEN1", "APGEN2"))
        table.rows["apoe4"] = first + second
        table.roles["apoe4"] = str(table.sheet.find("APGEN1"))


def _refine_other(table: Table) -> None:
    read_visits(table)
    table.faults.append(Fault("ADNI's code for a missing value (-1 or -4)", _missing_code))


def is_apoe_table(sheet: Sheet) -> bool:
    return is_adni(sheet, dated=False) and (sheet.has("GENOTYPE") or sheet.has("APGEN1", "APGEN2"))


def _is_download(sheet: Sheet) -> bool:
    """ADNI's own tables have bookkeeping columns. A table without any was made by a user, and is tidy."""
    return any(map(sheet.has, ("PHASE", "COLPROT", "SITEID", "USERDATE", "update_stamp", "DXDDUE")))


def _is_dxsum(sheet: Sheet) -> bool:
    if not is_adni(sheet) or (column := sheet.find("DIAGNOSIS")) is None or sheet.has("DXCHANGE"):
        return False
    is_coded = sheet.share(column, state) > 0.5
    is_bare = all(re.match("rid|ptid|viscode|examdate|diagnosis", key(name)) for name in sheet.columns)
    return _is_download(sheet) or (is_coded and (is_bare or "dxsum" in sheet.name.lower()))


def _is_volume_at_visit(column: str) -> bool:
    return is_volume(column) and not key(column).endswith("bl")


ADNIMERGE = Layout(
    name="ADNIMERGE",
    matches=_is_merged,
    roles={**ADNI_ROLES, "label": ("dx",), "head_size": ("icv", "st10cv.*ucsffsx.*", "st10cv.*")},
    is_feature=_is_imaging,
    refine=_refine_merged,
    study="ADNI",
    own_baseline=True,
)
TADPOLE = replace(ADNIMERGE, name="TADPOLE", matches=lambda sheet: _is_merged(sheet) and sheet.has("D1", "D2"))
DXSUM = Layout(
    name="ADNI DXSUM",
    matches=_is_dxsum,
    is_feature=_is_volume_at_visit,
    roles={**ADNI_ROLES, "label": ("diagnosis", "dxcurren", "dxchange")},
    refine=_refine_dxsum,
    study="ADNI",
    own_baseline=True,
    trust=2,
    missing=MISSING_CODES,
)
OLD_DXSUM = replace(
    DXSUM,
    name="ADNI DXSUM_PDXCONV",
    matches=lambda sheet: is_adni(sheet) and (sheet.has("DXCHANGE") or sheet.has("DXCURREN")),
    trust=1,
)
APOERES = Layout(
    name="ADNI APOERES",
    matches=is_apoe_table,
    roles={**ADNI_ROLES, "session": (), "time": (), "apoe4": ("genotype",)},
    refine=_refine_apoe,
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
    own_baseline=True,
)
