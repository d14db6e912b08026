import errno
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openpyxl
import pandas as pd
import pytest

from longmark.errors import InputError
from longmark.files import atomic, exclusive, write_table


@pytest.mark.parametrize(("suffix", "delimiter"), [(".csv", ","), (".tsv", "\t")])
@pytest.mark.parametrize("odd", ["plain", "a,b", 'say "so"', "two\nlines", "a\tb", "=1+1"])
def test_a_table_reads_back_with_its_text_as_text(tmp_path, suffix, delimiter, odd):
    table = pd.DataFrame({odd: [odd, None, "-1"], "value": [1 / 3, np.nan, -1e-30]})
    write_table(table, tmp_path / f"table{suffix}")
    safe = "'=1+1" if odd == "=1+1" else odd
    again = pd.read_csv(tmp_path / f"table{suffix}", sep=delimiter)
    assert again[safe].fillna("").tolist() == [safe, "", "-1"]
    np.testing.assert_allclose(again["value"], table["value"], rtol=1e-14)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "kept").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "kept") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_excel_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    texts = ["=1+1", "007", "#N/A", "{=A1}", "<r>é</r>", "bell\a", "_x0007_", "1-Mar"]
    values = [1 / 3, np.nan, -1e-30, np.inf, 1, 2, 3, 4]
    table = pd.DataFrame({"=id": texts, "value": values, "count": pd.array([None, *range(7)], "Int64")})
    write_table(table.assign(day=pd.Timestamp("2020-02-03"), flag=True), tmp_path / "t.xlsx")
    again = pd.read_excel(tmp_path / "t.xlsx", engine="calamine", dtype=object, na_filter=False)
    assert again["=id"].tolist() == texts
    assert again["value"].tolist() == [1 / 3, "", -1e-30, "inf", 1, 2, 3, 4]
    assert again.iloc[1, 2:].tolist() == [0, pd.Timestamp("2020-02-03"), True]
    assert {cell.data_type for cell in openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]} == {"s"}


def test_a_table_too_large_for_excel_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot hold 1 rows of 20,000 columns"):
        write_table(pd.DataFrame(np.zeros((1, 20_000))), tmp_path / "t.xlsx")


def test_errors_name_the_users_file(tmp_path):
    with (
        pytest.raises(OSError, match=r"No space left on device: '.*[/\\]t\.csv'"),
        atomic(tmp_path / "t.csv") as scratch,
    ):
        raise OSError(errno.ENOSPC, f"Cannot write {scratch}")
    (tmp_path / "folder").mkdir()
    with pytest.raises(OSError, match="folder") as caught:
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "folder")
    assert "longmark-" not in str(caught.value)


def test_a_killed_writer_frees_its_folder_and_its_scratch_file_is_swept(tmp_path):
    code = """if True:
        import sys
        from longmark.files import atomic, exclusive
        with exclusive(sys.argv[1]), atomic(sys.argv[1] + "/half.csv") as scratch:
            print(scratch.write_text("half"), flush=True)
            input()
    """
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], stdin=-1, stdout=-1) as writer:
        writer.stdout.readline()
        with pytest.raises(InputError, match="Another study is being written"), exclusive(tmp_path):
            pass
        writer.kill()
    with exclusive(tmp_path):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "other.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["other.csv"]


def test_a_live_writers_scratch_file_is_not_swept(tmp_path):
    (tmp_path / "sub").mkdir()
    with atomic(tmp_path / "first") as scratch:
        scratch.write_text("whole")
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "sub/../second")
    assert (tmp_path / "first").read_text() == "whole"


def test_threads_that_write_one_file_take_turns(tmp_path):
    def add_one(_):
        with atomic(tmp_path / "count") as scratch:
            scratch.write_text(str(int((tmp_path / "count").read_text()) + 1))

    (tmp_path / "count").write_text("0")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(200)))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["200"]


def test_empty_parts_of_a_table_write_nothing(tmp_path):
    table = pd.DataFrame({"name": pd.array(["a", "b"], "string[pyarrow]"), "value": [1, 2]})
    write_table(pd.concat([table[:0], table]), tmp_path / "joined.csv")
    write_table(table[:0], tmp_path / "empty.csv")
    assert (tmp_path / "joined.csv").read_bytes() == b"name,value\na,1\nb,2\n"
    assert (tmp_path / "empty.csv").read_bytes() == b"name,value\n"
