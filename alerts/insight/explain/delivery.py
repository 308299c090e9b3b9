"""What became of an alert's notices, from the outbox and the execution log."""

from collections.abc import Collection, Iterator
from datetime import datetime
from functools import cache, cached_property

from django.db.models import Q
from django.utils import timezone

from alerts.accounts.roles import Permission
from alerts.common.tones import tone
from alerts.incidents.alerts.models import Alert
from alerts.incidents.alerts.mutes import mute_holds
from alerts.insight.explain.chain import Answer, Conclusion, ExplainedStep, Whom, clock, sentence
from alerts.insight.explain.incident import CONCLUSIONS, left_out
from alerts.insight.explain.routing import Routing
from alerts.insight.timeline import MAX_LOG_ROWS, Prospect, destination_name
from alerts.routing.rerouting import REMOVED
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.hearing import Case
from alerts.routing.resolver.resolve import who_hears
from channels.message import Topic
from deliveries.codes import ReasonCode
from deliveries.models import Envelope, LogEntry, Notice

_LOGS = Permission.VIEW_NOTIFICATION_LOGS
_BEST_FIRST = list(Conclusion)


class DeliveryRecord:
    def __init__(self, alert: Alert, whom: Whom, routing: Routing, configuration: Configuration) -> None:
        self._alert, self._whom, self._routing, self._configuration = alert, whom, routing, configuration
        # The log keeps the address that a user had then.
        self._names_of = cache(configuration.directory.keys_of)
        notices = Notice.objects.filter(alert_id=alert.pk, topic=Topic.RAISED).order_by("id")
        self.everyones = list(notices.select_related("envelope"))
        # An inactive channel has one notice, whatever its recipients.
        through = {pk for pk, address in routing.offered if address and whom.is_at(pk, address)}
        self._notices = [
            notice
            for notice in self.everyones
            if whom.is_at(notice.channel_id, notice.address)
            or (not notice.address and notice.channel_id in through)
        ]
        own = Q(channel=whom.channel_id) if whom.channel_id else Q()
        if whom.address:
            own &= Q(recipient__in=self._names_of(whom.address)) | Q(recipient="", channel__among=through)
        rows = LogEntry.objects.filter(links__alert_id=alert.pk).defer("content").order_by("-id")
        rows = rows.filter(own | Q(channel=None, recipient="")) if own else rows
        self._log = list(rows[:MAX_LOG_ROWS])[::-1]

    def links(self) -> Iterator[ExplainedStep]:
        for notice in self._notices[:MAX_LOG_ROWS]:
            where = self._routing.in_words([(notice.channel_id, notice.address)])
            text = sentence(f"Queued for {where}. {notice.reason}")
            yield ExplainedStep(notice.created_at, "Route", text, "info", Permission.VIEW_NOTIFICATIONS)
        for row in self._log:
            where = destination_name(row.channel_name, row.recipient)
            parts = [where, f"Attempt {row.attempt}" if row.attempt else "", row.reason]
            if row.subject not in ("", self._alert.title):
                parts.append(f"Subject: {row.subject}")
            text = " ".join(map(sentence, filter(None, parts)))
            yield ExplainedStep(row.at, row.get_status_display(), text, tone(row.status), _LOGS)

    def answer(self, prospect: Prospect, now: datetime) -> Answer | None:
        """By the notice that got furthest."""
        answers = [self._of(notice, prospect, now) for notice in self._notices]
        queued = {(notice.channel_id, notice.address) for notice in self._notices}
        answers += [
            left_out(self._alert, place, one.code, one.reason)
            for place, one in prospect.foreseen.items()
            if self._whom.is_at(*place) and place not in queued
        ]
        return min(answers, key=lambda answer: _BEST_FIRST.index(answer.outcome), default=None)

    def _of(self, notice: Notice, prospect: Prospect, now: datetime) -> Answer:
        envelope, states = notice.envelope, Notice.State
        if notice.state == states.SENT:
            row = self._row(notice, LogEntry.Status.SENT)
            where = row and f"To {destination_name(row.channel_name, row.recipient)} at {clock(row.at)}."
            return Answer(Conclusion.SENT, where or "", _LOGS)
        place = notice.channel_id, notice.address
        if notice.state == states.COVERED:
            return self._of_covered(notice)
        if notice.state in (states.WAITING, states.HELD) and (end := prospect.foreseen.get(place)):
            return left_out(self._alert, place, end.code, end.reason)
        if notice.state == states.HELD:
            if not notice.step and place not in self._destinations_today:
                return Answer(Conclusion.CANCELLED, f"{REMOVED}, so what is held will not be sent.", _LOGS)
            return Answer(Conclusion.HELD, sentence(notice.held_for), _LOGS)
        if notice.state == states.FAILED:
            reason = self._last_word(notice, LogEntry.Status.FAILED, LogEntry.Status.SKIPPED)
            return Answer(Conclusion.FAILED, reason, _LOGS)
        if notice.state == states.CANCELLED:
            row = self._row(notice, LogEntry.Status.CANCELLED)
            by_hand = row and row.code == ReasonCode.ACKNOWLEDGED
            reason = sentence(row.reason) if row else ""
            return Answer(Conclusion.ACKNOWLEDGED if by_hand else Conclusion.CANCELLED, reason, _LOGS)
        if notice.state == states.BATCHED and envelope:
            if envelope.attempts and envelope.state == Envelope.State.PENDING:
                return Answer(Conclusion.RETRYING, self._last_word(notice, LogEntry.Status.RETRYING), _LOGS)
        elif notice.due_at and notice.due_at > now:
            if muted := mute_holds({notice.alert_id}, notice.due_at).get(notice.alert_id):
                return Answer(Conclusion.HELD, sentence(muted.reason), _LOGS)
            goes, row = f"It goes at {clock(notice.due_at)}", self._row(notice, LogEntry.Status.HELD)
            if row and row.code in CONCLUSIONS:
                follows = row.code == ReasonCode.FOLLOWER
                known = "Its cause is known there" if follows else "Its incident is known there"
                how = (
                    "in a summary" if notice.occasion == Notice.Occasion.REPEATS else "when the hour is over"
                )
                return Answer(Conclusion.QUEUED, f"{known}. {goes}, {how}, unless it is acknowledged first.")
            if notice.occasion == Notice.Occasion.UNANSWERED:
                return Answer(Conclusion.QUEUED, f"{goes}, unless it is acknowledged or resolved by then.")
            return Answer(Conclusion.QUEUED, f"{goes}, with others gathered by then.")
        return Answer(Conclusion.QUEUED, "A worker sends it next.")

    def _of_covered(self, notice: Notice) -> Answer:
        row = self._row(notice, LogEntry.Status.SKIPPED, LogEntry.Status.CANCELLED, codes=CONCLUSIONS)
        # The log's rows may have been deleted by their age.
        usual = ReasonCode.ACKNOWLEDGED if self._alert.covered_at else ReasonCode.REPEAT
        code, reason = (row.code, row.reason) if row else (usual, "It had heard of this incident")
        answer = left_out(self._alert, (notice.channel_id, notice.address), code, reason)
        if notice.envelope and notice.envelope.in_doubt:
            doubt = "An earlier attempt got no answer, so it may have arrived."
            return answer._replace(because=f"{answer.because} {doubt}", needs=_LOGS)
        return answer

    @cached_property
    def _destinations_today(self) -> set[tuple[int, str]]:
        [hearing] = who_hears([Case.of(self._alert)], self._configuration, timezone.now())
        return hearing.named

    def _row(self, notice: Notice, *statuses: str, codes: Collection[str] = ()) -> LogEntry | None:
        own = (
            row
            for row in self._log
            if row.status in statuses
            and (not codes or row.code in codes)
            and row.channel_id in (notice.channel_id, None)
            and row.recipient in (notice.address, *self._names_of(notice.address))
        )
        # The first that was sent, for later ones may tell of its recovery; otherwise the latest.
        return next(own if LogEntry.Status.SENT in statuses else reversed(list(own)), None)

    def _last_word(self, notice: Notice, *statuses: str) -> str:
        row = self._row(notice, *statuses)
        return sentence(row.reason) if row else ""
