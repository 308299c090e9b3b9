from datetime import UTC, datetime

import pytest

from alerts.intake.files import FileError, read_series

POINTS = [(datetime(2027, 1, 2, 14, 5, tzinfo=UTC), 45000.5), (datetime(2027, 1, 13, 0, 0, tzinfo=UTC), 7)]
ROWS = "2027-01-02 14:05:00,45000.5\n2027-01-13 00:00:00,7\n"


@pytest.mark.parametrize(
    "text",
    [
        "timestamp,value\n" + ROWS,
        ROWS,
        "when,rows loaded\n" + ROWS,
        "Throughput\nExported,2027-02-01\nRows,2\n\ntimestamp,value\n,rows/s\n" + ROWS,
        "timestamp,value\n" + ROWS + "Total,45007.5\n",
        "sep=;\nZeit;Wert\n02.01.2027 14:05;45.000,5\n13.01.2027 00:00;7\n",
        "02/01/2027 14:05;45000,5\n13/01/2027;7\n",
        '"Jan 2, 2027 2:05 PM","45,000.5"\n"Jan 13, 2027 12:00 AM",7\n',
        "1798898700\t45000.5\n1799798400\t7\n",
        "45000.5|1798898700000\n7|1799798400000\n",
        "value,timestamp\n45000.5,46389.586806\n7,46400\n",
        ",time,rows\n0,2027-01-02 14:05,45000.5\n1,2027-01-13,7\n",
        "Date,Time,Count\n1/2/2027,2:05 PM,45000.5\n1/13/2027,12:00 AM,7\n",
        "timestamp,cpu,Value,Remarks\n2027-01-02 14:05,1,45000.5,marked\n2027-01-13,2,7,\n",
    ],
)
def test_the_same_points_are_read_however_the_file_is_laid_out(save, text):
    assert [point[1:] for point in read_series(save(text))] == POINTS


def test_rows_without_a_value_are_left_out_and_counted(save):
    remarks = []
    path = save("timestamp,value\n2027-01-01,NaN\n2027-01-01,\n" + ROWS)
    assert [line for line, _, _ in read_series(path, remark=remarks.append)] == [4, 5]
    assert remarks == [f"{path}: rows left out for want of a value: 2, the first on line 2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,v\n2027-01-01,#DIV/0!\n" + ROWS, "line 2: '#DIV/0!' is not a number"),
        ("2027-02-30,1\n" + ROWS, "line 1: '2027-02-30' is not a date"),
        ("timestamp,value\nnoon,1\n", "line 2: 'noon' is not a date"),
        ("t,v\n" + ROWS + "2027-01-14,12,5\n", "line 4: 3 cells in a table of 2 columns"),
        ("timestamp,value\n2027-01-14,12,5\n", "line 2: 3 cells in a table of 2 columns"),
        ("2027-01-14,12,5\n", "line 1: several columns hold numbers"),
        ("t,v\n01/02/2027,1\n01/03/2027,2\n", "line 2: '01/02/2027' may have the day or the month first"),
        ("t;v\n2027-01-01;1,234\n", "line 2: the ',' in '1,234' may mark decimals or thousands"),
        ("value,timestamp\n45000,7\n", "line 2: no cell beside the value is a date"),
        ("1.8E9,45000\n", "no row in the first 100 lines has a time and a number"),
    ],
)
def test_a_bad_or_ambiguous_row_is_named_and_never_skipped(save, text, message):
    with pytest.raises(FileError, match=message):
        list(read_series(save(text)))
