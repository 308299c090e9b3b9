"""How a message reads to people, the same in every channel. Providers add only layout and escaping."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from zoneinfo import ZoneInfo

from channels.briefing import Fact
from channels.folding import folded, under_causes
from channels.message import Item, Message, Severity, Topic
from channels.text import clean, cut, cut_error, headline, one_line, web_link

TEST_NOTE = "This is a test message. Nothing has failed."
SUBJECT_LIMIT = 150
FIRST_LINE_LIMIT = 200
FEW = 3  # up to so many alerts, a message has room for their tracebacks
_TITLE_LIMIT = 120  # with every character escaped, and a mark, it still fits a Discord field's name


class Tone(Enum):
    CRITICAL = "#d92d20"
    WARNING = "#dc6803"
    INFO = "#1570ef"
    GOOD = "#079455"


@dataclass(frozen=True, slots=True)
class WordedAlert:
    """One alert in words. All text is clean, short and unescaped."""

    item: Item
    title: str
    url: str  # may be empty
    tone: Tone
    mark: str  # "Recovered", "Resolved", "Acknowledged" or nothing
    facts: str
    remarks: Sequence[str]
    detail: str
    briefing: Sequence[Fact] = ()

    @property
    def heading(self) -> str:
        return f"{self.title} ({self.mark.lower()})" if self.mark else self.title


def subject(message: Message) -> str:
    part = f" (part {message.part} of {message.parts})" if message.parts > 1 else ""
    return cut(one_line(message.subject) or message.installation_name, SUBJECT_LIMIT - len(part)) + part


def first_line(message: Message, lines: Sequence[Item]) -> str:
    """All that a phone shows, so it names the asset and the error, as a subject does not."""
    if message.is_test or message.own_subject or not lines:
        return subject(message)
    first = lines[0]
    if message.topic != Topic.RAISED:
        gist = f"{message.occasion}{_mark(first, message.topic)}: {_title(first)}"
    else:  # a template's body may leave the error out on purpose
        gist = message.occasion + _gist(first, message.topic, with_error=not message.body)
    others = f" (+{len(lines) - 1:,} more)" if len(lines) > 1 else ""
    return cut(one_line(gist), FIRST_LINE_LIMIT - len(others)) + others


def page_title(message: Message, limit: int) -> str:
    """Names the asset and the error, since a pager's list shows little but the title."""
    lines = lines_of(message)
    if message.is_test or not lines:
        return cut(subject(message), limit)
    own = one_line(message.subject) if message.own_subject else ""
    return cut(own or _gist(lines[0], message.topic), limit)


def link_label(message: Message) -> str:
    if message.total > 1:
        return f"View all {message.total:,} alerts"
    return f"Open in {cut(one_line(message.installation_name), 60)}"


def late_note(late: int, count: int) -> str:
    which = "this alert" if count == 1 else f"{late:,} of these alerts"
    return f"Late: {which} could not be sent sooner."


def more(count: int) -> str:
    return f"and {count} more" if count else ""


def times(count: int) -> str:
    return "twice" if count == 2 else f"{count:,} times"


def local_time(moment: datetime | None, timezone: str) -> str:
    return moment.astimezone(ZoneInfo(timezone)).strftime("%Y-%m-%d %H:%M:%S %Z") if moment else ""


