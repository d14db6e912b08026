"""The event columns of survival tables, as they come."""

import pytest

from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers import read


@pytest.fixture
def study(write):
    def read_texts(*texts, **options):
        paths = [write(text, f"{number}.csv") for number, text in enumerate(texts)]
        return read(paths, None, ReadOptions(**options), events=["event"])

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


@pytest.mark.parametrize(
    "tables",
    [
        ["time,status,x\n24,1,5\n36,0,6"],
        ["months,status,x\n24,dead,5\n36,alive,6"],
        ["futime,fustat,x\n24,1,5\n36,0,6"],
        ["id,status,vital_status,followup_years,x\na,MCI,1,2,5\nb,CN,0,3,6"],
        ["id,month,x\na,0,5\na,12,5\nb,0,6", "id,time,status\na,24,1\nb,36,0"],
    ],
)
def test_a_status_is_the_event_of_a_task_that_needs_one(study, tables):
    cohort = study(*tables)
    assert cohort.subjects[["event", "event_month"]].to_numpy().tolist() == [[1, 24], [0, 36]]
    assert list(cohort.features.index) == ["x"]
    assert set(cohort.diagnoses["label"]) <= {"MCI", "CN"}
    assert any(f"{cohort.reading.event!r} is taken as the event" in note for note in cohort.notes)


@pytest.mark.parametrize("events", [(), ["AD"]])
def test_a_status_is_the_label_of_any_other_task(write, events):
    cohort = read(write("time,status,x\n24,1,5\n36,0,6\n"), None, ReadOptions(), events=events)
    assert (cohort.diagnoses["label"].tolist(), list(cohort.features.index)) == (["1", "0"], ["x"])
    assert "event" not in cohort.subjects


def test_a_column_named_event_beats_a_status(study):
    assert study("time,event,status\n24,0,1\n36,1,0").subjects["event"].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,status\n1,0\n2,1\n3,2", "'status' holds 0 and 2.*--event status"),
        ("time,status" + "".join(f"\n{time},{1 + time % 2}" for time in range(30)), "If 1 means censored"),
        ("time,status,vital_status\n1,0,1\n2,1,1", "'status' and 'vital_status' could each be the event"),
        ("time,status\n1,AD\n2,CN", "line 2, column 'status': an event is 0"),
        ("t,status\n1,0\n2,1", "'status' is the event, but no column.*--event-time"),
        ("time,status\n1022,0\n306,1", "'time' spans too long for months: it reaches 1022"),
        ("time,status,converted\n10,0,1\n30,1,0", "'status' and 'converted' could each be the event"),
    ],
)
def test_a_status_in_doubt_is_refused(study, text, message):
    with pytest.raises(InputError, match=message):
        study(text)
