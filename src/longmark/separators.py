"""The separator of delimited text, and its cells."""

import csv
from collections import Counter

SEPARATORS = ("\t", ";", ",", "|", " ")


def find_separator(lines: list[str]) -> str:
    """The separator that splits the most lines alike."""
    return max(SEPARATORS, key=lambda separator: _agreement(lines, separator))


def split_lines(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Rows of cells, and the line on which each ends."""
    bare = (line.removeprefix("\ufeff") for line in lines)
    reader = csv.reader(map(str.strip, bare) if separator == " " else bare, delimiter=separator, skipinitialspace=True)
    numbered = [(row, reader.line_num) for row in reader]
    return [row for row, _ in numbered], [end for _, end in numbered]


def _agreement(lines: list[str], separator: str) -> float:
    """How many lines a separator splits alike. Spaces are also common within cells, so they count for less."""
    if not any(separator in line for line in lines):
        return 0
    try:
        widths = Counter(len(row) for row in split_lines(lines, separator)[0] if len(row) > 1)
    except csv.Error:
        return 0
    return max(widths.values(), default=0) * (0.3 if separator == " " else 1)
