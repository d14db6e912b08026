"""Finding the columns of a survival table: the event, and the length of follow-up, which is no visit's time."""

from __future__ import annotations

from collections.abc import Sequence

from longmark.errors import InputError
from longmark.readers.columns.coding import UNKNOWN_EVENT, event_code
from longmark.readers.columns.date_columns import holds_dates
from longmark.readers.columns.table import Table
from longmark.readers.names import FOLLOW_UP, MONTH, ROLES, best_match, fits, says, says_date
from longmark.readers.sheets import Sheet
from longmark.text import key, listed

# These name the event only in a study that needs one and has no better name for it. Otherwise they may be the label.
STATUS = ("(fu|followup|vital|surv(ival)?|os|death)?status|fustat|conver(ted|ter|sion)|progress(ed|ion)",)


def find_status(sheets: Sequence[Sheet]) -> str | None:
    """The column, such as `status`, that holds the event where none has a usual name. One in doubt is refused."""
    if any(best_match(sheet.columns, ROLES["event"]) for sheet in sheets):
        return None
    named = [(sheet, column) for sheet in sheets for column in sheet.columns if fits(column, STATUS)]
    codes = {(sheet, column): set(sheet.text(column, event_code).dropna()) for sheet, column in named}
    # If none holds events, reading the first will name its bad cell.
    found = [place for place in named if UNKNOWN_EVENT not in codes[place]] or named[:1]
    if not found:
        return None
    if len({key(column) for _, column in found}) > 1:
        raise InputError(f"{listed(repr(column) for _, column in found)} could each be the event. Choose with --event.")
    for sheet, column in found:
        if codes[sheet, column] >= {0, 2}:
            raise InputError(
                f"{sheet.name}: {column!r} holds 0 and 2, and tables differ in what 2 means. If 1 is the event and 2 a"
                f" competing one, give --event {column}. Otherwise recode it so."
            )
    return found[0][1]


def require_event_time(tables: Sequence[Table]) -> None:
    """Refuse an event that has no time."""
    holders = [table for table in tables if "event" in table.roles]
    if holders and not any("event_time" in table.roles for table in tables):
        raise InputError(
            f"{holders[0].sheet.name}: {holders[0].roles['event']!r} is the event, but no column with a usual name,"
            " such as 'event_month', gives each subject one time of event or censoring. Name it with --event-time."
        )


def with_event_time(table: Table) -> Table:
    """With the length of follow-up as the event's time or, if only events have one, as the time of censoring."""
    if "event" not in table.roles or not table.is_tidy or (column := _follow_up(table)) is None:
        return table
    visit_time, event_time = table.roles.get("time"), table.roles.get("event_time")
    if event_time is None and not table.options.event_time:
        return table.with_roles(event_time=column, time=None if column == visit_time else visit_time)
    is_needed = event_time is not None and table.text(event_time).isna().any()
    is_clear = column != visit_time and key(column) not in ("time", "duration")
    return table.with_roles(censoring_time=column) if is_needed and is_clear else table


def _follow_up(table: Table) -> str | None:
    """The column that gives one length or end of follow-up a subject. It may have been taken for the visits' time."""
    sheet, time = table.sheet, table.roles.get("time")
    columns = [column for column in table.free_columns if fits(column, FOLLOW_UP)]
    if time and not (table.options.time or says_date(time) or holds_dates(sheet, time)):
        columns.append(time)
    times = (column for column in columns if sheet.is_numeric(column) or holds_dates(sheet, column))
    return best_match((column for column in times if _is_one_a_subject(table, column)), (*FOLLOW_UP, ".*"))


def without_follow_up(table: Table, alone: bool) -> Table:
    """With no time, if that is the length of follow-up: one a subject, in a table that is `alone` or says so."""
    column = table.roles.get("time")
    if not table.is_tidy or column is None or table.options.time or "event_time" in table.roles:
        return table
    if says_date(column) or fits(column, (MONTH,)) or not (alone or says(column, r"follow|fu\b")):
        return table
    if not table.sheet.is_numeric(column) or not _is_one_a_subject(table, column):
        return table
    return table.with_roles(time=None).keeping_out([column], "the length of follow-up, which tells the outcome")


def _is_one_a_subject(table: Table, column: str) -> bool:
    """Whether a column varies between subjects, and never within one."""
    cells = table.text(column)[table.rows.index]
    return cells.nunique() > 1 and cells.groupby(table.rows["subject"]).nunique().max() == 1
