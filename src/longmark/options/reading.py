"""Options that say how to read a cohort."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from longmark.errors import InputError

MONTHS_PER_UNIT = {"days": 12 / 365.25, "weeks": 7 * 12 / 365.25, "months": 1.0, "years": 12.0}
CHOICES = {
    "time_unit": tuple(MONTHS_PER_UNIT),
    "date_order": ("dmy", "mdy"),
    "decimal": (".", ","),
    "cdr_half": ("MCI", "AD"),
}
# Of the options that need not be text.
_KINDS: dict[str, Any] = {"window": Real, "long_stream": bool, "missing": Iterable | Real, "variants": object}
_KINDS |= dict.fromkeys(["features", "covariates", "modality"], Iterable)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a cohort. Known layouts need none of the column names.

    Parameters
    ----------
    subject
        Column of subject ids.
    time
        Column of visit times, as dates or numbers.
    label
        Column of diagnoses or classes.
    features
        Feature columns, as comma-separated names or patterns such as 'lh_*'. '!name' leaves a column out, and
        '+name' adds one to the default features.
    modality
        A modality's columns, as in csf='ABETA,PTAU' or 'pet=*_suvr'. Repeat for several.
    covariates
        Columns to regress out of the features, comma-separated.
    site
        Column of sites or scanners to harmonise with ComBat.
    group
        Column of families, whose members always share a fold.
    head_size
        Column of head sizes (intracranial volume), for which volumes are adjusted.
    event
        Column of events: 0 censored, 1 the event, 2 a competing event.
    event_time
        Column of the times of event or censoring, as dates or numbers.
    variants
        Variants to read: a file of ids, comma-separated ids, or regions such as 19:44900000-45000000.
    window
        Months within which a diagnosis or covariate holds for a visit. Default: 6, or 12 for OASIS-3.
    time_unit
        Unit of numeric times: days, weeks, months or years. Default: what the column's name says, else months.
    date_order
        How to read dates such as 03/04/2019 where the column does not show it: dmy or mdy.
    decimal
        The decimal mark, '.' or ',', where the file does not show it.
    missing
        More codes that mean a missing value, comma-separated, such as '999,-9'.
    encoding
        Encoding of text files that are not UTF-8, such as cp1252 or utf-16.
    sheet
        Worksheet to read from Excel files. Default: the first with a column of subject ids.
    cdr_half
        The diagnosis for CDR 0.5 in OASIS: MCI or AD. Default: AD in OASIS-1 and OASIS-2, MCI in OASIS-3.
    long_stream
        Prefer FreeSurfer's longitudinal runs, whose values depend on later scans, to its cross-sectional runs.
    """

    subject: str | None = None
    time: str | None = None
    label: str | None = None
    features: str | None = None
    modality: list[str] | None = None
    covariates: str | None = None
    site: str | None = None
    group: str | None = None
    head_size: str | None = None
    event: str | None = None
    event_time: str | None = None
    variants: str | None = None
    window: float | None = None
    time_unit: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    missing: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    cdr_half: str | None = None
    long_stream: bool = False

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not isinstance(value, _KINDS.get(name, str)):
                raise InputError(
                    f"{name} cannot be {value!r:.80}. Text goes in quotes; true, false and numbers do not."
                )
            if name in ("features", "covariates", "variants", "missing") and not isinstance(value, str | None):
                object.__setattr__(self, name, join_names(value) if isinstance(value, Iterable) else str(value))
        if self.modality is not None:
            entries = [self.modality] if isinstance(self.modality, str) else list(self.modality)
            object.__setattr__(self, "modality", entries)
            modality_patterns(entries)  # refuses a bad one
        for name, allowed in CHOICES.items():
            if (value := getattr(self, name)) is not None and value not in allowed:
                choices = " or ".join(map(repr, allowed))
                raise InputError(f"--{name.replace('_', '-')} must be {choices}, not {value!r}.")
        if self.window is not None and not 0 <= self.window < math.inf:
            raise InputError(f"--window must be a number of months, 0 or more, not {self.window!r}.")


def modality_patterns(modality: Iterable[str] | None) -> dict[str, list[str]]:
    """The columns and patterns of each modality, from entries such as `csf=ABETA,PTAU`."""
    patterns: dict[str, list[str]] = {}
    for entry in modality or ():
        name, _, columns = str(entry).partition("=")
        name = name.strip().lower()
        if not re.fullmatch(r"[\w-]+", name) or not split_names(columns):
            raise InputError(f"--modality must be a name and its columns, as in csf=ABETA,PTAU, not {entry!r}.")
        if name in ("demographics", "snp", "both"):
            raise InputError(f"--modality: the name {name!r} is reserved. Choose another.")
        patterns.setdefault(name, []).extend(split_names(columns))
    return patterns


def with_modalities(options: Mapping[str, Any]) -> dict[str, Any]:
    """Keyword options in which Python's `modalities={"csf": [...]}` has become entries of `modality`."""
    rest = dict(options)
    modalities = rest.pop("modalities", None) or {}
    if not isinstance(modalities, Mapping):
        raise InputError(f'modalities must be a dict, such as {{"csf": ["ABETA", "PTAU"]}}, not {modalities!r}.')
    if modalities:
        entries = [f"{name}={own if isinstance(own, str) else join_names(own)}" for name, own in modalities.items()]
        rest["modality"] = [*(ReadOptions(modality=rest.get("modality")).modality or ()), *entries]
    return rest


def join_names(names: Iterable[object]) -> str:
    """Comma-separated text, with quotes around a name that holds a comma."""
    text = io.StringIO()
    csv.writer(text).writerow(names)
    return text.getvalue().removesuffix("\r\n")


def split_names(text: str | None) -> list[str]:
    """The names in comma-separated text, as from `join_names`."""
    rows = csv.reader(io.StringIO(text or "", newline=""), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]
