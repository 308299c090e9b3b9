"""Holds a run's evidence against the promises of docs/reliability.md. It uses none of Tocsin's code.

Where a race leaves two answers possible, both pass. Each check yields what it objects to.
"""

from bisect import bisect
from math import inf

from tests.support.chaos import company
from tests.support.chaos.casebook import Casebook
from tests.support.chaos.company import HOUR, MINUTE, ON_CALL, PAGERS, WEBHOOKS, squad_of, workflow_of

FAILED = "send_failed"
MOST_COPIES = 5
REMEMBERED_FOR = 20 * HOUR
STUCK_AFTER = 6 * MINUTE  # /healthz allows five
TIME_TO_NOTICE = 2  # seconds, when it is a jump of the clock that makes an alert overdue


def lost(case):
    return (pair for pair in case.untold if not (case.is_step(*pair) or case.logged(*pair, status="held")))


def left_held(case):
    """By quiet hours, a mute, a digest, a summary or an acknowledgement that has run out."""
    yield from (pair for pair in case.untold if not case.is_step(*pair) and case.logged(*pair, status="held"))
    for deed in case.of_kind("acknowledge"):
        workflow = deed.subject
        failed_again = any(case.failures[run_id].reported > deed.done for run_id in case.runs_of[workflow])
        if failed_again and not case.did(workflow, "recover", "resolve", before=case.evidence.settled):
            for audience in set(squad_of(workflow).told) - WEBHOOKS:
                arrivals = case.about[workflow, audience]
                if not any(one.topic == "raised" and case.may_have_run_out(deed, one.at) for one in arrivals):
                    yield workflow, audience


def not_escalated(case):
    return (pair for pair in case.untold if case.is_step(*pair))


def repeated(case):
    for (topic, run_id, destination), copies in case.copies.items():
        if len(copies) > 1 and not _are_marked_resends(case, run_id, destination, copies):
            yield topic, run_id, destination
    for (workflow, audience), arrivals in case.about.items():
        if audience in PAGERS:
            # Only a turn in its incident, or a day's silence, makes the same error news again.
            turns = case.did(workflow, "acknowledge", "resolve", "recover") + case.withdrawals[workflow]
            days = case.evidence.elapsed(case.first_failure(workflow), arrivals[-1].at) // REMEMBERED_FOR
            if len({one.message_id for one in arrivals}) > 1 + len(turns) + days:
                yield "paged", workflow, audience
    for (run_id, audience), arrivals in case.tellings.items():
        if audience == ON_CALL:  # after a hand-over, only what seemed not to have arrived goes to the next
            people = {company.person_at(one.destination) for one in arrivals}
            failed = {company.person_at(row.destination) for row in case.logged(run_id, ON_CALL, FAILED)}
            # Each who may still be owed it passes it on once.
            if len(people - failed) > max(len(failed), 1) + len(case.reopenings(workflow_of(run_id), inf)):
                yield "raised", run_id, audience


def _are_marked_resends(case, run_id, destination, copies):
    workflow, ids = workflow_of(run_id), [one.message_id for one in copies]
    is_held = destination in company.QUIET or destination == company.READER or case.did(workflow, "mute")
    messages = 0
    for message_id in dict.fromkeys(ids):
        if destination in PAGERS:  # its events carry no message id
            # A row names no alert that was withdrawn while its lost worker was sending.
            marks = sum(case.marks[pk] for pk in {row.message_id for row in case.logged(run_id, destination)})
        else:
            marks = case.marks[message_id]
        if ids.count(message_id) > min(MOST_COPIES, marks + 1):
            return False
        messages += not (messages and is_held and marks)  # what a hold takes out of a resend follows alone
    return messages <= 1 + len(case.reopenings(workflow, copies[-1].at))


def sent_after_acknowledgement(case):
    for arrival, run_id, claimed in case.attempts:
        answers = case.did(run_id, "withdraw")
        if arrival.destination not in WEBHOOKS:
            workflow, accepted = workflow_of(run_id), case.failures[run_id].accepted
            answers += [
                d for d in case.did(workflow, "acknowledge") if not case.may_have_run_out(d, arrival.at)
            ]
            answers += [d for d in case.did(workflow, "resolve") if accepted < d.began]
        if any(deed.done < claimed for deed in answers):
            yield run_id, arrival.destination


def sent_during_a_hold(case):
    evidence, epoch = case.evidence, case.evidence.epoch
    for arrival, run_id, claimed in case.attempts:
        workflow, destination = workflow_of(run_id), arrival.destination
        if destination in company.QUIET and all(
            company.quiet_period(epoch, first) == company.quiet_period(epoch, last) is not None
            for first, last in evidence.readings(claimed, arrival.at)
        ):
            yield "quiet hours", run_id, destination
        if destination == company.READER:
            wait = case.failures[run_id].reported, arrival.at
            passed = (
                company.digests_until(epoch, at) for at in (evidence.lowest(*wait), evidence.highest(*wait))
            )
            if len(set(passed)) == 1:
                yield "digest", run_id, destination
        for mute in case.did(workflow, "mute"):
            lasts = evidence.highest(mute.began, arrival.at) < mute.readings[1]
            if mute.done < claimed and lasts and not case.did(workflow, "unmute", before=arrival.at):
                yield "mute", run_id, destination


