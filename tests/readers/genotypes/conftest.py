import shutil
from pathlib import Path

import pandas as pd
import pytest

FIXTURES = Path(__file__).parents[2] / "fixtures" / "genotypes"


@pytest.fixture
def files(tmp_path):
    """A copy of the sample files, in a folder with an awkward name, that a test may damage."""
    return Path(shutil.copytree(FIXTURES, tmp_path / "génotypes 1"))


@pytest.fixture(scope="session")
def expected():
    """Counts of each variant's ALT allele, by set and subject."""
    counts = pd.read_csv(FIXTURES / "expected_alt_counts.csv", index_col=["set", "IID"])
    return counts.rename(columns=lambda name: name[:-2])


@pytest.fixture(scope="session")
def trained(expected):
    """The variant table that `expected` counts."""
    places = {"chromosome": ["1", "1", "2", "2", "3", "3", "19"]}
    places["position"] = [1000100, 1000200, 2000100, 2000200, 3000100, 3000200, 4000100]
    return pd.DataFrame({"id": expected.columns, **places, "allele": list("GTTACAG"), "other_allele": list("ACAGTCT")})
