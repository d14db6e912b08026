import json
import subprocess
import sys
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import tidy
from hypothesis import given, settings
from hypothesis import strategies as st

import longmark
from longmark import InputError
from longmark.archive import _digest
from longmark.cohort import ArrayDosages
from longmark.models.catalogue import MODELS
from longmark.preprocessing.representations import REPRESENTATIONS

STORED = Path(__file__).parents[1] / "fixtures" / "version1"
STORABLE = [
    "auto",
    *(f"{name}+svm" for name in REPRESENTATIONS),
    *(f"mean+{n}" for n, m in MODELS.items() if m.storable and n not in ("cox", "ridge")),
]


@pytest.fixture(scope="module")
def trained():
    simulation = longmark.simulate(subjects=500, snps=200, seed=1)
    options = {"genotypes": simulation.genotypes, "task": "AD:CN", "site": "site", "inner_folds": 3}
    return longmark.fit(simulation.visits, **options), simulation, options


@pytest.fixture(scope="module")
def new():
    return longmark.simulate(subjects=600, snps=200, seed=2)


def with_other_alleles(genotypes):
    """Every other variant counts the opposite allele, and every third is read from the opposite strand."""
    variants, counts = genotypes.variants.copy(), genotypes.to_frame().to_numpy(copy=True)
    alleles = ["allele", "other_allele"]
    variants.loc[::2, alleles], counts[:, ::2] = variants.loc[::2, alleles[::-1]].to_numpy(), 2 - counts[:, ::2]
    variants.loc[::3, alleles] = variants.loc[::3, alleles].map({"A": "T", "T": "A", "C": "G", "G": "C"}.get)
    return replace(genotypes, variants=variants, dosages=ArrayDosages(counts))


def test_a_model_scores_new_sites_and_swapped_alleles_as_promised(trained, new):
    model, simulation, options = trained
    promised = longmark.evaluate(simulation.visits, methods="auto", repeats=1, jobs=1, **options).summary.iloc[0]
    predictions = longmark.predict(model, new.visits, genotypes=with_other_alleles(new.genotypes))
    validation = predictions.attrs["validation"]
    assert validation["auc"]["value"] == pytest.approx(promised["auc"], abs=0.04)
    assert 0.5 < validation["calibration_slope"]["value"] < 2
    assert predictions["flags"].str.contains("new site").all()
    np.testing.assert_allclose(
        predictions["p_AD"], longmark.predict(model, new.visits, genotypes=new.genotypes)["p_AD"]
    )
    assert not np.allclose(predictions["p_AD"], longmark.predict(model, new.visits)["p_AD"])


def test_a_result_depends_on_no_other_subject_nor_on_the_order_of_columns(trained, new):
    everyone = longmark.predict(trained[0], new.visits, genotypes=new.genotypes)
    for position in (0, 17, 599):
        own = new.visits[new.visits["subject"] == everyone["subject"][position]].drop(columns="label")
        alone = longmark.predict(trained[0], own.iloc[::-1, ::-1], genotypes=new.genotypes)
        pd.testing.assert_frame_equal(alone, everyone.iloc[[position]].reset_index(drop=True))


def test_missing_features_and_other_units_are_refused(trained, new):
    model, visits = trained[0], new.visits[:40]
    with pytest.raises(InputError, match="Hippocampus_L"):
        longmark.predict(model, visits.drop(columns="Hippocampus_L"))
    for rows in (visits, visits[:1]):
        with pytest.raises(InputError, match="'Amygdala_R' seems to be in other units"):
            longmark.predict(model, rows.assign(Amygdala_R=rows["Amygdala_R"] / 1000))


def test_unusual_subjects_are_flagged(trained, new):
    visits = new.visits.drop_duplicates("subject")[:20].reset_index(drop=True)
    visits.loc[0, "Insula_L"] *= 4
    visits.loc[1, visits.columns[-90:]] /= 1000
    visits.loc[2, "Insula_R"] = np.nan
    flags = longmark.predict(trained[0], visits)["flags"]
    assert "out of range: Insula_L" in flags[0]
    assert "out of range" in flags[1]
    assert "features imputed: 1" in flags[2]
    assert not flags[3:].str.contains("range|imputed").any()
    assert flags.str.contains("no genotypes").all()


def test_explanations_add_up_to_the_log_odds(trained, new, tmp_path):
    visits = new.visits[new.visits["subject"] <= "sim2-003"]
    predictions = longmark.predict(trained[0], visits, genotypes=new.genotypes, explain=tmp_path)
    totals = pd.read_csv(tmp_path / "explanations.csv").groupby("subject")["contribution"].sum().to_numpy()
    assert np.ptp(np.log(predictions["p_AD"] / predictions["p_CN"]) - totals) < 1e-4
    assert len(list(tmp_path.glob("*.png"))) == 3


@pytest.mark.parametrize("method", [*STORABLE, "visits", "missing"])
def test_a_stored_model_predicts_the_same_and_names_no_subject(method, tmp_path):
    table = tidy(dict.fromkeys(["AD", "MCI", "CN"], (0, 6, 12, 18, 24)), subjects=12, effect=1, jitter=1)
    table.loc[::7, "f3"] = np.nan
    model = longmark.fit(table, tmp_path / "model", method=method, inner_folds=2)
    pd.testing.assert_frame_equal(longmark.predict(tmp_path / "model", table), longmark.predict(model, table))
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert all(name.endswith((".json", ".npy")) for name in archive.namelist())
        assert b"AD000" not in archive.read("manifest.json")
        shapes = [np.load(archive.open(name)).shape for name in archive.namelist() if name.endswith(".npy")]
    assert not any(size in shape for shape in shapes for size in (36, 180) if len(shape) > 1)


