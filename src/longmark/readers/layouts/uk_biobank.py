"""UK Biobank's tables, which have one row a participant and one column for each field at each visit (instance)."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from longmark.cohort import COGNITION, MRI
from longmark.options.reading import ReadOptions
from longmark.readers.columns.measures import known_modality
from longmark.readers.columns.table import Layout, Table
from longmark.readers.names import ROLES, best_match
from longmark.readers.sheets import Sheet, stacked
from longmark.readers.sheets.reshaping import filled, part_of
from longmark.text import key

IDS = ("(f|n|participant)?eid", "participantid")
TITLED = re.compile(r"(?P<field>.+?)[ |._]+Instance[ ._]?(?P<instance>\d)(?:[ |._]+Array[ ._]?(?P<item>\d+))?", re.I)
SPELLINGS = (
    # 53-2.0, and as R, Stata and ukbtools write it: f.53.2.0, X53.2.0, n_53_2_0, date_of_visit_f53_2_0.
    re.compile(r"(?:f\.|X|[ns]_|ts_|\w+_f)?(?P<field>\d+)[-._](?P<instance>\d)[._](?P<item>\d+)", re.I),
    re.compile(r"(?:participant\.)?p(?P<field>\d+)(?:_i(?P<instance>\d))?(?:_a(?P<item>\d+))?", re.I),
    TITLED,
)
NUCLEI = ("thalamus", "caudate", "putamen", "pallidum", "hippocampus", "amygdala", "accumbens")
# The fields that have a role, by number and by title, and the names that give it.
ROLE_FIELDS = {
    **dict.fromkeys(("31", "sex"), "sex"),
    **dict.fromkeys(("53", "dateofattendingassessmentcentre"), "date"),
    **dict.fromkeys(("54", "ukbiobankassessmentcentre"), "site"),
    **dict.fromkeys(("21003", "agewhenattendedassessmentcentre"), "age"),
    **dict.fromkeys(("26521", "volumeofestimatedtotalintracranialwholebrain"), "eTIV"),
    **dict.fromkeys(("40000", "dateofdeath"), "death date"),
}
RECRUITMENT_AGE = ("21022", "ageatrecruitment")
TITLES = {
    str(25011 + 2 * place + offset): f"Volume of {nucleus} ({side})"
    for place, nucleus in enumerate(NUCLEI)
    for offset, side in enumerate(("left", "right"))
}
# The fields of each kind of brain measure.
MEASURES = {
    "volume": {
        *range(25002, 25011, 2),
        *range(25781, 25921),
        *range(26552, 26566),
        *range(26583, 26597),
        *range(26620, 26664),
        *range(26789, 26822),
        *range(26890, 26923),
    },
    "normalised": set(range(25001, 25010, 2)),
    "area": {*range(26721, 26755), *range(26822, 26856)},
    "thickness": {*range(26755, 26789), *range(26856, 26890)},
}
TESTS = ("20016", "20023", "fluidintelligencescore", "meantimetocorrectlyidentifymatches")
# Deaths, hospital records and first reports of a disease, which belong to no visit.
RECORDS = re.compile(r"4[0-2]\d{3}|13\d{4}|(Date|Source).*report.*|.*death.*", re.I)
NO_ANSWER = (-1, -3)


class Field(NamedTuple):
    """A column's field, by number or title, with its visit and its place among several answers."""

    name: str
    instance: str | None
    item: int


def _field(column: str) -> Field | None:
    """The field that a column holds, if any. Sex and the health records have no `instance`."""
    match = next(filter(None, (spelling.fullmatch(column) for spelling in SPELLINGS)), None)
    if match is None:
        return Field(column, None, 0) if key(column) in (*ROLE_FIELDS, *RECRUITMENT_AGE) else None
    is_lifelong = match["field"] == "31" or RECORDS.fullmatch(match["field"])
    if is_lifelong and match["instance"] not in (None, "0"):
        return Field(column, None, 0)
    return Field(match["field"], None if is_lifelong else match["instance"], int(match["item"] or 0))


