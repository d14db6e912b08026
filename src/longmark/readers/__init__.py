"""From the files that researchers have to a Cohort.

cohorts     the whole way, for a study or for a model
sources     paths and DataFrames to tables; `folders` says which of a folder's files are read
names       what the name of a column says
sheets      a file's header and columns, and its cells as text, numbers or dates
columns     what each column means
layouts     each study's and tool's own codes and rules
join        the tables together
genotypes   PLINK files, VCFs and allele pairs; `subject_genotypes` matches them to the tables
summary     a cohort in words, and `export` as one table
"""

from longmark.readers.cohorts import read, read_cohort, read_for_model, visit_gap
from longmark.readers.export import tidy_table
from longmark.readers.sources import read_text_table
from longmark.readers.summary import describe

__all__ = ["describe", "read", "read_cohort", "read_for_model", "read_text_table", "tidy_table", "visit_gap"]
