"""The files that name an atlas's labels: tables, plain lists, and FSL's and SPM's XML."""

from __future__ import annotations

import csv
import re
from itertools import takewhile
from pathlib import Path
from xml.etree import ElementTree

from longmark.errors import InputError
from longmark.separators import find_separator, split_lines

NUMBER = re.compile(r"[+-]?\d+(\.\d*)?")
LABEL = re.compile(r"[+-]?\d+(\.0*)?")
LABEL_HEADER = re.compile(r"(roi|region|label|parcel)?[ _]?(index|id|number|value|label)", re.IGNORECASE)
NAME_HEADER = re.compile(r"(roi|region|label|parcel)?[ _]?name", re.IGNORECASE)
BACKGROUND = re.compile(r"background|unknown|unclassified|unlabell?ed|clear|none|outside|^bg$|\?", re.IGNORECASE)


def names_beside(atlas: Path) -> Path | None:
    """The file with the atlas's name and a text suffix, if there is one."""
    whole = atlas.name.removesuffix(".gz")
    stems = (whole, Path(whole).stem)
    candidates = (atlas.with_name(stem + suffix) for stem in stems for suffix in (".txt", ".tsv", ".csv", ".xml"))
    return next(filter(Path.is_file, candidates), None)


def read_names(path: Path, labels: list[int]) -> dict[int, str]:
    """Names by label. `labels`, those in the image, tell which column holds them."""
    try:
        if path.suffix.lower() == ".xml":
            names = _from_xml(ElementTree.parse(path).getroot())
        else:
            names = _from_lines(path.read_text(encoding="utf-8-sig").splitlines(), labels)
    except (OSError, ValueError, csv.Error, ElementTree.ParseError) as error:
        raise InputError(f"{path} cannot be read as region names ({error}). Save it as UTF-8 text.") from error
    if names.keys().isdisjoint(labels):
        raise InputError(
            f"{path} does not name the atlas's {len(labels)} labels ({labels[0]} to {labels[-1]}). "
            "Give a label and a name on each line, such as '37 Hippocampus_L'."
        )
    if 0 in names and labels[-1] not in names and labels[-1] - 1 in names and not BACKGROUND.search(names[0]):
        raise InputError(f"{path} counts regions from 0, but 0 is the atlas's background. Add 1 to each label.")
    return {label: name for label, name in names.items() if name}


def _from_xml(root: ElementTree.Element) -> dict[int, str]:
    # FSL numbers the volumes of a probabilistic atlas from 0, and their labels in its summary image from 1.
    offset = root.findtext("header/type", "").lower().startswith("probabil")
    names = {}
    for entry in root.iter("label"):
        index = entry.get("index") or entry.findtext("index", "")
        names[int(index) + offset] = entry.findtext("name", entry.text or "").strip()
    return names


def _from_lines(lines: list[str], labels: list[int]) -> dict[int, str]:
    """The names in a table, or in a plain list if most lines have no label."""
    lines = [line for line in lines if line.strip(" \t,;") and not line.lstrip().startswith("#")]
    rows = _split(lines)
    numbered = [row for row in rows if any(map(LABEL.fullmatch, row))]
    if len(numbered) * 2 < len(rows) or not numbered:
        return _from_list([line.strip() for line in lines], labels)
    first = rows.index(numbered[0])
    return _from_table(rows[first - 1] if first else [], numbered, set(labels))


def _from_list(names: list[str], labels: list[int]) -> dict[int, str]:
    """One name for each label in order, after any header or background; none if their numbers differ."""
    if names and (BACKGROUND.search(names[0]) or NAME_HEADER.fullmatch(names[0])):
        names = names[1:]
    return dict(zip(labels, names, strict=True)) if len(names) == len(labels) else {}


def _split(lines: list[str]) -> list[list[str]]:
    """Each line's cells, between the separators that most lines have, or else between spaces."""
    if (separator := find_separator(lines)) != " " and sum(separator in line for line in lines) * 2 > len(lines):
        return [[cell.strip() for cell in row] for row in split_lines(lines, separator)[0]]
    rows = [line.split() for line in lines]
    numbered = [row for row in rows if LABEL.fullmatch(row[0])]
    # Names may hold spaces: they end where the numbers that close every line, such as colours, begin.
    closing = min((len(list(takewhile(NUMBER.fullmatch, row[:0:-1]))) for row in numbered), default=0)
    if not closing or all(len(row) > closing + 1 for row in numbered):
        for row in numbered:
            row[1 : len(row) - closing] = [" ".join(row[1 : len(row) - closing])]
    return rows


def _from_table(header: list[str], rows: list[list[str]], labels: set[int]) -> dict[int, str]:
    """The labels are the column that has most of the atlas's. The names are that so titled, or with the most text."""
    columns = list(zip(*rows, strict=False))
    titles = [*header, *[""] * len(columns)]
    whole = {
        i: [int(float(cell)) for cell in cells] for i, cells in enumerate(columns) if all(map(LABEL.fullmatch, cells))
    }
    text = [i for i, cells in enumerate(columns) if not all(map(NUMBER.fullmatch, cells))]
    if not whole or not text:
        return {}
    label = max(whole, key=lambda i: (len(labels.intersection(whole[i])), bool(LABEL_HEADER.fullmatch(titles[i]))))
    name = max(text, key=lambda i: (bool(NAME_HEADER.fullmatch(titles[i])), sum(map(len, set(columns[i])))))
    return dict(zip(whole[label], columns[name], strict=True))
