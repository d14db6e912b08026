"""How often a whole study finds a difference that is not there.

Each simulated subject has two visits with independent, equally informative measures, so `baseline` and `last` are
equally good. In the second design the measures are noise, so neither beats chance.
"""

import numpy as np
import pandas as pd
from common import show
from joblib import Parallel, delayed
from scipy.stats import ttest_1samp

import longmark

STUDIES = 100


def alarms(effect, question, seed):
    random, patient = np.random.default_rng(seed), np.repeat(np.arange(120) % 2, 2)
    table = pd.DataFrame(random.normal(size=(240, 10)) + effect * patient[:, None]).add_prefix("f")
    table = table.assign(subject=np.repeat(np.arange(120), 2), month=[0, 12] * 120, label=patient)
    results = longmark.evaluate(table, methods="baseline+svm,last+svm", seed=seed, jobs=1)
    tests = results.comparisons.query("metric == 'auc' and question == @question and method != 'visits'")
    areas = results.fold_metrics.groupby("method")["auc"].apply(np.array)
    plain = ttest_1samp(areas["last+svm"] - (areas["baseline+svm"] if effect else 0.5), 0).pvalue
    return (tests["p_holm"] < 0.05).any(), plain < 0.05


if __name__ == "__main__":
    rows = []
    for title, effect, question in (
        ("one of two equal methods is better", 0.3, "best"),
        ("noise differs from chance", 0, "chance"),
    ):
        ours, plain = np.mean(Parallel(-1)(delayed(alarms)(effect, question, seed) for seed in range(STUDIES)), axis=0)
        rows.append({"False finding": title, "longmark": f"{ours:.1%}", "Plain t-test over folds": f"{plain:.1%}"})
    show(f"False alarms in {STUDIES} studies of 3 x 5 folds", rows)
