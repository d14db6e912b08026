"""Genotypes from PLINK files, VCFs and tables, with their alleles.

formats          the whole way, from what the user gave to one GenotypeTable
bed, pgen, raw   PLINK's formats; `plink_text` reads their text files, and `fam` their samples
vcf              VCF and BCF; `vcf_records` counts one record's alleles
call_tables      tables of counts, or of `allele_pairs`
variant_tables   each file's variants in one spelling
variant_filter   which variants are read; `variant_lists` parses the user's choice
storage          dosages in memory, and views of other dosages
merging          several files as one
attaching        samples matched to subjects, with their `apoe` count
"""

from longmark.readers.genotypes.allele_pairs import allele_pair_columns
from longmark.readers.genotypes.attaching import Attached, attach
from longmark.readers.genotypes.call_tables import from_allele_pairs
from longmark.readers.genotypes.fam import read_fam_table
from longmark.readers.genotypes.formats import read_genotypes

__all__ = ["Attached", "allele_pair_columns", "attach", "from_allele_pairs", "read_fam_table", "read_genotypes"]
