"""Files of format version 2 stand for those that users hold: never make them again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import longmark

STORED = Path(__file__).parents[1] / "fixtures" / "version2"
EXPECTED = pd.read_csv(STORED / "expected.csv")


@pytest.mark.parametrize("name", ["classes", "enriched", "events", "forecast", "estimate"])
def test_a_model_of_each_outcome_still_predicts_the_same(name):
    tables = [STORED / f"{table}.csv" for table in ("visits", "csf", "cognition")]
    found = longmark.predict(STORED / f"{name}.model", tables, genotypes=STORED / "genotypes.bed")
    expected = EXPECTED[EXPECTED["model"] == f"{name}.model"]
    assert expected["value"].notna().sum() > 20
    for column, rows in expected.groupby("column"):
        np.testing.assert_allclose(found[column], rows["value"], atol=1e-5)


def test_a_study_file_still_runs():
    results = longmark.evaluate(config=STORED / "study.toml", jobs=1)
    assert (results.plan.options.horizon, results.plan.options.where) == ((12, 24), "age >= 55")
    assert "limbic" in results.plan.tasks[0].cohort.modalities
    assert list(results.summary["method"]) == ["trajectory+ridge", "carry-forward"]
