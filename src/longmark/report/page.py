"""The page, and the files that go with it."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import jinja2
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from longmark import __version__
from longmark.files import atomic, write_table
from longmark.report import verdict
from longmark.report.biomarker_section import biomarkers
from longmark.report.brain import MOST_LOCATED, outlines
from longmark.report.canvas import shortened, styled, svg
from longmark.report.checklist_section import checklist
from longmark.report.comparison_section import comparison, scores
from longmark.report.folder import claim, file_stem
from longmark.report.kinds import KINDS
from longmark.report.methods_section import methods
from longmark.report.pieces import Picture, Section, Table
from longmark.report.regions import locate
from longmark.report.subject_section import left_out, who_was_studied
from longmark.report.validity_section import added_value, decision_curve, where_it_holds
from longmark.text import counted
from longmark.validation.plan import Plan
from longmark.validation.results import Results
from longmark.validation.subjects import is_simulated
from longmark.validation.task_results import TaskResults

SectionMaker = Callable[[TaskResults], Section]


class Chapter(NamedTuple):
    """A task's sections, or those of the whole study. The names of its files start with `prefix`."""

    title: str
    prefix: str
    sections: list[Section]


def prepare_report(plan: Plan) -> None:
    """Do ahead what is slow and needs no results."""
    if len(locate(plan.tasks[0].cohort.features.index[:MOST_LOCATED])):
        with styled():
            outlines()


def write_report(results: Results, path: Path, figures: Path, extra_sections: Sequence[SectionMaker] = ()) -> None:
    """Write one self-contained page, and each of its figures and tables as a file in the folder `figures`.

    Each of `extra_sections` adds a section to every task's.
    """
    tasks = _tasks(results)
    with styled():
        parts = _chapters(tasks, extra_sections)
        links = _write_files(_files(parts), Path(figures))
    with atomic(path) as scratch:
        scratch.write_text(_render("report.html", tasks, chapters=parts, links=links), encoding="utf-8")


def figures(results: Results, extra_sections: Sequence[SectionMaker] = ()) -> dict[str, Figure]:
    """The page's figures, by the names of their files without the suffix."""
    with styled():
        blocks = _files(_chapters(_tasks(results), extra_sections))
    return {name: block.figure for name, block in blocks if isinstance(block, Picture)}


def summary(results: Results) -> str:
    """Each task's answer and scores, as a piece of HTML."""
    return _render("summary.html", _tasks(results), scores=scores)


def _tasks(results: Results) -> list[TaskResults]:
    return [TaskResults(results, position) for position in range(len(results.plan.tasks))]


def _chapters(tasks: list[TaskResults], extra_sections: Sequence[SectionMaker]) -> list[Chapter]:
    """Everything that the page shows below its answer."""
    makers = [comparison, added_value, _closer_look, where_it_holds, biomarkers, *extra_sections, who_was_studied]
    parts = [
        Chapter(KINDS[found.task.kind].title(found.task), file_stem(found.task.name) + "_", [m(found) for m in makers])
        for found in tasks
    ]
    parts.append(Chapter("The study", "", [methods(tasks), left_out(tasks[0].results), checklist()]))
    return [part._replace(sections=[section for section in part.sections if section.blocks]) for part in parts]


def _files(parts: list[Chapter]) -> list[tuple[str, Picture | Table]]:
    """Each figure and table, and its file's name without the suffix."""
    blocks = ((part.prefix, block) for part in parts for section in part.sections for block in section.blocks)
    return [(prefix + block.name, block) for prefix, block in blocks if isinstance(block, Picture | Table)]


def _render(template: str, tasks: list[TaskResults], **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("longmark.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"prose": _prose, "cell": _cell, "counted": counted, "shortened": shortened, "id": id}
    environment.filters["runs"] = lambda blocks: [(kind.__name__, list(run)) for kind, run in groupby(blocks, type)]
    environment.globals |= {"kinds": KINDS, "verdict": verdict, "version": __version__, "is_simulated": is_simulated}
    return environment.get_template(template).render(tasks=tasks, **values)


def _closer_look(found: TaskResults) -> Section:
    blocks = [*KINDS[found.task.kind].blocks(found), *decision_curve(found)]
    return Section(f"A closer look at `{found.best}`", sorted(blocks, key=lambda block: not isinstance(block, Picture)))


def _write_files(blocks: list[tuple[str, Picture | Table]], folder: Path) -> dict[int, tuple[str, str]]:
    """By the `id` of each block, the name of its file and an address that holds the file."""
    names = [name + (".svg" if isinstance(block, Picture) else ".csv") for name, block in blocks]
    links = {}
    for path, (_, block) in zip(claim(folder, "figures", names), blocks, strict=True):
        if isinstance(block, Picture):
            with atomic(path) as scratch:
                scratch.write_bytes(svg(block.figure))
        else:
            write_table(pd.DataFrame(block.rows, columns=block.header) if block.data is None else block.data, path)
        media = "image/svg+xml" if isinstance(block, Picture) else "text/csv"
        links[id(block)] = path.name, f"data:{media};base64,{b64encode(path.read_bytes()).decode()}"
    return links


def _prose(text: str) -> Markup:
    """Escaped text, in which a method's name between backticks is set as code."""
    parts = re.split(r"`([a-z][\w+(),.=!-]*)`", text)
    return Markup().join(Markup("<code>{}</code>").format(part) if k % 2 else part for k, part in enumerate(parts))


def _cell(text: str) -> Markup:
    """Words stay whole, but a long name may wrap where its parts meet, and any after 30 letters."""
    main, _, detail = text.partition("\n")
    main = Markup("<wbr>").join(re.findall(r"(?:(?:\S{0,30}\s)*)(?:\S{12,30}?(?=[+(_])|\S{0,30})", main)[:-1])
    return Markup("{} <small>{}</small>").format(main, detail) if detail else main
