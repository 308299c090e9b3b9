"""The limits in docs/limits.md that no test of their own part tries: reached, then passed by one."""

import json
import resource
import signal
from contextlib import contextmanager

import psutil
import pytest
from django.utils import timezone

from tests.support.configuration import tocsin  # noqa: F401
from tests.support.factories import Api, make_user, report, run
from tests.support.programs import ROOT

pytestmark = pytest.mark.django_db
MEMORY_CAP = 2**30  # bytes of address space, beyond what the process has
PROCESSOR_CAP = 20  # seconds; many times what any case needs, so it stops only a runaway
STATED = (ROOT / "docs/limits.md").read_text()


@contextmanager
def capped():
    def stop(*_):
        pytest.fail(f"This took over {PROCESSOR_CAP} s of processor time")

    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + MEMORY_CAP, before[1]))
    handler = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, PROCESSOR_CAP)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        resource.setrlimit(resource.RLIMIT_AS, before)


def names(count):
    return [f"n{number}" for number in range(count)]


def rule(**keys):
    return {"name": "r", "sources": ["table"], "destinations": [{"internal": "owners"}], **keys}


def padded(body, megabytes):
    """Exactly 20 MB, or one byte more."""
    return json.dumps(body).ljust(20 * 2**20 + megabytes - 20)


def metrics(count):
    return {"type": "table_metrics", "table": "t", "metrics": dict.fromkeys(names(count), 1)}


def notification(count, **fields):
    return {
        "alerts": [{"status": "firing", "labels": {}, "startsAt": "2027-01-01T00:00:00Z", **fields}] * count
    }


def padded_with_values(body, count):
    """Commas, brackets and quotes within a string are no values."""
    return body | {"ignored": ['\\",[{\\', *[0] * (count - len(body) - 3)]}


API = {
    "body of a report": ("runs", 20, lambda n: padded(run(), n)),
    "body of a rule": ("rules", 20, lambda n: padded(rule(), n)),
    "items": ("metrics", 5_000, lambda n: [{"pipeline": "p", "entity": "e", "rows": 1}] * n),
    "name": ("runs", 500, lambda n: run("é" * n)),
    "source": ("runs", 100, lambda n: run(source="é" * n)),
    "run id": ("runs", 250, lambda n: run(run_id="é" * n)),
    "domain": ("runs", 200, lambda n: run(domain="é" * n)),
    "attempt": ("runs", 1_000_000, lambda n: run(attempt=n)),
    "year": ("runs", 2200, lambda n: run(started_at=f"{n}-06-01T00:00:00Z")),
    "steps": ("runs", 100_000, lambda n: run(status="ok", steps=[{"name": "s", "status": "ok"}] * n)),
    "owners": ("runs", 500, lambda n: run(owners=names(n))),
    "tags": ("runs", 500, lambda n: run(tags=names(n))),
    "upstream": ("runs", 20_000, lambda n: run(upstream=names(n))),
    "columns": (
        "events",
        20_000,
        lambda n: {"type": "schema", "table": "t", "columns": [{"name": c} for c in names(n)]},
    ),
    "metrics": ("events", 20_000, metrics),
    "labels": ("alertmanager", 500, lambda n: notification(1, labels=dict.fromkeys(names(n), "v"))),
    "alerts": ("alertmanager", 5_000, notification),
    "values of a report": ("runs", 2_000_000, lambda n: padded_with_values(run(), n)),
    "values of a note": ("alerts/acknowledge", 50_000, lambda n: padded_with_values({"ids": []}, n - 1)),
    "entries": ("lineage", 200_000, lambda n: {"inputs": [7] * n}),
    "note": ("alerts/acknowledge", 2_000, lambda n: {"ids": [], "note": "é" * n}),
    "rule name": ("rules", 100, lambda n: rule(name="é" * n)),
    "rule description": ("rules", 2_000, lambda n: rule(description="é" * n)),
    "filters": ("rules", 100, lambda n: rule(filters=[{"tag": [name]} for name in names(n)])),
    "filter values": ("rules", 5_000, lambda n: rule(filters=[{"name": names(n)}])),
    "downstream": ("rules", 1_000, lambda n: rule(destinations=[{"internal": "owners", "downstream": n}])),
    "connect timeout": ("rules", 30, lambda n: rule(connect_timeout=n)),
    "read timeout": ("rules", 60, lambda n: rule(read_timeout=n)),
    "subject": ("rules", 1_000, lambda n: rule(template={"subject": "é" * n})),
    "team name": ("teams", 100, lambda n: {"name": "é" * n}),
}


def assert_names(limit, refusal):
    assert f"{limit:,}" in STATED or str(limit) in STATED
    assert str(limit) in refusal.replace(",", ""), refusal[:500]


