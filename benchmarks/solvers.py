"""Both estimators against the textbook solvers, and how they grow with the cohort. The data is simulated."""

import tracemalloc
import warnings
from functools import partial

import numpy as np
import textbook
from common import median_time, show

from longmark import HMFSSClassifier, LongitudinalEnricher
from longmark.solvers.threads import limited_to, serial_blas

# Visits, subjects, and how many of them the textbook solves; its time is scaled to the rest.
HISTORIES = [(6, 544, 544), (8, 544, 300), (12, 544, 200), (20, 200, 100), (40, 100, 50), (80, 20, 20), (200, 6, 6)]
ALONE = [(visits, 1, 1) for visits in (37, 80, 254)]
# Labelled rows, unlabelled rows and features. The first is the paper's size.
SHAPES = [(324, 342, 193), (60, 0, 20), (60, 60, 20), (100, 100, 50), (400, 400, 600)]
WIDE = [(30, 30, 200), (60, 60, 600), (100, 100, 2000)]
SEEDS = (0, 1, 2)


def cohort(subjects, visits):
    """90 regions, with each subject's own anatomy, atrophy and noise."""
    random = np.random.default_rng(0)
    return [
        random.normal(size=90)
        + np.outer(np.arange(visits), random.normal(0, 0.1, 90))
        + random.normal(0, 0.3, (visits, 90))
        for _ in range(subjects)
    ]


def table(labelled, unlabelled, features=193, seed=0):
    """Correlated regions and SNPs, as 93 to 100, of which up to 15 and 5 carry the class."""
    random, n, width = np.random.default_rng(seed), labelled + unlabelled, features * 93 // 193
    y = (random.random(n) < 0.46).astype(int)
    regions = random.normal(size=(n, width)) + random.normal(size=(n, 5)) @ random.normal(0, 0.4, (5, width))
    regions[:, : min(15, width // 2)] -= 0.7 * y[:, None]
    X = np.hstack([regions, random.binomial(2, 0.3 + 0.1 * np.outer(y, np.arange(features - width) < 5))])
    return X[:labelled], y[:labelled], X[labelled:]


def race(pairs, share=1.0):
    """Each pair is the textbook's call, on this share of the input, and ours. The textbook is faster on one thread."""
    pairs[0][1]()
    with serial_blas():
        slow = np.mean([median_time(theirs, 1) for theirs, _ in pairs]) / share
    fast = np.mean([median_time(ours, 15) for _, ours in pairs])
    with limited_to(1):
        alone = np.mean([median_time(ours, 15) for _, ours in pairs])
    times = {"Textbook": f"{1000 * slow:.0f} ms", "longmark": f"{1000 * fast:.2f} ms"}
    return times | {"Ratio": f"{slow / fast:.1f}", "Ratio on one thread": f"{slow / alone:.1f}"}


def projections(subjects, p):
    return [textbook.projection(scans[1:], p=p) for scans in subjects]


def enrichment():
    rows = []
    for visits, subjects, solved, p in [(*size, 0.5) for size in HISTORIES + ALONE] + [
        (*HISTORIES[0], p) for p in (0.25, 1)
    ]:
        scans = cohort(subjects, visits)
        enricher = LongitudinalEnricher(p=p)
        standardised = (scans[:solved] - enricher.fit(scans).mean_) / enricher.scale_
        pair = partial(projections, standardised, p), partial(enricher.fit_transform, scans)
        rows.append({"Visits": visits, "Subjects": subjects, "p": str(p)} | race([pair], solved / subjects))
    show("Enrichment of 90 regions", rows)


def selection():
    rows = []
    for shape in SHAPES + WIDE:
        for sparsity in (0.003, 0.03, 0.1) if shape in WIDE else (0.03, 0.1):
            tables, model = [table(*shape, seed) for seed in SEEDS], HMFSSClassifier(sparsity=sparsity)
            pairs = [(partial(textbook.classifier, *t, sparsity=sparsity), partial(model.fit, *t)) for t in tables]
            rows.append({"Rows x features": "{} + {} x {}".format(*shape), "Sparsity": str(sparsity)} | race(pairs))
    show("ss-HMFSS", rows)


def growth():
    rows = []
    for subjects in (2000, 20_000):
        X, y, others = table(subjects // 2, subjects // 2)
        jobs = {
            "enrichment": partial(LongitudinalEnricher().fit_transform, cohort(subjects, 6)),
            "ss-HMFSS": partial(HMFSSClassifier(sparsity=0.03).fit, X, y, others),
        }
        for name, job in jobs.items():
            seconds = median_time(job, 5)
            tracemalloc.start()
            job()
            memory = f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"
            tracemalloc.stop()
            rows.append(
                {"Job": name, "Subjects": f"{subjects:,}", "Time": f"{1000 * seconds:.0f} ms", "Memory": memory}
            )
    show("Growth", sorted(rows, key=lambda row: row["Job"]))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    enrichment()
    selection()
    growth()
