import numpy as np
import pytest
from cohorts import tidy

from longmark.report.pieces import digits, p_value
from longmark.report.verdict import essentials, findings, headline
from longmark.validation.task_results import TaskResults

PAIR = "mean+logistic,baseline+logistic"
SIX = [0, 6, 12, 18, 24, 30]
UNEQUAL = {"AD": [0, 6], "CN": SIX}


def asked(results):
    return [*essentials(TaskResults(results, 0)), *findings(TaskResults(results, 0))]


def finding(results, topic):
    (found,) = (finding for finding in asked(results) if topic in finding.question)
    return found


def test_noise_gets_no_claim_and_nothing_to_explain(study, page_of):
    table = tidy({"AD": SIX, "CN": SIX})
    results = study(table.assign(age=60 + table["subject"].str[2:].astype(int)), PAIR, repeats=2)
    assert "was not shown to beat chance" in headline(TaskResults(results, 0))
    assert {finding.answer for finding in asked(results)} == {"Not shown"}
    text = page_of(results).text.partition("The study ran")[0]
    assert not any(words in text for words in ("explain it?", "Specificity", "PPV", "Confusion", "Decision curve"))


def test_follow_ups_that_average_the_noise_away(study):
    results = study(tidy({"AD": SIX, "CN": SIX}, subjects=100, effect=0.7), PAIR, repeats=2)
    assert headline(TaskResults(results, 0)).startswith("`mean+logistic` was the best of 2")
    assert headline(TaskResults(results, 0)).endswith("better than chance.")
    assert [finding(results, topic).answer for topic in ("plain model", "clearly", "follow-up")] == ["Yes"] * 3


def test_follow_ups_that_only_add_noise(study):
    table = tidy({"AD": [0, 6], "CN": [0, 6]}, subjects=100, effect=2)
    table.loc[table["month"] > 0, ["f0", "f1"]] = np.random.default_rng(0).normal(0, 20, (200, 2))
    assert finding(study(table, PAIR, repeats=2), "follow-up").answer == "No"


def test_a_schedule_that_tells_the_classes_apart_is_on_the_first_screen(study):
    results = study(tidy(UNEQUAL, subjects=100, drift=1), PAIR, match_visits=False)
    doubt = finding(results, "schedule")
    assert doubt.answer in ("Yes", "Possibly")
    assert doubt in essentials(TaskResults(results, 0))


@pytest.mark.parametrize(("effect", "years", "answer"), [(3, 0, "Unlikely"), (3, 5, "Not fully"), (0.7, 20, "Yes")])
def test_demographics(study, effect, years, answer):
    table = tidy(subjects=100, effect=effect)
    table["age"] = np.random.default_rng(1).normal(70, 6, len(table)) + years * (table["label"] == "AD")
    assert finding(study(table, features="f*", repeats=2, match_ages=False), "Could age explain").answer == answer


@pytest.mark.parametrize(("runs", "answer"), [(19, "Not shown"), (20, "Yes")])
def test_too_few_permutations_are_called_too_few(study, runs, answer):
    found = finding(study(tidy(effect=3), permutations=runs, folds=2), "shuffled")
    assert (found.answer, "fewer than 20 runs" in found.reason) == (answer, runs < 20)


def test_rounding_keeps_a_p_value_on_its_side_of_the_threshold():
    assert [p_value(p) for p in (1e-9, 0.04996, 0.05004, 0.5)] == ["< 0.001", "0.049", "0.050", "0.50"]


def test_values_of_any_size_keep_their_leading_digits():
    assert [format(x, digits(x)) for x in (0.00123, 0.5, 2.345, 23.45, 2345.6)] == [
        "0.0012",
        "0.50",
        "2.35",
        "23.4",
        "2,346",
    ]


@pytest.mark.parametrize(("frequency", "years", "answer"), [(0.8, 0, "Yes"), (0.2, 12, "Not shown")])
def test_genotypes_get_no_credit_for_age(study, frequency, years, answer):
    table, random = tidy(subjects=80), np.random.default_rng(0)
    table["age"] = random.normal(70, 6, len(table)) + years * (table["label"] == "AD")
    calls = table[["subject"]].assign(rs1=random.binomial(2, np.where(table["label"] == "AD", frequency, 0.2)))
    results = study(table, "baseline+logistic,baseline(modality=!snp)+logistic", genotypes=calls)
    assert finding(results, "genotypes").answer == answer
