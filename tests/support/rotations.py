"""Three people on a weekly rotation, whose first turn starts on the Monday of the `clock` fixture."""

from datetime import datetime

from alerts.routing.rotations.configure import save_rotation
from alerts.routing.rotations.models import Rotation

ANA, BEN, CLEO = PEOPLE = ["ana@example.com", "ben@example.com", "cleo@example.com"]
USERS = "users: [" + ", ".join(f"{{email: {address}, role: operator}}" for address in PEOPLE) + "]\n"
WEEKLY = f"""{USERS}rotations:
  - name: Data
    timezone: Europe/Rome
    start: "2027-01-04 09:00"
    every: 7d
    people: [{ANA}, {BEN}, {CLEO}]
"""
CALENDAR = (
    "BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nUID:1\r\nSUMMARY:%s\r\n"
    "DTSTART:20270101T000000Z\r\nDURATION:P30D\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n"
)


def utc(text):
    return datetime.fromisoformat(text + "Z")


def make_rotation(name="Data", people=PEOPLE, timezone="Europe/Rome", **layer):
    layer = {"people": list(people), "start": "2027-01-04 09:00", "every": "7d", **layer}
    save_rotation(rotation := Rotation(name=name, timezone=timezone, layers=[layer]))
    return rotation
