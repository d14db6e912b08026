"""Who was studied: the flow of subjects, and the cohort table."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

from longmark.cohort import Cohort
from longmark.study.steps.schedule import schedule_summary
from longmark.study.tasks import Task

MOST_REASONS = 6
FEWEST = 3  # a summary of fewer subjects would describe them one by one


def is_simulated(ids: pd.Index) -> bool:
    return len(ids) > 0 and bool(ids.astype(str).str.fullmatch(r"sim\d+-\d+").all())


def exclusions(cohort: Cohort) -> pd.DataFrame:
    """What reading left out, totalled over the files: `unit`, `reason` and `count`."""
    totals: Counter[tuple[str, str]] = Counter()
    for exclusion in cohort.exclusions:
        totals[exclusion.unit, exclusion.reason] += exclusion.count
    ranked = sorted(totals.items(), key=lambda item: (item[0][0] != "subject", item[0][0], -item[1]))
    return pd.DataFrame([(*key, count) for key, count in ranked], columns=["unit", "reason", "count"])


def outside(task: Task) -> dict[str, int]:
    """The commonest reasons for being outside the task, and the rest together."""
    ranked = Counter(task.unlabelled_because).most_common()
    rest = sum(count for _, count in ranked[MOST_REASONS:])
    return dict(ranked[:MOST_REASONS]) | ({"other reasons": rest} if rest else {})


def flow(task: Task) -> dict[str, int]:
    """The numbers of subjects and scans that were read, and of those in the task."""
    cohort, scans = task.sample.cohort, task.sample.scans.counts[task.labelled].sum()
    return {
        "unread": sum(exclusion.count for exclusion in cohort.exclusions if exclusion.unit == "subject"),
        "subjects": len(cohort),
        "scans": len(cohort.visits.months),
        "outside": len(cohort) - len(task.labelled),
        "studied": len(task.labelled),
        "scans_used": int(scans),
        "scans_late": int(cohort.visits.counts[task.labelled].sum() - scans),
    }


def cohort_table(task: Task) -> pd.DataFrame:
    """One row a class and a last for everyone, as text; one column for each characteristic that the data has."""
    sample, y = task.sample.take(task.labelled), task.y[task.labelled]
    facts = sample.cohort.subjects.reindex(columns=["age", "sex", "apoe4"]).iloc[sample.subjects]
    age, sex, apoe4 = facts.to_numpy(float, na_value=np.nan).T
    scans, months, _ = schedule_summary(sample.scans).T
    absent, longitudinal = np.full(len(y), np.nan), scans.max() > 1
    characteristics: dict[str, tuple[np.ndarray, Callable[[np.ndarray], str]]] = {
        "Age at baseline, mean (SD)": (age, _mean),
        "Female, n (%)": (1 - sex, _share),
        "APOE ε4 carriers, n (%)": (np.minimum(apoe4, 1), _share),
        "Scans, median (IQR)": (scans if longitudinal else absent, _median),
        "Months of follow-up, median (IQR)": (months if longitudinal else absent, _median),
        "Genotyped, n (%)": (sample.genotyped * 1.0 if sample.genotyped.any() else absent, _share),
    }
    groups = [*(y == label for label in range(len(task.classes))), np.full(len(y), True)]
    table = {"Subjects": [f"{group.sum():,}" for group in groups]}
    for name, (values, summary) in characteristics.items():
        known = ~np.isnan(values)
        if known.any():
            title = name if known.all() else f"{name}; unknown for {(~known).sum():,}"
            table[title] = [summary(values[g & known]) if (g & known).sum() >= FEWEST else "" for g in groups]
    return pd.DataFrame(table, index=[*task.classes, "All"])


def _mean(values: np.ndarray) -> str:
    return f"{values.mean():.1f} ({values.std(ddof=1):.1f})"


def _share(values: np.ndarray) -> str:
    return f"{np.count_nonzero(values):,} ({np.mean(values > 0):.0%})"


def _median(values: np.ndarray) -> str:
    return "{:.0f} ({:.0f}\N{EN DASH}{:.0f})".format(*np.percentile(values, [50, 25, 75]))
