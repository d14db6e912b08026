"""When each subject's follow-up ends, and how: from event columns, or from diagnoses and deaths."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from longmark.cohort import Cohort, Sample
from longmark.errors import InputError
from longmark.outcomes.cases import first_reason
from longmark.outcomes.landmarks import first_month
from longmark.outcomes.stages import CONTROL, WINDOW, is_diagnosed, stage
from longmark.outcomes.task import Predictions
from longmark.text import counted, listed

CENSORED, EVENT, COMPETING = 0, 1, 2
FROM_COLUMNS = "event"  # the target that the event columns give
DEATH = re.compile(r"death|dead|died|deceased", re.IGNORECASE)
ALZHEIMERS = re.compile(r"ad\b|alzheimer", re.IGNORECASE)
NON_ALZHEIMERS = re.compile(r"(other|non[\W_]*ad)[\W_]*dement", re.IGNORECASE)
ROUNDING = 12.0  # months by which a death may seem to precede a diagnosis, since ages are often whole years


class Endpoints(NamedTuple):
    """Each subject's follow-up, on the cohort's clock. Both months are NaN where nothing is known.

    Attributes
    ----------
    start : the month from which their state is known.
    end : the month of the event, of the competing event or of censoring.
    event : CENSORED, EVENT or COMPETING.
    ending : the month from which a measure belongs to the visit that found the event, if one did; else `end`.
    """

    start: np.ndarray
    end: np.ndarray
    event: np.ndarray
    ending: np.ndarray

    def after(self, subjects: np.ndarray, landmarks: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The months from these subjects' landmarks to the end of their follow-up, and the event that ended it."""
        return (self.end[subjects] - landmarks).round(9), self.event[subjects]  # rounded, so that ties stay ties

    def ended(self, sample: Sample) -> np.ndarray:
        """Why each member's events have put them out of risk by their landmark, or ""."""
        start, end, event, _ = (part[sample.subjects] for part in self)
        over = (end <= sample.landmarks) | ((end <= start) & (start <= sample.landmarks + WINDOW))
        reasons = np.array(["", "already had the event", "already had a competing event"], dtype=object)
        return reasons[np.where(over, event, CENSORED)]

    def unknown(self, sample: Sample) -> np.ndarray:
        """Why each member's outcome after their landmark is not known, or ""."""
        start, end = self.start[sample.subjects], self.end[sample.subjects]
        return first_reason(
            {
                "outcome unknown": np.isnan(end),
                "no diagnosis by the landmark": start > sample.landmarks + WINDOW,
                "not followed after the landmark": end <= np.maximum(sample.landmarks, start),
            }
        )


def months_and_events(table: Predictions) -> tuple[np.ndarray, np.ndarray]:
    """The `months` and the `event` of a table of cases."""
    return np.asarray(table["months"], float), np.asarray(table["event"], int)


def endpoints(cohort: Cohort, target: str) -> Endpoints:
    """Every subject's follow-up for a target: FROM_COLUMNS, or a diagnosis."""
    return _from_columns(cohort) if target == FROM_COLUMNS else _from_diagnoses(cohort, target)


def check_target(cohort: Cohort, target: str) -> None:
    """Refuse a target whose times the cohort does not give."""
    if target == FROM_COLUMNS:
        _check_columns(cohort)
    else:
        _check_diagnoses(cohort, target)


def has_other_diagnosis(sample: Sample, among: Sequence[str]) -> np.ndarray:
    """Whose diagnosis at their landmark is known, and is none of these."""
    if not among:
        return np.zeros(len(sample), dtype=bool)
    history = sample.cohort.diagnoses.astype({"subject": int, "month": float}).fillna({"month": -np.inf})
    members = pd.DataFrame({"subject": sample.subjects, "month": sample.landmarks}).sort_values("month")
    held = pd.merge_asof(members, history.sort_values("month"), on="month", by="subject")["label"]
    diagnoses = held.set_axis(members.index).sort_index().astype(object)
    wanted = np.any([is_diagnosed(diagnoses, name, sample.cohort) for name in among], axis=0)
    return diagnoses.notna().to_numpy() & ~wanted