def test_models_that_hold_training_rows_are_not_stored():
    with pytest.raises(InputError, match="knn can be evaluated but not stored"):
        longmark.fit(tidy(), method="mean+knn")


def test_version_1_models_still_predict_the_same():
    """Never make these files again: they stand for the models that users hold."""
    expected = pd.read_csv(STORED / "expected.csv")
    for name, rows in expected.groupby("model"):
        found = longmark.predict(STORED / name, STORED / "visits.csv", genotypes=STORED / "genotypes.bed")
        np.testing.assert_allclose(found["p_AD"], rows["p_AD"], atol=1e-6)
    assert expected["model"].nunique() >= 4


def test_a_version_1_study_file_still_runs():
    results = longmark.evaluate(config=STORED / "study.toml", jobs=1)
    assert results.plan.options.seed == 3
    assert list(results.summary["method"][:1]) == ["mean+svm"]


def test_predicting_needs_no_scikit_learn():
    code = "import sys, longmark; sys.modules['sklearn'] = None; print(len(longmark.predict(*sys.argv[1:])))"
    arguments = [sys.executable, "-c", code, STORED / "auto.model", STORED / "visits.csv"]
    assert subprocess.run(arguments, capture_output=True, text=True).stdout.strip() == "24"


def _rewritten(path, change):
    with zipfile.ZipFile(STORED / "auto.model") as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            data = source.read(name)
            target.writestr(name, json.dumps(change(json.loads(data))) if name.endswith("json") else data)
    return path


def test_newer_and_edited_models_are_refused(tmp_path):
    with pytest.raises(InputError, match="from a newer longmark"):
        longmark.load_model(_rewritten(tmp_path / "newer", lambda manifest: manifest | {"format_version": 3}))
    with pytest.raises(InputError, match="checksum is wrong"):
        longmark.load_model(_rewritten(tmp_path / "edited", lambda manifest: manifest | {"content": []}))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(position=st.floats(0, 1, exclude_max=True), byte=st.integers(0, 255), cut=st.booleans())
def test_a_damaged_model_is_refused_or_unharmed(tmp_path_factory, position, byte, cut):
    original, path = (STORED / "hmfss.model").read_bytes(), tmp_path_factory.getbasetemp() / "damaged"
    at = int(position * len(original))
    path.write_bytes(original[:at] + (b"" if cut else bytes([byte]) + original[at + 1 :]))
    try:
        longmark.load_model(path).save(path)
    except InputError as error:
        assert "damaged" in str(error)
    else:
        longmark.load_model(STORED / "hmfss.model").save(path.with_name("whole"))
        assert path.read_bytes() == path.with_name("whole").read_bytes()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.data(), st.sampled_from([None, 0, -1, 1.5, 10**9, "x", [], [1], True, {"type": "dict", "fields": {}}]))
def test_an_edited_version_1_model_is_refused_or_works(tmp_path_factory, data, value):
    with zipfile.ZipFile(STORED / "auto.model") as source:
        arrays = [source.read(f"{i}.npy") for i in range(len(source.namelist()) - 1)]

    def edited(manifest):
        part = manifest["content"]
        while isinstance(part, dict) and isinstance(part["fields"], dict) and part["fields"]:
            fields, name = part["fields"], data.draw(st.sampled_from(sorted(part["fields"])))
            part = fields[name] if data.draw(st.integers(0, 3)) else None
        fields[name] = value
        return manifest | {"sha256": _digest(manifest["content"], arrays)}

    with suppress(InputError):
        model = longmark.load_model(_rewritten(tmp_path_factory.getbasetemp() / "edited", edited))
        assert len(longmark.predict(model, STORED / "visits.csv")) == 24


def test_a_model_trained_on_a_cohort_reads_new_data_as_that_was_read():
    table = tidy({"AD": [0, 1], "CN": [0, 1]}, effect=1, drift=5).rename(columns={"month": "wave"})
    options = {"time": "wave", "time_unit": "years"}
    models = longmark.fit(longmark.read_cohort(table, **options)), longmark.fit(table, **options)
    pd.testing.assert_frame_equal(*(longmark.predict(model, table) for model in models))


def test_a_feature_coded_otherwise_is_refused():
    table = tidy(effect=2).assign(smokes=np.arange(80) % 3 // 2)
    model = longmark.fit(table, method="mean+svm")
    with pytest.raises(InputError, match="'smokes' is 1 or 2 here"):
        longmark.predict(model, table.assign(smokes=table["smokes"] + 1))
    assert len(longmark.predict(model, table.assign(smokes=1))) == 80


def test_a_flag_is_given_once_for_all_modalities():
    table = tidy(effect=2).assign(site=["a", "b"] * 40)
    model = longmark.fit(table, method="mean+svm", site="site", modalities={"csf": ["f0", "f1"]})
    flags = longmark.predict(model, table[:1].assign(site="c", f0=np.nan, f7=np.nan))["flags"]
    assert flags.item() == "features imputed: 2; new site, not harmonised"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e160, 1e-300])
def test_a_model_is_the_same_in_extreme_units(unit):
    table = tidy({"AD": [0, 6], "CN": [0, 6]}, effect=1)
    tables = table, table.assign(f0=table["f0"] * unit)
    usual, extreme = (longmark.predict(longmark.fit(own, method="trajectory+logistic"), own) for own in tables)
    pd.testing.assert_frame_equal(extreme, usual, atol=1e-6)
