"""The main job through real processes: scripts crash, and one check tells each channel once."""

import sys
from concurrent.futures import ThreadPoolExecutor

import psycopg

from tests.support.factories import heard, run
from tests.support.programs import wait_until
from tests.support.receivers import Answer

SUBJECT = "Job Failure Alert - 2 Failed Jobs"
CRASHES = {
    "load_orders": ("{}['id']", "KeyError: 'id'"),
    "payroll": ("1/0", "ZeroDivisionError: division by zero"),
}


def set_up(instance, receiver):
    instance.apply(f"""
users: [{{email: ana@example.com, role: operator}}]
channels:
  - {{name: mail, type: email}}
  - {{name: hook, type: webhook, url: "{receiver.url("hook")}"}}
workflows:
  - name: load_orders
    alerts: &both [channel: hook, {{channel: mail, recipients: [ana@example.com]}}]
  - {{name: payroll, alerts: *both}}
""")
    instance.sign_in()


def crash_two_scripts(instance):
    for workflow, (code, error) in CRASHES.items():
        result = instance.command("run", workflow, "--", sys.executable, "-c", code, check=False)
        assert (result.returncode, result.stderr.splitlines()[-1]) == (1, error)


def assert_each_channel_heard_once(instance, receiver, mail_server):
    [request], [mail] = receiver.requests, mail_server.messages
    assert request.json["data"]["subject"] == mail["Subject"] == SUBJECT
    assert request.json["data"]["url"].startswith(instance.url)
    for alert, (_, error) in zip(request.json["data"]["alerts"], CRASHES.values(), strict=True):
        assert error in alert["run"]["error"]
        assert error in mail.get_body(["plain"]).get_content()
    log = instance.api("log", workflow="payroll")["items"]
    assert sorted((row["status"], row["channel"]) for row in log) == [("sent", "hook"), ("sent", "mail")]


def test_embedded(embedded, http_receiver, mail_server):
    set_up(embedded, http_receiver)
    embedded.serve()
    crash_two_scripts(embedded)
    assert "2 sent" in embedded.command("check_failures").stdout
    assert "nothing to send" in embedded.command("check_failures").stdout
    assert_each_channel_heard_once(embedded, http_receiver, mail_server)
    web = embedded.processes["web"]
    web.terminate()
    assert web.wait() == 0
    assert "Traceback" not in embedded.output()


def test_two_schedulers_and_two_workers_fire_the_check_by_themselves(production, http_receiver, mail_server):
    set_up(production.migrated(), http_receiver)
    for number in range(2):
        production.start_worker(f"worker{number}")
    production.serve()
    crash_two_scripts(production)
    with psycopg.connect(production.environment["DATABASE_URL"], autocommit=True) as database:
        database.execute("UPDATE django_celery_beat_intervalschedule SET every = 1, period = 'seconds'")
        for number in range(2):
            production.start_beat(f"beat{number}")
        checks = "SELECT count(*) FROM routing_check WHERE started_by = 'the schedule'"
        wait_until(lambda: database.execute(checks).fetchone()[0] >= 6, "six checks")
    wait_until(lambda: len(production.api("log")["items"]) >= 2, "the log")
    assert_each_channel_heard_once(production, http_receiver, mail_server)

    # And checks that start together, from the API and the command line.
    for name in ("beat0", "beat1"):
        production.kill(name)
    production.api("runs", [run(run_id=str(number)) for number in range(500)])
    with ThreadPoolExecutor() as pool:
        starts = [pool.submit(production.api, "checks", {}) for _ in range(4)]
        starts += [pool.submit(production.command, "check_failures") for _ in range(2)]
    assert all(start.result() for start in starts)
    assert sorted(map(len, heard(http_receiver))) == [2, 500]
    assert len(mail_server.messages) == 2


def test_a_message_in_flight_when_the_server_is_killed_is_sent_after_the_restart(embedded, http_receiver):
    set_up(embedded.migrated(), http_receiver)
    http_receiver.answer("hook", Answer(hang=True), Answer())
    embedded.serve()
    embedded.api("runs", run())
    embedded.api("checks", {})
    wait_until(lambda: http_receiver.requests, "the first attempt")
    embedded.kill("web")
    embedded.serve()

    def sent():
        return [row for row in embedded.api("log", status="sent")["items"] if row["channel"] == "hook"]

    [row] = wait_until(sent, "the second attempt")
    assert row["possibly_repeated"]
    assert [request.headers["webhook-id"] for request in http_receiver.requests] == [row["message_id"]] * 2
