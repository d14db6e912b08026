from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from longmark.readers import read_cohort

FIXTURES = Path(__file__).parents[1] / "fixtures"


class View:
    """A cohort in terms that tests can state plainly."""

    def __init__(self, cohort):
        self.cohort = cohort
        self.subjects = cohort.subjects
        self.notes = " ".join(cohort.notes)
        features = cohort.features
        self.features = list(features.index[(features["use"] == "default") & (features["modality"] != "demographics")])
        days = [
            pd.DataFrame(own.visits.values, columns=own.features.index)
            .join(own.context)
            .assign(subject=cohort.subjects.index[own.visits.owners], month=own.visits.months)
            for name, own in cohort.modalities.items()
            if name != "demographics" and (own.features["use"] == "default").any()
        ]
        # One row for each day on which a subject had a default feature measured.
        days = days or [pd.DataFrame(columns=["subject", "month", "label"])]
        self.scans = pd.concat(days).groupby(["subject", "month"]).first().reset_index("month")

    def of(self, subject, column):
        """One subject's values in time order, with None where missing."""
        values = self.scans[column][self.scans.index == subject]
        return [None if pd.isna(value) else value for value in values]

    def months(self, subject):
        return np.round(self.of(subject, "month")).tolist()

    def history(self, subject):
        rows = self.cohort.diagnoses[self.cohort.diagnoses["subject"] == self.subjects.index.get_loc(subject)]
        return [(None if np.isnan(month) else round(month), label) for _, month, label in rows.to_numpy()]

    def left_out(self, unit, words):
        return sum(found.count for found in self.cohort.exclusions if found.unit == unit and words in found.reason)


@pytest.fixture(scope="session")
def fixtures():
    return FIXTURES


@pytest.fixture(scope="session")
def view():
    return View


@pytest.fixture(scope="session")
def sample():
    """Read the fixtures that these patterns name."""

    def read(*patterns, **options):
        return View(read_cohort([path for pattern in patterns for path in sorted(FIXTURES.glob(pattern))], **options))

    return read


@pytest.fixture
def write(tmp_path):
    def write_file(text, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write_file


@pytest.fixture
def read(write):
    """Read texts as the files a.csv, b.csv and so on."""

    def read_texts(*texts, **options):
        return View(read_cohort([write(text, f"{'abcdef'[n]}.csv") for n, text in enumerate(texts)], **options))

    return read_texts
