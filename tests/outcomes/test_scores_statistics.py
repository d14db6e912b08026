"""The metrics, intervals and summaries of scores, against independent answers."""

import numpy as np
import pandas as pd
import pytest
from cohorts import task_of
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

from longmark.cohort import Visits
from longmark.outcomes.scores.score_intervals import fit_widths, interval, scale_limits
from longmark.outcomes.scores.score_metrics import measure_scores
from longmark.outcomes.scores.score_summaries import courses, errors_by_history, errors_by_time


def test_metrics_match_scikit_learn_with_subjects_counting_alike():
    observed, predicted = np.random.default_rng(0).normal(size=(2, 6))
    table = pd.DataFrame({"subject": list("aaabbc"), "observed": observed, "predicted": predicted})
    table = table.assign(low=observed + np.array([1, 0, -1, 1, -1, -1]), high=observed + 2)
    peers = {"mae": mean_absolute_error, "rmse": root_mean_squared_error, "r2": r2_score}
    expected = {name: peer(observed, predicted, sample_weight=[2, 2, 2, 3, 3, 6]) for name, peer in peers.items()}
    assert measure_scores(table) == pytest.approx(expected | {"coverage": (2 / 3 + 1 / 2 + 1) / 3})


def test_intervals_follow_errors_that_are_lopsided_and_of_unequal_size():
    random = np.random.default_rng(0)
    facts = random.normal(size=(20_000, 1))
    errors = random.laplace(size=len(facts)) * np.exp(facts[:, 0] / 2)
    errors[errors < 0] *= 3
    low, high = interval(fit_widths(errors[:3000], facts[:3000], np.ones(3000), 0), 0, facts[3000:])
    covered = pd.Series((low <= errors[3000:]) & (errors[3000:] <= high))
    assert covered.groupby([facts[3000:, 0] > 0, errors[3000:] > 0]).mean().between(0.87, 0.93).all()
    assert fit_widths(errors, -facts, np.ones(len(facts)), widening=1)[:, 0].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("name", "values", "limits"),
    [
        ("mmse", np.linspace(12, 27, 200), (0, 30)),
        ("mmse", np.linspace(-3, 1, 200), (-np.inf, np.inf)),
        ("memory", np.linspace(5, 60, 200).clip(10, 50), (10, 50)),
        ("hippocampus", np.linspace(2000, 5000, 200), (0, np.inf)),
    ],
)
def test_a_scale_ends_where_its_test_does_or_where_values_pile_up(name, values, limits):
    assert scale_limits(name, Visits(values, np.zeros(200), np.arange(201))) == limits


def test_summaries_split_by_time_ahead_and_history():
    visits = pd.DataFrame(
        {"subject": list("aaaabbb"), "month": [0, 6, 18, 42, 0, 12, 36], "score": np.arange(7.0) ** 2}
    )
    task, later = task_of(visits, "forecast:score", landmark=6, horizon=36), visits.query("month > 6")
    table = later.assign(observed=later["score"], predicted=later["score"] + [1, 2, 3, 6], low=-1.0, high=10.0)
    by_time = errors_by_time(task, table)
    assert by_time[["start", "end", "ahead", "mae"]].to_numpy().tolist() == [[0, 12, 9, 2], [24, 36, 33, 4]]
    by_history = errors_by_history(task, table).set_index("history")
    assert by_history.loc[["one visit", "several visits"], ["mae", "coverage"]].to_numpy().tolist() == [
        [4.5, 0],
        [1.5, 1],
    ]
    course = courses(task.cohort, "score", table[:1].assign(month=50))
    assert course["month"].tolist() == [0, 6, 18, 42, 50]
    assert course["observed"].notna().tolist() == course["predicted"].isna().tolist()
