"""Options that say how to read a cohort."""

from dataclasses import dataclass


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
        Feature columns, as comma-separated names or patterns such as 'lh_*'.
    covariates
        Columns to regress out of the features, comma-separated.
    site
        Column of sites or scanners to harmonise with ComBat.
    group
        Column of families, whose members always share a fold.
    variants
        Variants to read: a file of ids, comma-separated ids, or regions such as 19:44900000-45000000.
    """

    subject: str | None = None
    time: str | None = None
    label: str | None = None
    features: str | None = None
    covariates: str | None = None
    site: str | None = None
    group: str | None = None
    variants: str | None = None
