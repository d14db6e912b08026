import numpy as np
import pandas as pd
from cohorts import aucs

import longmark
from longmark.models import class_members
from longmark.models.blending import blend_weights


def scores_and_truth(rows=2000):
    """Two independent halves of the truth, of which the second is weak, and noise."""
    strong, weak, noise, rest = np.random.default_rng(0).normal(size=(4, rows))
    return np.array([strong, 10 * weak, noise])[:, :, None], (strong + 0.4 * weak + rest)[:, None]


def test_views_add_up_as_in_least_squares():
    scores, truth = scores_and_truth()
    weights = blend_weights(scores, truth, np.ones(2000), np.ones(3), [("a",), ("b",), ("c",)])
    np.testing.assert_allclose(weights * [1, 10, 1] / weights[0], [1, 0.4, 0], atol=0.1)


def test_a_row_counts_by_its_weight():
    (scores, truth), views = scores_and_truth(100), [("a",)] * 3
    rows, weight = np.r_[:100, :50], np.repeat([0.5, 1, 0.5], 50)
    once = blend_weights(scores, truth, np.ones(100), np.ones(3), views)
    np.testing.assert_allclose(blend_weights(scores[:, rows], truth[rows], weight, np.ones(3), views), once)


def test_patients_and_controls_show_who_will_progress(monkeypatch):
    """Only 60 of the subjects have MCI, which is too few to find the direction among 100 features."""
    random = np.random.default_rng(0)
    stage = np.repeat([0, 0.6, 1.4, 2], [150, 30, 30, 150])
    X = random.normal(size=(360, 100)) + np.outer(stage, random.choice([-0.2, 0.2], 100))
    first = np.select([stage == 0, stage == 2], ["CN", "AD"], "MCI")
    baseline = pd.DataFrame(X).add_prefix("f").assign(subject=[f"s{i}" for i in range(360)], month=0, label=first)
    later = baseline[["subject"]].assign(month=24, label=np.where(stage > 1, "AD", first))

    def area():
        return aucs(
            longmark.evaluate(pd.concat([baseline, later]), task="pMCI:sMCI", methods="auto", repeats=1, jobs=1)
        )

    taught = area()["auto"]
    monkeypatch.delitem(class_members.FOR_CLASSES, "severity")
    assert taught > area()["auto"] + 0.05
