"""The messages that tell people of their shifts, from the rota to the mail server."""

from datetime import time, timedelta

import pytest
from django.utils import timezone

from alerts.accounts.audit.actor import acting_as
from alerts.accounts.models import User
from alerts.incidents.alerts.models import Incident
from alerts.insight.rotations import rotation_faults
from alerts.routing.handovers import telling
from alerts.routing.handovers.covering import book, hand_over, withdraw
from alerts.routing.handovers.models import ShiftNotice
from alerts.routing.incidents import actions
from alerts.routing.rotations.configure import save_rotation
from alerts.routing.rotations.duty import Booking
from alerts.routing.rotations.rota import Rota
from deliveries.models import LogEntry, QuietHours
from tests.support.contacts import add_method, push_url
from tests.support.factories import deliver, make_user, report, run
from tests.support.rotations import ANA, BEN, CLEO, PEOPLE, make_rotation, utc
from tests.support.rules import make_rule

pytestmark = pytest.mark.django_db


@pytest.fixture
def told_at(clock, smtp_receiver):
    """Whom one turn of the task mails, on that day of January. `texts` has what they read."""
    for address in PEOPLE:
        make_user(address)

    def turn(at):
        clock.move_to(utc(f"2027-01-{at}"))
        smtp_receiver.messages.clear()
        telling.tell_of_shifts()
        turn.texts = list(LogEntry.objects.order_by("id").values_list("content", flat=True))
        return sorted(address for mail in smtp_receiver.messages for address in mail.recipients)

    return turn


def test_one_message_says_what_is_open_in_every_rotation_taken_over(told_at):
    make_rotation(), make_rotation("Platform", [CLEO, BEN]), make_rotation("Other", [CLEO])
    for name, rotation in [("load_*", "Data"), ("disk", "Platform"), ("mail", "Other")]:
        make_rule(name, filters=[{"name": [name]}], destinations=[{"on_call": rotation}])
    assert told_at("04 12:00") == [ANA, CLEO]
    report(*map(run, ["load_orders", "load_done", "disk", "mail"]))
    ids = dict(Incident.objects.values_list("asset__name", "id"))
    actions.resolve([ids["load_done"]], ANA)
    actions.assign([ids["load_orders"]], User.objects.get(email=CLEO), ANA, note="Waiting for\nthe vendor")
    deliver()
    User.objects.filter(email=BEN).update(timezone="America/New_York")

    assert [told_at(at) for at in ("11 07:59", "11 08:00", "11 08:01", "12 09:00")] == [[], [BEN], [], []]
    entry = LogEntry.objects.latest("id")
    assert (entry.status, entry.subject) == ("sent", "You are on call for Data and Platform")
    for expected in (
        "You are on call for Data until Mon 18 Jan 03:00 EST.",
        "2 incidents are open",
        f"#{ids['disk']} disk failed (critical, nobody has it)",
        f"#{ids['load_orders']} load_orders failed (critical, assigned to {CLEO})\n"
        f"  {ANA}: Waiting for the vendor",
        "/on-call/",
    ):
        assert expected in entry.content


def test_edits_and_nights_repeat_nothing_and_an_outage_leaves_nothing_stale(told_at):
    rotation = make_rotation(hours="09:00-17:00")
    assert told_at("04 12:00") == [ANA]
    for at, people in [("04 12:01", [BEN, ANA, CLEO]), ("04 12:02", PEOPLE)]:  # a slip, put right
        told_at(at)
        rotation.name, rotation.layers[0]["people"] = at, people
        save_rotation(rotation)
    assert [told_at(at) for at in ("04 12:03", "04 20:00", "05 08:00")] == [[], [], []]
    assert [told_at(at) for at in ("26 10:00", "26 10:01")] == [[ANA], []]  # a whole round later


