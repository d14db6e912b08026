"""PLINK's sample files, .fam and .psam."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from longmark.errors import InputError
from longmark.files import PathLike
from longmark.readers.genotypes.plink_text import read_columns

FAM_COLUMNS = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
SEXES = {"1": "M", "2": "F", "M": "M", "F": "F"}
CASE_CONTROL = {1: "control", 2: "case"}
MISSING_PHENOTYPES = ("-9", "-9.0", "na", "nan", "none", ".")


def read_samples(path: Path) -> pd.DataFrame:
    """Every column as text, with `IID`, and with `FID` where the file has it."""
    samples = read_columns(path, [FAM_COLUMNS])
    if "IID" not in samples:
        raise InputError(f"{path} has no IID column. Its header must start with #FID or #IID.")
    if samples["IID"].iloc[0] == "IID":
        raise InputError(f"{path}, line {samples.index[0]}: start the header with # (#FID), or remove it.")
    return samples


def ids_of(samples: pd.DataFrame) -> tuple[pd.Index, pd.Index | None]:
    """Sample ids and family ids."""
    return pd.Index(samples["IID"]), pd.Index(samples["FID"]) if "FID" in samples else None


def read_fam_table(path: PathLike) -> pd.DataFrame:
    """A .fam or .psam as a table: `subject`, `family`, `sex` (M or F), `phenotype`, `phenotype2` and so on.

    `subject` is the IID, or FID_IID if IIDs repeat across families. Whoever has no family id is their own family.
    """
    samples = read_samples(Path(path))
    families = samples["FID"] if "FID" in samples else pd.Series("0", samples.index)
    subjects = samples["IID"] if samples["IID"].is_unique else families + "_" + samples["IID"]
    if (repeated := subjects.duplicated()).any():
        line = repeated.idxmax()
        raise InputError(f"{path}, line {line}: sample {samples['IID'][line]!r} is listed twice. Rename one of them.")
    table = pd.DataFrame({"subject": subjects, "family": families.where(families != "0", subjects)})
    table["sex"] = samples["SEX"].str.upper().map(SEXES) if "SEX" in samples else None
    for number, name in enumerate(samples.columns.difference([*FAM_COLUMNS[:5], "SID"], sort=False), start=1):
        unnamed = name in ("PHENOTYPE", f"PHENO{number}", f"column{number + 5}")
        table[f"phenotype{number if number > 1 else ''}" if unnamed else name] = _phenotype(samples[name])
    return table.reset_index(drop=True)


def is_case_control(codes: set[float]) -> bool:
    """Whether a phenotype's values are PLINK's codes, in which 0 is missing. A column of just 0 and 1 is not."""
    return bool(codes) and codes <= {0, *CASE_CONTROL} and codes != {0, 1}


def _phenotype(cells: pd.Series) -> pd.Series:
    """A phenotype as `case` and `control`, or else as numbers, or else as text."""
    cells = cells.mask(cells.str.lower().isin(MISSING_PHENOTYPES))
    numbers = pd.to_numeric(cells, errors="coerce")
    if numbers.count() < cells.count():
        return cells
    return numbers.map(CASE_CONTROL) if is_case_control(set(numbers.dropna())) else numbers
