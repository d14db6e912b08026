"""Honest model comparison and biomarkers from longitudinal brain measures and genotypes."""
