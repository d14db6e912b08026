"""Wide tables, which have a row a subject and a column a visit, reshaped to a row a visit."""

from __future__ import annotations

import fnmatch
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longmark.cohort import MRI
from longmark.cohort.sessions import UNITS, planned_month, visit_key, visit_number
from longmark.errors import InputError
from longmark.options.reading import ReadOptions, split_names
from longmark.readers.columns.measures import known_modality
from longmark.readers.names import FOLLOW_UP, ROLES, ROW_IDS, UNIT, VISIT_TIMES, best_match, fits, time_unit
from longmark.readers.sheets import Sheet
from longmark.readers.sheets.reshaping import has_value, stacked
from longmark.text import key, listed

NAMED = r"bl|base(?:line)?|(?:fu|follow[ _.-]?up)"
SHORT_UNIT = f"(?:{'|'.join(UNITS)})"
# A table writes its visits in one of these ways.
CODES = {
    "timed": rf"{NAMED}|{SHORT_UNIT}[ _.-]?\d{{1,4}}|\d{{1,4}}(?:\.5)?[ _.-]?{SHORT_UNIT}",
    "numbered": rf"{NAMED}|(?:v|visit|t|tp|timepoint|w|wave|ses|session|fu|follow[ _.-]?up)[ _.-]?\d{{1,2}}",
    "bare": r"\d{1,3}|(?:19|20)\d\d|pre|post",
}
SEPARATOR = r"[ _.:(\[-]+"
SHAPES = (
    rf"(?P<stem>[\W_]*[^\W_].*?)(?:{SEPARATOR}(?:(?:at|after)[ _.])?|(?-i:(?<=[a-z])(?=[A-Z]))|(?<=[a-z])(?=\d+$))"
    r"(?P<code>{})(?:[ _.-](?:fu|follow[ _.-]?up))?[)\]]?",
    rf"(?P<code>{{}}){SEPARATOR}(?P<stem>[^\W\d_].*)",
)
# Within a name, as in `hippo_m12_left`, only these codes count.
INNER_CODE = re.compile(r"(.+?)([ _.-](?:bl|baseline|m\d\d+|(?:month|year|week|visit)[ _]?\d+))([ _.-][a-z].*)", re.I)
# Codes that can mean nothing but a later visit, as `m2` (square metres), `6m` (a walk) and `T2` (a contrast) can.
SURELY_LATER = re.compile(r"m\d\d+|(month|year|week|wk|day|visit|wave)[\W_]?\d+|follow.?up.*", re.I)
# These are as sure after a known measure. After another, they may be part of its name, as in `risk_10y`.
STATED_LAG = re.compile(r"[\d.]+[\W_]?(mo|months?|y|yrs?|years?|wks?|weeks?)", re.I)
# Codes that are visits if one measure has two.
LIKELY_VISIT = re.compile(r"bl|base.*|[mt]0|[vw]\d|\d+[\W_]?[a-z]+|[a-z]{2,}[\W_]?\d*", re.I)
FEW_VISITS, MOST_VISITS = 5, 12
WEEK = 0.25  # in months, rounded up
FOLLOW_UP_VISITS = ("fu", "followup")

# The rest are patterns for whole names, as `text.key` spells them. Two columns of one of these are two visits.
PER_VISIT = (*ROLES["label"], *ROLES["age"], *VISIT_TIMES)
# So are a few columns of one of these measures. Many are its items or parcels.
ONE_A_VISIT = (
    "(mmse|moca)(total|score)?|cdr(sb|sob|global)|icv|e?tiv|n?wbv|ventricles",
    "(left|right|[lr])?hippo(campus|campal)?(vol(ume)?)?",
)
# The code here is a learning trial, a distance, minutes, a lead, a brain area, a component, an allele or a lipid.
NO_VISITS = (
    r".*(avlt|cvlt|hvlt|cerad|fcsrt|trial|wordlist|recall)t\d",
    r".*(walk|gait|glucose|insulin|ogtt)[a-z]*\d+m|\d+m(walk|gait).*|(ecg|ekg|lead).*v\d",
    r"([lr]h?|left|right)(\d+[dm]|v\d)|(pc|ca|apoe.*|apgen)\d+|((hex|lac|glc|gal)?cer|sm|sph|s1p)d\d\d",
)
# Beside one of these, `V1` and `V2` are areas of the visual cortex.
VISUAL_AREA = re.compile(r"(?<![A-Za-z])(MT|MST|V3[ABabdv]|hV4|LO[12]|FFA|FEF)(?![A-Za-z])")


