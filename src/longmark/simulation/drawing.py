"""Drawing one cohort from the simulated population."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from longmark.cohort.genotype_table import GenotypeTable
from longmark.errors import InputError
from longmark.files import PathLike
from longmark.options.keywords import known_keywords
from longmark.simulation import anatomy, clinic, course, genome, output

MAX_SUBJECTS = 500_000
MAX_SNPS = 5_000_000
MAX_CALLS = 10_000_000_000


@dataclass(frozen=True)
class Simulation:
    """A simulated cohort.

    Attributes
    ----------
    visits : DataFrame
        A tidy table, one row a scan.
    genotypes : GenotypeTable or None
        For the `genotypes` argument of any command; None without SNPs.
    truth : DataFrame
        `feature`, `kind` and `effect` of all that was planted.
    csf : DataFrame
        One row a lumbar puncture: `subject`, `month`, `ABETA`, `ABETA40`, `TAU` and `PTAU`.
    cognition : DataFrame
        One row a sitting: `subject`, `month`, `MMSE` and `ADAS13`.
    deaths : DataFrame
        One row a subject: `subject` and `death_month`, which is missing for those not known to have died.
    """

    visits: pd.DataFrame
    genotypes: GenotypeTable | None
    truth: pd.DataFrame
    csf: pd.DataFrame
    cognition: pd.DataFrame
    deaths: pd.DataFrame


@known_keywords()
def simulate(out: PathLike | None = None, *, subjects: int = 702, snps: int = 2098, seed: int = 0) -> Simulation:
    """Simulate scans, diagnoses, spinal fluid, test scores, deaths and genotypes.

    Parameters
    ----------
    out : path, optional
        Folder for visits.csv, csf.csv, cognition.csv, deaths.csv, truth.csv, and genotypes.bed, .bim and .fam.
    subjects : int
        Number of subjects.
    snps : int
        Number of SNPs; 0 for none.
    seed : int
        Draws the subjects and sites. The population that they come from is the same for every seed.

    Returns
    -------
    Simulation
        The tables and genotypes that the files hold.

    Examples
    --------
    >>> simulate(subjects=20, snps=0).cognition.columns.tolist()
    ['subject', 'month', 'MMSE', 'ADAS13']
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
    effects |= clinic.planted_effects()
    planted = [(feature, kind, effect) for kind in effects for feature, effect in effects[kind].items()]

    # A stream of their own makes these tables the same for any number of SNPs.
    (clinic_rng,) = rng.spawn(1)
    tables = {
        "visits": visits,
        "truth": pd.DataFrame(planted, columns=["feature", "kind", "effect"]),
        "csf": clinic.draw_csf(people, scans, clinic_rng),
        "cognition": clinic.draw_cognition(people, scans, clinic_rng),
        "deaths": clinic.draw_deaths(people, scans, clinic_rng),
    }
    if out is not None:
        output.write(out, tables, genotypes)
    return Simulation(genotypes=genotypes, **tables)


def _check_range(name: str, value: int, low: int, high: int) -> None:
    if not isinstance(value, int | np.integer) or not low <= value <= high:
        raise InputError(f"--{name} must be a whole number from {low:,} to {high:,}; got {value!r}.")
