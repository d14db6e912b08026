"""What was read, in plain text."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from longmark.cohort import DEMOGRAPHICS, Cohort, Exclusion, Modality, Sample
from longmark.cohort.cohort import TableSummary
from longmark.readers.columns.measures import known_modality
from longmark.text import counted, listed

WIDTH = 110
MOST_CLASSES = 12
MOST_NAMES = 2000


def describe(cohort: Cohort) -> str:
    """Each table's layout, columns and rows; the subjects, classes, visits and genotypes; and all that was left out."""
    by_source = defaultdict(list)
    for exclusion in cohort.exclusions:
        by_source[exclusion.source].append(exclusion)
    tables = {table.name for table in cohort.tables}
    others = [exclusion for exclusion in cohort.exclusions if exclusion.source not in tables]
    notes = [textwrap.fill(note, WIDTH, initial_indent="  - ", subsequent_indent="    ") for note in cohort.notes]
    sections = [
        *(_table(table, by_source[table.name]) for table in cohort.tables),
        ["Cohort", *_cohort(cohort)],
        *([f"Modality {name}", *_modality(name, modality)] for name, modality in cohort.modalities.items()),
        ["Left out of the genotypes", *(_line(exclusion.source, _exclusion(exclusion)) for exclusion in others)],
        ["Notes", *notes],
    ]
    text = "\n\n".join("\n".join(lines) for lines in sections if len(lines) > 1)
    # Users' text must not steer the terminal.
    return "".join(letter if letter.isprintable() or letter == "\n" else "\N{REPLACEMENT CHARACTER}" for letter in text)


def _line(heading: str, text: str) -> str:
    return textwrap.fill(
        text, WIDTH, initial_indent=f"  {heading:<12} ", subsequent_indent=" " * 15, break_on_hyphens=False
    )


def _exclusion(exclusion: Exclusion) -> str:
    most = MOST_NAMES if exclusion.unit == "column" else 8
    examples = f" ({listed(exclusion.items, most)})" if exclusion.items else ""
    return f"{counted(exclusion.count, exclusion.unit)}: {exclusion.reason}{examples}"


def _table(table: TableSummary, exclusions: list[Exclusion]) -> list[str]:
    lines = [f"{table.name}: {table.layout}"]
    for role, columns in table.roles.items():
        count = f"{len(columns):,}: " if len(columns) > 1 else ""
        lines.append(_line(role.replace("_", " "), count + listed(columns, 8)))
    lost = sum(exclusion.count for exclusion in exclusions if exclusion.unit == "row")
    lines.append(_line("rows", f"{table.rows:,} read = {table.rows - lost:,} used + {lost:,} left out"))
    in_order = sorted(exclusions, key=lambda exclusion: (exclusion.unit != "row", exclusion.unit != "value"))
    return lines + [_line("left out", _exclusion(exclusion)) for exclusion in in_order]


def _cohort(cohort: Cohort) -> Iterable[str]:
    subjects, diagnoses, everyone = cohort.subjects, cohort.diagnoses, Sample.of(cohort)
    has_data = (everyone.schedule.counts > 0) | everyone.genotyped
    has_label = np.isin(np.arange(len(cohort)), diagnoses["subject"])
    yield _line(
        "subjects",
        f"{len(cohort):,} = {(has_data & has_label).sum():,} with data and a label"
        f" + {(has_data & ~has_label).sum():,} unlabelled + {(~has_data).sum():,} with no measure or genotypes",
    )
    if not has_data.all():
        yield _line("no data", listed(subjects.index[~has_data], 8))
    by_subject = diagnoses.groupby("subject")["label"]
    if diagnoses.empty:
        yield _line("classes", "none; name their column with --label")
    elif changed := int((by_subject.nunique() > 1).sum()):
        yield _line("classes", f"at first: {_tally(by_subject.first())}")
        yield _line("", f"at last: {_tally(by_subject.last())} (the label of {counted(changed, 'subject')} changes)")
    else:
        yield _line("classes", _tally(by_subject.first()))
    if not everyone.dated:
        yield _line("features", "none; name their columns with --features")
    if cohort.genotypes is not None:
        genotyped = counted(int(cohort.genotypes.present.sum()), "subject")
        yield _line("genotypes", f"{counted(len(cohort.genotypes.variants), 'variant')} for {genotyped}")
    if len(subjects.columns):
        yield _line("known for", ", ".join(f"{name} {count:,}" for name, count in subjects.count().items()))


def _modality(name: str, modality: Modality) -> Iterable[str]:
    visits, features = modality.visits, modality.features
    counts = visits.counts[visits.counts > 0]
    yield _line("subjects", f"{len(counts):,}")
    if not len(counts):
        return
    if name != DEMOGRAPHICS:
        spread = f"{counts.min()} to {counts.max()} a subject (median {np.median(counts):g})"
        each = spread if counts.max() > 1 else "1 a subject"
        months = f", from month {visits.months.min():.1f} to {visits.months.max():.1f}" if visits.months.any() else ""
        yield _line("visits", f"{counts.sum():,}, {modality.context['label'].count():,} with a label; {each}{months}")
    missing = np.isnan(visits.values).mean()
    yield _line("features", f"{len(features):,}: {_tally(features['kind'])}; {missing:.1%} of values missing")
    default = features.index[features["use"] == "default"]
    known = [feature for feature in default if name == DEMOGRAPHICS or known_modality(feature)]
    for heading, names, most in (
        ("known", known, 8),
        ("not known", default.drop(known), len(default)),
        ("if named", features.index.drop(default), MOST_NAMES),
    ):
        if len(names):
            yield _line(heading, listed(names, most))


def _tally(values: pd.Series) -> str:
    return listed((f"{value} {count:,}" for value, count in values.value_counts().sort_index().items()), MOST_CLASSES)