def moment_in(text: str) -> datetime | None:
    """The time that one of an alert's details gives, if it does."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment if moment.tzinfo and 1 < moment.year < 9999 else None


def label(name: str) -> str:
    """`partial_success` reads `Partial success`."""
    return name.replace("_", " ").capitalize()


def excerpt(text: str, limit: int) -> str:
    """A short text whole; of a long one, the line that names the error."""
    text = clean(text).strip()
    return text if len(text) <= limit and text.count("\n") < 3 else cut(headline(text), limit)


def item_tone(item: Item, topic: str) -> Tone:
    if topic == Topic.RESOLVED or _is_over(item):
        return Tone.GOOD
    if Topic.ACKNOWLEDGED in (topic, item.state) or item.severity == Severity.INFO:
        return Tone.INFO
    return Tone.CRITICAL if item.severity == Severity.CRITICAL else Tone.WARNING


def message_tone(message: Message, lines: Sequence[Item]) -> Tone:
    """That of its gravest line."""
    tones = set() if message.is_test else {item_tone(item, message.topic) for item in lines}
    return next((tone for tone in Tone if tone in tones), Tone.INFO)


def in_reading_order(items: Sequence[Item]) -> list[Item]:
    """Causes come first. Followers come last, oldest first, so that a cut drops them before the rest."""
    cause_ids = {item.caused_by for item in items}
    leading = sorted(
        (item for item in items if not _follows(item)), key=lambda item: item.id not in cause_ids
    )
    return leading + sorted(filter(_follows, items), key=lambda item: item.occurred_at)


def lines_of(message: Message, *, fold: bool = True) -> list[Item]:
    """The items to list, in order. Repeats are folded, except in a mail, which has room for each."""
    return in_reading_order(under_causes(folded(message.items, message.topic) if fold else message.items))


def entries(lines: Sequence[Item], topic: str, *, tracebacks: bool = False) -> Iterator[WordedAlert]:
    """Lazy, since a storm has far more lines than a message can show."""
    cause_ids = {item.caused_by for item in lines}
    causes = {item.id: item for item in lines if item.id in cause_ids}
    introduced = set()
    for item in lines:
        remarks = [cut(one_line(note), 120) for note in item.notes[:3]]
        if _follows(item):
            remarks.insert(0, _cause_remark(item, causes.get(item.caused_by or 0)))
        if item.incident and item.incident.id not in introduced:
            introduced.add(item.incident.id)
            remarks += incident_remarks(item, topic)
        yield WordedAlert(
            item=item,
            title=_title(item),
            url=web_link(item.url),
            tone=item_tone(item, topic),
            mark=_mark(item, topic),
            facts=_facts(item),
            remarks=remarks,
            detail=_detail(item, tracebacks and topic == Topic.RAISED),
        )


def incident_remarks(item: Item, topic: str) -> list[str]:
    """Who has its incident, and their last note."""
    if not (incident := item.incident):
        return []
    people = {"acknowledged by": incident.acknowledged_by, "assigned to": incident.assignee}
    is_over = Topic.RESOLVED in (topic, incident.state)
    if is_over:
        people = {"resolved by": incident.resolved_by or item.resolved_by}
    who = ", ".join(f"{role} {_name(name)}" for role, name in people.items() if name)
    remarks = [
        "Flapping: it is over once it has stayed healthy" if incident.flapping and not is_over else "",
        who[:1].upper() + who[1:],
        f"Last note: {cut(one_line(incident.note), 200)}" if incident.note else "",
    ]
    return [remark for remark in remarks if remark]


def by_incident(shown: Sequence[WordedAlert]) -> list[WordedAlert]:
    """Once it is settled which entries fit, each follower moves up to its cause."""
    places = {entry.item.id: place for place, entry in enumerate(shown)}
    return sorted(shown, key=lambda entry: places.get(entry.item.caused_by or 0, places[entry.item.id]))


def _gist(item: Item, topic: str, *, with_error: bool = True) -> str:
    mark, found = _mark(item, topic), clean(item.summary).strip() if with_error else ""
    heading = f"{_title(item)} ({mark.lower()})" if mark else _title(item)
    error = one_line(headline(found) if item.run else found.partition("\n")[0])
    return f"{heading}: {error}" if error else heading


def _cause_remark(item: Item, listed: Item | None) -> str:
    """A cause that the message does not list is told here, with its error."""
    cause = item.cause
    if cause and cause.same_error:
        return f"Same error as {_name(cause.name)}"
    if listed or not cause:
        return f"Caused by {_name(listed.asset.name) if listed else 'an upstream failure'}"
    error = f" ({cut(one_line(cause.summary), 100)})" if cause.summary else ""
    return f"Likely cause: {cut(one_line(cause.title), 80)}{error}"


def _follows(item: Item) -> bool:
    return item.caused_by not in (None, item.id)


def _is_over(item: Item) -> bool:
    return item.state == Topic.RESOLVED and not item.informational


def _title(item: Item) -> str:
    title = one_line(item.title) or label(item.kind)
    # Only a failed run's title is known to end in its verb.
    count = f"{' ' if item.kind == 'run_failed' else ', '}{times(item.times)}" if item.times > 1 else ""
    return cut(title, _TITLE_LIMIT - len(count)) + count


def _name(text: str) -> str:
    return cut(one_line(text), 60)


def _mark(item: Item, topic: str) -> str:
    if topic == Topic.ACKNOWLEDGED:
        return "Acknowledged"
    if topic == Topic.RESOLVED or _is_over(item):
        return "Resolved" if item.resolved_by else "Recovered"
    return "Acknowledged" if item.state == Topic.ACKNOWLEDGED else ""


def _facts(item: Item) -> str:
    if run := item.run:
        facts = [label(run.status), f"run {_name(run.run_id)}", f"attempt {run.attempt}" * (run.attempt > 1)]
        facts += [f"partition {_name(run.partition)}"] if run.partition else []
    else:
        facts = [label(item.severity), _name(item.asset.name)]
    source = _name(item.asset.source) if item.asset.source != "default" else ""
    return " · ".join(filter(None, [*facts, source]))


def _detail(item: Item, traceback: bool) -> str:
    if traceback:
        return cut_error(clean(item.summary).strip(), 600)
    # Only an error has a line that names it. Any other finding reads from its start.
    return excerpt(item.summary, 200) if item.run else cut(clean(item.summary).strip(), 200)
