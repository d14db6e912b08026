from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from cohorts import tidy

from longmark.errors import InputError
from longmark.report import wording, write_report
from longmark.study.methods import MODELS, REPRESENTATIONS, WHOLE


def test_the_page_opens_with_the_answer_and_holds_every_part(simulated, page_of):
    page = page_of(simulated)
    best = simulated.summary.sort_values("auc").query("method not in ('visits', 'demographics')").iloc[-1]
    parts = [
        "Simulated cohort",
        f"{best.method} scored highest of 3 methods, with an AUC of {best.auc:.2f} (95% interval {best.low:.2f}",
        *("Did follow-up scans help?", "Did genotypes help?", "Could the visit schedule explain it?"),
        *("160 subjects read", "The cohort", "AUC by method", "ROC and calibration", "Confusion", "By sex, age"),
        *("The leading features", "Importance by region", "5-fold cross-validation over subjects, repeated 2 times"),
    ]
    places = [page.text.index(part) for part in parts]
    assert places == sorted(places)
    assert "Hippocampus_L" in page.labels("The leading features")
    assert any(label.startswith("snp") for title in page.figures for label in page.labels(title))


def test_the_page_is_private_self_contained_and_repeatable(simulated, page_of):
    page = page_of(simulated)
    files = list((page.folder / "figures").glob("*.svg"))
    assert sorted(path.read_bytes() for path in files) == sorted(page.figures.values())
    everything = page.text + b"".join(page.figures.values()).decode()
    assert not any(secret in everything for secret in ("sim0-", "private-folder", "visits.csv", "genotypes.bed"))
    assert page.tags.isdisjoint({"script", "link", "iframe"})
    assert "http" not in page.text
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        assert page_of(simulated).html == page.html
        assert matplotlib.rcParams["font.size"] == 30


def test_a_note_that_names_a_file_stays_off_the_page(study, page_of, tmp_path):
    tidy().to_csv(tmp_path / "cohort.csv", index=False)
    (tmp_path / "jane-doe.csv").write_text("colour,shape\nred,round\nred,round\n")
    results = study(tmp_path)
    assert any("jane-doe" in note for note in results.plan.tasks[0].sample.cohort.notes)
    assert "jane-doe" not in page_of(results).text


def test_odd_names_stay_text(odd, odd_names, page_of):
    page = page_of(odd)
    assert page.tags.isdisjoint({"script"})
    assert odd_names[0] in page.text
    assert "<b>north</b>" in page.text
    assert "Simulated" not in page.text
    assert {name for name in odd_names if len(name) < 40} < set(page.labels("The leading features"))
    assert sum("_長" in label for label in page.labels("ROC")) == 1
    assert "Importance by region" not in page.figures


def test_earlier_figures_go_and_other_files_stay(simulated, odd, tmp_path):
    figures = tmp_path / "figures"
    figures.mkdir()
    theirs = [figures / "AD-CN_confusion.svg", figures / "notes.csv"]
    for path in theirs:
        path.write_text("mine")
    write_report(simulated, tmp_path / "report.html", figures)
    assert (figures / "AD-CN_confusion-2.svg").exists()
    write_report(odd, tmp_path / "report.html", figures)
    assert list(figures.glob("AD-CN*")) == theirs[:1]
    assert [path.read_text() for path in theirs] == ["mine", "mine"]
    with pytest.raises(InputError, match="is a file"):
        write_report(odd, tmp_path / "report.html", theirs[1])


def test_controls_alone(study, page_of):
    table = tidy({"AD": [0, 6], "CN": [0, 12, 24]})
    page = page_of(study(table, "visits"))
    assert "Only controls ran" in page.text
    assert "No method relied on any measure" in page.text


def test_genotypes_alone(study, page_of, simulation):
    labels = pd.read_csv(simulation / "visits.csv").groupby("subject", as_index=False)["label"].last()
    page = page_of(study(labels, genotypes=simulation / "genotypes.bed", task="AD:CN"))
    assert " scans ·" not in page.text
    assert "first scan" not in page.text.partition("Who was studied")[0]
    assert any(label.startswith("snp") for label in page.labels("The leading features"))