class VisitColumn(NamedTuple):
    """A column that holds one measure, its `stem`, at the visit that its `code` names."""

    column: str
    stem: str
    code: str

    @property
    def measure(self) -> str:
        return key(self.stem)

    @property
    def visit(self) -> str:
        return visit_key(self.code)

    @property
    def is_surely_later(self) -> bool:
        return bool(
            SURELY_LATER.fullmatch(self.code) or (STATED_LAG.fullmatch(self.code) and known_modality(self.stem))
        )


def lengthened(sheet: Sheet, options: ReadOptions) -> Sheet:
    """A wide sheet with a row a visit; any other as it is."""
    if best_match(sheet.columns, ROLES["session"]):
        return sheet
    usual = best_match(sheet.columns, (*ROLES["subject"], *ROLES["scan"]))
    subject = (options.subject and sheet.find(options.subject)) or usual
    if subject and not sheet.text(subject).dropna().is_unique:
        return sheet
    named = [options.label, options.site, options.group, options.event, options.event_time, options.time, subject]
    named += split_names(options.covariates)
    columns = sorted(sheet.columns.keys() - {sheet.find(name) for name in named if name})
    asked = [name.lstrip("!+") for name in split_names(options.features)]
    names = _with_codes_last(columns, asked)
    found = max((_visit_columns(names, family, shape, asked) for family in CODES for shape in SHAPES), key=len)
    found = _without_named(found, asked, columns)
    if not found:
        return sheet
    # The length of follow-up is the time of a visit that is called only "follow-up".
    if code := next((one.code for one in found if one.visit in FOLLOW_UP_VISITS), None):
        lengths = set(filter(time_unit, columns)) - {one.column for one in found}
        if length := best_match(lengths, FOLLOW_UP):
            found.append(VisitColumn(length, str(time_unit(length)), code))
    return _melted(sheet, subject, found)


def _with_codes_last(columns: Sequence[str], asked: Sequence[str]) -> dict[str, str]:
    """Each column's name, with an inner code moved to its end if the rest of the name is repeated or asked for."""
    inner = list(filter(None, map(INNER_CODE.fullmatch, columns)))
    counts = Counter(map(key, (*(match[1] + match[3] for match in inner), *{*columns, *asked})))
    moved = {match[0]: match[1] + match[3] + match[2] for match in inner if counts[key(match[1] + match[3])] > 1}
    return {column: moved.get(column, column) for column in columns}


def _visit_columns(columns: Mapping[str, str], family: str, shape: str, asked: Sequence[str]) -> list[VisitColumn]:
    """The columns that are visits written in one way, if there is evidence that they are."""
    wanted = set(map(key, asked))
    found = _with_codes(columns, family, shape)
    # A length of follow-up is no evidence: it is the time of a visit only if something else was measured then.
    if all(fits(one.column, FOLLOW_UP) for one in found):
        return []
    plain = set(map(key, columns)) - {key(one.column) for one in found}
    wanted -= plain
    # The columns of each measure, among them the one with no code.
    counts = Counter(one.measure for one in found) + Counter(plain)
    if family == "bare":
        return _bare_visits(found, counts, wanted)
    return _coded_visits(_without_lone_samples(found, wanted), counts, wanted, plain, len(columns))


def _with_codes(columns: Mapping[str, str], family: str, shape: str) -> list[VisitColumn]:
    """The columns whose names have one family's codes in one shape, less those that are known to be no visits."""
    pattern = re.compile(shape.format(CODES[family]), re.I)
    matches = ((column, pattern.fullmatch(name)) for column, name in columns.items())
    found = [VisitColumn(column, match["stem"], match["code"]) for column, match in matches if match]
    found = [one for one in found if not fits(one.column, NO_VISITS)]
    if any(one.code[0] == "V" for one in found) and any(map(VISUAL_AREA.search, columns)):
        return [one for one in found if one.code[0] != "V"]
    return found


