"""`auto` against a careful scikit-learn user's five models on six real tables, and what each paper's idea adds.

A second argument sets the seed of the folds. Both sides run on one core and on the same 3 x 5 folds.
"""

import sys
import warnings

import numpy as np
import pandas as pd
import peers
from common import shared_folder, show, timed
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import longmark
from longmark.outcomes.classes.class_metrics import calibration_slope

SEED = int(sys.argv[2]) if len(sys.argv) > 2 else 0
TABLES = {
    path.stem: pd.read_csv(path, dtype={"subject": str}) for path in sorted(shared_folder().glob("data/tasks/*.csv"))
}
ON_EVERY_TABLE = {
    "baseline+hmfss": "baseline+hmfss",
    "baseline+svm": "baseline+svm",
    "1 level": "baseline+hmfss(n_levels=1)",
    "3 levels": "baseline+hmfss(n_levels=3)",
    "every subject kept": "baseline+hmfss(discard=0)",
}


def peer_scores(table, predictions):
    """Each peer's mean AUC, and its Brier score and calibration slope where it gives probabilities."""
    X, y = peers.summarise(table)
    tests = [X.index.isin(fold["subject"]) for _, fold in predictions.groupby(["repeat", "fold"])]
    scores = {}
    for name, model in peers.panel().items():
        pipeline, areas, chances = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), model), [], []
        for test in tests:
            pipeline.fit(X[~test], y[~test])
            if hasattr(pipeline, "predict_proba"):
                chances.append(pipeline.predict_proba(X[test])[:, 1])
            areas.append(roc_auc_score(y[test], chances[-1] if chances else pipeline.decision_function(X[test])))
        scores[name] = {"auc": np.mean(areas)}
        if chances:
            scores[name] |= calibration(np.concatenate([y[test] for test in tests]), np.concatenate(chances))
    return scores


def calibration(positive, chance):
    return {"brier": np.mean((chance - positive) ** 2), "slope": calibration_slope(positive, chance)}


def against_the_peers():
    scores, seconds = {}, {}
    longmark.evaluate(TABLES["paquid"], methods="auto", repeats=1, jobs=1)
    for name, table in TABLES.items():
        ours, results = timed(longmark.evaluate, table, methods="auto", seed=SEED, jobs=1)
        predictions, positive = results.predictions.query("method == 'auto'"), results.plan.tasks[0].classes[0]
        theirs, others = timed(peer_scores, table, predictions)
        auto = calibration((predictions["label"] == positive).to_numpy(), predictions[f"p_{positive}"].to_numpy())
        scores[name] = pd.DataFrame({"auto": auto | {"auc": results.summary["auc"][0]}} | others)
        seconds[name] = {"auto, s": f"{ours:.1f}", "five peers, s": f"{theirs:.1f}"}
    scores = pd.concat(scores, names=["table", "metric"])

    def of(metric):
        table = scores.xs(metric, level="metric").dropna(axis=1)
        return pd.concat([table, table.mean().to_frame("mean").T]).rename_axis("Table")

    areas = of("auc")
    areas["auto less the best peer"] = (areas["auto"] - areas.drop(columns="auto").max(axis=1)).map("{:+.3f}".format)
    show(f"AUC, seed {SEED}", areas.join(pd.DataFrame(seconds).T).reset_index())
    show("Brier score (lower is better)", of("brier").reset_index())
    show("Calibration slope (1 is ideal)", of("slope").drop("mean").map("{:.2f}".format).reset_index())


def areas_of(table, methods, seed=SEED):
    summary = longmark.evaluate(table, methods=list(methods.values()), seed=seed).summary.set_index("method")
    return {title: summary["auc"][method] for title, method in methods.items()}


def what_each_idea_adds():
    show(
        "ss-HMFSS: levels, and dropping subjects",
        [{"Table": n} | areas_of(t, ON_EVERY_TABLE) for n, t in TABLES.items()],
    )

    simulated = longmark.simulate(snps=0, seed=SEED).visits
    at_baseline = simulated.groupby("subject")["label"].transform("first")
    longitudinal = {name: table for name, table in TABLES.items() if "month" in table}
    longitudinal["simulated MCI:CN"] = simulated.assign(label=at_baseline)[at_baseline != "AD"]
    sources = {source: f"{source}+logistic" for source in ("baseline", "mean", "enriched", "coordinates", "trajectory")}
    show("Enrichment, with ridge logistic", [{"Table": n} | areas_of(t, sources) for n, t in longitudinal.items()])

    rows, both = [], {"labelled only": "baseline+hmfss", "with the unlabelled": "baseline+ss-hmfss"}
    for name, table in TABLES.items():
        draws = []
        for draw in range(3):
            shown = table.drop_duplicates("subject").groupby("label").sample(frac=0.3, random_state=SEED + draw)
            hidden = table.assign(label=table["label"].where(table["subject"].isin(shown["subject"])))
            draws.append(areas_of(hidden, both))
        rows.append({"Table": name} | pd.DataFrame(draws).mean().to_dict())
    show("Unlabelled subjects, with 70% of the labels hidden (mean of 3 draws)", rows)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        against_the_peers()
    if SEED == 0:
        what_each_idea_adds()