def test_a_tiny_constant_cohort(study, page_of):
    table = tidy(subjects=4, features=2).assign(f0=1.0, f1=[0.0] * 7 + [1.0], age=70, sex="F", site="a")
    page = page_of(study(table, folds=2, features="f0,f1"))
    assert "was not shown to beat chance" in page.text
    assert "large enough to score apart" in page.text
    assert "nan" not in page.text.lower().split()


def test_twenty_classes(study, page_of):
    page = page_of(study(tidy({f"class {k}": [0] for k in range(20)}, subjects=6), folds=2))
    assert "20 classes" in page.text
    assert page.labels("Confusion").count("class 19") == 2


def test_the_methods_follow_the_options(simulated):
    def text(**changes):
        plan = replace(simulated.plan, options=replace(simulated.plan.options, **changes))
        return " ".join(wording.methods_paragraphs(replace(simulated, plan=plan)))

    assert all(words in text() for words in ("cut to a common schedule", "Head size", "at most 100"))
    changed = text(match_visits=False, adjust_head_size=False, max_snps=7, ancestry=2, seed=9)
    assert all(words in changed for words in ("were not matched", "at most 7", "Ancestry", "seed 9"))
    assert not any(words in changed for words in ("Head size", "ComBat", "family", "shuffled"))


def test_every_method_has_words():
    assert set(wording.SOURCES) == {*REPRESENTATIONS, *WHOLE}
    assert set(wording.MODELS) == set(MODELS)


def test_the_selection_suite(study, page_of, simulation):
    results = study(
        simulation / "visits.csv",
        None,
        genotypes=simulation / "genotypes.bed",
        suite="selection",
        task="AD:CN",
        folds=2,
    )
    page = page_of(results)
    table = pd.read_csv(page.folder / "figures" / "AD-CN_selection.csv").set_index(["variant", "metric"])
    means = results.summary.set_index("method")["accuracy"]
    assert table.shape[0] == 8 * 4
    lasso = table.loc[("Lasso", "accuracy")]
    assert lasso["mean"] == pytest.approx(means["baseline+lasso"])
    assert lasso["difference"] == pytest.approx(means["baseline+lasso"] - means["baseline+ss-hmfss"])
    assert f"{lasso['mean']:.3f}" in page.text
    levels = pd.read_csv(page.folder / "figures" / "AD-CN_selection-levels.csv").query("metric == 'accuracy'")
    assert list(levels["mean"]) == pytest.approx([means[f"baseline+ss-hmfss(n_levels={k})"] for k in range(1, 6)])


@pytest.mark.parametrize("visits", [1, 3, 7])
def test_the_enrichment_suite(study, page_of, monkeypatch, visits):
    from longmark.study import suites

    trees = tuple(method for method in suites.SUITES["enrichment"].methods if method.endswith("+tree"))
    monkeypatch.setitem(suites.SUITES, "enrichment", suites.Suite(("AD:CN",), trees))
    months = list(range(0, 6 * visits, 6))
    table = tidy({"AD": months, "CN": months}, subjects=15, features=30, effect=2)
    # The follow-ups vary along f7 above all, so every projection must draw on it.
    table["f7"] *= np.where(table["month"] > 0, 8, 1)
    page = page_of(study(table, None, suite="enrichment", folds=2))
    files = {path.stem.partition("_")[2]: pd.read_csv(path) for path in page.folder.glob("figures/*.csv")}
    assert len(files["enrichment"]) == 2 * (13 if visits > 1 else 1)
    assert ("Convergence" in page.figures) == (visits == 7)
    if visits == 1:
        assert "nothing to enrich" in page.text
        return
    assert files["enrichment-unsupervised"]["feature"][0] == "f7"
    assert list(files["enrichment-unsupervised"].iloc[:, 1:].sum()) == pytest.approx([10] * 5)
    assert list(files["enrichment-supervised"].iloc[:, 1:].sum()) == pytest.approx([1] * 5)
    for _, curve in files["enrichment-convergence"].groupby("p"):
        assert curve["median"].iloc[0] == 1 > curve["median"].iloc[-1]
        assert (curve["median"].diff().dropna() <= 1e-9).all()
