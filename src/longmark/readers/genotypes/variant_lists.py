"""The option --variants: ids and regions, typed or in files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from longmark.cohort.matching import CHROMOSOME
from longmark.errors import InputError
from longmark.files import PathLike
from longmark.readers.genotypes.plink_text import opened
from longmark.readers.genotypes.variant_tables import chromosome_name

VariantChoice = PathLike | Iterable[str] | None

# A position, perhaps with commas between its thousands.
NUMBER = r"(\d{1,3}(?:,\d{3})+(?![\w:])|\d+)"
REGION = re.compile(rf"(?<![^\s,;])(\w+):{NUMBER}\s*[-\u2013]\s*{NUMBER}(?![^\s,;])")
WHOLE_CHROMOSOME = re.compile(CHROMOSOME)
RANGE_LINE = re.compile(rf"\s*({CHROMOSOME})[\s,;]+(\d+)[\s,;]+(\d+)([\s,;].*)?", re.DOTALL)
# What tables of variants hold beside their ids: chromosomes, numbers and alleles.
DETAIL = re.compile(rf"{CHROMOSOME}|[\d.e+-]+|[acgt]+")
WORD = re.compile(r"[^\s,;]+")
LIST_SUFFIXES = (".txt", ".csv", ".tsv", ".snplist", ".list", ".in", ".gz")
CHROMOSOME_END = 2**31 - 1
HEADER = re.compile(r"(rs|snp|variant|marker)_?(s|id)?|id|chr(om(osome)?)?|bp|pos(ition)?|start|end")


class Region(NamedTuple):
    """Part of a chromosome, with both ends."""

    chromosome: str
    start: int = 0
    end: int = CHROMOSOME_END

    def __str__(self) -> str:
        return f"chr{self.chromosome}" + (f":{self.start}-{self.end}" if self.end < CHROMOSOME_END else "")


def parse_variants(variants: PathLike | Iterable[str]) -> tuple[list[str], list[Region]]:
    """The ids, in lower case, and the regions that the option names."""
    items = [variants] if isinstance(variants, str | os.PathLike) else variants
    text = "\n".join(map(_text_of, items)).lower().replace('"', " ")
    ids, regions = [], [_region(match) for match in REGION.finditer(text)]
    for word in dict.fromkeys(WORD.findall(REGION.sub(" ", text))):
        if WHOLE_CHROMOSOME.fullmatch(word):
            regions.append(Region(chromosome_name(word)))
        elif not HEADER.fullmatch(word):
            ids.append(word)
    if not ids and not regions:
        raise InputError("--variants names no variant. Give ids, regions such as 19:44900000-45000000, or a file.")
    return ids, regions


def _text_of(item: PathLike) -> str:
    """The text of a file of variants, or the item itself."""
    path = Path(str(item))
    if os.path.isfile(path):  # noqa: PTH113 - a long list of ids is too long a name for pathlib
        with opened(path) as file:
            return "\n".join(_of_line(line.replace('"', "")) for line in file if not line.startswith("#"))
    if isinstance(item, os.PathLike) or path.suffix.lower() in LIST_SUFFIXES:
        raise InputError(f"{item} does not exist. Check the path in --variants.")
    return str(item)


def _of_line(line: str) -> str:
    """A line is a region as chromosome, start and end; or words, among which a chromosome is only a column."""
    if match := RANGE_LINE.fullmatch(line):
        return f"{match[1]}:{match[2]}-{match[3]}"
    words = WORD.findall(line)
    if len(words) == 1 or REGION.search(line):
        return line
    return " ".join(word for word in words if not DETAIL.fullmatch(word.lower()))


def _region(match: re.Match[str]) -> Region:
    start, end = (int(number.replace(",", "")) for number in match.group(2, 3))
    if start > end:
        raise InputError(f"--variants: the region {match[0]} ends before it starts. Write CHROMOSOME:START-END.")
    return Region(chromosome_name(match[1]), min(start, CHROMOSOME_END), min(end, CHROMOSOME_END))
