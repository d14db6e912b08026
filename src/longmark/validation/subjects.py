"""Who was studied, and what is known of them."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

from longmark.cohort import Cohort
from longmark.outcomes import Task
from longmark.preprocessing.attendance import schedule_summary

MOST_REASONS = 8
FEWEST = 3  # a summary of fewer subjects would describe them one by one


def is_simulated(ids: pd.Index) -> bool:
    return len(ids) > 0 and bool(ids.astype(str).str.fullmatch(r"sim\d+-\d+").all())


def exclusions(cohort: Cohort) -> pd.DataFrame:
    """What reading left out, totalled over the files: `unit`, `reason`, `count`, and the `columns` that it names."""
    rows = [(e.unit, e.reason, e.count, e.items if e.unit in ("column", "value") else ()) for e in cohort.exclusions]
    table = pd.DataFrame(rows, columns=["unit", "reason", "count", "columns"]).groupby(["unit", "reason"])
    totals = table.agg({"count": "sum", "columns": lambda items: tuple(dict.fromkeys(sum(items, ())))}).reset_index()
    return totals.assign(count=totals["count"].mask(totals["unit"] == "column", totals["columns"].map(len)))


def flow(task: Task, parts: dict[str, np.ndarray]) -> pd.DataFrame:
    """The `subjects` at each `step` from the files to the task and its `parts`. Those who leave are negative."""
    reasons = {name: e.reason for e in task.cohort.exclusions if e.unit == "subject" for name in e.items}
    unread = Counter(reasons.values())  # several files may leave out one subject
    outside = list(task.outside_because.items())
    rest = sum(count for _, count in outside[MOST_REASONS:])
    outside = outside[:MOST_REASONS] + ([("other reasons", rest)] if rest else [])
    steps = [
        ("In the data", len(task.cohort) + unread.total()),
        *((f"Left out: {reason}", -count) for reason, count in unread.most_common()),
        *((f"Outside the task: {reason}", -count) for reason, count in outside),
        ("Studied", len(task.inside)),
        *((name, len(members)) for name, members in parts.items()),
    ]
    return pd.DataFrame(steps, columns=["step", "subjects"])


def predictors(task: Task) -> pd.DataFrame:
    """For each feature, its `modality`, the subjects with no value (`unmeasured`), and its share of `missing` values.

    Both count the task's subjects, at their visits up to the time of prediction.
    """
    sample, tables = task.sample.take(task.inside), []
    for name, modality in task.cohort.modalities.items():
        rows, known = sample.rows[name], ~np.isnan(modality.visits.values)[sample.rows[name].values]
        unmeasured = len(sample) - np.logical_or.reduceat(known, rows.baselines).sum(axis=0)
        counts = {"unmeasured": unmeasured, "missing": 1 - known.sum(axis=0) / max(len(known), 1)}
        tables.append(pd.DataFrame({"feature": modality.features.index, "modality": name} | counts))
    return pd.concat(tables or [pd.DataFrame(columns=["feature", "modality", "unmeasured", "missing"])])


def cohort_table(task: Task, others: dict[str, np.ndarray]) -> pd.DataFrame:
    """One row a characteristic that the data has, as text; one column a stratum, and one for everyone.

    `others` names the subjects of any further columns.
    """
    sample, strata = task.sample.take(task.inside), task.strata[task.inside]
    facts = sample.cohort.subjects.reindex(columns=["age", "sex", "apoe4", "education"]).iloc[sample.subjects]
    age, sex, apoe4, education = facts.to_numpy(float, na_value=np.nan).T
    characteristics: dict[str, tuple[np.ndarray, Callable[[np.ndarray], str]]] = {
        "Age at baseline, mean (SD)": (age, _mean),
        "Female, n (%)": (1 - sex, _share),
        "APOE ε4 carriers, n (%)": (apoe4, _share),
        "Education, mean (SD)": (education, _mean),
    }
    if task.has_follow_ups:
        visits, months, _ = schedule_summary(sample.schedule).T
        characteristics["Visits used, median (IQR)"] = visits, _median
        characteristics["Months that they span, median (IQR)"] = months, _median
    measured = {name: sample.rows[name].counts > 0 for name in sample.dated} | {"genotypes": sample.genotyped}
    characteristics |= {f"With {name}, n (%)": (has * 1.0, _share) for name, has in measured.items() if has.std()}
    groups = [*(strata == label for label in range(len(task.strata_names))), np.full(len(strata), True)]
    groups += [np.isin(task.inside, members) for members in others.values()]
    table = {"Subjects": [f"{group.sum():,}" for group in groups]}
    for name, (values, summary) in characteristics.items():
        known = ~np.isnan(values)
        if known.any():
            title = name if known.all() else f"{name}; unknown for {(~known).sum():,}"
            table[title] = [summary(values[g & known]) if (g & known).sum() >= FEWEST else "" for g in groups]
    return pd.DataFrame(table, index=[*task.strata_names, "All", *others]).T


def _mean(values: np.ndarray) -> str:
    return f"{values.mean():.1f} ({values.std(ddof=1):.1f})"


def _share(values: np.ndarray) -> str:
    return f"{np.count_nonzero(values):,} ({np.mean(values > 0):.0%})"


def _median(values: np.ndarray) -> str:
    return "{:.0f} ({:.0f}\N{EN DASH}{:.0f})".format(*np.percentile(values, [50, 25, 75]))
