"""The two suites, from a table to their sections of the report."""

import pandas as pd
from cohorts import aucs, tidy

import longmark

QUICK = {"folds": 2, "repeats": 1, "inner_folds": 2, "jobs": 1}


def test_the_selection_suite_says_what_it_skips_and_repeats_no_row(tmp_path):
    table = tidy({"AD": [0], "CN": [0], None: [0]}, effect=1)
    results = longmark.evaluate(table, tmp_path, suite="selection", **QUICK)
    assert set(results.metrics["task"]) == {"AD:CN"}
    assert {"baseline+ss-hmfss(discard=0)", "baseline+ss-hmfss(n_levels=5)"} <= set(results.metrics["method"])
    assert all(words in " ".join(results.notes) for words in ("MCI:CN", "pMCI:sMCI", "want of genotypes"))
    rows = pd.read_csv(tmp_path / "figures/AD-CN_selection.csv").query("metric == 'auc'").set_index("variant")
    assert list(rows.index[:2]) == ["No selection", "Laplacian score"]
    assert list(rows.index[rows["p_holm"].isna()]) == ["ss-HMFSS"]


def test_the_enrichment_suite_shows_what_the_schedule_gives_beside_the_guarded_figures(tmp_path):
    table = tidy({"AD": [0, 6], "CN": [0, 6, 12, 18, 24, 36, 48]}, subjects=60, features=12)
    table = table.rename(columns={"f0": "Hippocampus_L", "f1": "Amygdala_R"})
    results = longmark.evaluate(table, tmp_path, suite="enrichment", modalities={"mri": "*"}, **QUICK)
    scores = aucs(results)
    assert len(scores) == 2 * 13 * 5 + 1
    assert scores["visits"] > 0.99
    assert scores["mean-slope(match_visits=false)+bayes"] > 0.9
    assert scores["mean-slope+bayes"] < 0.7
    assert scores.filter(regex=r"enriched.match_visits=false.*svm").nunique() > 1
    assert not results.comparisons.query("question == 'best'")["method"].str.contains("match_visits").any()
    assert len(list(tmp_path.glob("figures/*enrichment-p*.svg"))) == 5
    assert (pd.read_csv(tmp_path / "figures/AD-CN_enrichment-unsupervised.csv").iloc[:, 1:] < 0.9).all(axis=None)
