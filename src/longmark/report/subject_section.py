"""The sections on who was studied, what was measured and what was left out."""

import re

import numpy as np

from longmark.report.kinds import KINDS
from longmark.report.pieces import Block, Section, Table, number, paragraph
from longmark.text import counted, listed
from longmark.validation import subjects
from longmark.validation.results import Results
from longmark.validation.task_results import TaskResults

MOST_ROWS = 500  # on the page; the CSV file has them all


def who_was_studied(found: TaskResults) -> Section:
    task, untested = found.task, np.setdiff1d(found.task.inside, found.tested)
    parts = {"Training only": untested, "Tested": found.tested} if len(untested) else {}
    flow, cohort = subjects.flow(task, parts), subjects.cohort_table(task, parts)
    rows = [[step, number(count, ",")] for step, count in flow.to_numpy()]
    return Section(
        "Who was studied",
        [
            KINDS[task.kind].definition(found),
            Table("flow", "The flow of subjects", "", ["Step", "Subjects"], rows, data=flow)
            if len(flow) > 2
            else f"All {counted(len(task.inside), 'subject')} in the data were studied.",
            Table("cohort", "The cohort", "", ["Characteristic", *cohort.columns], list(cohort.itertuples())),
            *_predictors(found),
        ],
    )


def left_out(results: Results) -> Section:
    cohort = results.plan.tasks[0].cohort
    exclusions, blocks = subjects.exclusions(cohort), list[Block]()
    if len(exclusions):
        rows = [[counted(n, unit), reason, listed(names, 60)] for unit, reason, n, names in exclusions.to_numpy()]
        data = exclusions.assign(columns=exclusions["columns"].map(", ".join))
        blocks.append(Table("exclusions", "Left out in reading", "", ["What", "Why", "Columns"], rows, 3, data))
    # A file's name can hold a subject's, so notes that name one are for `longmark inspect` alone.
    blocks += [note for note in cohort.notes if not re.search(r"\S\.[A-Za-z]{2,}\b(?!')", note)]
    return Section("Exclusions and notes", [*blocks, *results.notes])


def _predictors(found: TaskResults) -> list[Block]:
    used = {name for method in found.methods.values() for name in method.modalities(found.task)}
    table = subjects.predictors(found.task).loc[lambda table: table["modality"].isin(used)]
    if table.empty:
        return []
    sizes = [f"{count:,} of {name}" for name, count in table["modality"].value_counts().items()]
    gaps = table[(table["missing"] > 0) | (table["unmeasured"] > 0)]
    caption = paragraph(
        f"{counted(len(table), 'feature')}: {listed(sizes, 20)}.",
        f"{len(gaps):,} of them lack some values." if len(gaps) else "No value is missing.",
        f"The page lists the first {MOST_ROWS}." if len(table) > MOST_ROWS else None,
    )
    table = table.sort_values(["unmeasured", "missing"], ascending=False, kind="stable")
    rows = [[name, own, f"{none:,}", f"{missing:.1%}"] for name, own, none, missing in table[:MOST_ROWS].to_numpy()]
    header = ["Feature", "Modality", "Subjects with no value", "Missing at their visits"]
    return [Table("predictors", "Predictors and missing values", caption, header, rows, 2, table, len(rows) > 8)]
