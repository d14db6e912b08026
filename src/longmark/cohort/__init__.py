"""The data model: ragged visits, subjects, genotypes and exclusions."""

from longmark.cohort.cohort import Cohort, Exclusion
from longmark.cohort.genotypes import ArrayDosages, Dosages, Genotypes
from longmark.cohort.visits import Visits

__all__ = ["ArrayDosages", "Cohort", "Dosages", "Exclusion", "Genotypes", "Visits"]
