"""Genotypes from PLINK files, VCFs and tables, with their alleles."""

from longmark.readers.genotypes.attaching import Attached, attach
from longmark.readers.genotypes.call_tables import allele_pair_columns, from_allele_pairs
from longmark.readers.genotypes.fam import read_fam_table
from longmark.readers.genotypes.formats import read_genotypes

__all__ = ["Attached", "allele_pair_columns", "attach", "from_allele_pairs", "read_fam_table", "read_genotypes"]
