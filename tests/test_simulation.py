import pickle

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from longmark.errors import InputError
from longmark.simulation import simulate

TABLES = ["cognition", "csf", "deaths", "truth", "visits"]


@pytest.fixture(scope="module")
def default():
    return simulate()


@pytest.fixture(scope="module")
def large():
    return simulate(subjects=6000, snps=300, seed=1)


def groups(visits):
    """Baseline classes, with progression judged at 24 months, give or take 3."""
    baseline = visits.groupby("subject")["label"].first()
    progressed = baseline.index.isin(visits.query("label == 'AD' and month <= 27")["subject"])
    followed = baseline.index.isin(visits.query("label != 'AD' and month >= 21")["subject"])
    mci = baseline == "MCI"
    return baseline.mask(mci & followed, "sMCI").mask(mci & progressed, "pMCI")


def baseline_volumes(visits):
    return visits.groupby("subject").first().loc[:, "Precentral_L":]


def ridge():
    return make_pipeline(StandardScaler(), LogisticRegression(C=0.03))


def test_classes_and_columns(default):
    visits = default.visits
    assert groups(visits).value_counts().to_dict() == {"CN": 195, "sMCI": 193, "AD": 165, "pMCI": 149}
    assert list(visits.columns[:8]) == ["subject", "month", "label", "age", "sex", "apoe", "icv", "site"]
    assert list(visits.columns[[8, 44, 62, 97]]) == ["Precentral_L", "Hippocampus_L", "Fusiform_L", "Temporal_Inf_R"]
    assert visits.shape[1] == 98
    assert visits.notna().all(axis=None)
    assert set(visits["apoe"]) <= {"e2/e2", "e2/e3", "e2/e4", "e3/e3", "e3/e4", "e4/e4"}


@pytest.mark.parametrize("subjects", [4, 7, 50, 351])
def test_any_size_has_all_four_classes(subjects):
    counts = groups(simulate(subjects=subjects, snps=3).visits).value_counts()
    assert set(counts.index) == {"CN", "sMCI", "pMCI", "AD"}
    assert counts.sum() == subjects


def test_the_schedule_depends_on_the_diagnosis_and_has_gaps(default):
    visits = default.visits.assign(group=default.visits["subject"].map(groups(default.visits)))
    attended = pd.crosstab(visits["group"], (visits["month"] / 6).round() * 6)
    assert attended.loc["CN", 18] == attended.loc["AD", 18] == attended.loc["AD", 36] == 0
    assert 100 < attended.loc["sMCI", 18] < 193
    stages = visits["label"].map({"CN": 0, "MCI": 1, "AD": 2})
    assert stages.groupby(visits["subject"]).is_monotonic_increasing.all()


def test_baseline_scans_are_about_as_telling_as_real_ones():
    scores = []
    for seed in range(5):
        visits = simulate(snps=0, seed=seed).visits
        X, first, last = baseline_volumes(visits), groups(visits), visits.groupby("subject")["label"].last()
        tasks = [(first, "AD", "CN"), (last, "AD", "CN"), (first, "pMCI", "sMCI")]
        chosen = [y[y.isin(classes)] for y, *classes in tasks]
        scores.append([cross_val_score(ridge(), X.loc[y.index], y, scoring="roc_auc").mean() for y in chosen])
    assert np.mean(scores, axis=0) == pytest.approx([0.92, 0.92, 0.77], abs=0.025)


def test_the_truth_is_what_was_planted(large):
    group, truth = groups(large.visits), large.truth.set_index("feature")
    volumes = np.log(baseline_volumes(large.visits))
    change = volumes[group == "AD"].mean() - volumes[group == "CN"].mean()
    assert change.to_numpy() == pytest.approx(truth["effect"].reindex(change.index, fill_value=0), abs=0.015)

    snps = truth.query("kind == 'snp'")["effect"]
    frequency = large.genotypes.to_frame()[snps.index].groupby(group).mean() / 2
    log_odds = np.log(frequency / (1 - frequency))
    assert (log_odds.loc["AD"] - log_odds.loc["CN"]).to_numpy() == pytest.approx(snps, abs=0.17)


def test_snps_are_linked_and_rarely_missing_or_ambiguous(default):
    counts, variants = default.genotypes.to_frame(), default.genotypes.variants
    assert 0 < counts.isna().mean(axis=None) < 0.01
    linkage = counts.iloc[:, :200].corr().to_numpy() ** 2
    assert np.diag(linkage, 1).mean() > 20 * np.diag(linkage, 50).mean()
    ambiguous = variants["id"][(variants["allele"] + variants["other_allele"]).isin(["AT", "TA", "CG", "GC"])]
    assert 0.02 < len(ambiguous) / len(variants) < 0.04
    assert not ambiguous.isin(default.truth["feature"]).any()


