from datetime import timedelta

import icalendar
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client
from django.utils import timezone

from alerts.accounts.models import User
from alerts.insight.rotations import rotation_faults
from alerts.routing.handovers.feeds import feed_url
from alerts.routing.rotations.models import Override, Rotation
from alerts.routing.rotations.rota import Rota
from alerts.web.rotations.tags import shift_url
from config.logs import scrub
from tests.support.factories import make_user
from tests.support.rotations import ANA, BEN, CALENDAR, CLEO, PEOPLE, USERS, make_rotation, utc
from tests.support.rules import make_rule

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]

DORA, ROOT = "dora@example.com", "root@example.com"


@pytest.fixture
def as_(client):
    for address in (*PEOPLE, DORA):
        make_user(address, "viewer")
    make_user(ROOT, "admin")

    def sign_in(address):
        client.force_login(User.objects.get(email=address))
        return client

    return sign_in


def post(client, path, fields):
    with transaction.atomic():  # so that a refusal inside a lock does not spoil the test's transaction
        return client.post(path, fields)


def save(client, path, **changes):
    """Posts the form as it is drawn."""
    page = client.get(path).context
    drawn = {field.html_name: field.value() for form in (page["form"], *page["layers"]) for field in form}
    given = {key: value for key, value in drawn.items() if value} | {"version": page["version"]}
    return post(client, path, given | {key.replace("_", "-"): value for key, value in changes.items()})


def warnings():
    return [fault.text for fault in rotation_faults(timezone.now())]


def test_saving_an_unchanged_form_leaves_what_the_file_applied(tocsin, client):
    file = f"""{USERS}rotations:
  - {{name: Data, timezone: Europe/Rome, start: "2027-03-28 02:30", every: 24h, people: [{ANA}, {BEN}, {ANA}],
      layers: [{{people: [{CLEO}], hours: 00:00-08:00, days: [sat, mon], holidays: [IT], timezone: UTC}}]}}"""
    tocsin.apply(file)
    before = Rotation.objects.get()
    User.objects.get(email=BEN).delete()
    client.force_login(make_user(ROOT, "admin"))
    assert "HX-Redirect" in save(client, f"/on-call/{before.pk}/edit/").headers
    assert Rotation.objects.get().layers == before.layers


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"layer0_people": ""}, "needs people, or a calendar"),
        ({"layer0_people": "zoe@example.com"}, "zoe@example.com is not an active user"),
        ({"layer0_every": "5m"}, "at least an hour"),
        ({"layer0_opens": "09:00"}, "both ends"),
        ({"layer0_start": "0001-01-01T00:00"}, "between 2015 and 2100"),
        ({"name": "other"}, "already exists"),
        ({"version": "old"}, "Someone else saved"),
        ({"calendar_file": SimpleUploadedFile("a.ics", b"\xff\x00")}, "not UTF-8 text"),
    ],
)
def test_a_bad_form_is_refused_with_its_cause(as_, changes, cause):
    rotation, _ = make_rotation(), make_rotation("Other")
    assert cause in save(as_(ROOT), f"/on-call/{rotation.pk}/edit/", **changes).text
    assert rotation.versions.count() == 1


def test_a_calendar_is_uploaded_then_followed_and_its_faults_are_warnings(as_, http_receiver):
    client, file = as_(ROOT), SimpleUploadedFile("a.ics", (CALENDAR % "Zoe").encode())
    page = save(client, "/on-call/new/", name="Data", calendar_file=file)["HX-Redirect"]
    assert warnings() == [
        'The calendar of "Data" has "Zoe" now, which names no user. Its alerts go to the administrators'
    ]
    http_receiver.answer("secret.ics", body=CALENDAR % BEN)
    save(client, f"{page}edit/", calendar_url=http_receiver.url("secret.ics"))
    assert "secret.ics" not in client.get(f"{page}edit/").text
    save(client, f"{page}edit/", name="Platform")
    assert warnings() == []
    http_receiver.answer("secret.ics", status=500)
    assert "The last good copy" in client.post(f"{page}read/", follow=True).text
    assert "cannot be read: The calendar&#x27;s address answered 500" in client.get("/overview/").text
    assert Rota().duty(Rotation.objects.get().pk, timezone.now()).people == (BEN,)


