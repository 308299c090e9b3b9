from pathlib import Path

import pytest

from alerts.common.signature import error_signature
from alerts.facts.workflows.reports import StepReport
from alerts.facts.workflows.steps import error_of
from alerts.intake.dbt.messages import tidy_message
from channels.text import cut_error, headline
from config.client.output import last_lines


def shapes():
    for path in sorted(Path(__file__).with_name("errors").glob("*.txt")):
        for block in path.read_text().split("\n=== ")[1:]:
            name, expected, error = block.split("\n", 2)
            yield pytest.param(error, expected.removeprefix(">>> "), id=name)


every_shape = pytest.mark.parametrize(("error", "expected"), list(shapes()))


@every_shape
def test_the_headline_is_the_error(error, expected):
    assert headline(error) == expected
    assert headline(expected) == expected


@every_shape
def test_a_failed_step_gives_its_run_the_same_headline(error, expected):
    run_error = error_of([StepReport(name="load", status="failed", error=error)])
    assert headline(run_error) == f"load: {expected}"


@every_shape
def test_it_survives_being_cut_from_a_long_log(error, expected):
    before = "" if expected in ("3 files are late", "Task load failed") else "read a part\n" * 500
    log = before + error + "uploaded a part\n" * 500
    assert headline(cut_error(log, 1000)) == expected
    if before:
        assert headline(last_lines(log.encode())) == expected


def test_a_new_cause_behind_one_preamble_has_a_new_signature():
    preamble = (
        "Database Error in model orders (models/orders.sql)\n  002003 (42S02): SQL compilation error:\n  "
    )
    causes = ["Object 'A' does not exist or not authorized.", "Schema 'B' does not exist or not authorized."]
    steps = [
        StepReport(name="model orders", status="failed", error=tidy_message(preamble + c)) for c in causes
    ]
    assert len({error_signature(error_of([step])) for step in steps}) == 2


@pytest.mark.parametrize(
    "piece", ["a.", "A", "a::", " ", "\n", "x-1 ", "a:1:in `(", "Database Error in ", "| ", "Error:\n"]
)
def test_no_repetition_makes_it_slow(piece):
    """A pattern that is quadratic on one of these runs into the suite's timeout."""
    assert headline(f"start\nx{piece * (300_000 // len(piece))}\nKeyError: 'id'") == "KeyError: 'id'"
