"""A manifest: the user's table of which image is whose."""

from __future__ import annotations

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from longmark.errors import InputError
from longmark.imaging.image_files import SUFFIX, stem_of
from longmark.imaging.image_ids import ids_from_names, name_subjects
from longmark.text import key, listed

# Titles in order of preference, as `key` spells them.
TITLES = {
    "image": ("image", "path", "file", "filename", "filepath", "imagepath", "imagefile"),
    "subject": ("subject", "subjectid", "participantid", "participant", "ptid", "patientid", "patient", "rid", "id"),
    "session": ("session", "sessionid", "visit", "visitid", "viscode2", "viscode", "timepoint"),
    "month": ("month", "months"),
}
logger = logging.getLogger("longmark")


class Manifest:
    """A table of scans, each named by its file, or else by the subject and session in its file's name."""

    def __init__(self, table: pd.DataFrame, path: Path | None) -> None:
        self.path = path
        self._name = str(path or "The manifest")
        self._folder = path.parent if path else Path()
        cells = table.astype("string").apply(lambda column: column.str.strip()).replace(["", "n/a"], pd.NA)
        self._table = _with_standard_titles(cells.dropna(how="all").reset_index(drop=True))
        if self._table.empty or not ({"image", "subject"} & set(self._table)):
            raise InputError(f"{self._name} needs rows under a column named image (file names) or subject.")
        if self._table.columns.has_duplicates:
            repeated = self._table.columns[self._table.columns.duplicated()][0]
            raise InputError(f"{self._name} has two columns for {repeated!r}. Rename one.")
        for column in self._table.columns.intersection(["image", "subject"]):
            self._refuse_rows(self._table[column].isna(), f"has no {column}. Fill it in or remove the row")
        if "month" in self._table:
            months = pd.to_numeric(self._table["month"].str.replace(",", "."), errors="coerce").astype(float)
            self._refuse_rows(months.isna() & self._table["month"].notna(), "has a month that is not a number")
            self._table["month"] = months

    @property
    def lists_images(self) -> bool:
        return "image" in self._table

    def scans(self, images: Sequence[Path]) -> pd.DataFrame:
        """`image`, `subject`, `session` and the manifest's other columns, for these images or else for all it lists."""
        return self._by_file(images) if self.lists_images else self._by_ids(images)

    def _by_file(self, images: Sequence[Path]) -> pd.DataFrame:
        entries = [Path(entry.replace("\\", "/")) for entry in self._table["image"]]
        table = self._table.assign(image=self._among(entries, images) if images else self._on_disk(entries))
        found = table["image"].notna()
        self._refuse_rows(found & table["image"].duplicated(), "names an image that an earlier row has")
        if not found.any():
            raise InputError(f"{self._name} lists none of the images, such as {images[0]}. Check its file names.")
        if not found.all():
            logger.warning(f"{self._name}: left out {listed(self._table['image'][~found])}, not among the images.")
        if unlisted := sorted(set(images) - set(table["image"])):
            logger.warning(f"{self._name} does not list {listed(unlisted)}, which are left out.")
        table = table[found].reset_index(drop=True)
        ids = ids_from_names(table["image"].tolist())
        return table.assign(**{column: ids[column] for column in ids if column not in table})

    def _on_disk(self, entries: list[Path]) -> list[Path | None]:
        """For each entry, its file, from the manifest's folder or else from the working one."""
        found = [next(filter(Path.is_file, (self._folder / entry, entry)), None) for entry in entries]
        self._refuse_rows(pd.Series(found).isna(), "names no file. Correct it, or also give the images' folder")
        return found

    def _among(self, entries: list[Path], images: Sequence[Path]) -> list[Path | None]:
        """For each entry, the image at that path, or else the one whose path ends like it."""
        by_path, by_ending = {image.resolve(): image for image in images}, defaultdict(list)
        for image in images:
            parts = (*image.absolute().parent.parts, stem_of(image))
            for start in range(len(parts)):
                by_ending[parts[start:]].append(image)
        found = []
        for entry in entries:
            exact = by_path.get((self._folder / entry).resolve())
            found.append([exact] if exact else by_ending[*entry.parent.parts, stem_of(entry)])
        self._refuse_rows(pd.Series([len(each) > 1 for each in found]), "fits several images. Add its folder")
        return [next(iter(each), None) for each in found]

    def _by_ids(self, images: Sequence[Path]) -> pd.DataFrame:
        if not images:
            raise InputError(f"{self._name} has no column of file names. Add one named image, or give the images.")
        scans = name_subjects(ids_from_names(images))
        ids = [column for column in ("subject", "session") if column in self._table]
        of_rows, of_scans = _spelled(self._table[ids]), _spelled(scans[ids])
        self._refuse_rows(
            of_rows.duplicated(), f"repeats a {' and '.join(ids)}. Add a column of file names, named image"
        )
        has_row, has_image = of_scans.isin(of_rows), of_rows.isin(of_scans)
        if not has_row.any():
            raise InputError(f"{self._name} has no row for any image, such as {images[0]}. Add a column named image.")
        if not has_row.all():
            logger.warning(f"{self._name} has no row for {listed(scans['image'][~has_row])}: their cells are empty.")
        if not has_image.all():
            logger.warning(f"{self._name}: left out {listed(of_rows[~has_image])}, without an image.")
        return scans.join(self._table.drop(columns=ids).set_axis(of_rows).reindex(of_scans).reset_index(drop=True))

    def _refuse_rows(self, bad: pd.Series, problem: str) -> None:
        if bad.any():
            row = self._table[bad].iloc[0]
            raise InputError(f"{self._name}: the row with {listed(row.dropna())} {problem}.")


def _with_standard_titles(table: pd.DataFrame) -> pd.DataFrame:
    """With each role's column named after the role. A column of file names is the image's, whatever its title."""
    table = table.rename(columns=lambda title: str(title).strip())
    by_key = {key(title): title for title in table}
    titles = {role: next((by_key[name] for name in names if name in by_key), None) for role, names in TITLES.items()}
    with_files = [title for title, cells in table.items() if any(map(SUFFIX.search, cells.dropna()))]
    if with_files and titles["image"] not in with_files:
        titles["image"] = with_files[0]
    return table.rename(columns={title: role for role, title in titles.items() if title})


def _spelled(ids: pd.DataFrame) -> pd.Series:
    """Each row's ids as one text, the same with and without BIDS prefixes."""
    return ids.fillna("").apply(lambda row: " ".join(re.sub("^(sub|ses)-", "", cell) for cell in row), axis=1)
