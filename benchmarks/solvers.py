"""Both estimators against the textbook solvers, and how they grow with the cohort. The data is simulated."""

import tracemalloc
from functools import partial

import numpy as np
from common import median_time, reference, show, timed

from longmark import HMFSSClassifier, LongitudinalEnricher
from longmark.solvers.neighbors import positive_votes
from longmark.solvers.threads import limited_to, serial_blas

SEEDS = (0, 1, 2)


def visits(subjects, seed=0):
    """90 regions and 4 or 5 follow-ups, with each subject's own anatomy, atrophy and noise."""
    random = np.random.default_rng(seed)
    return [
        random.normal(size=90)
        + np.outer(np.arange(count), random.normal(0, 0.1, 90))
        + random.normal(0, 0.3, (count, 90))
        for count in random.integers(5, 7, subjects)
    ]


def table(labelled, unlabelled, seed=0):
    """93 correlated regions and 100 SNPs, of which 15 and 5 carry the class."""
    random, n = np.random.default_rng(seed), labelled + unlabelled
    y = (random.random(n) < 0.46).astype(int)
    regions = random.normal(size=(n, 93)) + random.normal(size=(n, 5)) @ random.normal(0, 0.4, (5, 93))
    regions[:, :15] -= 0.7 * y[:, None]
    X = np.hstack([regions, random.binomial(2, 0.3 + 0.1 * np.outer(y, np.arange(100) < 5))])
    return X[:labelled], y[:labelled], X[labelled:]


def race(name, pairs):
    """Each pair is the textbook's call and ours, on the same input."""
    pairs[0][1]()
    slow = sum(timed(textbook)[0] for textbook, _ in pairs) / len(pairs)
    fast = np.mean([median_time(ours, 21) for _, ours in pairs])
    with limited_to(1):
        alone = np.mean([median_time(ours, 21) for _, ours in pairs])
    times = {"Textbook": f"{1000 * slow:.0f} ms", "longmark": f"{1000 * fast:.1f} ms"}
    return {"Job": name} | times | {"Ratio": round(slow / fast), "Ratio on one thread": round(slow / alone)}


def against_the_textbook():
    textbook, rows = reference("textbook"), []
    for p in (0.25, 1):

        def project(subjects, p=p):
            return [textbook.projection(scans[1:], p=p) for scans in subjects]

        cohorts = [visits(544, seed) for seed in SEEDS]
        pairs = [(partial(project, V), partial(LongitudinalEnricher(p=p).fit_transform, V)) for V in cohorts]
        rows.append(race(f"enrichment, 544 x 90, p = {p}", pairs))
    for sparsity in (0.03, 0.1):
        tables, model = [table(324, 342, seed) for seed in SEEDS], HMFSSClassifier(sparsity=sparsity)
        pairs = [(partial(textbook.classifier, *t, sparsity=sparsity), partial(model.fit, *t)) for t in tables]
        rows.append(race(f"ss-HMFSS, 324 + 342 x 193, sparsity {sparsity}", pairs))
    means = {name: round(np.sqrt(rows[2][name] * rows[3][name])) for name in ("Ratio", "Ratio on one thread")}
    show("Solvers", [*rows, {"Job": "ss-HMFSS, geometric mean"} | means])


def growth():
    rows = []
    for subjects in (2000, 20_000):
        X, y, others = table(subjects // 2, subjects // 2)
        jobs = {
            "enrichment": partial(LongitudinalEnricher().fit_transform, visits(subjects)),
            "ss-HMFSS": partial(HMFSSClassifier(sparsity=0.03).fit, X, y, others),
            "its first neighbour search": partial(positive_votes, X.T.copy(), y == 1, others.T.copy(), 5),
        }
        for name, job in jobs.items():
            with serial_blas():
                seconds = median_time(job, 5)
                tracemalloc.start()
                job()
            memory = f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"
            tracemalloc.stop()
            rows.append(
                {"Job": name, "Subjects": f"{subjects:,}", "Time": f"{1000 * seconds:.0f} ms", "Memory": memory}
            )
    show("Growth", sorted(rows, key=lambda row: list(jobs).index(row["Job"])))


if __name__ == "__main__":
    against_the_textbook()
    growth()
