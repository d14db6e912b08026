"""From a file or DataFrame to named columns of text, numbers and dates. Nothing here knows what a subject is."""

from longmark.readers.sheets.frames import from_frame
from longmark.readers.sheets.loading import load_sheet
from longmark.readers.sheets.reshaping import stacked
from longmark.readers.sheets.sheet import Sheet

__all__ = ["Sheet", "from_frame", "load_sheet", "stacked"]
