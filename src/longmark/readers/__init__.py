"""From the files that researchers have to a Cohort."""

from longmark.readers.reading import read_cohort

__all__ = ["read_cohort"]
