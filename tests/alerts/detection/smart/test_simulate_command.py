import json

import pytest
from django.core.management import CommandError, call_command

from alerts.detection.smart.configure import save_settings
from alerts.detection.smart.policy import GLOBAL, Choices

pytestmark = pytest.mark.django_db


def series(tmp_path, values, name="series.csv", header="timestamp,value", separator=","):
    path = tmp_path / name
    rows = [f"2027-01-{1 + n // 24:02} {n % 24:02}:00:00{separator}{value}" for n, value in enumerate(values)]
    path.write_text("\n".join([header, *rows]))
    return str(path)


def test_json_has_a_line_for_each_alert_and_gaps_are_no_stalls(tmp_path, capsys):
    path = series(tmp_path, [1000] * 30 + [100])
    call_command("simulate", path, "--json")
    [alert] = map(json.loads, capsys.readouterr().out.splitlines())
    assert alert.pop("message").startswith("Throughput fell to 100 rows")
    assert alert == {
        "file": path,
        "time": "2027-01-02T06:00:00+00:00",
        "type": "THROUGHPUT_ANOMALY_DETECTED",
        "severity": "warning",
    }


def test_the_global_settings_apply_and_remarks_go_to_stderr(tmp_path, capsys):
    strict = {"sensitivity": "high", "throughput_sigma": 2, "throughput_min_batches": 3}
    save_settings({GLOBAL: Choices(strict)})
    path = series(tmp_path, [100, 101, "n/a", -1, 99, 125], header="Zeit;Zeilen", separator=";")
    call_command("simulate", path)
    out, err = capsys.readouterr()
    assert out.startswith(f"{path}: 1 alert in 4 rows\n  2027-01-01 05:00:00 UTC  warning")
    assert "for want of a value" in err
    assert "negative or absurd count: 1, the first on line 5" in err


def test_a_bad_file_is_named_after_the_good_ones_are_replayed(tmp_path, capsys):
    bad, good = series(tmp_path, [1, "two"], "bad.csv"), series(tmp_path, [1, 2])
    with pytest.raises(CommandError, match=r"bad.csv, line 3: (.|\n)*absent.csv"):
        call_command("simulate", bad, str(tmp_path / "absent.csv"), good)
    assert capsys.readouterr().out == f"{good}: 0 alerts in 2 rows\n"
