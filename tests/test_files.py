import numpy as np
import pandas as pd
import pytest

from longmark.files import atomic, write_table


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
