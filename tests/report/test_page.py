import re

import matplotlib
import numpy as np
import pandas as pd
import pytest
from cohorts import every_outcome, tidy
from matplotlib.figure import Figure
from sklearn.naive_bayes import GaussianNB

import longmark
from longmark.errors import InputError
from longmark.models.catalogue import MODELS, WHOLE
from longmark.preprocessing.representations import REPRESENTATIONS
from longmark.report import methods_section
from longmark.report.folder import claim
from longmark.validation.task_results import TaskResults


def methods_of(results):
    return " ".join(methods_section.methods([TaskResults(results, 0)]).blocks)


def test_the_page_opens_with_the_answer_and_holds_every_part(simulated, page):
    best = simulated.summary[simulated.summary["method"].str.contains("logistic")].sort_values("auc").iloc[-1]
    parts = [
        "Simulated cohort",
        f"{best.method} was the best of 3 methods: AUC {best.auc:.2f} (95% interval {best.low:.2f}",
        *("Does it beat a plain model?", "Contents", "Did follow-up visits help?", "AUC by method", "visits (control)"),
        *("ROC curves", "Decision curve", "Confusion", "in subgroups", "The leading features", "Importance by region"),
        *("The flow of subjects", "Predictors and missing values", "5-fold cross-validation", "TRIPOD+AI"),
    ]
    places = [page.text.index(part) for part in parts]
    assert places == sorted(places)
    assert re.search(r"Hippocampus_L mri lower in AD", page.text)


def test_a_pair_of_methods_has_one_adjusted_p(simulated):
    assert simulated.comparisons.groupby(["metric", "method", "reference"])["p_holm"].nunique().max() == 1


def test_the_risk_allele_is_the_one_that_patients_carry(study, page_of):
    table, random = tidy(subjects=80), np.random.default_rng(0)
    frequency = np.where(table["label"] == "AD", 0.8, 0.2)
    calls = {"rs1": np.array(["AA", "AG", "GG"]), "rs2": np.array(["TT", "CT", "CC"])}
    calls = table[["subject"]].assign(**{name: pairs[random.binomial(2, frequency)] for name, pairs in calls.items()})
    variants = page_of(study(table, genotypes=calls)).table("variants").set_index("feature")
    assert variants["risk_allele"].to_dict() == {"rs1": "G", "rs2": "C"}


def test_the_page_is_private_self_contained_and_repeatable(simulated, page, page_of):
    assert page.saved == {path.name: path.read_bytes() for path in page.folder.glob("figures/[!.]*")}
    assert len(page.saved) == page.html.count("<figure")
    everything = page.text + b"".join(page.saved.values()).decode()
    assert not any(secret in everything for secret in ("sim0-", "private-folder", "visits.csv", "genotypes.bed"))
    assert page.tags.isdisjoint({"script", "link", "iframe"})
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        assert page_of(simulated).html == page.html
        assert matplotlib.rcParams["font.size"] == 30


def test_what_was_left_out_is_named_but_no_file_is(study, page_of, tmp_path):
    table = tidy(subjects=60, effect=1)
    table["age"] = np.where(np.arange(120) < 90, np.tile(np.linspace(65, 85, 30), 4), 30)
    table.assign(CDR=(table["label"] == "AD") * 1.0).to_csv(tmp_path / "cohort.csv", index=False)
    (tmp_path / "jane-doe.csv").write_text("colour,shape\nred,round\nred,round\n")
    text = page_of(study(tmp_path)).text
    assert re.search(r"--features \S+ adds one CDR", text)
    assert "outside the ages that the classes share (65 to 85) \N{MINUS SIGN}30" in text
    assert "jane-doe" not in text
    assert "scan" not in text


def test_odd_names_stay_text(odd, odd_page, odd_names):
    assert odd_page.tags.isdisjoint({"script"})
    assert odd_names[0] in odd_page.text
    assert "<b>north</b>" in odd_page.text
    assert "Simulated" not in odd_page.text
    assert {name for name in odd_names if len(name) < 25} < set(odd_page.labels("The leading features"))
    assert sum("_長" in label for label in odd_page.labels("ROC")) == 1
    assert b"'=SUM(A1)" in next(content for name, content in odd_page.saved.items() if "biomarkers" in name)
    assert "<script>" not in odd._repr_html_()


def test_earlier_files_go_and_other_files_stay(tmp_path):
    theirs = tmp_path / "roc.svg"
    theirs.write_text("mine")
    (ours,) = claim(tmp_path, "figures", ["roc.svg"])
    ours.write_text("ours")
    claim(tmp_path, "figures", [])
    assert (ours.name, ours.exists(), theirs.read_text()) == ("roc-2.svg", False, "mine")
    with pytest.raises(InputError, match="is a file"):
        claim(theirs, "figures", [])


def test_controls_alone(study, page_of):
    assert "Only controls ran" in page_of(study(tidy({"AD": [0, 6], "CN": [0, 12, 24]}), "visits")).text


def test_genotypes_alone(study, page_of, simulation):
    labels = pd.read_csv(simulation / "visits.csv").groupby("subject", as_index=False)["label"].last()
    page = page_of(study(labels, genotypes=simulation / "genotypes.bed", task="AD:CN"))
    assert page.table("variants")["position"].gt(0).all()


