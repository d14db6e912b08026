import numpy as np
import pandas as pd
import pytest
from cohorts import aucs, tidy
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import StratifiedGroupKFold

import longmark
from longmark import InputError
from longmark.models.catalogue import MODELS
from longmark.models.method_names import parse_method, parse_methods
from longmark.pipeline.dealing import deal
from longmark.preprocessing.representations import REPRESENTATIONS

QUICK = {"folds": 3, "repeats": 1, "inner_folds": 2, "jobs": 1}
MONTHS = [0, 6, 12, 18, 24, 36]
EVERY_METHOD = [
    "auto",
    *(f"{name}+svm" for name in REPRESENTATIONS),
    *(f"mean+{name}" for name in MODELS if name not in ("cox", "ridge")),
]


@pytest.mark.parametrize("classes", [("AD", "CN"), ("AD", "MCI", "CN")])
def test_every_method_finds_a_planted_signal(classes):
    table = tidy(dict.fromkeys([*classes, None], MONTHS), effect=3.0, stable=0.5)
    table.loc[table["label"] == "MCI", "f2"] += 3
    results = longmark.evaluate(table, methods=EVERY_METHOD, **QUICK)
    assert aucs(results).min() > 0.8
    predictions = results.predictions
    assert list(predictions) == [
        "task",
        "method",
        "repeat",
        "fold",
        "subject",
        "label",
        "predicted",
        *(f"p_{c}" for c in classes),
    ]
    np.testing.assert_allclose(predictions.filter(like="p_").sum(axis=1), 1)
    assert predictions.groupby("subject")["fold"].nunique().max() == 1
    assert set(results.biomarkers.groupby("method").head(1)["feature"]) <= {
        "f0",
        "f1",
        "f2",
    }


def test_a_seed_fixes_the_result_and_other_methods_change_nothing():
    table = tidy(effect=0.7)
    alone = longmark.evaluate(table, methods="auto", **QUICK).predictions
    shuffled = table.sample(frac=1, random_state=0)
    among = longmark.evaluate(shuffled, methods="baseline+lasso,auto", **QUICK).predictions
    pd.testing.assert_frame_equal(among[among["method"] == "auto"].reset_index(drop=True), alone)
    assert not longmark.evaluate(table, methods="auto", seed=1, **QUICK).predictions.equals(alone)


def test_a_rare_class_is_still_found_and_its_probability_is_honest():
    table = tidy(subjects=400, effect=1.2)
    table = table[(table["label"] == "CN") | (table.index < 24)]
    results = longmark.evaluate(table, methods="auto,baseline+hmfss,baseline+knn", **QUICK)
    assert results.summary["sensitivity"].min() > 0.55
    assert results.predictions["p_AD"].mean() == pytest.approx(24 / 424, abs=0.02)


def _mostly_missing(table):
    features = table.filter(regex=r"f\d").columns
    return table.assign(
        **table[features].mask(np.random.default_rng(0).random(table[features].shape) < 0.7), empty=np.nan
    )


