"""The page, and the files that go with it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
from markupsafe import Markup

from longmark import __version__
from longmark.cohort import Cohort
from longmark.files import atomic, write_table
from longmark.report import sections, wording
from longmark.report.ages import age_findings
from longmark.report.biomarkers import biomarkers_section
from longmark.report.blocks import Picture
from longmark.report.canvas import styled
from longmark.report.folder import claim, file_stem
from longmark.report.suites import SUITE_SECTIONS
from longmark.study.reporting import subjects, verdict
from longmark.study.reporting.outcome import Outcome
from longmark.study.results import Results

if TYPE_CHECKING:
    from longmark.imaging.atlas import Atlas


def write_report(results: Results, page: Path, figures: Path) -> None:
    """Write one self-contained page, and its figures and the suite's tables as files in `figures`."""
    cohort, atlas = results.plan.tasks[0].sample.cohort, None
    if results.options.atlas:
        from longmark.imaging.atlas import load_atlas

        atlas = load_atlas(results.options.atlas)
    with styled():
        chapters = [_chapter(Outcome(results, position), atlas) for position in range(len(results.plan.tasks))]
    html = _template().render(
        version=__version__,
        simulated=subjects.is_simulated(cohort.subjects.index),
        cohort=cohort,
        chapters=chapters,
        exclusions=subjects.exclusions(cohort),
        notes=[*_reading_notes(cohort), *results.notes],
        paragraphs=wording.methods_paragraphs(results),
        glossary=wording.glossary(results),
    )
    _write_files(chapters, Path(figures))
    with atomic(page) as scratch:
        scratch.write_text(html, encoding="utf-8")


def _chapter(outcome: Outcome, atlas: Atlas | None) -> dict[str, Any]:
    parts = [sections.comparison(outcome), sections.closer_look(outcome), biomarkers_section(outcome, atlas)]
    if suite := outcome.results.options.suite:
        parts.append(SUITE_SECTIONS[suite](outcome))
    return {
        "task": outcome.task,
        "title": wording.task_title(outcome.task),
        "definition": wording.task_definition(outcome.task, outcome.results),
        "sizes": wording.class_sizes(outcome.task),
        "headline": verdict.headline(outcome),
        "best": wording.described(outcome.methods[outcome.best], outcome.task.sample.cohort),
        "findings": [*verdict.findings(outcome), *age_findings(outcome)],
        "flow": subjects.flow(outcome.task),
        "cut": outcome.folds_cut > 0,
        "outside": subjects.outside(outcome.task),
        "cohort_table": sections.cohort_table(outcome),
        "sections": parts,
    }


def _reading_notes(cohort: Cohort) -> list[str]:
    """A file's name can hold a subject's, so notes that name one are for `longmark inspect` alone."""
    return [note for note in cohort.notes if not re.search(r"\S\.[A-Za-z]{2,}\b(?!')", note)]


def _write_files(chapters: list[dict[str, Any]], folder: Path) -> None:
    contents = []
    for chapter in chapters:
        stem = file_stem(chapter["task"].name)
        for section in chapter["sections"]:
            contents += [(f"{stem}_{b.name}.svg", b.svg) for b in section.blocks if isinstance(b, Picture)]
            contents += [(f"{stem}_{name}.csv", table) for name, table in section.files.items()]
    for path, (_, content) in zip(claim(folder, "figures", [name for name, _ in contents]), contents, strict=True):
        if isinstance(content, bytes):
            with atomic(path) as scratch:
                scratch.write_bytes(content)
        else:
            write_table(content, path)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("longmark.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"prose": _prose, "counted": _counted, "breakable": _breakable}
    return environment.get_template("report.html")


def _prose(text: str) -> Markup:
    """Escaped text, in which a method's name between backticks is set as code."""
    parts = re.split(r"`([a-z][\w+(),.=-]*)`", text)
    return Markup().join(Markup("<code>{}</code>").format(part) if k % 2 else part for k, part in enumerate(parts))


def _breakable(text: str) -> Markup:
    """A long name may wrap before a plus or a parenthesis, rather than within a word."""
    return Markup("<wbr>").join(re.split(r"(?<=\S{6})(?=[+(])", text) if len(text) > 24 else [text])


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (int(count) != 1)
