"""Each case is a short record with one violation planted, or with a near miss that must pass."""

import pytest

from tests.support.chaos import checker
from tests.support.chaos.company import CANARY, DAY, HOUR, LEAD, ON_CALL, ROTATION, SQUADS, direct
from tests.support.chaos.evidence import Arrival, Deed, Evidence, Failure, LogRow

ANA, BEN, CLEO, DEV, _ = ROTATION


class Record:
    """A workflow of the squad fails at 100 and recovers at 900. All hear of both, except the `subject`."""

    def __init__(self, squad, subject=None):
        self.workflow, self.subject = f"{squad}_1", subject
        self.run = f"{self.workflow}.1"
        self.evidence = Evidence(epoch=0, failures={self.run: Failure(100, 100.1)}, settled=800)
        self.does("recover", 900)
        for audience in {*SQUADS[squad].told, *SQUADS[squad].escalates_to} - {subject}:
            if audience != ON_CALL or subject not in ROTATION:
                self.gets(700, to=ANA if audience == ON_CALL else audience, id=audience)
                self.gets(901, "resolved", to=ANA if audience == ON_CALL else audience, id=audience)

    def gets(self, at, topic="raised", answer="ok", to=None, id="m", run=1, **fields):
        runs = {"run_ids": (f"{self.workflow}.{run}",)}
        self.evidence.arrivals.append(Arrival(at, to or self.subject, answer, topic, id, **(runs | fields)))
        return self

    def fails_again(self, at):
        self.evidence.failures[f"{self.workflow}.2"] = Failure(at, at + 0.1)
        return self

    def does(self, kind, at, subject=None, **details):
        subject = subject or (self.run if kind == "withdraw" else self.workflow)
        self.evidence.deeds.append(Deed(kind, subject, at, at + 0.1, **details))
        return self

    def logs(self, code, status="skipped", id="m", marked=False, runs=(1,)):
        run_ids = tuple(f"{self.workflow}.{run}" for run in runs)
        self.evidence.log.append(LogRow(self.subject, status, code, run_ids, id, marked, len(runs)))
        return self

    def marks(self, id="m"):
        return self.logs("delivered", "sent", id, marked=True)

    def has(self, name, *entry):
        getattr(self.evidence, name).append(entry)
        return self

    def objects(self, check):
        """About the subject: the others' messages are not arranged around each case's deeds."""
        found = checker.judge(self.evidence, [check]).get(check.__name__, [])
        names = {self.subject, ON_CALL if self.subject in ROTATION else None}
        return any(not self.subject or names & set(one) for one in found)


def hook():
    return Record("chat", "recoveries")


def room():
    return Record("chat", "room0")


def pager():
    return Record("paged", "pager0")


def duty(person):
    return Record("duty", person)


def night(subject="night-hook"):
    return Record("night", subject)


def stuck(status, until=700):
    record = Record("chat", CANARY).gets(until).has("health", 500, 500.1, status)
    record.subject = None
    return record


def resent(copies):
    record = hook()
    for number in range(copies):
        record.gets(101 + number, answer="silent").marks()
    return record


def snoozed():
    return room().gets(101).does("acknowledge", 110, seconds=60).fails_again(120)


def muted():
    return hook().does("mute", 50, readings=(0, 500))


def with_unnamed(runs):
    return room().fails_again(110).gets(120, run=2, total=2).logs("delivered", "sent", runs=runs)


def handed_over(record):
    return record.has("moves", 1000, 2 * HOUR)


