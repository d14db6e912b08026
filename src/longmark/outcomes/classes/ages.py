"""Classes of different ages. The young are told from the old by any brain measure, with or without a disease."""

import numpy as np

from longmark.errors import InputError
from longmark.outcomes.task import OUTSIDE

SHARE = 0.1  # of the subjects, who must lie outside the shared ages for them to be set aside
TAIL = 0.005  # of a class at each end, so that a few odd ages in a large cohort do not stretch its range
MAX_P = 1e-3  # of the classes' having the same ages; in a small cohort, a tenth lie outside by chance
FEWEST = 5  # subjects of each class within the shared ages


def outside_shared_ages(age: np.ndarray, strata: np.ndarray, task: str) -> tuple[np.ndarray, str]:
    """Who is to be set aside for an age that some class lacks, and that reason in words."""
    nobody = np.zeros(len(age), dtype=bool), ""
    known = (strata != OUTSIDE) & ~np.isnan(age)
    by_class = [age[known & (strata == label)] for label in range(strata.max() + 1)]
    if len(by_class) < 2 or min(map(len, by_class)) < 2 * FEWEST:
        return nobody
    low = max(np.quantile(ages, TAIL, method="lower") for ages in by_class)
    high = min(np.quantile(ages, 1 - TAIL, method="higher") for ages in by_class)
    outside = known & ((age < low) | (age > high))
    if outside.sum() < SHARE * known.sum():
        return nobody
    from scipy.stats import chi2_contingency  # slow to import, and most cohorts never get here

    counts = np.array(
        [[(ages < low).sum(), ((ages >= low) & (ages <= high)).sum(), (ages > high).sum()] for ages in by_class]
    )
    if chi2_contingency(counts[:, counts.any(axis=0)]).pvalue > MAX_P:
        return nobody
    if counts[:, 1].min() < FEWEST:
        raise InputError(
            f"Task {task}: the classes share almost no ages, so a model would learn age and not the disease. Add "
            "subjects of like ages, or use --no-match-ages."
        )
    return outside, f"outside the ages that the classes share ({low:.0f} to {high:.0f})"
