"""From the files that researchers have to a Cohort.

sources     paths, folders and DataFrames to tables
sheets      a file's header and columns, and its cells as text, numbers or dates
columns     what each column means
layouts     each study's and tool's own codes and rules
join        the tables together
genotypes   PLINK files, VCFs and allele pairs
"""

from longmark.readers.cohorts import read, read_cohort, read_for_model, visit_gap
from longmark.readers.export import tidy_table
from longmark.readers.sources import read_text_table
from longmark.readers.summary import describe

__all__ = ["describe", "read", "read_cohort", "read_for_model", "read_text_table", "tidy_table", "visit_gap"]
