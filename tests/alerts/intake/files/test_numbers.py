import pytest

from alerts.intake.files.numbers import Numbers
from alerts.intake.files.rows import name_key


def read(cells, separator=";", mark=None):
    return list(map(Numbers(mark, separator, lambda: cells).read, cells))


@pytest.mark.parametrize(
    "cell",
    [
        *("-1234.5", "-1234,5", "-1,234.5", "-1.234,5", "-1\xa0234,5", "-1'234.5"),
        *("\u22121234.5", "(1,234.50)", "1234.5-", "-1.2345E+3", "-1,2345e3"),
    ],
)
def test_each_spelling_is_the_same_number(cell):
    assert read([cell]) == [-1234.5]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["1,234", "0,123"], 1.234),
        (["1,234", "12.5"], 1234),
        (["1.234", "12,5"], 1234),
        (["1,234", "12,34,567"], 1234),
        (["1.200", "950"], 1200),
    ],
)
def test_any_row_settles_the_decimal_mark_for_the_whole_column(cells, first):
    assert read(cells)[0] == first


def test_an_unsettled_mark_is_refused_unless_it_is_given_or_the_file_is_plain_csv():
    with pytest.raises(ValueError, match="give --decimal-mark"):
        read(["1.234", "5"])
    assert read(["1.234"], mark=",") == [1234]
    assert read(["1.200", "950"], separator=",") == [1.2, 950]


@pytest.mark.parametrize("cells", [["inf"], ["1e999"], ["1_000"], ["1,2,3"], ["12 5"], ["12,5", "12.5"]])
def test_what_is_no_number_is_refused(cells):
    with pytest.raises(ValueError, match=r"not a number|too large"):
        read(cells)


def test_a_cell_of_combining_marks_takes_no_time():
    """Normalising it whole would run into the suite's timeout."""
    cell = "a" + "\u0301\u0316" * 1_000_000
    assert name_key(cell) == "á"
    with pytest.raises(ValueError, match="is not a number"):
        read([cell])
