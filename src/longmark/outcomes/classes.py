"""Tasks: who belongs to which class, and which scans precede the time of prediction."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from longmark.cohort import Cohort
from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.study.sample import Sample
from longmark.study.spelling import positions_in

UNLABELLED = -1
WINDOW = 3.0  # months within which a visit counts as the landmark's or the horizon's
MAX_CLASSES = 20

_CONTROL = re.compile(
    r"cn|nc|hc|nl|cu|ctl|ctrl|(healthy|normal)?controls?|healthy|(cognitively)?(normal|unimpaired)|unaffected|"
    r"no|none|false|0|neg(ative)?|(no|non|not)(demented|dementia|converters?)|stable|smci"
)
_MCI = re.compile(r"[ela]?mci|mildcognitiveimpairment")
_DEMENTIA = re.compile(r"ad|alzheimers?(disease)?|(ad|alzheimers?|other|nonad)?dement(ia|ed)")


@dataclass(frozen=True)
class Task:
    """Labels for a sample that holds the whole cohort, less the scans after the landmark.

    `y` is each subject's position in `classes` (the positive one first), or UNLABELLED. `controls` marks who may serve
    the head-size regression, and `unlabelled_because` counts those outside the task by reason.
    """

    classes: tuple[str, ...]
    landmark: float | None
    progression: bool
    sample: Sample
    y: np.ndarray
    controls: np.ndarray
    unlabelled_because: dict[str, int]

    @property
    def name(self) -> str:
        return ":".join(self.classes)

    @property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(self.y != UNLABELLED)

    @property
    def unlabelled(self) -> np.ndarray:
        """Subjects outside the task who have any data."""
        return np.flatnonzero((self.y == UNLABELLED) & _has_data(self.sample))

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.y[self.labelled], minlength=len(self.classes))

    @property
    def sizes(self) -> str:
        return class_sizes(self.classes, self.counts)

    def __str__(self) -> str:
        sentences = [f"Task {self.name}: {self.sizes}."]
        if len(self.classes) == 2:
            sentences.append(f"The positive class is {self.classes[0]}.")
        if outside := ", ".join(f"{count:,} {reason}" for reason, count in self.unlabelled_because.items()):
            sentences.append(f"Outside the task: {outside}.")
        return " ".join(sentences)

    def check_size(self, least: int, purpose: str) -> None:
        if self.counts.min() < least:
            raise InputError(
                f"Task {self.name} has {self.sizes}, but each class needs at least {least} subjects {purpose}."
            )

    def relabelled(self, donors: np.ndarray) -> Task:
        """The task with each labelled subject given the label of another."""
        y, controls = self.y.copy(), self.controls.copy()
        y[self.labelled], controls[self.labelled] = self.y[donors], self.controls[donors]
        return replace(self, y=y, controls=controls)


def class_sizes(classes: Iterable[str], counts: Iterable[int]) -> str:
    """As in "91 impaired, 242 control". A class that is a number is put in quotes."""
    names = (repr(name) if name[:1].isdigit() else name for name in classes)
    return ", ".join(f"{count:,} {name}" for name, count in zip(names, counts, strict=True))


def make_task(cohort: Cohort, name: str | None, options: TrainingOptions) -> Task:
    """The task that the user named, or that of all the classes present."""
    known = list(cohort.diagnoses["label"].unique())
    if not known:
        raise InputError("The data has no labels. Add a label column, or name it with --label.")
    if name is None:
        return label_subjects(cohort, _classes_present(cohort, options.landmark), options, progression=False)
    spellings = {label.casefold(): label for label in known}
    wanted = [part.strip() for part in name.split(":")]
    folded = [part.casefold() for part in wanted]
    if len(set(folded)) < max(2, len(folded)):
        raise InputError(f"--task {name} must list two or more different classes, positive first, as in AD:CN.")
    if set(folded) == {"pmci", "smci"} and not set(folded) <= set(spellings):
        if cohort.diagnoses["month"].isna().all():
            raise InputError(f"Task {name} needs diagnoses over time, and the data has one label a subject.")
        return label_subjects(cohort, tuple(part[0] + "MCI" for part in folded), options, progression=True)
    if absent := [part for part in wanted if part.casefold() not in spellings]:
        raise InputError(f"Task {name}: no subject is labelled {absent[0]!r}. The labels are {_listed(known)}.")
    return label_subjects(cohort, tuple(spellings[part] for part in folded), options, progression=False)


def has_classes(cohort: Cohort, landmark: float | None) -> bool:
    """Whether the labels at the time of prediction are classes: more than one, and not a score."""
    return 2 <= _at_landmark(cohort, landmark)[1].nunique() <= MAX_CLASSES


def label_subjects(cohort: Cohort, classes: tuple[str, ...], options: TrainingOptions, *, progression: bool) -> Task:
    landmark = 0.0 if progression and options.landmark is None else options.landmark
    sample, diagnosis = _at_landmark(cohort, landmark)
    outcome = _progression(cohort, diagnosis, landmark or 0.0, options) if progression else diagnosis
    y = np.where(_has_data(sample), positions_in(classes, outcome), UNLABELLED)
    reasons = np.select(
        [~_has_data(sample), outcome.isna(), np.full(len(y), True)],
        [
            "no genotypes and no scan" + ("" if landmark is None else " by the landmark"),
            "no diagnosis" + ("" if landmark is None else " at the landmark"),
            outcome.fillna("").to_numpy(object),
        ],
        "",
    )
    because = {str(reason): int(count) for reason, count in pd.Series(reasons[y == UNLABELLED]).value_counts().items()}
    return Task(classes, landmark, progression, sample, y, _named(diagnosis, _CONTROL), because)


def until(cohort: Cohort, landmark: float | None) -> Sample:
    """The cohort without the scans after the landmark. A scan just past it counts if it is the nearest."""
    sample, visits = Sample.of(cohort), cohort.visits
    if landmark is None:
        return sample
    distance = np.abs(visits.months - landmark)
    nearest = pd.Series(distance).groupby(visits.owners).transform("idxmin").to_numpy()
    return sample.where((visits.months <= landmark) | ((nearest == sample.scans.values) & (distance <= WINDOW)))


def _at_landmark(cohort: Cohort, landmark: float | None) -> tuple[Sample, pd.Series]:
    """The usable scans, and each subject's diagnosis at the time of prediction."""
    sample, history, everyone = until(cohort, landmark), cohort.diagnoses, range(len(cohort))
    if landmark is not None:
        history = history.assign(distance=(history["month"] - landmark).abs().fillna(WINDOW))
        nearest = history[history["distance"] <= WINDOW].sort_values("distance", kind="stable")
        return sample, nearest.drop_duplicates("subject").set_index("subject")["label"].reindex(everyone)

    scans = pd.DataFrame({"subject": cohort.visits.owners, "label": cohort.scans["label"].to_numpy()})
    last = scans.dropna().drop_duplicates("subject", keep="last")
    last_row = np.full(len(cohort), len(scans))
    last_row[last["subject"]] = last.index
    unscanned = history[cohort.visits.counts[history["subject"]] == 0].drop_duplicates("subject", keep="last")
    diagnosis = pd.concat([part.set_index("subject")["label"].astype(object) for part in (last, unscanned)])
    return sample.where(sample.scans.values <= last_row[cohort.visits.owners]), diagnosis.reindex(everyone)


