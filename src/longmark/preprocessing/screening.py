"""Genotype quality control, ancestry and the lasso screen, for a training set and each of its inner folds.

Screening sees labels, so each inner fold has its own: tuning and calibration would otherwise trust chance variants.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from longmark.cohort import Genotypes
from longmark.cohort.visits import offsets_of
from longmark.options.study import TrainingOptions
from longmark.preprocessing.variants import Variants
from longmark.solvers.hardy_weinberg import hardy_weinberg_p
from longmark.solvers.level import solve_lasso
from longmark.solvers.principal_axes import principal_axes
from longmark.solvers.tally import tally
from longmark.solvers.thinning import thinned
from longmark.solvers.threads import spread

BLOCK_CALLS = 16_000_000
SHORTLIST = 5  # times the number of variants to keep: the most associated ones, among which the lasso chooses
ANCESTRY_VARIANTS = 2000
NOT_AUTOSOMAL = ("X", "Y", "XY", "M", "MT", "23", "24", "25", "26")


@dataclass(frozen=True)
class Screening:
    """The variants that a training set chose, and how many `passed` quality control.

    `columns[fold]` holds an inner fold's variants for every training subject, and `columns[-1]` the final ones.
    """

    variants: Variants
    columns: list[np.ndarray]
    passed: int


def screen(
    genotypes: Genotypes, y: np.ndarray, residuals: np.ndarray, fold_of: np.ndarray, options: TrainingOptions
) -> Screening:
    """Shortlist variants by the strata `y`, and let a lasso choose among them for each row of `residuals`.

    Each argument has one entry a training subject. Those outside the task, whose stratum is -1, are not learned from.
    """
    genotyped = np.flatnonzero(genotypes.present & (y >= 0))
    classes, folds = y.max() + 1, fold_of.max() + 1
    passed, mean, scale, strength = _survey(
        genotypes.take(genotyped), y[genotyped], fold_of[genotyped], classes, folds, options
    )
    shortlists = np.sort(passed[np.argsort(-strength, axis=1, kind="stable")[:, : SHORTLIST * options.max_snps]])
    markers = thinned(passed, ANCESTRY_VARIANTS) if options.ancestry else passed[:0]

    def standard(variants: np.ndarray) -> np.ndarray:
        if not len(variants):
            return np.zeros((len(genotypes.samples), 0), dtype=np.float32)
        counts = genotypes.read(variants)
        counts -= mean[variants]
        counts /= scale[variants]
        counts[np.isnan(counts)] = 0
        return counts

    pool = np.unique(shortlists)
    candidates, ancestry = standard(pool), standard(markers)
    axes = principal_axes(ancestry[genotyped], options.ancestry) if len(markers) else np.zeros((0, 0))
    components = (ancestry @ axes.T).astype(np.float32)
    slopes = np.zeros((0, len(pool)))
    if len(markers):
        slopes = np.linalg.pinv(components[genotyped]) @ candidates[genotyped]
        candidates -= components @ slopes

    def choose(fold: int) -> np.ndarray:
        shortlist = np.searchsorted(pool, shortlists[fold])
        if len(shortlist) <= options.max_snps:
            return shortlist
        rows = genotyped[fold_of[genotyped] != fold]
        columns = candidates.T[shortlist].take(rows, axis=1).astype(np.float64)
        picks = [
            _lasso_picks(columns, target[rows], max(1, options.max_snps // len(residuals))) for target in residuals
        ]
        return shortlist[np.unique(np.concatenate(picks))]

    chosen = spread(choose, range(folds + 1))
    positions = np.union1d(pool[chosen[-1]], markers)
    loadings = np.zeros((len(positions), len(axes)))
    loadings[np.searchsorted(positions, markers)] = axes.T
    table = genotypes.variants.iloc[positions].reset_index(drop=True)
    selected = np.searchsorted(positions, pool[chosen[-1]])
    variants = Variants(table, mean[positions], scale[positions], selected, loadings, slopes[:, chosen[-1]])
    return Screening(variants, [np.ascontiguousarray(candidates[:, picks]) for picks in chosen], len(passed))


def _survey(
    genotypes: Genotypes, y: np.ndarray, fold_of: np.ndarray, classes: int, folds: int, options: TrainingOptions
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """In one pass: the variants that pass, every variant's mean and scale, and how associated each passing one is.

    The association has one row for each inner fold's training subjects, then one for all of them.
    """
    cell = np.where(fold_of < 0, folds, fold_of) * classes + y
    by_cell = genotypes.take(np.argsort(cell, kind="stable"))
    edges = offsets_of(np.bincount(cell, minlength=(folds + 1) * classes))
    autosomal = ~genotypes.variants["chromosome"].isin(NOT_AUTOSOMAL).to_numpy()
    width = max(1, BLOCK_CALLS // max(len(y), 1))

    def survey_block(first: int) -> tuple[np.ndarray, ...]:
        variants = np.arange(first, min(first + width, len(autosomal)))
        by_fold = tally(by_cell.read(variants), edges).reshape(4, folds + 1, classes, -1)
        by_class = by_fold.sum(axis=1)
        calls, total, squares, _ = by_class.sum(axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            mean = total / calls
            variance = squares / calls - mean**2
            passes = (
                (calls >= options.min_call_rate * len(y))
                & (np.minimum(mean, 2 - mean) / 2 >= options.min_allele_frequency)
                & (variance > 1e-5)
                & ~(autosomal[variants] & (_equilibrium(*by_class[:, -1]) < options.min_hardy_weinberg))
            )
            by_fold[:, folds] = 0
            calls, total = (by_class[:2, None] - by_fold[:2])[..., passes]
            overall = total.sum(axis=1, keepdims=True) / calls.sum(axis=1, keepdims=True)
            strength = np.nansum((total - calls * overall) ** 2 / calls, axis=1) / variance[passes]
            return variants[passes], mean.astype(np.float32), np.sqrt(variance).astype(np.float32), strength

    blocks = spread(survey_block, range(0, len(autosomal), width))
    passed, mean, scale, strength = (np.concatenate(parts, axis=-1) for parts in zip(*blocks, strict=True))
    return passed, mean, scale, strength


def _equilibrium(calls: np.ndarray, total: np.ndarray, squares: np.ndarray, mixed: np.ndarray) -> np.ndarray:
    """The p-value of Hardy-Weinberg's exact test; 1 for imputed dosages."""
    hard_calls, homozygous = np.abs(squares - (2 * total - mixed)) < 1e-3, (total - mixed) / 2
    p = np.ones(len(calls))
    p[hard_calls] = hardy_weinberg_p(*np.array([mixed, homozygous, calls - mixed - homozygous])[:, hard_calls])
    return p


def _lasso_picks(columns: np.ndarray, y: np.ndarray, quota: int) -> np.ndarray:
    """Lower the penalty until `quota` variants are in, or the subjects can bear no more."""
    w = np.zeros(len(columns))
    if not np.ptp(y):
        return np.arange(0)
    sparsity = 2 * np.abs(columns @ (y - y.mean())).max() / len(y)
    for _ in range(10):
        sparsity *= 0.6
        w = solve_lasso(columns, y, w, sparsity, precision=1e-3)
        if np.count_nonzero(w) >= min(quota, len(y) // 2):
            break
    return np.argsort(-np.abs(w), kind="stable")[: min(quota, np.count_nonzero(w))]