def _bare_visits(found: Sequence[VisitColumn], counts: Counter[str], wanted: set[str]) -> list[VisitColumn]:
    """Those whose bare numbers are visits: `roi_1` and `roi_2` beside `dx_1` and `dx_2`, but not beside `roi_3`."""
    evidence = _per_visit_measures(found, counts, is_bare=True)
    # A model's new subjects may have had only the first visit.
    evidence |= wanted & {one.measure for one in found if one.code in ("0", "1") and counts[one.measure] == 1}
    if not evidence:
        return []
    numbers = {one.code.casefold().lstrip("0") for one in found if one.measure in evidence}
    others = {one.measure for one in found if one.code.casefold().lstrip("0") not in numbers}
    visits = [one for one in found if one.measure not in others]
    has_measures = any(counts[one.measure] > 1 and not fits(one.stem, PER_VISIT) for one in visits)
    return visits if has_measures or any(one.measure in wanted for one in visits) else []


def _without_lone_samples(found: Sequence[VisitColumn], wanted: set[str]) -> list[VisitColumn]:
    """Without the measures that have codes only for days 1 to 7, unless a label, an age or a date is among them.

    `cortisol_d1` and `cortisol_d2` are one visit's samples. `vitamin_d3`, `D2_putamen` and `vol_3d` state no time.
    """
    months = defaultdict(list)
    for one in found:
        months[one.measure].append(planned_month(one.visit))
    brief = {
        measure
        for measure, own in months.items()
        if all(month and month < WEEK for month in own) and measure not in wanted
    }
    if any(fits(measure, PER_VISIT) for measure in brief):
        return list(found)
    return [one for one in found if one.measure not in brief]


def _coded_visits(
    found: Sequence[VisitColumn], counts: Counter[str], wanted: set[str], plain: set[str], width: int
) -> list[VisitColumn]:
    """Those whose codes, such as `m12` or `v2`, are visits. `plain` holds the names of the columns with no code."""
    telling = [one for one in found if not fits(one.column, FOLLOW_UP)]
    repeated = [one for one in telling if counts[one.measure] > 1]
    codes = {one.code.casefold() for one in repeated}
    per_visit = _per_visit_measures(found, counts, is_bare=False)
    if len(codes) > MOST_VISITS and not (per_visit or any(re.fullmatch(NAMED, code) for code in codes)):
        return []
    sure = [one for one in telling if one.is_surely_later or one.measure in wanted]
    # T1 and T2 alone are MRI's contrasts, and T3 and T4 are hormones.
    is_most = 2 * len(repeated) >= width and not (codes <= {"t1", "t2"} or codes <= {"t3", "t4"})
    is_likely = is_most or {"t1", "t2", "t3"} <= codes or any(map(LIKELY_VISIT.fullmatch, codes))
    if not (sure or per_visit or is_likely):
        return []
    shown = {one.visit for one in (*repeated, *sure)} | {"m0"}
    # Beside `x`, the column `x_bl` is a copy and no visit.
    visits = [one for one in found if one.visit in shown and not (one.visit == "m0" and one.measure in plain)]
    return visits if sure or any(one.visit != "m0" for one in visits) else []


def _per_visit_measures(found: Sequence[VisitColumn], counts: Counter[str], is_bare: bool) -> set[str]:
    """The measures that have one value a visit, so that their several columns show that the codes are visits."""

    def is_per_visit(measure: str) -> bool:
        # Of the known modalities, only MRI has contrasts.
        has_one = fits(measure, ONE_A_VISIT) or (not is_bare and known_modality(measure) not in (None, MRI))
        return fits(measure, PER_VISIT) or (has_one and counts[measure] <= FEW_VISITS)

    repeated = {one.measure for one in found if counts[one.measure] > 1 and not fits(one.column, FOLLOW_UP)}
    return set(filter(is_per_visit, repeated))


