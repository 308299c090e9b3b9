from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.accounts.people.directory import Directory
from alerts.routing.rotations.calendars import CalendarError, calendar_text, read_events
from alerts.routing.rotations.models import Rotation
from alerts.routing.rotations.refreshing import refresh_calendars
from alerts.routing.rotations.rota import Rota
from tests.support.configuration import assert_survives_a_move
from tests.support.factories import make_user
from tests.support.rotations import ANA, BEN, CLEO, USERS, utc

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def calendar(*events):
    lines = [f"BEGIN:VEVENT\nUID:{n}\n{event}\nEND:VEVENT" for n, event in enumerate(events)]
    return "\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", *lines, "END:VCALENDAR", ""]).replace("\n", "\r\n")


def every_other_week(person, first_day):
    start = f"DTSTART;TZID=Europe/Rome:202701{first_day:02}T090000"
    return f"SUMMARY:{person}\n{start}\nDURATION:P7D\nRRULE:FREQ=WEEKLY;INTERVAL=2"


def on(at):
    return Rota().duty(Rotation.objects.get().pk, utc(at)).people


def test_people_are_found_in_the_title_or_else_among_the_guests():
    make_user(ANA, name="Ana Lee"), make_user(BEN, aliases=["@ben"]), make_user(CLEO)
    day = "DTSTART;VALUE=DATE:20270105\nDTEND;VALUE=DATE:20270106"
    titles = {
        "On Call - ana lee - Data": [ANA],
        f"[L1] @ben and {CLEO.upper()}": [BEN, CLEO],
        f"Support\nATTENDEE;CN=Ben:mailto:{BEN}\nATTENDEE;PARTSTAT=DECLINED:mailto:{ANA}": [BEN],
        "Dora": ["Dora"],
        "Ana Lee\nSTATUS:CANCELLED": [],
    }
    for title, people in titles.items():
        events = read_events(
            "\ufeff" + calendar(f"{day}\nSUMMARY:{title}"), "Europe/Rome", timezone.now(), Directory()
        )
        assert [event[:3] for event in events] == [
            (utc("2027-01-04 23:00"), utc("2027-01-05 23:00"), p) for p in people
        ]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "/etc/hostname",
        "<html>\n</html>",
        calendar("SUMMARY:a"),
        calendar(every_other_week(ANA, 4).replace("WEEKLY", "SECONDLY")),
    ],
)
def test_what_is_no_calendar_is_refused(text):
    with pytest.raises(CalendarError, match="not an iCal calendar"):
        read_events(text, "UTC", timezone.now(), Directory())


@pytest.mark.parametrize(
    ("start", "rule", "fault"),
    [
        ("2027", "DAILY;BYMINUTE=1,2", "more often than hourly"),
        ("2027", "DAILY;INTERVAL=0", "out of range"),
        ("2027", "DAILY;BYMONTH=2;BYMONTHDAY=30", "never comes"),
        ("2027", "DAILY;INTERVAL=7;BYDAY=TU", "never comes"),
        ("1027", "HOURLY;BYMONTH=2;BYMONTHDAY=29", "more than 300,000 times"),
        ("2027", "HOURLY\nRECURRENCE-ID;RANGE=THISANDFUTURE:90000104T090000Z", "more than a year"),
        ("2020", "HOURLY\nDURATION:P3000D", "at most 5,000 events"),
    ],
)
def test_a_rule_that_would_take_minutes_to_expand_is_refused(start, rule, fault):
    text = calendar(*[f"DTSTART:{start}0104T090000Z\nRRULE:FREQ={rule}"] * 100)
    with pytest.raises(CalendarError, match=fault):
        read_events(text, "UTC", timezone.now(), Directory())


def test_a_name_is_never_misread():
    make_user(ANA, name="Zoë Lee")
    text = calendar(every_other_week("Zoë Lee", 4))
    folded = calendar_text(text.encode().replace(b"\xc3", b"\xc3\r\n "))
    assert {one.person for one in read_events(folded, "UTC", timezone.now(), Directory())} == {ANA}
    for encoding in ("cp1252", "utf-16", "utf-16-le"):
        with pytest.raises(CalendarError, match="not UTF-8"):
            calendar_text(text.encode(encoding))


def test_an_address_is_followed_and_its_last_good_copy_outlasts_an_outage(
    tocsin, clock, http_receiver, monkeypatch
):
    def serve(status, body):
        http_receiver.answer("rota.ics", status=status, body=body)
        clock.shift(timedelta(minutes=11))
        refresh_calendars()
        return Rotation.objects.get().calendar_fault

    monkeypatch.setenv("ROTATION_DATA_ICAL", url := http_receiver.url("rota.ics"))
    assert (
        url
        not in tocsin.apply(USERS + "rotations: [{name: Data, ical: '${ROTATION_DATA_ICAL}'}]")
        + tocsin.export()
    )
    assert not serve(200, calendar(every_other_week(ANA, 4), every_other_week(BEN, 11)))
    assert (on("2027-01-05 12:00"), on("2027-03-29 06:59"), on("2027-03-29 07:00")) == (
        (ANA,),
        (BEN,),
        (ANA,),
    )

    clock.move_to(utc("2027-01-06 12:00"))
    assert not serve(200, calendar(every_other_week(CLEO, 4), every_other_week(BEN, 11)))
    assert (on("2027-01-05 12:00"), on("2027-01-07 12:00")) == ((ANA,), (CLEO,))

    assert "not an iCal calendar" in serve(200, "<html>Sign in</html>")
    clock.move_to(utc("2028-01-04 12:00"))
    assert serve(503, "") == "The calendar's address answered 503"
    assert on("2028-01-05 12:00") == (CLEO,)
    assert_survives_a_move(tocsin)


def test_the_file_can_hold_the_calendar_itself(tocsin):
    text = "".join(f"      {line}\n" for line in calendar(every_other_week(ANA, 4)).splitlines())
    tocsin.apply(f"{USERS}rotations:\n  - name: Data\n    ical: |\n{text}")
    assert (on("2027-01-19 12:00"), on("2027-01-26 12:00")) == ((ANA,), ())
    assert_survives_a_move(tocsin)
