"""The files of statistics packages: Stata, SPSS and SAS."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from longmark.errors import InputError
from longmark.readers.sheets.cells import MEANS_MISSING

READERS = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".por": "por", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


def read_package_file(path: Path, encoding: str | None, keep_text: Callable[[str], bool]) -> pd.DataFrame:
    """Codes become their value labels in the columns that `keep_text` names, and missing where the label says so."""
    import pyreadstat

    try:
        options = {"encoding": encoding} if encoding else {}
        frame, about = getattr(pyreadstat, f"read_{READERS[path.suffix.lower()]}")(str(path), **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"{path} cannot be read as a {path.suffix} file ({error}). Export it again.") from error
    for column, labels in about.variable_value_labels.items():
        missing = [code for code, label in labels.items() if MEANS_MISSING.fullmatch(label.strip())]
        values = frame[column].mask(frame[column].isin(missing))
        frame[column] = values.map(labels).where(values.isin(labels), values) if keep_text(column) else values
    return frame