def test_seeds_draw_other_subjects_and_sites_from_one_population(default):
    other = simulate(seed=5)
    assert simulate().visits.equals(default.visits)
    assert other.truth.equals(default.truth)
    assert other.genotypes.variants.equals(default.genotypes.variants)
    assert not set(other.visits["site"]) & set(default.visits["site"])

    def task(simulation):
        group = groups(simulation.visits)
        snps = simulation.genotypes.to_frame()[simulation.truth.query("kind == 'snp'")["feature"]].fillna(1)
        return snps[group.isin(["AD", "CN"])], group[group.isin(["AD", "CN"])] == "AD"

    X, y = task(other)
    assert roc_auc_score(y, ridge().fit(*task(default)).decision_function(X)) > 0.72


def test_the_files_hold_what_is_returned(tmp_path):
    simulation = simulate(tmp_path / "new folder", subjects=41, snps=57)
    for name in TABLES:
        written = pd.read_csv(tmp_path / f"new folder/{name}.csv")
        pd.testing.assert_frame_equal(written, getattr(simulation, name), check_dtype=False)
    bed = open_bed(tmp_path / "new folder/genotypes.bed")
    assert_array_equal(bed.read(), pickle.loads(pickle.dumps(simulation.genotypes)).to_frame())
    assert list(bed.iid) == list(simulation.genotypes.samples)
    assert list(bed.allele_1) == list(simulation.genotypes.variants["allele"])


def test_a_simulation_replaces_another_and_leaves_no_stale_genotypes(tmp_path):
    simulate(tmp_path, subjects=20, snps=5)
    assert simulate(tmp_path, subjects=30, snps=0, seed=1).genotypes is None
    assert sorted(path.stem for path in tmp_path.iterdir()) == TABLES
    assert pd.read_csv(tmp_path / "visits.csv")["subject"].nunique() == 30


@pytest.mark.parametrize(
    "name", [f"{name}.csv" for name in TABLES] + ["genotypes.bed", "genotypes.bim", "genotypes.fam"]
)
def test_other_files_are_never_replaced(tmp_path, name):
    content = b"\x6c\x1b\x01 real data"
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name} is not from a simulation"):
        simulate(tmp_path, subjects=20, snps=0)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]


@pytest.mark.parametrize("options", [{"subjects": 3}, {"subjects": 10**8}, {"snps": -1}, {"snps": 10**9}, {"seed": -1}])
def test_impossible_sizes_are_refused(options):
    with pytest.raises(InputError, match=f"--{next(iter(options))} must be"):
        simulate(**options)


def test_spinal_fluid_and_scores_hold_their_planted_effects(large):
    group, effects = groups(large.visits), large.truth.set_index("feature")["effect"]
    csf = np.log(large.csf.groupby("subject").first().drop(columns="month")).groupby(group).mean()
    assert (csf.loc["AD"] - csf.loc["CN"]).to_numpy() == pytest.approx(
        effects.reindex(csf.columns, fill_value=0), abs=0.06
    )
    share = large.cognition.groupby("subject")[["MMSE", "ADAS13"]].first().groupby(group).mean() / [30, 85]
    log_odds = np.log(share / (1 - share))
    assert (log_odds.loc["AD"] - log_odds.loc["CN"]).to_numpy() == pytest.approx(effects[share.columns], abs=0.15)
    assert large.cognition["MMSE"].between(0, 30).all()
    assert (large.cognition["MMSE"] == 30).mean() > 0.08
    assert 0.5 < large.csf["subject"].nunique() / len(group) < 0.6


def test_each_table_has_its_own_days_and_none_follows_death(default):
    dated = pd.concat([table[["subject", "month"]] for table in (default.visits, default.csf, default.cognition)])
    assert not dated.duplicated().any()
    deaths = default.deaths.set_index("subject")["death_month"].dropna()
    assert 100 < len(deaths) < 200
    assert (deaths > dated.groupby("subject")["month"].max()[deaths.index]).all()
    assert simulate(snps=0).deaths.equals(default.deaths)


def test_the_old_and_the_demented_die_sooner(large):
    last, died = large.visits.groupby("subject").last(), large.deaths.set_index("subject")["death_month"].notna()
    for at_risk in (last["age"] > 77, last["label"] == "AD"):
        assert died[at_risk].mean() > 1.3 * died[~at_risk].mean()
