import subprocess
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from alerts.detection.expectations.models import Terms
from alerts.detection.expectations.schedules import read_schedule
from config.client.crontab.names import Identity, name_of, reported_as
from config.client.crontab.times import NoScheduleError, read_times
from config.client.failure import CommandFailedError
from config.client.import_crontab import USUAL_GRACE_MINUTES, main
from tests.support.instance import Instance

CRONTAB = r"""
# 0 1 * * * old.sh --password hunter2
MAILTO = ops@example.com
PGPASSWORD=hunter2
PING="https://tocsin.example.com/ping/tocsin_hunter2"
TZ=Asia/Tokyo
*/15 * * * *	cd /srv/shop && ./venv/bin/python manage.py send_mail >> /var/log/mail-$(date +\%F).log 2>&1
CRON_TZ=Europe/Rome
0 6 * * Mon-Fri /opt/bank_file.sh hunter2
0 18 * * Mon-Fri /opt/bank_file.sh hunter2
30 9 * * saturday /opt/bank_file.sh hunter2
@daily backup.sh; curl -fsS $PING/nightly-backup/$?
@weekly backup.sh; curl -fsS $PING/nightly-backup/$?
@reboot warm_cache
0 0 31 2 * switched_off
CRON_TZ=""
-10~40 3 * * * tocsin run --source cron load -- psql%hunter2; tocsin run hunter2 -- x
"""


@pytest.fixture
def imported(tmp_path, capsys):
    def run(text, *options, name="crontab"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())
        assert main([str(path), "--timezone", "America/Denver", *options]) == 0
        printed = capsys.readouterr()
        assert "hunter2" not in printed.out + printed.err
        return YAML(typ="safe").load(printed.out)["workflows"], printed.err

    return run


@pytest.mark.parametrize("text", [CRONTAB, "\ufeff" + CRONTAB.replace("\n", "\r\n")], ids=["unix", "windows"])
def test_a_crontab_becomes_workflows_with_schedules(imported, text):
    workflows, notes = imported(text)
    assert [tuple(workflow.values()) for workflow in workflows] == [
        ("manage_send_mail", "*/15 * * * *", "America/Denver"),
        ("bank_file", "0 6,18 * * mon-fri", "Europe/Rome"),
        ("bank_file_2", "30 9 * * sat", "Europe/Rome"),
        ("nightly-backup", "0 0 * * *", "Europe/Rome"),
        ("load", "cron", "10 3 * * *", "America/Denver", "45m"),
    ]
    assert [note.split()[1] for note in notes.splitlines() if "left out" in note] == ["13", "14", "15"]
    assert Terms().grace == timedelta(minutes=USUAL_GRACE_MINUTES)


@pytest.mark.one_database
def test_it_needs_no_database_and_apply_takes_what_it_prints(tmp_path):
    with Instance(tmp_path) as instance:
        command = [*instance.tocsin, "import_crontab", "-"]
        options = {"env": instance.environment, "cwd": tmp_path, "capture_output": True, "text": True}
        printed = subprocess.run(command, input=CRONTAB, check=True, **options).stdout
        assert not list(tmp_path.iterdir())
        assert "nightly-backup" in instance.migrated().apply(printed)