def _is_biobank(sheet: Sheet) -> bool:
    if (ids := best_match(sheet.columns, IDS)) is None:
        return False
    # Other studies have a participant_id too, and columns such as p1.
    spellings = SPELLINGS if key(ids).endswith("eid") else (TITLED,)
    return any(spelling.fullmatch(column) for column in sheet.columns for spelling in spellings)


def _fields(sheet: Sheet) -> dict[str, Field | None]:
    """Each column's field. Without the ages at the visits, the age at recruitment is that at the first."""
    fields = {column: _field(column) for column in sheet.columns}
    names = {column: key(field.name) for column, field in fields.items() if field}
    if "age" in map(ROLE_FIELDS.get, names.values()):
        return fields
    return fields | {column: Field("21003", "0", 0) for column, name in names.items() if name in RECRUITMENT_AGE}


def _columns_by_visit(sheet: Sheet, options: ReadOptions) -> dict[str | None, dict[str, str]]:
    """For each instance, or None for no visit, its columns under the names that all visits share.

    A field is named after the column that an option names, else after its role, else after its first visit's column.
    """
    fields = _fields(sheet)
    asked = {options.subject, options.time, options.label, options.site, options.group, options.head_size}

    def precedence(column: str) -> tuple[bool, str]:
        field = fields[column]
        return column not in asked, (field.instance or "") if field else ""

    names: dict[tuple[str, int], str] = {}
    visits: dict[str | None, dict[str, str]] = defaultdict(dict)
    for column in sorted(fields, key=precedence):
        if (field := fields[column]) is None:
            visits[None][column] = column
        else:
            role = None if column in asked else ROLE_FIELDS.get(key(field.name))
            name = role if role and sheet.find(role) in (None, column) else column
            visits[field.instance][names.setdefault((field.name, field.item), name)] = column
    return visits


def _one_row_a_visit(sheet: Sheet, options: ReadOptions) -> Sheet:
    """One row for each visit that has a value. Someone with none keeps a row at the first."""
    visits = _columns_by_visit(sheet, options)
    lifelong = visits.pop(None)
    if not visits:
        return part_of(sheet, lifelong, np.ones(len(sheet), dtype=bool))
    attended = {instance: filled(sheet, columns.values()) for instance, columns in visits.items()}
    attended[next(iter(attended))] |= ~np.any(list(attended.values()), axis=0)
    parts = [
        part_of(sheet, lifelong | visits[instance], rows).with_columns({"instance": str(instance)})
        for instance, rows in attended.items()
    ]
    return replace(stacked(parts), name=sheet.name, paths=sheet.paths, notes=sheet.notes)


def _measure(field: Field) -> str | None:
    number = int(field.name) if field.name.isdecimal() else 0
    return next((kind for kind, numbers in MEASURES.items() if number in numbers), None)


def _feature_name(field: Field) -> str:
    name = TITLES.get(field.name) or (f"p{field.name}" if field.name.isdecimal() else field.name)
    return "_".join(filter(None, (name, f"a{field.item}" if field.item else None, _measure(field))))


def _is_no_answer(column: str, values: np.ndarray) -> np.ndarray | bool:
    return _field(column) is not None and not (values % 1 > 0).any() and np.isin(values, NO_ANSWER)


def _refine(table: Table) -> Table:
    fields = {column: field for column in table.free_columns if (field := _field(column))}
    names = {column: _feature_name(field) for column, field in fields.items()}
    brain = {column for column, field in fields.items() if _measure(field) or known_modality(names[column]) == MRI}
    tests = {column for column, field in fields.items() if key(field.name) in TESTS}
    records = [name for name in table.free_columns if RECORDS.fullmatch(fields[name].name if name in fields else name)]
    table = table.with_names(names).with_modality(brain, MRI).with_modality(tests, COGNITION)
    if brain:
        table = table.keeping_out(fields.keys() - brain - tests, "not a known measure of the brain")
    table = table.keeping_out(records, "from health records, which tell of later years")
    return table.with_fault("UK Biobank's code for no answer (-1 or -3)", _is_no_answer)


UK_BIOBANK = Layout(
    name="UK Biobank",
    matches=_is_biobank,
    prepare=_one_row_a_visit,
    roles={"subject": IDS, "session": ("instance",), "time": ("date", *ROLES["time"])},
    is_feature=lambda column: True,
    modality=None,
    refine=_refine,
)
