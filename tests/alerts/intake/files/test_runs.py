import csv
import io
import os
import tracemalloc
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alerts.intake.files import FileError, read_runs

HEADER = "workflow,run_id,status,ended_at,error,attempt\n"
ROW = "café,007,failed,2027-01-31T14:05:00Z,No rows,2\n"
CLEAN = HEADER + ROW
RUN = {
    "workflow": "café",
    "run_id": "007",
    "status": "failed",
    "ended_at": datetime(2027, 1, 31, 14, 5, tzinfo=UTC),
    "error": "No rows",
    "attempt": 2,
}
JSON = '{"Workflow": "café", "runId": "007", "status": "failed", "ended_at": 1801404300, "error": "No rows"'


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (CLEAN, 2),
        *((CLEAN.replace(",", separator), 2) for separator in (";", "\t", "|", ", ")),
        *((CLEAN.replace("\n", end), 2) for end in ("\r\n", "\r", ",\n")),
        ("sep=^\n" + CLEAN.replace(",", "^"), 3),
        ("Failed runs, January\n,,\n" + CLEAN, 4),
        ('"Nightly" runs\n# Exported: today\n' + CLEAN, 4),
        (f"```csv\n{CLEAN}```\n", 3),
        (f"{HEADER}\n  \n{ROW},,,,,\n\ufeff{HEADER}", 4),
        (" Workflow Name,Run ID ,STATUS,End Date,Error,Attempt\n" + ROW, 2),
        ("id," + HEADER + "99," + ROW, 2),
        (HEADER + "café,007,failed,1/31/2027 2:05 PM,No rows,2.0", 2),
        ("\n" + JSON + ', "attempt": 2, "url": null, "extra": [1]}\n', 2),
    ],
)
def test_the_same_run_is_read_however_the_file_is_laid_out(save, text, line):
    assert list(read_runs(save(text))) == [(line, RUN)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_accent_is_read_even_far_down_a_file(save, encoding):
    path = save(HEADER + f"a,1,failed,,{'x' * 1000},\n" * 600 + ROW, encoding)
    assert list(read_runs(path))[-1] == (602, RUN)


def test_a_utf_16_character_that_holds_a_newlines_byte_is_read(save):
    error = "x" * 140_000 + "\U0001f60a"
    [(_, run)] = read_runs(save(f"{HEADER}a,1,failed,,{error},\n", "utf-16"))
    assert run["error"] == error


def test_a_lone_unusual_character_is_not_taken_for_another_encoding(save):
    [(_, run)] = read_runs(save(HEADER + "a,1,failed,,\u221212.25,"))
    assert run["error"] == "\u221212.25"


def test_a_long_cell_of_many_lines_is_whole_and_later_lines_keep_their_numbers(save):
    error = 'say "no"; a,b\n# more\n\n' * 30_000 + "x" * 5_000_000
    first, second = read_runs(save(HEADER + 'a,1,failed,,"' + error.replace('"', '""') + '",\n' + ROW))
    assert (first[0], first[1]["error"] == error, second) == (2, True, (90_003, RUN))


def test_empty_fields_are_left_out_and_ignored_columns_are_named(save):
    remarks = []
    path = save(
        "workflow,run_id,status,eror,started_at,ended_at,url,source\na,1,running,x,NaT,#N/A,\\N,NULL\n"
    )
    [(_, run)] = read_runs(path, remark=remarks.append)
    assert run == {"workflow": "a", "run_id": "1", "status": "running"}
    assert remarks == [f"{path}: ignored columns: 'eror'"]


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        (CLEAN + "Total,7,,,,2\n", "line 3: left out the row of totals"),
        (CLEAN + "Grand total:,,1\n", "line 3: left out the row of totals"),
        (HEADER + ",-,,UTC,,count\n" + ROW, "line 2: left out the row of units"),
        (HEADER + "(name),,[text],dd/mm/yyyy\n" + ROW, "line 2: left out the row of units"),
    ],
)
def test_totals_and_units_are_left_out_with_a_remark(save, text, remark):
    path, remarks = save(text), []
    assert [run for _, run in read_runs(path, remark=remarks.append)] == [RUN]
    assert remarks == [f"{path}, {remark}"]


