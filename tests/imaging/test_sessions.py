import pytest

from longmark.cohort.sessions import planned_month, visit_key


@pytest.mark.parametrize(
    ("month", "names"),
    [
        (0, ["bl", "ses-M000", "baseline_arm_1", "Baseline Visit (Arm 2: Drug)", "visit_1_baseline_arm_1"]),
        (6, ["m06", "6_months_arm_1", "6 Month Follow-up", "visit_2_month_6_arm_1", "0.5 yr"]),
        (12, ["ses-12mo", "year_1_arm_1", "1 Year Follow-up", "v2_12mo", "y1"]),
        (12 * 14 / 365.25, ["wk2", "ses-d0014", "2 weeks"]),
        (None, ["ses-W2", "ses-02", "visit_2_arm_1", "followup", "v03", "20190304"]),
    ],
)
def test_a_visit_has_a_time_only_if_its_name_states_one(month, names):
    assert [planned_month(visit_key(name)) for name in names] == pytest.approx([month] * len(names))


def test_numbered_visits_have_one_spelling():
    assert {visit_key(name) for name in ["ses-02", "MR2", "W2", "Visit 2", "2.0", "2,0", "visit_2_arm_1"]} == {"2"}