def test_warnings_look_two_weeks_ahead_and_never_back(as_, clock):
    make_rotation(people=[ANA, BEN, ANA, CLEO], start="2027-01-05 09:00")
    User.objects.get(email=CLEO).delete()
    assert warnings() == [f'Nobody is on call for "Data" now until Tue 5 Jan 08:00. Its alerts go to {ANA}']
    clock.move_to(utc("2027-01-12 07:00"))
    assert warnings() == []
    clock.move_to(utc("2027-01-12 09:00"))
    assert warnings() == [
        f'{CLEO} has the turn in "Data" from Tue 26 Jan 08:00, but is not an active user. '
        f"Its alerts go to {ANA}"
    ]


def test_an_override_that_fills_a_gap_is_marked(as_):
    pk, client = make_rotation(hours="09:00-17:00").pk, as_(BEN)
    client.post(
        f"/on-call/{pk}/override/", {"person": BEN, "start": "2027-01-05T18:00", "end": "2027-01-05T20:00"}
    )
    entries = client.get(f"/on-call/{pk}/").context["days"][1].entries
    assert [(shift.start.hour, shift.people[0].address) for shift, _, _ in entries if shift.is_override] == [
        (18, BEN)
    ]


def test_the_calendar_shows_the_past_as_it_was_in_the_readers_zone(as_, clock):
    path = f"/on-call/{make_rotation().pk}/"
    clock.move_to(utc("2027-01-20 12:00"))
    save(as_(ROOT), f"{path}edit/", layer0_people=DORA)
    User.objects.filter(email=ANA).update(timezone="Pacific/Honolulu")
    days = as_(ANA).get(path, {"from": "2027-01-06"}).context["days"]
    starts = [
        (day.date.day, shift.people[0].address) for day in days for shift, begins, _ in day.entries if begins
    ]
    assert starts == [(10, BEN), (17, CLEO), (20, DORA)]


@pytest.mark.parametrize(
    ("who", "to", "allowed"),
    [(BEN, DORA, True), (CLEO, CLEO, True), (ROOT, ANA, True), (CLEO, ANA, False), (DORA, DORA, False)],
)
def test_people_hand_over_or_take_only_their_own_shifts(as_, who, to, allowed):
    pk, client = make_rotation().pk, as_(who)
    period = {"start": "2027-01-11T08:00", "end": "2027-01-12T08:00"}
    url = shift_url(pk, BEN, utc("2027-01-11 08:00"), utc("2027-01-18 08:00"))
    answers = [
        client.post(url, period | {"to": to}),
        client.post(f"/on-call/{pk}/override/", period | {"person": to, "instead_of": BEN}),
    ]
    assert [answer.status_code for answer in answers] == [204 if allowed else 403] * 2
    assert Override.objects.count() == allowed
    if allowed:
        assert "has no shift to come" in post(client, url, period | {"to": to}).text
        removal = f"/on-call/{pk}/override/remove/", {"override": Override.objects.get().pk}
        assert as_(CLEO if to != CLEO else ANA).post(*removal).status_code == 403
        as_(BEN).post(*removal)
        assert not Override.objects.exists()


def test_a_rotation_is_deleted_only_once_nothing_names_it(as_):
    url, rule = f"/on-call/{make_rotation().pk}/delete/", make_rule(destinations=[{"next_on_call": "Data"}])
    assert "it is named in the rule" in as_(ROOT).post(url, follow=True).text
    rule.delete()
    as_(ROOT).post(url)
    assert not Rotation.objects.exists()


def test_a_feed_has_stable_events_and_ends_with_its_address_or_its_user(as_, clock):
    make_rotation("Data, EU\\"), make_rotation("Solo", [BEN], start="2020-01-01 00:00")
    ben = User.objects.get(email=BEN)

    def events(url):
        calendar = icalendar.Calendar.from_ical(Client().get(url).content)
        return {str(one["UID"]): (str(one["SUMMARY"]), one.start, one.end) for one in calendar.events}

    as_(BEN).post("/on-call/feed/")
    first = events(url := feed_url(ben))
    assert ("On call: Data, EU\\", utc("2027-01-11 08:00"), utc("2027-01-18 08:00")) in first.values()
    clock.shift(timedelta(days=20))
    assert first.keys() < events(url).keys()
    path = "/" + url.split("/", 3)[3]
    assert path.split("/")[-1][:20] not in scrub(f'"GET {path} HTTP/1.1" 200')

    as_(BEN).post("/on-call/feed/")
    renewed = feed_url(ben)
    assert [Client().get(one).status_code for one in (url, renewed)] == [404, 200]
    for ben.is_active in (False, True):
        ben.save()
        assert Client().get(renewed).status_code == 404
