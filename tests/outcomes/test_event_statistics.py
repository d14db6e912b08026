"""Each statistic of a time to an event, against lifelines or a sum over every pair."""

import numpy as np
import pandas as pd
import pytest
from lifelines import AalenJohansenFitter, KaplanMeierFitter
from lifelines.utils import concordance_index
from sklearn.metrics import roc_auc_score

from longmark.outcomes.events.event_metrics import (
    brier_score,
    concordance,
    cumulative_incidence,
    horizon_auc,
    status_at,
    uncensored,
)
from longmark.outcomes.events.event_summaries import calibration_groups, follow_up, incidence_curves

HORIZON = 12.0


def drawn(subjects=300, seed=0, step=None, censoring=25.0):
    """Predictions that are the true risks, where each cause has a constant hazard."""
    random = np.random.default_rng(seed)
    hazard, other = np.exp(random.normal(size=subjects)) / 25, 1 / 40
    times = random.exponential(size=(3, subjects)) * [np.full(subjects, censoring), 1 / hazard, np.full(subjects, 40)]
    times = times if step is None else np.ceil(times / step) * step - [[0], [1e-6], [2e-6]]
    risk = hazard / (hazard + other) * -np.expm1(-HORIZON * (hazard + other))
    table = {"months": times.min(axis=0).round(4 if step else 12), "event": times.argmin(axis=0), "risk_12": risk}
    return pd.DataFrame(table).reset_index(names="subject")


def columns(table):
    return table["months"].to_numpy(), table["event"].to_numpy(), table["risk_12"].to_numpy()


def censoring_curve(months, event):
    """Just before each time. Events are moved a little earlier, since they precede the censoring that they tie with."""
    curve = KaplanMeierFitter().fit(months - 1e-7 * (event > 0), event == 0)
    return lambda times: curve.survival_function_at_times(np.asarray(times) - 1e-8).to_numpy()


@pytest.mark.parametrize("step", [None, 3])
def test_censoring_is_kaplan_and_meiers(step):
    months, event, _ = columns(drawn(step=step))
    assert uncensored(months, event, months) == pytest.approx(censoring_curve(months, event)(months))


def test_incidence_and_its_error_are_aalen_and_johansens():
    months, event, _ = columns(drawn(120))
    theirs, at = AalenJohansenFitter().fit(months, event, event_of_interest=1), np.sort(months)[:100]
    incidence, error = cumulative_incidence(months, event, at)
    assert incidence == pytest.approx(theirs.cumulative_density_.loc[at].to_numpy().ravel())
    assert error**2 == pytest.approx(theirs.variance_.loc[at].to_numpy(), abs=1e-12)


@pytest.mark.parametrize("step", [None, 3])
def test_auc_brier_and_concordance_weigh_for_censoring(step):
    months, event, risk = columns(drawn(step=step))
    risk, ended = risk.round(2), (event > 0) & (months <= HORIZON)
    cases, free = ended & (event == 1), (months >= HORIZON) & ~ended
    weight = (ended | free) / censoring_curve(months, event)(np.minimum(months, HORIZON))
    area = roc_auc_score(cases[cases | free], risk[cases | free], sample_weight=weight[cases | free])
    assert horizon_auc(status_at(months, event, HORIZON), risk[None])[0] == pytest.approx(area)
    assert brier_score(status_at(months, event, HORIZON), risk) == pytest.approx(np.mean(weight * (cases - risk) ** 2))
    later = (months[:, None] < months) | ((months[:, None] == months) & (event == 0))
    pairs = later * (cases * weight**2)[:, None]
    wins = np.sign(risk[:, None] - risk) / 2 + 0.5
    assert concordance(status_at(months, event, HORIZON), risk) == pytest.approx((pairs * wins).sum() / pairs.sum())


def test_without_censoring_the_concordance_is_harrells():
    months, _, risk = columns(drawn(step=3))
    ours = concordance(status_at(months, np.ones(len(months), int), np.inf), risk.round(2))
    assert ours == pytest.approx(concordance_index(months, -risk.round(2)))


def test_censoring_moves_no_metric():
    whole, censored = (columns(drawn(40_000, censoring=mean)) for mean in (1e9, 15))
    for metric in (brier_score, concordance, lambda status, risk: horizon_auc(status, risk[None])):
        found, true = (metric(status_at(months, event, HORIZON), risk) for months, event, risk in (censored, whole))
        assert found == pytest.approx(true, abs=0.008)


def test_true_risks_are_calibrated_in_every_group_and_their_curves_are_ordered():
    table = drawn(20_000)
    groups, curves = calibration_groups(table, HORIZON), incidence_curves(table, HORIZON)
    assert groups["observed"].to_numpy() == pytest.approx(groups["predicted"], abs=0.04)
    assert ((groups["low"] < groups["observed"]) & (groups["observed"] < groups["high"])).all()
    assert curves[curves["month"] == HORIZON]["observed"].diff().min() > 0.1


def test_repeats_add_no_subjects_and_narrow_no_interval():
    once = drawn()
    thrice = pd.concat([once] * 3)
    pd.testing.assert_frame_equal(calibration_groups(thrice, HORIZON), calibration_groups(once, HORIZON))
    counts = follow_up(thrice, np.array([0, HORIZON])).set_index("month")
    assert (counts.sum(axis=1) == 300).all() and counts.at[0, "at_risk"] == 300
    assert counts.at[HORIZON, "competing"] == ((once["event"] == 2) & (once["months"] <= HORIZON)).sum()
