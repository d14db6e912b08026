"""Wide tables, which have a row a subject and a column a visit, reshaped to a row a visit."""

from __future__ import annotations

import fnmatch
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from longmark.cohort import MRI
from longmark.cohort.sessions import UNITS, planned_month, visit_key, visit_number
from longmark.errors import InputError
from longmark.options.reading import ReadOptions, split_names
from longmark.readers.columns.measures import known_modality
from longmark.readers.names import FOLLOW_UP, ROLES, UNIT, best_match, fits, time_unit
from longmark.readers.sheets import Sheet
from longmark.readers.sheets.reshaping import has_value, stacked
from longmark.text import key, listed

NAMED = r"bl|base(?:line)?|(?:fu|follow[ _.-]?up)"
SHORT_UNIT = f"(?:{'|'.join(UNITS)})"
# A table writes its visits in one of these ways.
CODES = {
    "timed": rf"{NAMED}|{SHORT_UNIT}[ _.-]?\d{{1,4}}|\d{{1,4}}[ _.-]?{SHORT_UNIT}",
    "numbered": rf"{NAMED}|(?:v|visit|t|tp|timepoint|w|wave|ses|session|fu|follow[ _.-]?up)[ _.-]?\d{{1,2}}",
    "bare": r"\d{1,3}|(?:19|20)\d\d|pre|post",
}
SEPARATOR = r"[ _.:(\[-]+"
SHAPES = (
    rf"(?P<stem>.*?[^\W_].*?)(?:{SEPARATOR}|(?-i:(?<=[a-z])(?=[A-Z]))|(?<=[a-z])(?=\d+$))(?P<code>{{}})[)\]]?",
    rf"(?P<code>{{}}){SEPARATOR}(?P<stem>[^\W\d_].*)",
)
# Codes that can mean nothing but a later visit, as `m2` (square metres), `6m` (a walk) and `T2` (a contrast) can.
SURELY_LATER = re.compile(r"m\d\d+|(month|year|week|visit|wave)[\W_]?\d+|follow.?up.*", re.I)
# Codes that are visits if one measure has two.
LIKELY_VISIT = re.compile(r"bl|base.*|[mt]0|[vw]\d|\d+[\W_]?[a-z]+|[a-z]{2,}[\W_]?\d*", re.I)
FEW_VISITS, MOST_VISITS = 5, 12

# The rest are patterns for whole names, as `text.key` spells them. Two columns of one of these are two visits.
PER_VISIT = (*ROLES["label"], *ROLES["age"], *ROLES["time"][:4])
# So are a few columns of one of these measures. Many are its items or parcels.
ONE_A_VISIT = (
    "(mmse|moca)(total|score)?|cdr(sb|sob|global)|icv|e?tiv|n?wbv|ventricles",
    "(left|right|[lr])?hippo(campus|campal)?(vol(ume)?)?",
)
# The code here is a learning trial, a distance, minutes, a lead, an area of the brain, a component or an allele.
NO_VISITS = (
    r".*(avlt|cvlt|hvlt|cerad|fcsrt|trial|wordlist|recall)t\d",
    r".*(walk|gait|glucose|insulin|ogtt)[a-z]*\d+m|\d+m(walk|gait).*|(ecg|ekg|lead).*v\d",
    r"([lr]h?|left|right)(\d+[dm]|v\d)|(pc|ca|apoe.*|apgen)\d+",
)
# Beside one of these, `V1` and `V2` are areas of the visual cortex.
VISUAL_AREA = re.compile(r"(?<![A-Za-z])(MT|MST|V3[ABabdv]|hV4|LO[12]|FFA|FEF)(?![A-Za-z])")


class Cell(NamedTuple):
    """A column that holds one measure, its `stem`, at one visit."""

    column: str
    stem: str
    code: str

    @property
    def visit(self) -> str:
        return visit_key(self.code)