@pytest.mark.parametrize("what", API)
def test_the_api_takes_each_limit_and_names_it_when_passed(what):
    route, limit, make = API[what]
    api = Api()
    with capped():
        over, under = api.post(route, make(limit + 1)), api.post(route, make(limit))
    assert under.status_code < 300, under.text[:500]
    assert over.status_code in (413, 422)
    assert_names(limit, over.text)


def test_a_page_of_a_list_and_a_bulk_acknowledgement_hold_5000():
    api = Api()
    report(run())
    ids = [api.get("alerts", limit=5_000).json()["items"][0]["id"]]
    assert api.post("alerts/acknowledge", {"ids": ids * 5_000}).status_code == 200
    assert_names(5_000, api.post("alerts/acknowledge", {"ids": ids * 5_001}).text)
    assert_names(5_000, api.get("alerts", limit=5_001).text)


def policy(**keys):
    return {"escalation_policies": [{"name": "p", "remind_every": "1h", **keys}]}


def workflow(**keys):
    return {"workflows": [{"name": "w", **keys}]}


def mute(**keys):
    return {"mutes": [{"name": "m", "reason": "r", "tags": ["t"], "end": "2199-01-01T00:00:00Z", **keys}]}


def rotation(**keys):
    in_turn = {"people": ["a@example.com"], "start": "2027-01-04 09:00"}
    return {"users": [{"email": "a@example.com"}], "rotations": [{"name": "r", **in_turn, **keys}]}


def overrides(count):
    days = (f"{2030 + n // 28}-01-{1 + n % 28:02}" for n in range(count))
    return [{"person": "a@example.com", "start": f"{day} 09:00", "end": f"{day} 10:00"} for day in days]


def calendar(count):
    """Of hourly events, in two series from today."""
    today = f"{timezone.now():%Y%m%d}T000000Z"
    event = f"BEGIN:VEVENT\nUID:%d\nDTSTART:{today}\nRRULE:FREQ=HOURLY;COUNT=%d\nEND:VEVENT\n"
    return f"BEGIN:VCALENDAR\n{event % (1, 2_500)}{event % (2, count - 2_500)}END:VCALENDAR\n"


FILE = {
    "layers": (20, lambda n: rotation(layers=[{"people": ["a@example.com"]}] * (n - 1))),
    "people in turn": (200, lambda n: rotation(people=["a@example.com"] * n)),
    "overrides": (2_000, lambda n: rotation(overrides=overrides(n))),
    "events of a calendar": (5_000, lambda n: rotation(ical=calendar(n))),
    "escalation steps": (
        10,
        lambda n: policy(steps=[{"after": f"{h + 1}h", "roles": ["admins"]} for h in range(n)]),
    ),
    "reminders": (100, lambda n: policy(reminders=n)),
    "delay": (30, lambda n: policy(remind_every=f"{n}d")),
    "failures before an alert": (1_000, lambda n: workflow(alert_after_failures=n)),
    "duration": (366, lambda n: workflow(longest_duration=f"{n}d")),
    "schedule": (200, lambda n: workflow(schedule="0" * (n % 2) + "0," * ((n - 10) // 2) + "10 2 * * *")),
    "monitored entities": (10_000, lambda n: {"smart_alerts": {"monitored_entities": names(n)}}),
    "holidays": (500, lambda n: workflow(holidays=[f"{2027 + year}-01-01" for year in range(n)])),
    "mute name": (100, lambda n: mute(name="x" * n)),
    "mute reason": (500, lambda n: mute(reason="x" * n)),
    "template name": (100, lambda n: {"templates": [{"name": "x" * n, "body": "b"}]}),
}


@pytest.mark.parametrize("what", FILE)
def test_the_file_takes_each_limit_and_names_it_when_passed(what, tocsin):  # noqa: F811
    limit, make = FILE[what]
    with capped():
        assert_names(limit, " ".join(tocsin.refusal(json.dumps(make(limit + 1)))))
        tocsin.apply(json.dumps(make(limit)))


def test_a_person_has_20_windows_of_quiet_hours(client):
    client.force_login(make_user())
    window = {"start": "22:00", "end": "07:00", "timezone": "UTC"}
    assert {client.post("/profile/quiet-hours/", window).status_code for _ in range(20)} == {302}
    assert "20 windows at most" in client.post("/profile/quiet-hours/", window).text


@pytest.mark.parametrize(
    ("limit", "make"),
    [(20_000, lambda n: "&".join(["a=1"] * n)), (3, lambda n: "a=".ljust(3 * 2**20 + n - 3, "1"))],
    ids=["fields", "size"],
)
def test_a_form_takes_each_limit_and_names_it_when_passed(client, limit, make):
    client.force_login(make_user())
    with capped():
        under, over = (
            client.post("/profile/quiet-hours/", make(size), "application/x-www-form-urlencoded")
            for size in (limit, limit + 1)
        )
    assert (under.status_code, over.status_code) == (200, 413)
    assert_names(limit, over.text)
