import pandas as pd
import pyreadstat
import pytest

from longmark.errors import InputError
from longmark.readers import read_cohort

DAYS = pd.to_datetime(["2020-01-01", "2021-01-01"]).date
VISITS = pd.DataFrame({"ID": "007", "DATE": DAYS, "DX": ["CN", "AD"], "SEX": "F", "X": [1.5, None], "Y": [2, 3]})


@pytest.fixture(params=["sas7bdat", "por"])
def path(request, fixtures, write, tmp_path):
    if request.param == "sas7bdat":
        # The same visits, written by ReadStat's command line: pyreadstat cannot write this format.
        return write((fixtures / "sas/visits.sas7bdat").read_bytes(), "visits.sas7bdat")
    pyreadstat.write_por(VISITS, tmp_path / "visits.por")
    return tmp_path / "visits.por"


def test_ids_dates_and_missing_values(path, view):
    cohort = view(read_cohort(path))
    assert cohort.history("007") == [(0, "CN"), (12, "AD")]
    assert [cohort.of("007", name) for name in cohort.features] == [[1.5, None], [2, 3]]
    assert cohort.subjects["sex"].tolist() == [0]


def test_a_file_that_is_cut_short_is_refused(path):
    path.write_bytes(path.read_bytes()[:-90])
    with pytest.raises(InputError, match=f"cannot be read as a {path.suffix} file"):
        read_cohort(path)
