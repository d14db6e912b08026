"""The event columns of survival tables, as they come."""

import pytest

from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers import read


@pytest.fixture
def study(write):
    def read_texts(*texts, **options):
        paths = [write(text, f"{number}.csv") for number, text in enumerate(texts)]
        return read(paths, None, ReadOptions(**options), events=True)

    return read_texts


@pytest.mark.parametrize(
    ("tables", "options"),
    [
        (["event,duration\na,1,24\nb,0,36"], {}),
        (["event,months\na,1,24\nb,0,36"], {}),
        (["month,event,followup_months\na,0,1,24\nb,1,0,36"], {}),
        (["event,followup_years\na,converted,2\nb,stable,3"], {}),
        (["vital,os\na,Dead,24\nb,Alive,36"], {"event": "vital", "event_time": "os"}),
        (["censored,t\na,0,24\nb,1,36"], {"event": "censored", "event_time": "t"}),
        (["age,event,age_at_exit\na,70,1,72\nb,60,0,63"], {}),
        (["date,age,event,age_at_event\na,2020-01-01,70,1,72\nb,2020-01-01,60,0,63"], {}),
        (["date,event,event_date,last_seen\na,2020-01-01,1,2022-01-01,2024-01-01\nb,2020-01-01,0,,2023-01-01"], {}),
        (["month,event,event_month\na,0,1,24\nb,0,0,\nb,36,0,"], {}),
        (["year,x\na,0,1\na,1,1\nb,0,1", "event,time\na,1,2\nb,0,3"], {}),
    ],
)
def test_an_event_at_two_years_and_a_censoring_at_three(study, tables, options):
    subjects = study(*(f"subject,{text}\n" for text in tables), **options).subjects
    assert subjects["event"].tolist() == [1, 0]
    assert subjects["event_month"].tolist() == pytest.approx([24, 36], abs=0.1)


def test_a_study_is_never_left_with_only_those_who_had_the_event(study):
    with pytest.raises(InputError, match="empty for everyone without the event"):
        study("subject,event,event_month\na,1,24\nb,0,\n")


def test_a_status_of_1_and_2_is_not_taken_for_two_kinds_of_event(study):
    rows = "".join(f"s{number},{1 + number % 2},{number + 1}\n" for number in range(30))
    with pytest.raises(InputError, match="If 1 means censored"):
        study(f"subject,status,time\n{rows}", event="status", event_time="time")
    cohort = study(f"subject,event,time\n{rows}")
    assert set(cohort.subjects["event"]) == {1, 2}
    assert any("taken as months" in note for note in cohort.notes)


def test_a_time_of_death_is_named_and_is_not_left_out(write):
    cohort = read(write("subject,x,death_month\na,1,24\n"), None, ReadOptions())
    assert (list(cohort.features.index), cohort.exclusions) == (["x"], ())
    assert any("'death_month' is read as the time of death" in note for note in cohort.notes)