def lengthened(sheet: Sheet, options: ReadOptions) -> Sheet:
    """A wide sheet with a row a visit; any other as it is."""
    subject = (options.subject and sheet.find(options.subject)) or best_match(sheet.columns, ROLES["subject"])
    whole = {options.label, options.site, options.group, options.event, options.event_time, options.time, subject}
    whole |= {*split_names(options.covariates)}
    columns = sorted(sheet.columns.keys() - {sheet.find(name) for name in whole if name})
    asked = [name.lstrip("!+") for name in split_names(options.features)]
    candidates = (_cells(columns, family, shape, asked) for family in CODES for shape in SHAPES)
    cells = max(candidates, key=len)
    if not cells or best_match(sheet.columns, ROLES["session"]) or _names_a_visit(asked, cells):
        return sheet
    if subject and not sheet.text(subject).dropna().is_unique:
        return sheet
    if undated := next((cell.code for cell in cells if cell.visit in ("fu", "followup")), None):
        lengths = set(filter(time_unit, columns)) - {cell.column for cell in cells}
        if length := best_match(lengths, FOLLOW_UP):
            cells.append(Cell(length, str(time_unit(length)), undated))
    return _melted(sheet, subject, cells)


def _cells(columns: Sequence[str], family: str, shape: str, asked: Sequence[str]) -> list[Cell]:
    """The columns that are visits written in one way, if there is evidence that they are."""
    pattern = re.compile(shape.format(CODES[family]), re.I)
    matches = filter(None, map(pattern.fullmatch, filter(re.compile(CODES[family], re.I).search, columns)))
    cells = [Cell(match[0], match["stem"], match["code"]) for match in matches if not fits(match[0], NO_VISITS)]
    if any(map(VISUAL_AREA.search, columns if cells else ())):
        cells = [cell for cell in cells if cell.code[0] != "V"]
    # The length of follow-up is the time of a visit only if something else was measured then.
    telling = [cell for cell in cells if not fits(cell.column, FOLLOW_UP)]
    if not telling:
        return []
    plain = set(map(key, columns)) - {key(cell.column) for cell in cells}
    counts = Counter(key(cell.stem) for cell in cells) + Counter(plain)
    repeated = [cell for cell in telling if counts[key(cell.stem)] > 1]
    per_visit = {stem for stem in {key(cell.stem) for cell in repeated} if _is_per_visit(stem, counts[stem], family)}
    wanted = set(map(key, asked)) - plain
    if family == "bare":
        # New subjects may have had only the first visit.
        firsts = {key(cell.stem) for cell in cells if cell.code in ("0", "1") and counts[key(cell.stem)] == 1}
        shown = per_visit | (wanted & firsts)
        # `roi_1` and `roi_2` are visits only beside `dx_1` and `dx_2`, and not if there is also a `roi_3`.
        numbers = {cell.code.casefold().lstrip("0") for cell in cells if key(cell.stem) in shown}
        others = {key(cell.stem) for cell in cells if cell.code.casefold().lstrip("0") not in numbers}
        cells = [cell for cell in cells if key(cell.stem) not in others]
        has_measures = any(counts[key(cell.stem)] > 1 and not fits(cell.stem, PER_VISIT) for cell in cells)
        return cells if has_measures or any(key(cell.stem) in wanted for cell in cells) else []
    codes = {cell.code.casefold() for cell in repeated}
    if len(codes) > MOST_VISITS and not (per_visit or any(map(re.compile(NAMED).fullmatch, codes))):
        return []
    sure = [cell for cell in telling if SURELY_LATER.fullmatch(cell.code) or key(cell.stem) in wanted]
    is_most = 2 * len(repeated) >= len(columns) and not codes <= {"t1", "t2"}
    if not (sure or per_visit or is_most or {"t1", "t2", "t3"} <= codes or any(map(LIKELY_VISIT.fullmatch, codes))):
        return []
    visits = {cell.visit for cell in (*repeated, *sure)} | {"m0"}
    # Beside `x`, the column `x_bl` is a copy and no visit.
    cells = [cell for cell in cells if cell.visit in visits and not (cell.visit == "m0" and key(cell.stem) in plain)]
    return cells if sure or any(cell.visit != "m0" for cell in cells) else []


