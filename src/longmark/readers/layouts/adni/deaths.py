"""The deaths in ADNI's logs of adverse events: RECADV for ADNI1 to ADNI2, and ADVERSE for the later phases."""

from __future__ import annotations

from longmark.options.reading import ReadOptions
from longmark.readers.columns.coding import YES, plain
from longmark.readers.columns.table import Layout, Table
from longmark.readers.layouts.adni import conventions
from longmark.readers.sheets import Sheet
from longmark.readers.sheets.cells import number_readings

DEATH_YEAR = "AEHDTHDT"
# Whether an event led to death, in RECADV and in ADVERSE.
DEATH_FLAGS = ("AEHDEATH", "SAEDEATH")
NO_YEAR = {-4, -1, 9999}


def _is_event_log(sheet: Sheet) -> bool:
    is_adnis = conventions.is_download(sheet) or sheet.has_any(*DEATH_FLAGS)
    return conventions.has_subjects(sheet) and sheet.has(DEATH_YEAR) and is_adnis


def _with_death_dates(sheet: Sheet, options: ReadOptions) -> Sheet:
    return sheet.with_columns({"death date": sheet.text(DEATH_YEAR, _date)})


def _date(cell: str) -> str | None:
    """The middle of a year, which is all that ADNI gives of a death. Anything else is left to be read as a date."""
    numbers = [number for number in number_readings(cell) if number is not None]
    if NO_YEAR.intersection(numbers):
        return None
    return next((f"{number:.0f}-07-02" for number in numbers if number in range(2000, 2100)), cell)


def _refine(table: Table) -> Table:
    """With an account of the subjects who died, but in no known year."""
    subjects = table.rows["subject"]
    dated = subjects[table.text("death date").notna()]
    flags = [table.text(flag, lambda text: plain(text).casefold()).isin(YES) for flag in DEATH_FLAGS]
    undated = subjects[(flags[0] | flags[1]) & ~subjects.isin(dated)].drop_duplicates()
    return table.excluding("value", undated.index, "a death with no date")


ADVERSE_EVENTS = Layout(
    name="ADNI adverse events",
    matches=_is_event_log,
    prepare=_with_death_dates,
    # Its visits say when an event was recorded, and a death counts whether or not they have a date.
    roles={**conventions.ADNI_ROLES, "session": (), "time": ()},
    refine=_refine,
    study="ADNI",
)
