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
    return longmark.evaluate(tables, task="pMCI:sMCI", methods="auto,trajectory+svm,mean+svm", **QUICK).predictions


@pytest.fixture(scope="module")
def expected(tables):
    return predictions(tables)


@settings(derandomize=True, deadline=None, max_examples=3)
@given(seed=st.integers(0, 999))
def test_the_order_of_files_rows_and_columns_changes_nothing(tables, expected, seed):
    shuffled = [tables[position] for position in np.random.default_rng(seed).permutation(len(tables))]
    shuffled = [table.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed) for table in shuffled]
    pd.testing.assert_frame_equal(predictions(shuffled), expected, check_exact=True)


@settings(derandomize=True, deadline=None, max_examples=3)
@given(fold=st.integers(0, 2), factor=st.floats(0.5, 2))
def test_values_after_the_landmark_change_nothing(tables, expected, fold, factor):
    """`auto` learns severity from its training subjects' later visits, so for it only the tested subjects' change."""

    def changed(subjects):
        copies = [table.copy() for table in tables]
        for table in copies:
            measures = table.select_dtypes("float").columns.difference(["month", "age"])
            table.loc[(table["month"] > 3) & table["subject"].isin(subjects), measures] *= factor
        return predictions(copies)

    tested, plain = expected["fold"] == fold, expected["method"] != "auto"
    pd.testing.assert_frame_equal(changed(expected["subject"][tested])[tested], expected[tested], check_exact=True)
    pd.testing.assert_frame_equal(changed(tables[0]["subject"])[plain], expected[plain], check_exact=True)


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