def test_a_tiny_constant_cohort(study, page_of):
    table = tidy(subjects=4, features=2).assign(f0=1.0, f1=[0.0] * 7 + [1.0], age=70, sex="F", site="a")
    page = page_of(study(table, folds=2, features="f0,f1"))
    assert "was not shown to beat chance" in page.text
    assert not re.search(r"\bnan\b", page.text, re.IGNORECASE)


def test_the_methods_say_what_ran_and_no_more(study, simulated):
    ran = methods_of(simulated)
    assert all(words in ran for words in ("Head size", "lasso screen", "Agresti", "`mean` is", "by AUC"))
    assert not any(words in ran for words in ("unlabelled", "An et al.", "shuffled", "without variation"))
    table = tidy({"AD": [0], "CN": [0], "MCI": [0]}, effect=1).assign(f7=[1.0] * 119 + [2.0])
    semi = methods_of(study(table, "baseline+ss-hmfss", task="AD:CN"))
    assert all(words in semi for words in ("unlabelled training data for `baseline+ss-hmfss`", "An et al.", "f7"))
    assert not any(words in semi for words in ("Head size", "ComBat", "variant", "missing value"))
    assert "tuned `auto`" not in methods_of(study(table, "auto", task="AD:CN", folds=2))


def test_every_method_has_words():
    assert set(methods_section.PARTS) == {*REPRESENTATIONS, *WHOLE, *MODELS}


def test_time_to_an_event(study, page_of):
    table, random = tidy(subjects=100).drop(columns="label"), np.random.default_rng(1)
    months, ends = random.exponential(40 * np.exp(table["f0"])), random.uniform(10, 90, 200)
    table = table.assign(event_month=np.minimum(months, ends), event=np.where(months < ends, 1, np.tile([0, 2], 100)))
    page = page_of(study(table, "baseline+cox", task="time-to:event", horizon="12,36"))
    assert {"Incidence by predicted risk", "Calibration", "AUC by horizon", "Brier score by horizon"} < set(
        page.figures
    )
    assert "f0 measures lower means more risk" in page.text
    assert page.table("at-risk")["events"].iloc[-1] == ((table["event"] == 1) & (table["event_month"] <= 36)).sum()


def test_a_forecast(study, page_of):
    table = tidy({"all": [0, 12, 24]}, subjects=120, stable=2).drop(columns="label")
    table["score"] = 20 + table["f1"] / 4 - table["month"] / 12 * table.groupby("subject")["f0"].transform("first")
    table = table[(table["month"] == 0) | (table["subject"] >= "all010")]
    page = page_of(study(table, "baseline+ridge", task="forecast:score", horizon=24))
    assert {"Predicted against observed", "Error by time ahead"} < set(page.figures)
    assert "Does it beat carry-forward? Yes." in page.text
    assert "10 subjects did not come back" in page.text
    assert "f0 measures goes with a fall in score" in page.text


def test_sites_added_value_and_a_users_estimator(study, page_of):
    table, random = tidy(subjects=75, effect=2), np.random.default_rng(0)
    table = table.assign(site=list("abcdef") * 25, age=random.normal(70, 5, 150))
    methods = ["auto", ("<i>mine</i>", "baseline", GaussianNB())]
    page = page_of(
        study(table, methods, split="site", reference="demographics", repeats=None, modalities={"csf": ["f0", "f1"]})
    )
    assert "What adds to the reference? csf. No gain was shown for measures." in page.text
    assert "a, n = 25" in page.labels("Each site")
    assert "i" not in page.tags
    assert "<i>mine</i> is the scikit-learn estimator GaussianNB" in page.text


def test_a_test_cohort(study, page_of):
    other = tidy(subjects=30, effect=2, seed=1)
    other = other.assign(subject="new" + other["subject"], f5=other["f5"] + 3)
    page = page_of(study(tidy(effect=2), test=other, repeats=None))
    assert page.table("shift")["feature"][0] == "f5"
    assert "Subjects 70 70 140 80 60" in page.text


def test_results_and_models_show_themselves(simulated, page):
    assert {f"{name}.svg" for name in simulated.figures} == {name for name in page.saved if name.endswith(".svg")}
    roc = simulated.figures["AD-CN_roc"]
    assert isinstance(roc, Figure)
    assert "Sensitivity" in roc._repr_svg_()
    assert "was the best of 3 methods" in simulated._repr_html_()
    model = longmark.fit(tidy(effect=2).rename(columns={"f0": "<b>"}), method="baseline+logistic")
    assert "&lt;b&gt;" in model._repr_html_()


def test_a_forecast_s_own_past_has_a_direction_and_added_value_names_its_method():
    table = every_outcome().assign(age=70 + np.arange(240) % 120 / 10)
    options = {"methods": "last+ridge", "reference": "demographics", "folds": 3, "repeats": 1, "jobs": 1}
    results = longmark.evaluate(table, task="forecast:score", **options)
    own = results.biomarkers.query("method == 'last+ridge'").set_index("feature")
    assert own.loc["score", "direction"] == 1
    assert np.isnan(own.loc["score", "q"])
    assert own.loc["f0", "q"] < 0.05
    assert "Added value compared `last+ridge`" in methods_of(results)