def _progression(cohort: Cohort, diagnosis: pd.Series, landmark: float, options: TrainingOptions) -> pd.Series:
    """pMCI or sMCI; for anyone else with a diagnosis, why they are neither."""
    later = cohort.diagnoses[cohort.diagnoses["month"] > landmark]
    everyone, horizon = range(len(cohort)), landmark + options.horizon
    onset = later[_named(later["label"], _DEMENTIA)].groupby("subject")["month"].min().reindex(everyone).fillna(np.inf)
    before_onset = later[later["month"].to_numpy() < onset.to_numpy()[later["subject"]]]
    last_free = before_onset.groupby("subject")["month"].max().reindex(everyone)
    cases = {
        "not MCI at the landmark": ~_named(diagnosis, _MCI),
        "pMCI": onset <= horizon + WINDOW,
        "outcome at the horizon unknown": ~(last_free >= horizon - WINDOW),
        "converted after the horizon": np.isfinite(onset) & options.strict_stable,
    }
    return pd.Series(np.select(list(cases.values()), list(cases), "sMCI"), dtype=object).where(diagnosis.notna())


def _classes_present(cohort: Cohort, landmark: float | None) -> tuple[str, ...]:
    """Dementia first and controls last; otherwise the rarer first."""
    counts = _at_landmark(cohort, landmark)[1].value_counts().sort_index()
    if len(counts) < 2:
        found = f"only one class, {counts.index[0]!r}," if len(counts) else "no diagnosis"
        raise InputError(f"The subjects have {found} at the time of prediction. Check --label and --landmark.")
    if len(counts) > MAX_CLASSES:
        raise InputError(
            f"The label has {len(counts)} values ({_listed(list(counts.index))}); the limit is {MAX_CLASSES}. "
            "Name a column of classes with --label, or choose some with --task."
        )
    names = counts.index.to_series()
    return tuple(counts.index[np.lexsort((counts, ~_named(names, _DEMENTIA), _named(names, _CONTROL)))])


def _named(labels: pd.Series, names: re.Pattern[str]) -> np.ndarray:
    matching = [label for label in labels.dropna().unique() if names.fullmatch(re.sub(r"[\W_]", "", label.casefold()))]
    return labels.isin(matching).to_numpy()


def _has_data(sample: Sample) -> np.ndarray:
    return (sample.scans.counts > 0) | sample.genotyped


def _listed(labels: list[str]) -> str:
    return ", ".join(sorted(labels)[:8]) + (", ..." if len(labels) > 8 else "")