def sent_to_the_wrong_place(case):
    for arrival, run_id, claimed in case.attempts:
        squad, audience = squad_of(workflow_of(run_id)), company.audience_of(arrival.destination)
        person, reported = company.person_at(arrival.destination), case.failures[run_id].reported
        if audience not in squad.told + squad.escalates_to:
            yield "not named", run_id, arrival.destination
        elif case.was_away(person, claimed, arrival.at):
            yield "had left", run_id, arrival.destination
        elif audience == ON_CALL and person not in case.may_be_on_call(arrival.at, reported):
            yield "not on call", run_id, arrival.destination
    for arrival in case.taken:
        person = company.person_at(arrival.destination)
        if arrival.topic == "hand-over" and person not in case.may_be_on_call(arrival.at):
            yield "not on call", "hand-over", arrival.destination
        strangers = set(map(workflow_of, arrival.run_ids)) - case.workflows_in[arrival.thread]
        if arrival.thread and strangers:
            yield "another's thread", min(strangers), arrival.destination


def hand_over_missed(case):
    """The clock's last move is of two hours or more, and so has brought someone on call."""
    for at, seconds in case.evidence.moves[-1:]:
        told = {company.person_at(a.destination) for a in case.taken if a.topic == "hand-over" and a.at > at}
        if seconds >= 2 * HOUR and not told:
            yield at


def pages_left_open(case):
    last_word = {
        (one.destination, one.message_id): one
        for one in case.taken
        if one.destination in PAGERS and one.topic != "acknowledged"
    }
    return ((*page, *one.run_ids) for page, one in last_word.items() if one.topic == "raised")


def recoveries_missed(case):
    for (workflow, audience), arrivals in case.about.items():
        if audience in company.HEAR_RECOVERIES:
            failed_at, over_at = [], [0]
            for one in arrivals:
                shown = [run_id for run_id in one.open_run_ids if workflow_of(run_id) == workflow]
                if one.topic == "raised" and shown:
                    failed_at += [case.failures[run_id].reported for run_id in shown]
                elif one.topic != "acknowledged":
                    over_at.append(one.at)
            if max(failed_at, default=0) > max(over_at):
                yield workflow, audience


def false_recoveries(case):
    for (workflow, audience), arrivals in case.about.items():
        for one in arrivals:
            if one.topic == "resolved" and not case.did(workflow, "recover", "resolve", before=one.at):
                yield workflow, audience


def healthy_while_stuck(case):
    return ((asked, run_id) for asked, status, run_id in samples_while_stuck(case) if status == "ok")


def samples_while_stuck(case):
    """Of /healthz: while an alert was due to a receiver that works, and nothing had been sent for long.

    An alert may rightly wait while others are sent.
    """
    evidence, waits = case.evidence, []
    for (run_id, audience), arrivals in case.owed_and_taken(company.CANARY):
        is_excused = case.did(workflow_of(run_id), "mute") or case.did(run_id, "withdraw")
        if not (is_excused or case.logged(run_id, audience, FAILED)):  # a retry is not due
            waits.append((case.failures[run_id].accepted, arrivals[0].at if arrivals else inf, run_id))
    requests = [-inf, *(arrival.at for arrival in case.arrivals)]
    for asked, answered, status in evidence.health:
        start, end = asked - TIME_TO_NOTICE, answered + TIME_TO_NOTICE
        if (last_request := requests[bisect(requests, end) - 1]) < start:
            accepted, _, run_id = min((wait for wait in waits if wait[1] > end), default=(inf, inf, None))
            since = max(accepted, last_request)
            if (
                since < start
                and evidence.lowest(start, answered) > evidence.highest(accepted, since) + STUCK_AFTER
            ):
                yield asked, status, run_id


# Time may still mend what these object to.
OWED = (lost, left_held, not_escalated, hand_over_missed)
OWED_AFTER_RECOVERY = (*OWED, pages_left_open, recoveries_missed)
CHECKS = (
    *OWED_AFTER_RECOVERY,
    repeated,
    sent_after_acknowledgement,
    sent_during_a_hold,
    sent_to_the_wrong_place,
    false_recoveries,
    healthy_while_stuck,
)


def judge(evidence, checks=CHECKS):
    """By the name of each check that objects: what to."""
    case = Casebook(evidence)
    return {check.__name__: found for check in checks if (found := list(check(case)))}