AWKWARD = {
    "tiny": lambda table: table[table["subject"].str[-3:] < "004"],
    "constant": lambda table: table.assign(**dict.fromkeys(table.filter(regex=r"f\d"), 0.1)),
    "one feature": lambda table: table.iloc[:, :4],
    "duplicated": lambda table: table.assign(**dict.fromkeys(table.filter(regex=r"f\d"), table["f0"].round())),
    "mostly missing": _mostly_missing,
    "extreme units": lambda table: table.assign(f0=table["f0"] * 1e-300, f1=table["f1"] * 1e160, f2=table["f2"] + 1e9),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("spoil", AWKWARD.values(), ids=AWKWARD)
def test_awkward_cohorts_give_finite_results(spoil):
    table = spoil(tidy({"AD": MONTHS, "CN": MONTHS}, subjects=15, effect=1))
    results = longmark.evaluate(table, methods=EVERY_METHOD, **QUICK)
    assert np.isfinite(results.predictions["p_AD"]).all()
    assert np.isfinite(results.metrics.query("metric == 'auc'")[["mean", "low", "high"]]).all(axis=None)
    assert np.isfinite(results.biomarkers["importance"]).all()


def test_units_do_not_matter():
    table = tidy({"AD": MONTHS, "CN": MONTHS}, effect=0.4)
    scores = [
        aucs(longmark.evaluate(t, methods="enriched+lasso", **QUICK)) for t in (table, AWKWARD["extreme units"](table))
    ]
    np.testing.assert_allclose(*scores, atol=0.01)


def test_planted_regions_and_variants_rise_to_the_top():
    simulation = longmark.simulate(subjects=1500, snps=600)
    options = {"task": "AD:CN", "methods": "auto,baseline+ss-hmfss(manifold=0.1,n_neighbors=5)", **QUICK}
    biomarkers = longmark.evaluate(simulation.visits, genotypes=simulation.genotypes, **options).biomarkers
    planted = {*simulation.truth["feature"], "apoe4"}
    for _, ranked in biomarkers[biomarkers["method"].str.contains("auto|hmfss")].groupby("method"):
        is_variant = ranked["feature"].str.startswith("snp")
        assert ranked[~is_variant].head(6)["feature"].isin(planted).sum() >= 5
        assert ranked[is_variant].head(4)["feature"].isin(planted).sum() >= 3
        assert ranked["selection_frequency"].iloc[0] == 1


def test_subjects_who_lack_a_modality_stay_in():
    simulation = longmark.simulate(subjects=120, snps=50)
    visits, genotypes = simulation.visits.drop(columns=["age", "icv"]), simulation.genotypes.to_frame()
    visits.loc[visits["subject"].isin(genotypes.index[:15]), visits.columns[-90:]] = np.nan
    results = longmark.evaluate(visits, genotypes=genotypes[:-30], landmark=0, **QUICK)
    assert results.predictions["subject"].nunique() == 120
    assert set(results.comparisons["question"]) >= {"best", "chance", "controls", "genotypes"}


def test_the_order_of_settings_and_modalities_does_not_make_another_method():
    names = "enriched(p=1,n_components=2)+svm,enriched(n_components=2,p=1)+svm,auto(modality=a+b),auto(modality=b+a)"
    assert [method.name for method in parse_methods(names)] == [
        "enriched(n_components=2,p=1)+svm",
        "auto(modality=a+b)",
    ]


def test_settings_in_a_name_are_fixed():
    assert parse_method(" Enriched(P=0.25) + SVM(c=1e+0) ").name == "enriched(p=0.25)+svm(C=1.0)"
    results = longmark.evaluate(tidy(effect=1), methods="baseline+ss-hmfss(discard=0,n_levels=2)", **QUICK)
    assert results.fold_metrics["settings"].str.contains("n_levels=2").all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "svm"}, "Unknown method 'svm'"),
        ({"methods": "mean(p=1)+svm"}, "mean has no setting 'p'"),
        ({"methods": "enriched(p=3)+svm"}, "p must be a number above 0 and at most 2; got 3"),
        ({"methods": "baseline(modality=snp)+svm"}, "needs genotypes"),
        ({"methods": "baseline(modality=pet)+svm"}, "no modality 'pet'. It has measures"),
        ({"methods": "baseline+cox"}, "cannot take the task AD:CN"),
        ({"horizon": "12,soon"}, "--horizon must be"),
        ({"folds": 50}, "each needs at least 50 subjects"),
        ({"fold": 5}, "Did you mean folds"),
        ({"repeats": 0}, "repeats must be a whole number from 1"),
        ({"folds": 40, "permutations": 10_000}, "at most 100,000 folds"),
    ],
)
def test_bad_options_name_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        longmark.evaluate(tidy(), **options)


@pytest.mark.parametrize("seed", range(5))
def test_families_are_dealt_whole_and_as_evenly_as_scikit_learn_deals_them(seed):
    random = np.random.default_rng(seed)
    families = random.choice(90, 300, p=random.dirichlet(np.ones(90)))
    strata = np.where(random.random(300) < 0.6, families % 3, random.choice(3, 300, p=[0.6, 0.3, 0.1]))
    ours, again = (deal(strata, families, 5, np.random.RandomState(repeat)) for repeat in (0, 1))
    theirs = np.zeros(300, int)
    for fold, (_, test) in enumerate(StratifiedGroupKFold(5).split(strata, strata, families)):
        theirs[test] = fold

    def unevenness(fold_of):
        return pd.crosstab(fold_of, strata, normalize="columns").std().mean()

    assert (pd.Series(ours).groupby(families).nunique() == 1).all()
    assert unevenness(ours) < unevenness(theirs) + 0.01
    assert adjusted_rand_score(ours, again) < 0.5