def _check_columns(cohort: Cohort) -> None:
    if not {"event", "event_month"} <= set(cohort.subjects):
        raise InputError(
            "time-to:event needs the columns event (0 censored, 1, 2 competing) and event_month. "
            "Add them, or name them with --event and --event-time."
        )
    first, (_, end, event, _) = np.nan_to_num(first_month(Sample.of(cohort).schedule)), _from_columns(cohort)
    early = end < np.where(event == CENSORED, np.minimum(first, 0), first)
    _refuse(cohort, early, "an event before the first visit. Count its time as the visits', or leave them out")


def _check_diagnoses(cohort: Cohort, target: str) -> None:
    if not target or stage(target) == CONTROL:
        raise InputError(f"--task time-to:{target} must name a diagnosis to reach, as in time-to:AD, or time-to:event.")
    labels = sorted(cohort.diagnoses["label"].unique())
    if cohort.diagnoses["month"].nunique() < 2:
        raise InputError(
            f"time-to:{target} needs diagnoses over time, and the data has {'one a subject' if labels else 'none'}. "
            "With columns for the event and its time, use --task time-to:event."
        )
    is_reached = any(_meaning(label, target) == EVENT for label in labels)
    if not is_reached and not (DEATH.fullmatch(target) and "death_month" in cohort.subjects):
        raise InputError(f"time-to:{target}: no subject ever has that diagnosis. The labels are {listed(labels, 8)}.")


def _from_columns(cohort: Cohort) -> Endpoints:
    event, end, death = _columns(cohort, "event", "event_month", "death_month")
    event = np.where((event == CENSORED) & (death <= end), COMPETING, event)
    end = np.where(np.isnan(event), np.nan, end)
    return Endpoints(np.full(len(cohort), -np.inf), end, np.where(np.isnan(end), CENSORED, event).astype(int), end)


def _from_diagnoses(cohort: Cohort, target: str) -> Endpoints:
    history = cohort.diagnoses.fillna({"month": -np.inf})
    codes, labels = pd.factorize(history["label"])
    dead = np.array([bool(DEATH.fullmatch(label)) for label in labels], dtype=bool)[codes]
    meaning = np.array([_meaning(label, target) for label in labels], dtype=int)[codes]

    def month(rows: np.ndarray, which: str) -> np.ndarray:
        return history[rows].groupby("subject")["month"].agg(which).reindex(range(len(cohort))).to_numpy(float)

    start, last, onset = month(~dead, "min"), month(~dead, "max"), month(meaning == EVENT, "min")
    death = np.fmin(month(dead, "min"), _columns(cohort, "death_month")[0])
    _refuse(cohort, death < last - ROUNDING, "a diagnosis over a year after death. Check the time of death")
    death = np.maximum(death, last)
    onset = death if DEATH.fullmatch(target) else onset
    first = np.fmin(onset, np.fmin(death, month(meaning == COMPETING, "min")))
    end = np.where(np.isnan(start), np.nan, np.where(np.isnan(first), last, first))
    event = np.select([first == onset, ~np.isnan(first)], [EVENT, COMPETING], CENSORED)
    last_free = month(history["month"].to_numpy() < end[history["subject"]], "max")
    is_found = end == month(~dead & (meaning != CENSORED), "min")
    return Endpoints(start, end, event, np.where(is_found, np.fmax(end - WINDOW, (last_free + end) / 2), end))


def _meaning(label: str, target: str) -> int:
    """EVENT for the target or a later stage, COMPETING for a dementia that is not the target, and else CENSORED."""
    if any(ALZHEIMERS.match(one) and NON_ALZHEIMERS.match(other) for one, other in ((target, label), (label, target))):
        return COMPETING
    return EVENT if label.casefold() == target.casefold() or stage(label) >= stage(target) else CENSORED


def _columns(cohort: Cohort, *names: str) -> np.ndarray:
    return cohort.subjects.reindex(columns=list(names)).to_numpy(float, na_value=np.nan).T


def _refuse(cohort: Cohort, faulty: np.ndarray, fault: str) -> None:
    if faulty.any():
        who = f"{counted(faulty.sum(), 'subject')} ({listed(cohort.subjects.index[faulty], 3)})"
        raise InputError(f"{who} {'has' if faulty.sum() == 1 else 'have'} {fault}.")
