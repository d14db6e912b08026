"""The layouts that are recognised. A new one is a `Layout` in a module here, and an entry in `LAYOUTS`."""

from collections.abc import Sequence

from longmark.readers.columns.table import Layout, Table
from longmark.readers.layouts import (
    adni,
    bids,
    cat12,
    clinica,
    freesurfer,
    nacc,
    oasis,
    plink,
    redcap,
    tidy,
    uk_biobank,
)
from longmark.readers.sheets import Sheet

# The first that matches applies.
LAYOUTS = (
    tidy.EXPORTED,
    redcap.REDCAP,
    nacc.NACC,
    uk_biobank.UK_BIOBANK,
    *adni.LAYOUTS,
    *oasis.LAYOUTS,
    *freesurfer.LAYOUTS,
    *clinica.LAYOUTS,
    *bids.LAYOUTS,
    cat12.CAT12,
    plink.FAM,
    plink.PHENOTYPES,
    tidy.TIDY,
)


def reconciled(tables: Sequence[Table]) -> list[Table]:
    """The tables, with the rules applied that concern several layouts at once."""
    return oasis.without_converted_scans(adni.without_copies(tables))


def recognise(sheet: Sheet) -> Layout:
    """The layout of a sheet. One that has no other is tidy."""
    return next(layout for layout in LAYOUTS if layout.matches(sheet))
