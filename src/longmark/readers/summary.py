"""What was read, in plain text."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable

import numpy as np
import pandas as pd

from longmark.cohort import Cohort, Exclusion
from longmark.cohort.cohort import TableSummary
from longmark.readers.names import listed

WIDTH = 110
MOST_CLASSES = 12


def describe(cohort: Cohort) -> str:
    """Each table's layout, columns and rows; the subjects, classes, visits and genotypes; and all that was left out."""
    tables = {table.name for table in cohort.tables}
    others = [exclusion for exclusion in cohort.exclusions if exclusion.source not in tables]
    sections = [
        *(
            _table(table, [found for found in cohort.exclusions if found.source == table.name])
            for table in cohort.tables
        ),
        ["Cohort", *_cohort(cohort)],
        ["Left out of the genotypes", *(_line(found.source, _exclusion(found)) for found in others)],
        [
            "Notes",
            *(textwrap.fill(note, WIDTH, initial_indent="  - ", subsequent_indent="    ") for note in cohort.notes),
        ],
    ]
    text = "\n\n".join("\n".join(lines) for lines in sections if len(lines) > 1)
    # Users' text must not steer the terminal.
    return "".join(letter if letter.isprintable() or letter == "\n" else "\N{REPLACEMENT CHARACTER}" for letter in text)


def _line(heading: str, text: str) -> str:
    return textwrap.fill(
        text, WIDTH, initial_indent=f"  {heading:<12} ", subsequent_indent=" " * 15, break_on_hyphens=False
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _exclusion(exclusion: Exclusion) -> str:
    examples = f" ({listed(exclusion.items, 8)})" if exclusion.items else ""
    return f"{_count(exclusion.count, exclusion.unit)}: {exclusion.reason}{examples}"


def _table(table: TableSummary, exclusions: list[Exclusion]) -> list[str]:
    lines = [f"{table.name}: {table.layout}"]
    for role, columns in table.roles.items():
        lines.append(
            _line(role.replace("_", " "), (f"{len(columns):,}: " if len(columns) > 1 else "") + listed(columns, 8))
        )
    lost = sum(exclusion.count for exclusion in exclusions if exclusion.unit == "row")
    lines.append(_line("rows", f"{table.rows:,} read = {table.rows - lost:,} used + {lost:,} left out"))
    in_order = sorted(exclusions, key=lambda exclusion: (exclusion.unit != "row", exclusion.unit != "value"))
    return lines + [_line("left out", _exclusion(exclusion)) for exclusion in in_order]


def _cohort(cohort: Cohort) -> Iterable[str]:
    visits, subjects, diagnoses = cohort.visits, cohort.subjects, cohort.diagnoses
    has_scans = visits.counts > 0
    has_data = has_scans if cohort.genotypes is None else has_scans | cohort.genotypes.present
    has_label = np.isin(np.arange(len(cohort)), diagnoses["subject"])
    yield _line(
        "subjects",
        f"{len(cohort):,} = {(has_data & has_label).sum():,} with data and a label"
        f" + {(has_data & ~has_label).sum():,} unlabelled + {(~has_data).sum():,} with no scan or genotypes",
    )
    if not has_data.all():
        yield _line("no data", listed(subjects.index[~has_data], 8))
    by_subject = diagnoses.groupby("subject")["label"]
    if diagnoses.empty:
        yield _line("classes", "none; name their column with --label")
    elif changed := int((by_subject.nunique() > 1).sum()):
        yield _line("classes", f"at first: {_tally(by_subject.first())}")
        yield _line("", f"at last: {_tally(by_subject.last())} (the label of {_count(changed, 'subject')} changes)")
    else:
        yield _line("classes", _tally(by_subject.first()))
    if has_scans.any():
        counts, labelled = visits.counts[has_scans], cohort.scans["label"].notna().sum()
        yield _line("scans", f"{counts.sum():,}, of which {labelled:,} have a label")
        months = f", from month {visits.months.min():.1f} to {visits.months.max():.1f}" if visits.months.any() else ""
        spread = (
            f"{counts.min()} to {counts.max()} a subject (median {np.median(counts):g})"
            if counts.max() > 1
            else "1 a subject"
        )
        yield _line("visits", spread + months)
        missing = np.isnan(visits.values).mean()
        yield _line(
            "features", f"{len(cohort.features):,}: {_tally(cohort.features['kind'])}; {missing:.1%} of values missing"
        )
    else:
        yield _line("features", "none; name their columns with --features")
    if cohort.genotypes is not None:
        genotyped = _count(int(cohort.genotypes.present.sum()), "subject")
        yield _line("genotypes", f"{_count(len(cohort.genotypes.variants), 'variant')} for {genotyped}")
    if len(subjects.columns):
        yield _line("known for", ", ".join(f"{name} {count:,}" for name, count in subjects.count().items()))


def _tally(values: pd.Series) -> str:
    return listed((f"{value} {count:,}" for value, count in values.value_counts().sort_index().items()), MOST_CLASSES)
