"""The evidence, sorted for the checker's questions."""

from collections import Counter, defaultdict
from functools import cached_property
from math import inf

from tests.support.chaos import company
from tests.support.chaos.company import DAY, PAGERS, ROTATION, WEBHOOKS, audience_of, squad_of, workflow_of

# In seconds, beside the time that faults take: from a message's claim, and from its routing, to its arrival.
TRANSIT, ROUTED_WITHIN = 10, 30
RETRIED_FOR = 7 * DAY


class Casebook:
    def __init__(self, evidence):
        self.evidence, self.failures = evidence, evidence.failures
        self.runs_of = _grouped((workflow_of(run_id), run_id) for run_id in self.failures)
        self._deeds = _grouped((deed.subject, deed) for deed in evidence.deeds)
        self.withdrawals = _grouped((workflow_of(deed.subject), deed) for deed in self.of_kind("withdraw"))
        self._rows = _grouped((run_id, row) for row in evidence.log for run_id in row.run_ids)
        self.marks = Counter(row.message_id for row in evidence.log if row.marked)

        listed = {(row.message_id, row.total): row.run_ids for row in evidence.log if row.message_id}
        self.arrivals = [_in_full(arrival, listed) for arrival in sorted(evidence.arrivals)]
        self.taken = [arrival for arrival in self.arrivals if arrival.answer != "refused"]
        self.tellings = _grouped(
            ((run_id, audience), one)
            for one in self.taken
            if one.topic == "raised"
            for audience in [audience_of(one.destination)]
            for run_id in one.run_ids
        )
        self.about = _grouped(
            ((workflow, audience_of(one.destination)), one)
            for one in self.taken
            for workflow in set(map(workflow_of, one.run_ids))
        )

    @cached_property
    def copies(self):
        return _grouped(((a.topic, run_id, a.destination), a) for a in self.taken for run_id in a.run_ids)

    @cached_property
    def workflows_in(self):
        """By message."""
        found = defaultdict(set)
        for arrival in self.taken:
            found[arrival.message_id].update(map(workflow_of, arrival.run_ids))
        return found

    @cached_property
    def attempts(self):
        """Each failure in each request, with the earliest that a worker can have claimed it."""
        evidence, found, previous = self.evidence, [], {}
        for one in self.arrivals:
            if one.topic == "raised":
                claimed = max(evidence.before(one.at, TRANSIT), evidence.first_read(one.created))
                # It comes after the attempt before it, unless its worker was held up and so overtaken.
                earlier = previous.get((one.destination, one.message_id), 0)
                if not any(began - 1 < earlier < ended + 1 for began, ended in evidence.outages):
                    claimed = max(claimed, earlier)
                previous[one.destination, one.message_id] = one.at
                found += [(one, pk, max(claimed, self.failures[pk].reported)) for pk in one.run_ids]
        return found

    @cached_property
    def untold(self):
        """The failures that an audience has not had, and for no true reason."""
        return [
            (run_id, audience)
            for workflow, run_ids in self.runs_of.items()
            for squad in [squad_of(workflow)]
            for audience in squad.told + squad.escalates_to
            for run_id in run_ids
            if not any(one.answer == "ok" for one in self.tellings[run_id, audience])
            and not self._has_reason(run_id, audience)
        ]

    def _has_reason(self, run_id, audience):
        evidence, workflow, failure = self.evidence, workflow_of(run_id), self.failures[run_id]
        if self.did(run_id, "withdraw") or (audience not in WEBHOOKS and self._was_answered(run_id)):
            return True
        ends = self.did(workflow, "recover", "resolve")
        if self.is_step(run_id, audience) and any(end.began < evidence.settled for end in ends):
            return True
        codes = {row.code for row in self.logged(run_id, audience)}
        if "repeat" in codes and audience in PAGERS and self.about[workflow, audience]:
            return True
        if "unconfirmed" in codes and self.tellings[run_id, audience]:
            return True
        if (
            "expired" in codes
            and ends
            and evidence.elapsed(failure.reported, evidence.moves[-1][0]) > RETRIED_FOR
        ):
            return True
        if "resolved_while_muted" in codes and ends:
            lowest, unmuted = evidence.lowest(ends[0].began), self.did(workflow, "unmute")
            early = [evidence.highest(deed.began, deed.done) for deed in unmuted]
            return any(lowest < min([mute.readings[1], *early]) for mute in self.did(workflow, "mute"))
        return False

    def _was_answered(self, run_id):
        workflow, reported = workflow_of(run_id), self.failures[run_id].reported
        return any(reported < deed.done for deed in self.did(workflow, "resolve")) or any(
            self.evidence.lowest(reported) < self.evidence.highest(deed.began, deed.done) + deed.seconds
            for deed in self.did(workflow, "acknowledge")
        )

    def owed_and_taken(self, audience):
        for workflow, run_ids in self.runs_of.items():
            if audience in squad_of(workflow).told:
                yield from (((pk, audience), self.tellings[pk, audience]) for pk in run_ids)

    def is_step(self, run_id, audience):
        return audience in squad_of(workflow_of(run_id)).escalates_to

    def first_failure(self, workflow):
        return min(self.failures[run_id].reported for run_id in self.runs_of[workflow])

    def logged(self, run_id, audience, code=None, status=None):
        rows = (row for row in self._rows[run_id] if audience_of(row.destination) == audience)
        return [row for row in rows if code in (None, row.code) and status in (None, row.status)]

    def did(self, subject, *kinds, before=inf):
        return [deed for deed in self._deeds[subject] if deed.kind in kinds and deed.began < before]

    def of_kind(self, kind):
        return [deed for deed in self.evidence.deeds if deed.kind == kind]

    def may_have_run_out(self, acknowledgement, at):
        return self.evidence.elapsed(acknowledgement.began, at) >= acknowledgement.seconds

    def reopenings(self, workflow, at):
        """The acknowledgements whose end may have brought a message about an alert that had been sent."""
        acknowledgements = self.did(workflow, "acknowledge") if len(self.runs_of[workflow]) > 1 else []
        return [deed for deed in acknowledgements if self.may_have_run_out(deed, at)]

    def was_away(self, person, start, end):
        return any(gone < start and end < returning for _, gone, returning, _ in self._absences(person))

    def _absences(self, person):
        """When each may have begun, had begun, may have ended and had ended."""
        returns = [(deed.began, deed.done) for deed in self.did(person, "return")] + [(inf, inf)]
        return [
            (one.began, one.done, *back)
            for one, back in zip(self.did(person, "leave"), returns, strict=False)
        ]

    def may_be_on_call(self, at, not_before=0):
        """For a message that arrived then."""
        evidence, people = self.evidence, set()
        start = max(evidence.before(at, ROUTED_WITHIN), not_before)
        for first, last in evidence.readings(start, at):
            overrides = [
                deed
                for deed in self.of_kind("override")
                if deed.began < at and deed.readings[0] <= last and first < deed.readings[1]
            ]
            people.update(deed.subject for deed in overrides)
            if any(self._covers(deed, start, first, last) for deed in overrides):
                continue
            for turn in range(
                company.turn_at(evidence.epoch, first), company.turn_at(evidence.epoch, last) + 1
            ):
                person = ROTATION[turn % len(ROTATION)]
                if not self.was_away(person, start, at):
                    people.add(person)
                if any(leaving < at and start < back for leaving, _, _, back in self._absences(person)):
                    people.add(ROTATION[(turn + 1) % len(ROTATION)])
        return people

    def _covers(self, override, start, first, last):
        begins, ends = override.readings
        was_taken = override.done < start and self.evidence.highest(override.began, override.done) < begins
        return was_taken and begins <= first and last < ends


class _Groups(dict):
    def __missing__(self, key):
        return []


def _grouped(pairs):
    groups = _Groups()
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def _in_full(arrival, listed):
    """Chat only counts some alerts. The log may name them, if it agrees with what the message shows."""
    run_ids = listed.get((arrival.message_id, arrival.total), ())
    return arrival._replace(run_ids=run_ids) if set(run_ids) > set(arrival.run_ids) else arrival
