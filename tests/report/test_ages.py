import numpy as np
import pytest
from cohorts import tidy
from sklearn.metrics import roc_auc_score

from longmark.report.ages import age_findings
from longmark.study.reporting.outcome import Outcome


def aged(young):
    """Both classes are 60 to 90, but for some young controls. The one signal is age."""
    table = tidy(subjects=100)
    table["age"] = 60 + 30 * table.groupby("label").cumcount() / 99
    table.loc[table.index[table["label"] == "CN"][1 : young + 1], "age"] = 30
    return table.assign(f0=np.minimum(table["age"], 60) + table["f0"])


def test_young_controls_are_counted_and_left_out_of_a_second_score(study, page_of):
    table = aged(young=60)
    results = study(table, features="f*")
    (finding,) = age_findings(Outcome(results, 0))
    old = results.predictions.query("method == 'baseline+logistic'")
    old = old[old["subject"].isin(table["subject"][table["age"] >= 60])]
    area = roc_auc_score(old["label"] == "AD", old["p_AD"])
    assert area < 0.65 < results.summary["auc"].min()
    assert finding.reason.startswith("60 of 200 subjects")
    assert f"other 140, `baseline+logistic` reached an AUC of {area:.2f}" in finding.reason
    assert finding.question in page_of(results).text


@pytest.mark.parametrize("young", [0, 5])
def test_like_ages_get_no_remark(study, young):
    assert age_findings(Outcome(study(aged(young), features="f*"), 0)) == []


def test_classes_of_wholly_different_ages_get_no_score(study):
    table = tidy().assign(age=lambda table: np.where(table["label"] == "AD", 80, 30))
    assert "Too few are left" in age_findings(Outcome(study(table, features="f*"), 0))[0].reason