def _without_named(found: Sequence[VisitColumn], asked: Sequence[str], columns: Sequence[str]) -> list[VisitColumn]:
    """The columns to reshape. If `--features` chooses among them as they are, as `'*_bl'` does, there are none.

    If it also names a measure that has only such columns, as a model may, the others are still reshaped.
    """
    names, stems = {one.column.casefold() for one in found}, {one.stem.casefold() for one in found}
    chosen = set()
    for name in map(str.casefold, asked):
        if name in names:
            chosen.add(name)
        elif re.search(r"[*?]", name) and not fnmatch.filter(stems, name):
            chosen.update(fnmatch.filter(names, name))
    others = [one for one in found if one.column.casefold() not in chosen]
    needed = set(map(key, asked)) - set(map(key, columns))
    return others if not chosen or any(one.measure in needed for one in others) else []


def _melted(sheet: Sheet, subject: str | None, found: Sequence[VisitColumn]) -> Sheet:
    """The sheet with a row for each visit that a subject came to. Columns that name no visit go with the first."""
    if all(len(one.code) == 4 and one.code.isdecimal() for one in found):
        start = min(int(one.code) for one in found)
        found = [one._replace(code=f"year {int(one.code) - start}") for one in found]
    rest = sheet.without([one.column for one in found]).columns
    codes = _codes_in_order(found, rest)
    first = next(iter(sheet.columns))
    if subject:
        ids = {subject: rest[subject]}
    elif first in rest and not sheet.is_numeric(first) and sheet.text(first).is_unique:
        ids = {"subject": rest.pop(first)}
        sheet = sheet.noting(f"Column {first!r} is taken as the subject id. --subject names another.")
    else:
        ids = {ROW_IDS: pa.chunked_array([np.arange(1.0, len(sheet) + 1)])}
    # A table may give only the later visits' months since the first.
    lags = [one.stem for one in found if fits(one.stem, (UNIT, "time")) and sheet.is_numeric(one.column)]
    parts: list[Sheet] = []
    rows = []
    for visit, code in codes.items():
        is_first = not parts
        columns = dict(rest) if is_first else {}
        for one in (one for one in found if one.visit == visit):
            if one.stem in columns:
                raise InputError(f"{sheet.name}: two columns hold {one.stem!r} at visit {one.code}. Delete one.")
            columns[one.stem] = sheet.columns[one.column]
        if is_first:
            columns = dict.fromkeys(lags, pa.chunked_array([np.zeros(len(sheet))])) | columns
            came = np.ones(len(sheet), dtype=bool)
        else:
            came = np.any([has_value(data) for data in columns.values()], axis=0)
        columns = {name: data.filter(came) for name, data in (ids | columns).items()}
        parts.append(replace(sheet, columns=columns, places=sheet.places[came]).with_columns({"visit": code}))
        rows.append(np.flatnonzero(came))
    note = (
        f"Columns such as {found[0].column!r} are read as the visits {listed(codes.values(), 12)}."
        " --features keeps the columns as they are if it names any."
    )
    by_row = np.argsort(np.concatenate(rows), kind="stable")
    columns = {name: data.take(by_row) for name, data in stacked(parts).columns.items()}
    return replace(sheet, columns=columns, places=sheet.places[np.concatenate(rows)[by_row]]).noting(note)


def _codes_in_order(found: Sequence[VisitColumn], plain: Iterable[str]) -> dict[str, str]:
    """Each visit's code, first visit first. A baseline is added, unless visits are numbered and the first is one."""
    codes = {one.visit: one.code for one in found}
    order = sorted((visit for visit in codes if visit != "m0"), key=visit_number)
    is_numbered = any(map(str.isdecimal, codes)) and not any(map(planned_month, codes))
    # Beside `x`, the column `x_v1` is a later visit.
    has_earlier = not {one.measure for one in found if one.visit in order[:1]}.isdisjoint(map(key, plain))
    baseline = {"m0": codes.get("m0", "baseline")} if "m0" in codes or has_earlier or not is_numbered else {}
    return baseline | {visit: codes[visit] for visit in order}
