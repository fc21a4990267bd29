"""Finding the separator of very long lines."""

import pytest

import pgmkit as pk


@pytest.mark.parametrize("cell", ["'a", '"a, b" ', '"a"'])
def test_quotes_in_wide_rows_neither_mislead_nor_take_minutes(tmp_path, cell):
    names = [f"c{column}" for column in range(600)]
    (tmp_path / "wide.csv").write_text(";".join(names) + f"\n{';'.join([cell] * 600)}" * 30)
    assert list(pk.Dataset(tmp_path / "wide.csv").names) == names
