"""The data model: subjects, their modalities over ragged visits, genotypes and exclusions."""

from longmark.cohort.cohort import OTHER_DEMENTIA, Cohort, Exclusion
from longmark.cohort.genotypes import ArrayDosages, Dosages, Genotypes
from longmark.cohort.modality import COGNITION, DEMOGRAPHICS, MRI, SNP, Modality
from longmark.cohort.sample import History, Sample
from longmark.cohort.visits import Visits

__all__ = [
    "COGNITION",
    "DEMOGRAPHICS",
    "MRI",
    "OTHER_DEMENTIA",
    "SNP",
    "ArrayDosages",
    "Cohort",
    "Dosages",
    "Exclusion",
    "Genotypes",
    "History",
    "Modality",
    "Sample",
    "Visits",
]