def test_it_outlives_a_failing_server_a_dead_worker_and_quiet_hours(told_at, smtp_receiver, monkeypatch):
    make_rotation()
    smtp_receiver.refuse(ANA, "451 4.3.0 Try later")
    assert told_at("04 12:00") == []
    smtp_receiver.accept(ANA)
    with monkeypatch.context() as patch:
        patch.setattr(telling, "tell", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            told_at("04 12:01")
    assert [told_at(at) for at in ("04 12:02", "04 12:07", "04 12:20")] == [[], [ANA], []]

    quiet = QuietHours.objects.create(name="Lie-in", start=time(6), end=time(10))
    quiet.people.set(User.objects.all())
    assert [told_at(at) for at in ("11 08:00", "11 10:01")] == [[], [BEN]]
    assert [told_at(at) for at in ("18 08:00", "25 11:00")] == [[], [ANA]]  # Cleo's shift is over by then
    assert not ShiftNotice.objects.exists()


def test_one_that_every_method_refuses_is_warned_of_and_tried_on(told_at, smtp_receiver, http_receiver):
    add_method(User.objects.get(email=ANA), "apprise", url=push_url(http_receiver))
    http_receiver.answer("push", status=404)
    smtp_receiver.refuse(ANA)
    make_rotation()
    assert [told_at(at) for at in ("04 12:00", "04 14:00", "04 16:00")] == [[]] * 3
    [fault] = rotation_faults(timezone.now())
    assert fault.text.startswith(f'{ANA} has not been told of their shift in "Data"')
    smtp_receiver.accept(ANA)
    assert (told_at("04 18:00"), rotation_faults(timezone.now())) == ([ANA], [])


def test_one_that_was_held_past_the_working_day_comes_the_next_morning(told_at):
    make_rotation(hours="09:00-17:00")
    quiet = QuietHours.objects.create(name="Away", start=time(11), end=time(20))
    quiet.people.set(User.objects.all())
    assert [told_at(at) for at in ("04 12:00", "04 20:01", "05 08:00", "06 08:00")] == [[], [], [ANA], []]


def test_it_goes_by_the_first_method(told_at, http_receiver):
    ana = User.objects.get(email=ANA)
    add_method(ana, "apprise", url=push_url(http_receiver)), add_method(ana, "email", 5)
    make_rotation()
    assert [told_at(at) for at in ("04 12:00", "04 12:10")] == [[], []]
    [push] = http_receiver.requests_to("push")
    assert "Nothing is open." in push.json["message"]


def test_those_whose_shifts_change_are_told_and_the_hand_over_follows_the_override(told_at):
    rotation = make_rotation()
    told_at("04 12:00")
    with acting_as(BEN):
        hand_over(rotation, [Booking(utc("2027-01-11 08:00"), utc("2027-01-13 08:00"), CLEO, BEN)])
    assert told_at("04 12:01") == [CLEO]
    assert f"{BEN} has put you on call for Data instead of {BEN}, from Mon 11 Jan 08:00" in told_at.texts[-1]
    assert told_at("11 08:00") == [CLEO]
    assert f"for Data instead of {BEN} until Wed 13 Jan 08:00 UTC" in told_at.texts[-1]
    assert told_at("13 08:00") == [BEN]
    with acting_as("token ci"):
        override = book(rotation, Booking(utc("2027-01-13 08:00"), utc("2027-01-14 08:00"), ANA))
        assert told_at("13 08:01") == [ANA, BEN]  # Ana's one message is also her hand-over
        withdraw(override)
    assert told_at("13 08:02") == [ANA, BEN]
    assert f"removed the override that put {ANA} on call" in told_at.texts[-1]


def test_a_shift_can_be_given_back_and_so_can_one_inherited_from_a_leaver(told_at):
    rotation, start = make_rotation(), utc("2027-01-11 08:00")
    for giver, taker in [(BEN, CLEO), (CLEO, BEN), (BEN, ANA), (ANA, BEN)]:
        hand_over(rotation, [Booking(start, start + timedelta(days=7), taker, giver)])
        assert Rota().duty(rotation.pk, start).people == (taker,)
    User.objects.get(email=BEN).delete()
    hand_over(rotation, [Booking(start, start + timedelta(days=7), ANA, CLEO)])
    assert Rota().duty(rotation.pk, start).people == (ANA,)