def test_a_system_crontab_has_a_user_before_the_command(imported):
    def names(*arguments, **where):
        return [workflow["name"] for workflow in imported(*arguments, **where)[0]]

    debian = "25 6 * * * root test -x /usr/sbin/anacron || { cd / && run-parts --report /etc/cron.daily; }"
    assert names(f"{debian}\n@daily etl load.sh") == ["run_parts_cron_daily", "load"]
    assert (
        names("@daily etl load.sh", name="cron.d/etl") == names("@daily etl load.sh", "--system") == ["load"]
    )
    assert names("@daily backup hunter2") == ["backup"]
    assert names("@daily root hunter2", "--no-system") == ["root"]
    assert names("# nothing") == []


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("PGPASSWORD=hunter2 /usr/bin/pg_dump shop | gzip > /b/shop.gz", "pg_dump"),
        ("PW=$(pass show hunter2) nice -n 19 ionice -c3 /usr/local/bin/Sync-Files", "sync_files"),
        ("flock -w 10 /tmp/a.lock timeout 2h python3 -u /srv/etl/load.py --key hunter2", "load"),
        ("flock -n /tmp/a.lock -c 'cd /srv; make report'", "make_report"),
        (". ~/.profile; /bin/bash -lc 'cd x && uv run dbt build'", "dbt_build"),
        ("sudo -u postgres vacuumdb --all", "vacuumdb"),
        ("sudo -E tool hunter2", "sudo"),
        ("python -m shop.jobs hunter2", "shop_jobs"),
        ("python -c 'login(\"hunter2\")'", "python"),
        ("echo ';' hunter2 | mail ops", "mail"),
        ("[ -x /opt/a ] && /opt/a <<< hunter2", "a"),
        ("sshpass -p hunter2 scp a b", "sshpass"),
        ("curl https://hc-ping.com/5f1c0e0a-hunter2", "curl"),
        ("echo 'unclosed; hunter2", "job"),
        ("true # hunter2; hunter2", "job"),
    ],
)
def test_a_job_is_named_after_its_program_and_never_an_argument(command, name):
    assert (name_of(command), reported_as(command, {})) == (name, None)


@pytest.mark.parametrize(
    ("command", "identity"),
    [
        (
            "~/bin/tocsin run --tag a --environment=ci 'Load orders' -- x --source y",
            ("Load orders", "", "ci"),
        ),
        ("a && curl https://hc-ping.com/0123456789abcdefghijkl/db-backup?create=1", ("db-backup",)),
        ('a; curl "$TOCSIN_URL/ping/${TOKEN}/caf%C3%A9/$??source=cron"', ("café", "cron")),
        ("curl https://hc.example.com/ping/123e4567-e89b-12d3-a456-426614174000/start", None),
        ("curl https://example.com/ping/ana/hunter2", None),
        ("tocsin run job_$HOSTNAME -- a", None),
    ],
)
def test_a_job_that_reports_keeps_its_name(command, identity):
    assert reported_as(command, {}) == (identity and Identity(*identity))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--password hunter2", "expected five time fields"),
        ("0 2 * * hunter2 x", "the day of the week must be from 0 to 7"),
        ("0 24 * * * x", "the hour must be from 0 to 23"),
        ("*/0 2 * * * x", "the minute is no number"),
        ("0 0 2 * * * x", "there are more than five"),
        ("@nightly x", "the name after @ is none of"),
        ("0 2 * * * x", "the CRON_TZ above it is no time zone"),
    ],
)
def test_a_broken_line_is_named_and_not_quoted(imported, line, cause):
    with pytest.raises(CommandFailedError, match=f"crontab, line 2: {cause}") as refusal:
        imported(f"CRON_TZ=hunter2\n{line}")
    assert "hunter2" not in str(refusal.value)


def _field(*values):
    value = st.sampled_from(values)
    term = st.tuples(
        st.just("*") | value | st.builds("{}-{}".format, value, value), st.sampled_from(["", "", "/2", "/40"])
    )
    return st.lists(term.map("".join), min_size=1, max_size=2).map(",".join)


FIELDS = [
    _field("0", "07", "59"),
    _field("0", "23"),
    _field("1", "30", "31"),
    _field("2", "FEB", "april", "12"),
    _field("0", "5", "7", "sun", "Mon"),
]


@settings(max_examples=120)
@given(st.tuples(*FIELDS), st.data())
def test_every_schedule_is_valid_and_two_joined_are_due_when_either_is(words, data):
    place = data.draw(st.integers(0, 4))
    other_words = [*words[:place], data.draw(FIELDS[place]), *words[place + 1 :]]
    with suppress(NoScheduleError):
        one, other = read_times(list(words)), read_times(other_words)
        schedules = [read_schedule(str(times)) for times in (one, other)]
        if joined := one.joined(other):
            moment = datetime(2027, 1, 1, tzinfo=UTC) + timedelta(hours=data.draw(st.integers(0, 9_000)))
            assert read_schedule(str(joined)).after(moment) == min(each.after(moment) for each in schedules)
