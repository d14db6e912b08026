import dense
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from longmark import LongitudinalEnricher


def subjects(counts, features=12, seed=0):
    random = np.random.default_rng(seed)
    return [random.normal(size=features) + 0.5 * random.normal(size=(count, features)) for count in counts]


@pytest.mark.parametrize("p", [0.25, 0.6, 1, 1.75, 2])
@pytest.mark.parametrize(("r", "features"), [(3, 12), (1, 12), (2, 4)])
def test_matches_a_dense_solver(p, r, features):
    visits = subjects([5, 6, 7, 9] * 4, features)
    enricher = LongitudinalEnricher(r, p, standardize=False).fit(visits)
    found = zip(
        visits, enricher.projections(visits), enricher.objectives(visits), enricher.transform(visits), strict=True
    )
    for scans, W, trace, row in found:
        expected, ratio = dense.enrichment(scans[1:], r, p)
        assert trace[-1] == pytest.approx(ratio, rel=1e-4)
        assert dense.enrichment_ratio(W, scans[1:], p)[0] == pytest.approx(ratio, rel=1e-4)
        np.testing.assert_allclose(row, expected @ expected.T @ scans[0], atol=1e-3)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    counts=st.lists(st.integers(1, 9), min_size=2, max_size=8),
    features=st.integers(1, 10),
    p=st.floats(0.1, 2),
    r=st.integers(1, 4),
    unit=st.sampled_from([1e-9, 1.0, 1e9]),
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_projections_are_orthonormal_and_the_ratio_never_rises(counts, features, p, r, unit):
    visits = [scans * unit for scans in subjects(counts, features)]
    enricher = LongitudinalEnricher(r, p, standardize=False).fit(visits)
    for count, W, trace in zip(counts, enricher.projections(visits), enricher.objectives(visits), strict=True):
        np.testing.assert_allclose(W.T @ W, np.diag(np.arange(r) < min(count - 1, features)), atol=1e-10)
        assert (np.diff(trace) <= 1e-7 * trace[1:]).all()


@pytest.mark.parametrize("output", ["reconstruction", "coordinates"])
def test_order_of_regions_and_subjects_does_not_matter(output):
    visits, random = subjects([1, 2, 4, 5, 6, 8] * 30), np.random.default_rng(1)
    regions, order = random.permutation(12), random.permutation(len(visits))
    expected = LongitudinalEnricher(output=output).fit_transform(visits)[order]
    shuffled = LongitudinalEnricher(output=output).fit_transform([visits[i][:, regions] for i in order])
    errors = np.abs(shuffled - (expected[:, regions] if output == "reconstruction" else expected)).max(axis=1)
    assert np.quantile(errors, 0.9) < 1e-6
    assert errors.max() < 1e-3  # rounding may stop a subject one step sooner, which moves them by the root of `tol`


def test_a_subject_alone_gets_the_same_row():
    visits = subjects([6] * 100)
    enricher = LongitudinalEnricher().fit(visits)
    np.testing.assert_allclose(enricher.transform(visits[7:8])[0], enricher.transform(visits)[7], atol=1e-12)
    beside_junk = enricher.transform([visits[0] * 1e200, visits[7]])[1]
    np.testing.assert_allclose(beside_junk, enricher.transform(visits)[7], atol=1e-12)


def test_one_visit_passes_through_and_collinear_scans_give_their_span():
    baseline, a, b = subjects([3])[0]
    visits = [
        np.array(scans) for scans in ([baseline], [baseline, a, a, a, a, a], [baseline, a, b, a + b, a - b, 2 * b])
    ]
    visits.append(np.array([baseline, 0 * a, 0 * a]))
    rows = LongitudinalEnricher(standardize=False).fit_transform(visits)
    plane = np.column_stack([a, b])
    expected = [baseline, a * (a @ baseline) / (a @ a), plane @ np.linalg.pinv(plane) @ baseline, baseline]
    np.testing.assert_allclose(rows, expected, atol=1e-10)


def test_coordinates_are_the_procrustes_rotation_of_the_projection():
    from scipy.linalg import orthogonal_procrustes

    visits = subjects([6] * 20)
    enricher = LongitudinalEnricher(output="coordinates", standardize=False).fit(visits)
    for scans, W, row in zip(visits, enricher.projections(visits), enricher.transform(visits), strict=True):
        np.testing.assert_allclose(row, scans[0] @ W @ orthogonal_procrustes(W, enricher.axes_.T)[0], atol=1e-9)


def test_works_in_a_grid_search():
    y = np.arange(60) % 2
    visits = [scans + 2 * label for scans, label in zip(subjects([2, 5, 6] * 20), y, strict=True)]
    pipeline = make_pipeline(LongitudinalEnricher(), LogisticRegression())
    assert GridSearchCV(pipeline, {"longitudinalenricher__p": [0.5, 2]}, cv=3).fit(visits, y).best_score_ > 0.9


def test_bad_input_names_the_cause():
    with pytest.raises(ValueError, match="p must be a number above 0 and at most 2; got 3"):
        LongitudinalEnricher(p=3).fit(subjects([2]))
    with pytest.raises(ValueError, match=r"subject 0 has shape \(4,\)"):
        LongitudinalEnricher().fit(np.ones((3, 4)))
    with pytest.raises(ValueError, match="Subject 1 has NaN or infinity in feature 0"):
        LongitudinalEnricher().fit([np.ones((2, 2)), np.full((1, 2), np.nan)])
    frame = pd.DataFrame(np.eye(2), columns=["a", "b"])
    with pytest.raises(ValueError, match="one array of scans for each subject"):
        LongitudinalEnricher().fit(frame)
    with pytest.raises(ValueError, match="another order"):
        LongitudinalEnricher().fit([frame]).transform([frame[["b", "a"]]])


@pytest.mark.parametrize(("count", "features"), [(17, 30), (41, 12), (42, 45), (254, 5)])
def test_long_histories_match_a_dense_solver(count, features):
    visits = subjects([count], features)
    enricher = LongitudinalEnricher(p=1, standardize=False).fit(visits)
    W, ratio = dense.enrichment(visits[0][1:], 3, 1)
    assert enricher.objectives(visits)[0][-1] == pytest.approx(ratio, rel=1e-5)
    np.testing.assert_allclose(enricher.transform(visits)[0], W @ W.T @ visits[0][0], atol=1e-3)


@pytest.mark.parametrize("unit", [1e160, 1e-300])
@pytest.mark.parametrize("output", ["reconstruction", "coordinates"])
def test_extreme_units_change_nothing(unit, output):
    visits = subjects([1, 3, 6, 8] * 5)
    for standardize, back in ((True, 1), (False, unit)):
        enricher = LongitudinalEnricher(output=output, standardize=standardize)
        found = enricher.fit_transform([scans * unit for scans in visits]) / back
        np.testing.assert_allclose(found, enricher.fit_transform(visits), atol=1e-5)


def test_tied_eigenvalues_still_give_an_orthonormal_projection():
    visits = [np.vstack([np.ones(12), np.eye(12)[:count]]) for count in (4, 5, 9, 12)]
    enricher = LongitudinalEnricher(standardize=False).fit(visits)
    for W, trace in zip(enricher.projections(visits), enricher.objectives(visits), strict=True):
        np.testing.assert_allclose(W.T @ W, np.eye(3), atol=1e-10)
        assert (np.diff(trace) <= 1e-7 * trace[1:]).all()