NOTHING = {"run_ids": ()}
# By check: the records that break its promise, and those that keep it.
CASES = {
    checker.lost: (
        [
            hook(),
            hook().gets(101, answer="silent"),
            hook().gets(101, answer="refused"),
            hook().logs("delivered", "sent"),
            hook().logs("acknowledged"),
            hook().logs("unconfirmed"),
            hook().logs("expired").has("moves", 500, DAY),
            hook().logs("resolved_while_muted"),
            muted().logs("resolved_while_muted"),
            hook().does("acknowledge", 110, seconds=HOUR),
            room().does("acknowledge", 10, seconds=60),
            pager().logs("repeat"),
            pager().fails_again(110).gets(101),
            with_unnamed(runs=(1,)),
        ],
        [
            hook().gets(101, answer="refused").gets(106),
            hook().does("withdraw", 110),
            hook().gets(101, answer="silent").logs("unconfirmed"),
            hook().logs("expired").has("moves", 500, 8 * DAY),
            hook().does("mute", 50, readings=(0, 1000)).logs("resolved_while_muted"),
            room().does("acknowledge", 110, seconds=HOUR),
            room().does("resolve", 110),
            pager().fails_again(110).gets(101).logs("repeat", runs=(2,)),
            with_unnamed(runs=(1, 2)),
        ],
    ),
    checker.left_held: (
        [muted().logs("muted", "held"), night().logs("quiet_hours", "held"), snoozed()],
        [muted().logs("muted", "held").gets(501), snoozed().gets(171, id="again", run=2)],
    ),
    checker.not_escalated: (
        [Record("watched", LEAD), Record("watched", direct(LEAD)), Record("watched", ANA)],
        [Record("watched", ANA).gets(160), Record("watched", LEAD).does("recover", 110)],
    ),
    checker.repeated: (
        [
            hook().gets(101, answer="silent").gets(106),
            hook().gets(101).gets(106, id="another").marks("another"),
            hook().gets(101).gets(901, "resolved", id="a").gets(902, "resolved", id="b"),
            resent(6),
            pager().gets(101).gets(106),
            pager().gets(101).fails_again(110).gets(111, id="b", run=2).gets(112, id="c", run=2),
            duty(ANA).gets(101).gets(HOUR + 1, to=BEN, id="another"),
            Record("watched", LEAD).gets(300).gets(400, id="another"),
        ],
        [
            hook().gets(101, answer="refused").gets(106, id="merged"),
            resent(5),
            pager().gets(101, answer="silent").gets(106).marks(),
            night().gets(101, answer="silent").gets(2 * HOUR, id="another").marks("another"),
            duty(ANA).gets(101, answer="silent").logs("send_failed").gets(HOUR + 1, to=BEN, id="another"),
            snoozed().gets(171, id="again"),
        ],
    ),
    checker.sent_after_acknowledgement: (
        [
            hook().does("withdraw", 100.2).gets(101, created=100.5),
            hook().gets(101, answer="refused").does("withdraw", 100.5).gets(106),
            room().does("acknowledge", 110, seconds=HOUR).gets(125),
            room().does("resolve", 110).gets(125),
            snoozed().gets(121, id="again", run=2),
        ],
        [
            hook().does("withdraw", 100.5).gets(101, created=100.2),
            hook().does("acknowledge", 110, seconds=HOUR).gets(125),
            room().does("acknowledge", 110, seconds=HOUR).has("outages", 112, 122).gets(125),
            snoozed().has("moves", 130, HOUR).gets(131, id="again", run=2),
        ],
    ),
    checker.sent_during_a_hold: (
        [
            muted().gets(101),
            night().gets(HOUR + 20),
            night().has("moves", 50, 3 * HOUR).gets(101),
            night("reader@example.com").gets(500),
        ],
        [
            muted().gets(501),
            muted().does("unmute", 200).gets(201),
            hook().does("mute", 100.5, readings=(0, 500)).gets(101),
            night().gets(HOUR + 5),
            night("reader@example.com").gets(601),
        ],
    ),
    checker.sent_to_the_wrong_place: (
        [
            Record("chat", "hook3").gets(101),
            duty(BEN).gets(101),
            duty(ANA).gets(HOUR + 60),
            duty(ANA).does("override", 10, DEV, readings=(50, 500)).gets(101),
            duty(CLEO).does("leave", 10, CLEO).gets(2 * HOUR + 60),
            duty(BEN).gets(101, "hand-over", **NOTHING),
            room().gets(101, thread="another's"),
        ],
        [
            duty(ANA).gets(HOUR + 5),
            duty(BEN).has("moves", 50, HOUR).gets(101),
            duty(DEV).does("override", 10, DEV, readings=(50, 500)).gets(101),
            duty(DEV).does("leave", 10, CLEO).gets(2 * HOUR + 60),
            room().gets(101).gets(901, "resolved", id="reply", thread="m"),
        ],
    ),
    checker.hand_over_missed: (
        [handed_over(Record("duty"))],
        [handed_over(Record("duty")).gets(1001, "hand-over", to=CLEO, **NOTHING)],
    ),
    checker.pages_left_open: (
        [
            pager().gets(101, answer="silent"),
            pager().gets(101).gets(110, "acknowledged", **NOTHING),
            pager().gets(101).gets(901, "resolved", answer="refused", **NOTHING),
            pager().gets(101).gets(901, "resolved", id="another", **NOTHING),
            pager().gets(901, "resolved", **NOTHING).gets(902),
        ],
        [pager().gets(101).gets(901, "resolved", **NOTHING), pager().gets(101, answer="refused")],
    ),
    checker.recoveries_missed: (
        [room().gets(101, open_run_ids=("chat_1.1",))],
        [room().gets(101, open_run_ids=("chat_1.1",)).gets(901, "resolved"), room().gets(901)],
    ),
    checker.false_recoveries: ([room().gets(500, "resolved")], [room().gets(901, "resolved")]),
    checker.healthy_while_stuck: (
        [stuck("ok")],
        [
            stuck("degraded"),
            stuck("ok", until=450),
            stuck("ok").gets(400, to="hook1"),
            stuck("ok").has("moves", 390, -DAY).gets(400, to="hook1").has("moves", 410, DAY),
        ],
    ),
}


@pytest.mark.parametrize("check", checker.CHECKS, ids=lambda check: check.__name__)
def test_each_check_objects_to_what_is_planted_and_to_nothing_else(check):
    broken, kept = CASES[check]
    assert [record.objects(check) for record in broken] == [True] * len(broken)
    assert [record.objects(check) for record in kept] == [False] * len(kept)


@pytest.mark.parametrize("squad", ["chat", "paged", "night", "duty", "watched"])
def test_a_record_with_nothing_planted_passes(squad):
    assert checker.judge(Record(squad).evidence) == {}
