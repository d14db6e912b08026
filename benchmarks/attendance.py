"""Every kind of method on invented cohorts in which attendance or missing values follow the class.

    python attendance.py [SEEDS [DESIGNS]]

In each `null_*` cohort the measures say nothing of the class, so any skill is a leak. In each `slope_*` cohort patients
decline faster in six measures, and that is the only signal. SEEDS is as in 0,1,2, and DESIGNS is a prefix.
"""

import sys

import numpy as np
import pandas as pd
from common import show

import longmark

YEARLY = (0, 12, 24, 36)
LINEAR = ["auto", "trajectory+logistic", "mean-slope+logistic", "enriched+svm"]
OTHERS = ["trajectory+tree", "mean-slope+bayes", "enriched+bayes", "coordinates+bayes", "baseline+tree"]


def never_return(ill, well):
    return lambda rng, y: YEARLY[: 1 if rng.random() < (ill if y else well) else None]


def drop_out(ill, well):
    return lambda rng, y: YEARLY[: rng.geometric(ill if y else well)]


def spaced(ill, well):
    return lambda rng, y: np.r_[0, np.cumsum(rng.normal(ill if y else well, 5.5, 3).clip(2))].round(1)


def two_protocols(rng, y):
    return [month for month in ((0, 6, 12, 24) if y else (0, 6, 12, 18, 24, 36)) if month == 0 or rng.random() > 0.1]


def far_apart(rng, y):
    return (0, 6) if y else (0, 12, 24, 48, 72)


def late_start(rng, y):
    return YEARLY[2 * (rng.random() < (0.6 if y else 0.1)) :]


def once(rng, y):
    return (0,)


def skewed(X):
    return np.exp(0.7 * X)


def coded(X):
    return np.digitize(X, [0.5, 1.5]).astype(float)


def cohort(
    rng, months, subjects=400, measures=30, noise=0.2, ageing=0.0, practice=0.0, decline=0.0, gaps=(0, 0),
    acceleration=0.0, own_slopes=0.0, panel=(0, 0), shape=np.asarray,
):  # fmt: skip
    """Rates are standard deviations a year.

    In patients and controls, `gaps` are the shares of missing cells, and `panel` of subjects who lack half of them.
    """
    y = rng.permutation(np.arange(subjects) % 2)
    visits = [np.asarray(months(rng, ill), float) for ill in y]
    owner, month = np.repeat(np.arange(subjects), [len(v) for v in visits]), np.concatenate(visits)
    years = month[:, None] / 12

    def correlated():
        return (0.8 * rng.normal(size=(subjects, measures)) + 0.6 * rng.normal(size=(subjects, 1)))[owner]

    X = correlated() + noise * rng.normal(size=(len(owner), measures))
    X += practice * (years > 0) - ageing * years - acceleration * years**2
    X += own_slopes * correlated() * years if own_slopes else 0
    X[:, :6] -= decline * y[owner, None] * years
    X = shape(X)
    X[rng.random(X.shape) < np.where(y[owner], *gaps)[:, None]] = np.nan
    X[(rng.random(subjects) < np.where(y, *panel))[owner], measures // 2 :] = np.nan
    ids = {"subject": [f"s{i:04}" for i in owner], "month": month, "label": np.where(y[owner], "AD", "CN")}
    return pd.DataFrame(ids).join(pd.DataFrame(X.round(4)).add_prefix("roi"))


DESIGNS = {
    "null_protocols": {"months": two_protocols, "measures": 60, "ageing": 0.1},
    "null_practice": {"months": drop_out(0.35, 0.08), "practice": 0.3, "ageing": 0.05},
    "null_spacing": {"months": spaced(9.5, 12), "measures": 80, "noise": 0.15, "ageing": 0.1},
    "null_skewed": {"months": two_protocols, "noise": 0.5, "shape": skewed},
    "null_thin_gaps": {"months": lambda rng, y: (0, 12), "measures": 300, "gaps": (0.1, 0.02)},
    "null_noisy": {"months": never_return(0.7, 0.1), "noise": 0.8, "shape": skewed},
    "null_accelerating": {"months": two_protocols, "acceleration": 0.1},
    "null_own_slopes": {"months": drop_out(0.4, 0.05), "own_slopes": 0.3, "ageing": 0.2},
    "null_far_apart": {"months": far_apart, "own_slopes": 0.05, "ageing": 0.1, "practice": 0.2},
    "null_late_start": {"months": late_start, "ageing": 0.2},
    "null_coded_visits": {"months": drop_out(0.4, 0.05), "noise": 0.4, "shape": coded},
    "null_coded_gaps": {"months": once, "gaps": (0.3, 0.05), "shape": coded},
    "null_panel": {"months": once, "panel": (0.6, 0.1), "shape": skewed},
    "slope_never_return": {"months": never_return(0.2, 0.08), "decline": 0.15},
    "slope_drop_out": {"months": drop_out(0.2, 0.1), "decline": 0.15},
    "slope_protocols": {"months": two_protocols, "decline": 0.1, "ageing": 0.1},
}


def areas(design, seed, methods):
    table = cohort(np.random.default_rng(seed), **design)
    results = longmark.evaluate(table, methods=methods, repeats=1, inner_folds=3, seed=seed, jobs=1)
    return results.summary.set_index("method")["auc"][methods]


if __name__ == "__main__":
    seeds = [int(seed) for seed in sys.argv[1].split(",")] if len(sys.argv) > 1 else [0, 1, 2]
    chosen = {name: design for name, design in DESIGNS.items() if name.startswith("".join(sys.argv[2:]))}
    rows = {
        name: pd.concat([areas(design, seed, LINEAR + OTHERS) for seed in seeds], axis=1).mean(axis=1)
        for name, design in chosen.items()
    }
    show(f"AUC on simulated cohorts, mean of seeds {seeds}", pd.DataFrame(rows).T.rename_axis("Design").reset_index())
