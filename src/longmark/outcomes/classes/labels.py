"""Which classes a task has, and each subject's label at the time of prediction."""

from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.cohort import DEMOGRAPHICS, OTHER_DEMENTIA, Cohort, Sample
from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.outcomes.cases import first_reason, has_data
from longmark.outcomes.landmarks import landmark_months
from longmark.outcomes.stages import CONTROL, DEMENTIA, MCI, WINDOW, latest_diagnosis, nearest_diagnosis, stages
from longmark.text import listed

MAX_CLASSES = 20
MAX_CODES = 10  # a label with more numbers is a score, as is one with half as many if some are rare
HORIZON = 24.0  # months, by default, within which pMCI reaches dementia


def has_classes(cohort: Cohort, landmark: float | None) -> bool:
    """Whether the labels at the time of prediction are classes: more than one, and not a score."""
    return 2 <= diagnoses_at(cohort, landmark)[1].nunique() <= MAX_CLASSES


def named_classes(cohort: Cohort, name: str) -> tuple[tuple[str, ...], bool]:
    """The classes that a task's name lists, in the data's spelling; and whether they are derived pMCI and sMCI."""
    spellings = {label.casefold(): label for label in cohort.diagnoses["label"].unique()}
    wanted = [part.strip() for part in name.split(":")]
    folded = [part.casefold() for part in wanted]
    if len(set(folded)) < max(2, len(folded)):
        raise InputError(
            f"--task {name} must list two or more different classes, positive first, as in AD:CN; or be one of "
            "time-to:AD, forecast:MMSE and estimate:MMSE."
        )
    if set(folded) == {"pmci", "smci"} and not set(folded) <= set(spellings):
        if cohort.diagnoses["month"].isna().all():
            raise InputError(f"Task {name} needs diagnoses over time, and the data has one label a subject.")
        return tuple(part[0] + "MCI" for part in folded), True
    if absent := [part for part in wanted if part.casefold() not in spellings]:
        known = listed(sorted(spellings.values()), 8)
        raise InputError(f"Task {name}: no subject is labelled {absent[0]!r}. The labels are {known}.")
    return tuple(spellings[part] for part in folded), False


def classes_present(cohort: Cohort, landmark: float | None) -> tuple[str, ...]:
    """The classes of the default task: dementia first and controls last, and otherwise the rarer first."""
    counts = diagnoses_at(cohort, landmark)[1].value_counts().sort_index()
    if len(counts) > 2:  # other dementia is a competing event, and a class only if it is named or needed
        counts = counts.drop(OTHER_DEMENTIA, errors="ignore")
    if len(counts) < 2:
        found = f"only one class, {counts.index[0]!r}," if len(counts) else "no diagnosis"
        raise InputError(f"The subjects have {found} at the time of prediction. Check --label and --landmark.")
    names, column = counts.index.to_series(), cohort.reading.label or "COLUMN"
    is_continuous = len(counts) > MAX_CODES or (len(counts) > MAX_CODES // 2 and counts.min() < 4)
    if is_continuous and pd.to_numeric(names, errors="coerce").notna().all():
        raise InputError(
            f"The label has {len(counts)} numeric values, so it seems to be a score. Leave out --label, and use --task "
            f"forecast:{column} or estimate:{column}. If they are classes, list them with --task."
        )
    if len(counts) > MAX_CLASSES:
        raise InputError(
            f"The label has {len(counts)} values ({listed(names, 8)}); the limit is {MAX_CLASSES}. "
            "Name a column of classes with --label, or choose some with --task."
        )
    return tuple(counts.index[np.lexsort((counts, stages(names) != DEMENTIA, stages(names) == CONTROL))])


def diagnoses_at(cohort: Cohort, landmark: float | None) -> tuple[Sample, pd.Series]:
    """The usable visits, and each subject's diagnosis at the time of prediction."""
    everything = Sample.of(cohort)
    if landmark is not None:
        months = landmark_months(cohort, landmark)
        return everything.until(months, WINDOW), nearest_diagnosis(cohort, months)
    last = last_labelled_visit(everything)
    # Genotypes and demographics hold at all times, so those who have nothing else take their latest diagnosis.
    unmeasured = ~has_data(replace(everything, cohort=replace(cohort, genotypes=None))) | (not everything.dated)
    sample = replace(everything.until(last["month"].to_numpy(float)), landmarks=everything.landmarks)
    return sample, last["label"].mask(unmeasured, latest_diagnosis(cohort, np.inf))


def last_labelled_visit(sample: Sample) -> pd.DataFrame:
    """For each subject, the `month` and `label` of the last visit that has a diagnosis and a default feature."""
    used = [name for name in sample.cohort.default_modalities if name in sample.rows and name != DEMOGRAPHICS]
    visits = [
        pd.DataFrame({"month": history.rows.months, "label": history.context("label")}, history.rows.owners)
        for history in map(sample.history, used)
    ]
    labelled = pd.concat(visits).dropna() if visits else pd.DataFrame({"month": [], "label": []})
    labelled = labelled.sort_values("month", kind="stable").astype({"label": object})
    return labelled[~labelled.index.duplicated(keep="last")].reindex(range(len(sample)))


def progression_labels(
    cohort: Cohort, diagnosis: pd.Series, landmarks: np.ndarray, options: TrainingOptions
) -> tuple[pd.Series, np.ndarray]:
    """pMCI or sMCI, or for anyone else with a diagnosis why they are neither; and each subject's month of dementia."""
    if len(options.horizon or ()) > 1:
        raise InputError("pMCI:sMCI takes one --horizon. For several, use --task time-to:AD --among MCI.")
    later = cohort.diagnoses[cohort.diagnoses["month"] > landmarks[cohort.diagnoses["subject"]]]
    everyone, horizon = range(len(cohort)), landmarks + (options.horizon or (HORIZON,))[0]
    demented = later[stages(later["label"]) == DEMENTIA]
    onset = demented.groupby("subject")["month"].min().reindex(everyone).fillna(np.inf).to_numpy()
    last_free = later[later["month"] < onset[later["subject"]]].groupby("subject")["month"].max().reindex(everyone)
    at_risk = stages(diagnosis) == MCI
    labels = {
        "not MCI at the landmark": ~at_risk,
        "pMCI": onset <= horizon + WINDOW,
        "outcome at the horizon unknown": ~(last_free.to_numpy() >= horizon - WINDOW),
        "converted after the horizon": np.isfinite(onset) & options.strict_stable,
    }
    outcome = pd.Series(first_reason(labels, otherwise="sMCI"), dtype=object)
    return outcome.where(diagnosis.notna()), np.where(at_risk, onset, np.inf)