def _is_per_visit(stem: str, count: int, family: str) -> bool:
    """Whether this many columns of one stem show that their codes are visits. Only MRI has contrasts."""
    is_measure = fits(stem, ONE_A_VISIT) or (family != "bare" and known_modality(stem) not in (None, MRI))
    return fits(stem, PER_VISIT) or (count <= FEW_VISITS and is_measure)


def _names_a_visit(asked: Sequence[str], cells: Sequence[Cell]) -> bool:
    """Whether `--features` chooses among the columns as they are, as `'*_bl'` does."""
    columns, stems = ({text.casefold() for text in texts} for texts in list(zip(*cells, strict=True))[:2])
    patterns = [name.casefold() for name in asked]
    is_pattern = re.compile(r"[*?]").search
    return any(
        name in columns or (is_pattern(name) and fnmatch.filter(columns, name) and not fnmatch.filter(stems, name))
        for name in patterns
    )


def _melted(sheet: Sheet, subject: str | None, cells: Sequence[Cell]) -> Sheet:
    """Columns that name no visit go with the first."""
    if all(len(cell.code) == 4 and cell.code.isdecimal() for cell in cells):
        start = min(int(cell.code) for cell in cells)
        cells = [cell._replace(code=f"year {int(cell.code) - start}") for cell in cells]
    rest = sheet.without([cell.column for cell in cells]).columns
    codes = {cell.visit: cell.code for cell in cells}
    if any(map(planned_month, codes)) or not any(map(str.isdecimal, codes)):
        codes.setdefault("m0", "baseline")
    order = sorted(codes, key=lambda visit: visit_number(visit) if visit != "m0" else -1)
    if "m0" not in codes and {key(cell.stem) for cell in cells if cell.visit == order[0]} & set(map(key, rest)):
        codes["m0"], order = "baseline", ["m0", *order]
    ids = {subject: rest[subject]} if subject else {"subject": pa.chunked_array([_numbers_or_names(sheet, rest)])}
    parts, rows = [], []
    for visit in order:
        columns = dict(rest) if visit == order[0] else {}
        for cell in (cell for cell in cells if cell.visit == visit):
            if cell.stem in columns:
                raise InputError(f"{sheet.name}: two columns hold {cell.stem!r} at visit {cell.code}. Delete one.")
            columns[cell.stem] = sheet.columns[cell.column]
        if visit == order[0]:
            # A table may give only the later visits' months since the first.
            lags = [cell.stem for cell in cells if fits(cell.stem, (UNIT, "time")) and sheet.is_numeric(cell.column)]
            columns = dict.fromkeys(lags, pa.chunked_array([np.zeros(len(sheet))])) | columns
        came = np.any([has_value(data) for data in columns.values()], axis=0) | np.full(len(sheet), visit == order[0])
        columns = {name: data.filter(came) for name, data in (ids | columns).items()}
        part = replace(sheet, columns=columns, places=sheet.places[came])
        parts.append(part.with_columns({"visit": codes[visit]}))
        rows.append(np.flatnonzero(came))
    note = (
        f"Columns such as {cells[0].column!r} are read as the visits {listed((codes[visit] for visit in order), 12)}."
        " --features keeps the columns as they are if it names any."
    )
    by_row = np.argsort(np.concatenate(rows), kind="stable")
    columns = {name: data.take(by_row) for name, data in stacked(parts).columns.items()}
    return replace(sheet, columns=columns, places=sheet.places[np.concatenate(rows)[by_row]]).noting(note)


def _numbers_or_names(sheet: Sheet, columns: dict[str, pa.ChunkedArray]) -> pa.Array:
    """Ids for a sheet with no usual column of them: its first column if that holds distinct text, else row numbers."""
    first = next(iter(sheet.columns))
    has_names = first in columns and not sheet.is_numeric(first) and sheet.text(first).is_unique
    return pa.array(sheet.text(first) if has_names else pd.Series(range(1, len(sheet) + 1)).astype(str), pa.string())
