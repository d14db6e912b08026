"""A study's output folder: never another study's, and resumable until it is complete."""

import shutil
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tomli_w

from longmark.errors import InputError
from longmark.files import PathLike, atomic, protect_inputs, write_table
from longmark.validation.results import Results

STUDY_FILE = "study.toml"
REPORT = "report.html"
FIGURES = "figures"
CHECKPOINTS = ".longmark-checkpoints"


class StudyFolder:
    """Checks at once that the study may be written here, so that no run is wasted."""

    def __init__(self, path: PathLike, record: dict[str, Any], inputs: Iterable[PathLike], overwrite: bool) -> None:
        self.path, self.record = Path(path).expanduser(), record
        fingerprint = record["record"]["fingerprint"]
        self.checkpoints = self.path / CHECKPOINTS / fingerprint[:24]
        tables = (f"{table}.csv" for table in (*Results.TABLES, *Results.EXTRA_TABLES))
        self.outputs = [self.path / name for name in (*tables, REPORT, STUDY_FILE)]
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, where a folder is needed. Choose another --out.")
        protect_inputs(self.outputs, inputs)
        present = [output.name for output in self.outputs if output.exists()]
        if present and not overwrite and self._stored_fingerprint() != fingerprint:
            raise InputError(
                f"{self.path} already holds {present[0]}, from another study. Choose another --out, or add --overwrite."
            )
        self.path.mkdir(parents=True, exist_ok=True)

    def write_tables(self, results: Results) -> None:
        """Results of two studies never lie side by side: the old ones go first, then study.toml names the new."""
        if self._stored_fingerprint() != self.record["record"]["fingerprint"]:
            for output in self.outputs[:-1]:
                output.unlink(missing_ok=True)
        with atomic(self.path / STUDY_FILE) as scratch:
            scratch.write_text(tomli_w.dumps(self.record), encoding="utf-8")
        for table in (*Results.TABLES, *(name for name in Results.EXTRA_TABLES if len(getattr(results, name)))):
            write_table(getattr(results, table), self.path / f"{table}.csv")

    def finish(self) -> None:
        shutil.rmtree(self.path / CHECKPOINTS, ignore_errors=True)

    def _stored_fingerprint(self) -> str | None:
        try:
            return str(tomllib.loads((self.path / STUDY_FILE).read_text(encoding="utf-8"))["record"]["fingerprint"])
        except (OSError, ValueError, LookupError, TypeError):
            return None
