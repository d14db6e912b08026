"""Nested studies of a simulated cohort of the second paper's size, against the stock way to run them."""

import warnings
from types import SimpleNamespace

import numpy as np
import textbook
from common import show, timed
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectFromModel
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import longmark
from longmark.models.catalogue import MODELS
from longmark.pipeline.dealing import inner_folds

FOLDS = 5
SAMPLED_FITS = 16
SCREEN_PENALTY = 0.02  # about where the lasso holds 100 of these SNPs


def cohort():
    """702 baseline scans with 93 measures, and 2,098 SNPs."""
    simulation = longmark.simulate()
    table = simulation.visits.drop_duplicates("subject").drop(columns=["month", "sex", "apoe", "site"])
    table = table.assign(total=table.iloc[:, -90:].sum(axis=1))
    X = np.hstack([table.iloc[:, 2:], simulation.genotypes.to_frame().loc[table["subject"]]])
    return table, simulation.genotypes, X


def screening():
    screen = SelectFromModel(Lasso(SCREEN_PENALTY), threshold=-np.inf, max_features=100)
    columns = ColumnTransformer([("snps", screen, slice(93, None))], remainder="passthrough")
    return make_pipeline(SimpleImputer(), StandardScaler(), columns)


def folds_of(results, X):
    """For each outer fold: the training rows, their targets, inner folds and our grid's problem, and the test rows."""
    task = results.plan.tasks[0]
    for fold in range(FOLDS):
        train, test = (
            task.inside[(results.plan.assignments[0][0, task.inside] == fold) == tested] for tested in (False, True)
        )
        problem = SimpleNamespace(
            X=X[train, :193], memberships=[task.strata[train] == 0], unlabelled=lambda: X[task.outside]
        )
        yield (
            X[train],
            1 - 2 * task.strata[train],
            inner_folds(task.strata[train], None, 5, 0),
            problem,
            X[test],
            task.strata[test] == 0,
        )


def lasso_by_grid_search(results, X):
    areas = []
    for train, target, inner, problem, test, positive in folds_of(results, X):
        select = SelectFromModel(Lasso(), threshold=1e-12)
        pipeline = Pipeline([("screen", screening()), ("select", select), ("svm", LinearSVC(class_weight="balanced"))])
        grid = [
            {"select__estimator__alpha": [c["sparsity"] / 2], "svm__C": [c["C"]]} for c in MODELS["lasso"].grid(problem)
        ]
        search = GridSearchCV(pipeline, grid, cv=PredefinedSplit(inner), scoring="roc_auc").fit(train, target)
        areas.append(roc_auc_score(positive, search.decision_function(test)))
    return np.mean(areas)


def textbook_seconds(results, X):
    """A sample of the grid's fits, scaled to all of them. Screening and the final refits are not charged."""
    train, target, inner, problem, _, _ = next(folds_of(results, X))
    screen = screening().fit(train[inner > 0], target[inner > 0])
    rows = (
        screen.transform(train[inner > 0]),
        (target[inner > 0] > 0).astype(int),
        screen.transform(problem.unlabelled()),
    )
    grid, seconds = MODELS["ss-hmfss"].grid(problem), []
    for c in np.random.default_rng(0).choice(grid, SAMPLED_FITS, replace=False):
        settings = {
            "n_levels": c["n_levels"],
            "sparsity": c["sparsity"],
            "manifold": c["manifold"],
            "k": c["n_neighbors"],
        }
        seconds.append(timed(textbook.classifier, *rows, **settings)[0])
    distinct = {tuple(value for name, value in c.items() if name != "C") for c in grid}  # the SVM's C comes free
    return np.mean(seconds) * len(distinct) * 5 * FOLDS


def row(job, theirs, ours):
    return {"Job": job, "Other": f"{theirs:.1f} s", "longmark": f"{ours:.2f} s", "Ratio": f"{theirs / ours:.1f}"}


if __name__ == "__main__":
    table, genotypes, X = cohort()

    def study(methods, **options):
        return timed(longmark.evaluate, table, genotypes=genotypes, task="AD:CN", methods=methods, **options)

    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        study("baseline+ss-hmfss,auto", repeats=1, folds=2, jobs=1)
        ours, results = study("baseline+lasso", repeats=1, jobs=1)
        theirs, area = timed(lasso_by_grid_search, results, X)
        rows = [
            row(
                f"baseline+lasso (AUC {results.summary['auc'][0]:.3f}), against GridSearchCV ({area:.3f})", theirs, ours
            )
        ]
        ours, results = study("baseline+ss-hmfss", repeats=1, jobs=1)
        rows.append(row("baseline+ss-hmfss, against the textbook solver", textbook_seconds(results, X), ours))
    (one, alone), (two, together) = (study(None, repeats=8, jobs=jobs) for jobs in (1, 2))
    same = "identical" if alone.predictions.equals(together.predictions) else "DIFFERENT"
    show(
        "Studies", [*rows, row(f"8 x 5 folds of the default methods, jobs=2 against jobs=1 ({same} results)", one, two)]
    )
