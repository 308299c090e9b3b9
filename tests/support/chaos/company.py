"""Who is to hear of what: the configuration file, and the same in terms that the checker can use.

A destination is a channel's name, a mail address, or `dm:` and the address of someone told in Slack.
The timetable counts from an `epoch`, a whole minute on the stack's clock.
"""

from datetime import UTC, datetime
from typing import NamedTuple

MINUTE, HOUR, DAY = 60, 3_600, 86_400
SIGNING_SECRET = "the-signing-secret"

ROTATION = [f"{name}@example.com" for name in ("ana", "ben", "cleo", "dev", "eli")]  # an hour each
LEAVER = ROTATION[2]
ON_CALL = "whoever is on call"
LEAD, ADMIN, SLEEPER, READER, LISTED, FAR_MAILBOX = (
    f"{name}@example.com" for name in ("lead", "admin", "sleeper", "reader", "listed", "far")
)
SLACK_IDS = {LEAD: "U0LEAD001", ROTATION[1]: "U0BEN0001"}

HOOKS = [f"hook{number}" for number in range(12)]
CANARY = "canary"  # it never misbehaves and nothing holds it, so only Tocsin can keep it waiting
WEBHOOKS = {*HOOKS, CANARY, "recoveries", "night-hook", "far-hook"}
PAGERS = {"pager0", "pager1", "night-pager", "far-pager"}
ROOMS = {"room0", "room1", "room2", "room3", "night-room", "far-room"}
MAIL_CHANNELS = {LISTED: "mail", SLEEPER: "mail-now", FAR_MAILBOX: "far-mail", READER: "mail-digest"}
HEAR_RECOVERIES = {"recoveries", *ROOMS}
QUIET = {"night-hook", "night-pager", "night-room", SLEEPER}  # every other hour
FAR = {"far-hook", "far-pager", "far-room", FAR_MAILBOX}  # these go down for days
DIGEST_AFTER = 10 * MINUTE  # each day, outside the quiet hours


class Squad(NamedTuple):
    """Its workflows are named `squad_anything`."""

    told: tuple
    escalates_to: tuple = ()


def direct(person):
    return f"dm:{person}"


def person_at(destination):
    return destination.removeprefix("dm:")


def audience_of(destination):
    """As a squad names it."""
    return ON_CALL if person_at(destination) in ROTATION else destination


def squad_of(workflow):
    return SQUADS[workflow.partition("_")[0]]


def workflow_of(run_id):
    return run_id.partition(".")[0]


_ALSO = {0: (READER,), 1: (LISTED,), 2: ("pager1",), 3: ("room2",), 4: ("night-hook",), 5: (CANARY,)}
BUSY = {  # each has one workflow, which fails all the time
    f"busy{n}": Squad((*sorted({HOOKS[n % 12], HOOKS[n * 5 // 3 % 12]}), *_ALSO.get(n, ())))
    for n in range(36)
}
SQUADS = BUSY | {
    "chat": Squad(("room0", "recoveries", CANARY)),
    "paged": Squad(("pager0", "room1", CANARY)),
    "night": Squad((*sorted(QUIET), READER)),
    "duty": Squad((ON_CALL, LISTED, CANARY)),
    "far": Squad(tuple(sorted(FAR))),
    "watched": Squad(("room3", CANARY), escalates_to=(ON_CALL, direct(LEAD), LEAD, "pager0")),
}
_STEPS = [
    {"after": "1m", "on_call": ["Data"]},
    {"after": "3m", "users": [LEAD], "channels": ["pager0"]},
]


def quiet_period(epoch, reading):
    """Which one that reading of the clock is in, if any."""
    period, within = divmod(reading - epoch, 2 * HOUR)
    return period if within >= HOUR else None


def digests_until(epoch, reading):
    return (reading - epoch - DIGEST_AFTER) // DAY


def turn_at(epoch, reading):
    return int((reading - epoch) // HOUR)


def moment(reading):
    return datetime.fromtimestamp(reading, UTC)


def user(address, active=True):
    entry = {"email": address, "role": "admin" if address == ADMIN else "operator", "active": active}
    if address in SLACK_IDS:
        later = [{"type": "email", "after": "1m"}] if address == LEAD else []
        methods = [{"type": "slack", "channel": "room0"}, *later]
        entry |= {"slack_id": SLACK_IDS[address], "contact_methods": methods}
    return entry


def configuration(epoch, url):
    """`url` gives the address of a path at the stand-ins."""
    quiet_hours = [
        {"name": f"quiet{hour}"}
        | {key: f"{moment(epoch + at * HOUR):%H:%M}" for key, at in (("start", hour), ("end", hour + 1))}
        for hour in range(1, 24, 2)
    ]
    quiet = {"quiet_hours": [window["name"] for window in quiet_hours]}
    people = [*ROTATION, LEAD, ADMIN, *MAIL_CHANNELS]
    names = sorted({*WEBHOOKS, *PAGERS, *ROOMS})
    digest = {"pace": "digest", "digest_time": f"{moment(epoch + DIGEST_AFTER):%H:%M}"}
    paces = {LISTED: {"pace": "check"}, READER: digest}
    start = moment(epoch - 100 * len(ROTATION) * HOUR)  # the clock may go back
    return {
        "users": [user(address) | (quiet if address in QUIET else {}) for address in people],
        "quiet_hours": quiet_hours,
        "channels": [
            *(_channel(name, url) | (quiet if name in QUIET else {}) for name in names),
            *(
                {"name": name, "type": "email", "pace": "immediate"} | paces.get(address, {})
                for address, name in MAIL_CHANNELS.items()
            ),
        ],
        "rotations": [
            {"name": "Data", "start": f"{start:%Y-%m-%d %H:%M}", "every": "1h", "people": ROTATION}
        ],
        "escalation_policies": [{"name": "Ladder", "steps": _STEPS}],
        "workflows": [
            {"match": f"{name}_*", "alerts": [_alert(destination) for destination in squad.told]}
            | ({"escalation": "Ladder"} if squad.escalates_to else {})
            for name, squad in SQUADS.items()
        ],
    }


def _channel(name, url):
    entry = {"name": name, "pace": "check" if name in HOOKS[::2] else "immediate"}
    if name in WEBHOOKS:
        own = {"type": "webhook", "read_timeout": 3, "send_recovery": name in HEAR_RECOVERIES}
        return entry | own | {"url": url(f"webhook/{name}")}
    entry["signing_secret"] = SIGNING_SECRET
    if name in PAGERS:
        key = name.ljust(32, "_")
        return entry | {"type": "pagerduty", "url": url("pagerduty/v2/enqueue"), "routing_key": key}
    return entry | {"type": "slack_bot", "url": url("slack"), "token": "xoxb-1", "channel": name}


def _alert(destination):
    if destination in MAIL_CHANNELS:
        return {"channel": MAIL_CHANNELS[destination], "recipients": [destination]}
    return {"on_call": "Data"} if destination == ON_CALL else destination