def test_a_workflow_called_total_is_a_workflow(save):
    assert len(list(read_runs(save(HEADER + "total,1,failed\ntotal,2,running_error\n")))) == 2


def test_json_numbers_stay_as_written(save):
    [(_, run)] = read_runs(save('{"workflow": "a", "run_id": 1.10, "status": "failed", "error": "\\ud800"}'))
    assert (run["run_id"], run["error"]) == ("1.10", "\ud800")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", ": the file is empty"),
        ("a,b\n1,2\n", ": the first 100 lines have no header with workflow, run_id, status"),
        ("Runs\nworkflow;status\n", ", line 2: the header has no column called run_id"),
        ("workflow,run_id,status,Status\n", ", line 1: status is named twice"),
        (HEADER + ",,,CET\n" + ROW, ", line 2: the times are said to be in CET"),
        (HEADER + "a,b,\n" + ROW, ", line 2: status is missing"),
        (CLEAN + "total,7,,2027-01-31 14:05\n", ", line 3: status is missing"),
        (CLEAN + "a,,failed\n", ", line 3: run_id is missing"),
        (CLEAN + "a,1,failed,soon\n", ", line 3: ended_at: 'soon' is not a date"),
        (CLEAN + "a,1,failed,,,1.5\n", ", line 3: attempt: '1.5' is not a whole number"),
        (CLEAN + "a,1,failed,,no, rows,1\n", ", line 3: 7 cells in a table of 6 columns"),
        (CLEAN + 'a,1,failed,,"open\n' + ROW, ", line 3: a quote is not closed"),
        (JSON + "}\n" + JSON, ", line 2: not a whole JSON object"),
        (JSON + "}\n[1]", ", line 2: expected a JSON object"),
        (JSON + ', "url": {}}', ", line 1: url: expected text or a number"),
        (f"[{JSON}}}]", ": this is one JSON list"),
        (b"PK\x03\x04\xff", ": this is a workbook"),
        pytest.param(
            (HEADER + ROW * 6000).encode() + ROW.encode("cp1252"), ", line 6002: the encoding", id="mixed"
        ),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(save, content, message):
    path = save(content)
    with pytest.raises(FileError) as caught:
        list(read_runs(path))
    assert str(caught.value).startswith(f"{path}{message}")


def test_a_missing_file_and_an_endless_line_are_errors(save, tmp_path, monkeypatch):
    with pytest.raises(FileError, match="No such file"):
        list(read_runs(tmp_path / "absent.csv"))
    monkeypatch.setattr("alerts.intake.files.source.LONGEST_LINE", 100)
    with pytest.raises(FileError, match="line 3: the line has over 100 characters"):
        list(read_runs(save(CLEAN + "x" * 200)))


def test_a_pipe_is_read_like_a_file():
    outlet, inlet = os.pipe()
    os.write(inlet, CLEAN.encode())
    os.close(inlet)
    assert list(read_runs(f"/dev/fd/{outlet}")) == [(2, RUN)]
    os.close(outlet)


def test_rows_are_streamed_with_progress(save):
    path, shares = save(HEADER + ROW.replace("No rows", "x" * 1000) * 10_000), []
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_runs(path, progress=shares.append)) == 10_000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 3
    finally:
        tracemalloc.stop()
    assert 0 < shares[0] < shares[1] < shares[-1] == 1


@given(
    errors=st.lists(st.text('ab é,;|\t"\n\r#\x00').map(lambda text: f"<{text}>"), min_size=1, max_size=5),
    separator=st.sampled_from(",;|\t"),
    encoding=st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)
def test_whatever_a_csv_writer_wrote_is_read_back(tmp_path_factory, errors, separator, encoding):
    text = io.StringIO()
    rows = [["workflow", "run_id", "status", "error"], *(["a", "1", "failed", error] for error in errors)]
    csv.writer(text, delimiter=separator).writerows(rows)
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    assert [run["error"] for _, run in read_runs(path)] == errors
