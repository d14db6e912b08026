"""From the files that researchers have to a Cohort.

sources     paths, folders and DataFrames to sheets, each with a layout
sheets      a file's header and columns, and its cells as text, numbers or dates
roles       a sheet and its layout to a table of subjects, times and labels
layouts     each study's and tool's own codes and rules
ids         one id for each subject across tables
selection   features and covariates
assembly    the tables together: timeline, scans and diagnoses
"""

from longmark.readers.export import tidy_table
from longmark.readers.reading import read_cohort, read_for_model
from longmark.readers.sources import read_text_table
from longmark.readers.summary import describe

__all__ = ["describe", "read_cohort", "read_for_model", "read_text_table", "tidy_table"]
