"""Several tables on their own dates, from files to predictions."""

import numpy as np
import pandas as pd
import pytest
from cohorts import aucs
from hypothesis import given, settings
from hypothesis import strategies as st

import longmark

QUICK = {"folds": 3, "repeats": 1, "inner_folds": 2, "jobs": 1}


@pytest.fixture(scope="module")
def tables():
    simulation = longmark.simulate(subjects=150, snps=0, seed=3)
    return [simulation.visits.iloc[:, :25], simulation.csf, simulation.cognition]


def predictions(tables):
    return longmark.evaluate(tables, task="pMCI:sMCI", methods="auto,mean+svm", **QUICK).predictions


@pytest.fixture(scope="module")
def expected(tables):
    return predictions(tables)


@settings(derandomize=True, deadline=None, max_examples=3)
@given(seed=st.integers(0, 999))
def test_the_order_of_files_rows_and_columns_and_later_values_change_nothing(tables, expected, seed):
    random, changed = np.random.default_rng(seed), []
    for position in random.permutation(len(tables)):
        table = tables[position].sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
        measures = table.select_dtypes("float").columns.difference(["month", "age"])
        table.loc[table["month"] > 3, measures] *= random.uniform(0.5, 2)
        changed.append(table)
    pd.testing.assert_frame_equal(predictions(changed), expected, check_exact=True)


@pytest.mark.parametrize("width", [2, 60])
def test_a_late_table_of_any_width_costs_no_subject(tables, width):
    late = tables[0][["subject"]].drop_duplicates()[::2].reset_index(drop=True).assign(month=4.0)
    late = late.join(pd.DataFrame(np.random.default_rng(0).normal(size=(len(late), width))).add_prefix("plasma_"))
    options = {"task": "pMCI:sMCI", "methods": "baseline+logistic", **QUICK}
    found, alone = (longmark.evaluate(data, **options).predictions for data in ([tables[0], late], tables[0]))
    pd.testing.assert_frame_equal(found, alone, atol=1e-3)


def test_auto_blends_what_each_subject_has():
    random, ill = np.random.default_rng(0), np.arange(400) % 2
    people = pd.DataFrame({"subject": [f"s{i}" for i in range(400)], "month": 0.0})
    scans = people.assign(label=np.where(ill, "AD", "CN"), Hippocampus_L=random.normal(4 - 0.3 * ill, 0.4))
    fluid = people.assign(month=-1.0, PTAU=random.normal(20 + 20 * ill, 8))[:200]
    results = longmark.evaluate([scans, fluid], methods="auto,auto(modality=mri)", **QUICK)
    assert aucs(results)["auto"] > aucs(results)["auto(modality=mri)"] + 0.08
    ranked = results.biomarkers.query("method == 'auto'").set_index("feature")
    assert ranked[["modality", "direction"]].to_dict("index") == {
        "PTAU": {"modality": "csf", "direction": 1},
        "Hippocampus_L": {"modality": "mri", "direction": -1},
    }
    flags = longmark.predict(longmark.fit([scans, fluid]), scans[:3].assign(subject=list("abc")))["flags"]
    assert (flags == "no csf").all()
