"""Drawing one cohort from the simulated population."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from longmark.cohort.genotype_table import GenotypeTable
from longmark.errors import InputError
from longmark.files import PathLike
from longmark.simulation import anatomy, course, genome, output

MAX_SUBJECTS = 500_000
MAX_SNPS = 5_000_000
MAX_CALLS = 10_000_000_000


@dataclass(frozen=True)
class Simulation:
    """A simulated cohort.

    Attributes
    ----------
    visits : a tidy table, one row a scan.
    genotypes : for the `genotypes` argument of any command; None without SNPs.
    truth : `feature`, `kind` and `effect` of all that was planted. A region's effect is its change in log volume from
        CN to AD at baseline; a SNP's is the log odds ratio of AD against CN for each counted allele.
    """

    visits: pd.DataFrame
    genotypes: GenotypeTable | None
    truth: pd.DataFrame


def simulate(out: PathLike | None = None, *, subjects: int = 702, snps: int = 2098, seed: int = 0) -> Simulation:
    """Simulate scans, diagnoses and genotypes.

    Parameters
    ----------
    out
        Folder for visits.csv, genotypes.bed, .bim and .fam, and truth.csv.
    subjects
        Number of subjects.
    snps
        Number of SNPs; 0 for none.
    seed
        Draws the subjects and sites. The population that they come from is the same for every seed.
    """
    _check_range("subjects", subjects, len(course.GROUPS), MAX_SUBJECTS)
    _check_range("snps", snps, 0, min(MAX_SNPS, MAX_CALLS // subjects))
    _check_range("seed", seed, 0, 2**64 - 1)
    if out is not None:
        output.protect(out)

    rng = np.random.default_rng(seed)
    people = course.draw_people(subjects, rng)
    people["subject"] = [f"sim{seed}-{number:0{len(str(subjects))}}" for number in range(1, subjects + 1)]
    people["site"] = [f"site{seed}-{number + 1:02}" for number in people["site_number"]]
    scans = course.draw_scans(people, rng)
    described = scans.join(people[["subject", "sex", "apoe", "icv", "site"]], on="person")
    volumes = anatomy.draw_volumes(people, scans, rng)
    visits = pd.concat([described[list(output.LEADING_COLUMNS)], volumes], axis=1)

    genotypes, effects = None, {"region": anatomy.planted_effects()}
    if snps:
        genotypes, effects["snp"] = genome.draw_genotypes(people, snps, rng)
    planted = [(feature, kind, effect) for kind in effects for feature, effect in effects[kind].items()]
    truth = pd.DataFrame(planted, columns=["feature", "kind", "effect"])

    if out is not None:
        output.write(out, visits, genotypes, truth)
    return Simulation(visits, genotypes, truth)


def _check_range(name: str, value: int, low: int, high: int) -> None:
    if not isinstance(value, int | np.integer) or not low <= value <= high:
        raise InputError(f"--{name} must be a whole number from {low:,} to {high:,}; got {value!r}.")
