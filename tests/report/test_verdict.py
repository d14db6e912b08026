import numpy as np
import pytest
from cohorts import tidy

from longmark.study.reporting.outcome import Outcome
from longmark.study.reporting.verdict import findings, headline, p_value

PAIR = "mean+logistic,baseline+logistic"
SIX = [0, 6, 12, 18, 24, 30]
UNEQUAL = {"AD": [0, 6], "CN": SIX}


def finding(results, topic):
    (found,) = (finding for finding in findings(Outcome(results, 0)) if topic in finding.question)
    return found


def test_noise_gets_no_claim(study):
    results = study(tidy({"AD": SIX, "CN": SIX}), PAIR, repeats=2)
    assert "was not shown to beat chance" in headline(Outcome(results, 0))
    assert "Yes" not in [finding.answer for finding in findings(Outcome(results, 0))]
    assert finding(results, "genotypes").answer == "Not tested"


def test_follow_ups_that_average_the_noise_away(study):
    results = study(tidy({"AD": SIX, "CN": SIX}, subjects=100, effect=0.7), PAIR, repeats=2)
    assert headline(Outcome(results, 0)).startswith("`mean+logistic` scored highest of 2")
    assert headline(Outcome(results, 0)).endswith("better than chance.")
    assert [finding(results, topic).answer for topic in ("clearly", "follow-up", "schedule")] == [
        "Yes",
        "Yes",
        "Unlikely",
    ]


def test_follow_ups_that_only_add_noise(study):
    table = tidy({"AD": [0, 6], "CN": [0, 6]}, subjects=100, effect=2)
    table.loc[table["month"] > 0, ["f0", "f1"]] = np.random.default_rng(0).normal(0, 20, (200, 2))
    assert finding(study(table, PAIR, repeats=2), "follow-up").answer == "No"


def test_a_telling_schedule_is_a_closed_trap(study):
    results = study(tidy(UNEQUAL, effect=1), PAIR)
    assert finding(results, "schedule").answer == "Unlikely"
    assert "AUC of 1.00. That trap was closed" in finding(results, "schedule").reason


def test_an_unmatched_schedule_can_explain_the_result(study):
    results = study(tidy(UNEQUAL, subjects=100, drift=1), PAIR, match_visits=False, repeats=2)
    assert finding(results, "schedule").answer in ("Yes", "Possibly")
    assert "own schedule" in finding(results, "schedule").reason
    assert finding(results, "follow-up").answer == "Unclear"


@pytest.mark.parametrize(
    ("effect", "years", "answer"), [(3, 0, "Unlikely"), (3, 5, "Not fully"), (0.3, 20, "Yes"), (0, 0, "Not ruled out")]
)
def test_demographics(study, effect, years, answer):
    table = tidy(subjects=100, effect=effect)
    table["age"] = np.random.default_rng(1).normal(70, 6, len(table)) + years * (table["label"] == "AD")
    assert finding(study(table, features="f*", repeats=2), "Could age explain").answer == answer


@pytest.mark.parametrize(("runs", "answer"), [(19, "Not shown"), (20, "Yes")])
def test_too_few_permutations_are_called_too_few(study, runs, answer):
    found = finding(study(tidy(effect=3), permutations=runs, folds=2), "shuffled")
    assert (found.answer, "fewer than 20 runs" in found.reason) == (answer, runs < 20)


def test_rounding_keeps_a_p_value_on_its_side_of_the_threshold():
    assert [p_value(p) for p in (1e-9, 0.04996, 0.05004, 0.5)] == ["< 0.001", "0.049", "0.050", "0.50"]


@pytest.mark.parametrize(("frequency", "years", "answer"), [(0.8, 0, "Yes"), (0.2, 12, "Not shown")])
def test_genotypes_get_no_credit_for_age(study, frequency, years, answer):
    table, random = tidy(subjects=80), np.random.default_rng(0)
    table["age"] = random.normal(70, 6, len(table)) + years * (table["label"] == "AD")
    calls = table[["subject"]].assign(rs1=random.binomial(2, np.where(table["label"] == "AD", frequency, 0.2)))
    results = study(table, "baseline+logistic,baseline(modality=mri)+logistic", genotypes=calls)
    assert finding(results, "genotypes").answer == answer
