"""A message cut down to what a provider takes. The total, "and N more" and the link always stay."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from channels import wording
from channels.briefing import facts_of
from channels.folding import repeats_last
from channels.message import Item, Mention, Message, Passage, Topic
from channels.text import clean, cut, one_line, web_link
from channels.wording import Tone, WordedAlert

_LONGEST_BODY = 60_000
_SHORTEST_FIRST_LINE = 60


@dataclass(frozen=True, slots=True)
class Digest:
    first_line: str
    subject: str
    tone: Tone
    url: str
    link_label: str
    timezone: str
    note: str = ""
    body: str = ""  # a template's wording, in place of the entries
    html: Sequence[str] = ()  # the same passage by passage, unless it had to be cut
    shortened: bool = False
    entries: Sequence[WordedAlert] = ()
    more: str = ""
    mentions: Sequence[Mention] = ()

    def time(self, entry: WordedAlert) -> str:
        return wording.local_time(entry.item.occurred_at, self.timezone)

    def as_text(self) -> str:
        paragraphs = [*dict.fromkeys([self.first_line, self.subject]), self.note, self.body]
        for entry in self.entries:
            lines = [
                entry.heading,
                f"{entry.facts} · {self.time(entry)}",
                *entry.remarks,
                entry.detail,
                *(fact.as_text() for fact in entry.briefing),
                entry.url,
            ]
            paragraphs.append("\n".join(filter(None, lines)))
        paragraphs += [self.more, f"{self.link_label}: {self.url}"]
        return "\n\n".join(filter(None, paragraphs))


def fit(
    message: Message, fits: Callable[[Digest], bool], *, most: int, tracebacks: bool = True, fold: bool = True
) -> Digest:
    """The fullest digest that `fits`, with at most `most` entries.

    `fits` sees whole digests, so that it can measure the very bytes that would be sent, escapes included.
    """
    lines = wording.lines_of(message, fold=fold)
    frame = Digest(
        first_line=wording.first_line(message, lines),
        subject=wording.subject(message),
        tone=wording.message_tone(message, lines),
        url=web_link(message.url),
        link_label=wording.link_label(message),
        timezone=message.timezone,
        note=wording.TEST_NOTE if message.is_test else "",
        mentions=message.mentions,
    )
    count = len(message.items)
    if clean(message.body[:_LONGEST_BODY]).strip():
        frame = replace(frame, note=frame.note or _beside_wording(message, lines))
        return _fit_wording(frame, message.passages or [Passage(message.body, "", count)], count, fits)

    if len(lines) > most:
        lines = repeats_last(lines)
    entries = list(islice(wording.entries(lines, message.topic), most))

    def listing(shown: Sequence[WordedAlert]) -> Digest:
        left_out = count - sum(entry.item.times for entry in shown)
        return replace(frame, entries=wording.by_incident(shown), more=wording.more(left_out))

    # Listing more alerts matters more than detail, so detail gets only the room that is left.
    bare = _fullest(lambda size: listing(entries[:size]), len(entries), fits)
    if entries and not bare.entries:  # no entry fits, so shorten the first line, which only repeats one
        tight = _shortened(listing(entries[:1]), fits)
        if len(tight.first_line) >= _SHORTEST_FIRST_LINE and fits(tight):
            return tight
        return _shortened(bare, fits)  # as in an SMS, where the link must still have room
    shown = entries[: len(bare.entries)]
    richer = _with_detail(message, shown, tracebacks and len(lines) <= wording.FEW)
    return next((digest for some in richer if some != shown and fits(digest := listing(some))), bare)


def _shortened(frame: Digest, fits: Callable[[Digest], bool]) -> Digest:
    line = frame.first_line
    return _fullest(lambda length: replace(frame, first_line=cut(line, length or 1)), len(line), fits)


def _with_detail(
    message: Message, entries: Sequence[WordedAlert], tracebacks: bool
) -> Iterator[list[WordedAlert]]:
    """The same entries with less and less detail."""
    items = [entry.item for entry in entries]
    ids, assets = {item.id for item in items}, {item.asset.id for item in items}
    facts = {pk: facts_of(briefing, assets) for pk, briefing in message.briefings.items() if pk in ids}
    leading = [item.id for item in items if item.id in facts and item.caused_by not in ids - {item.id}]

    def briefed(whole: Sequence[int], most: int = len(entries)) -> list[WordedAlert]:
        return [
            replace(entry, briefing=[fact for fact in found if fact.essential or entry.item.id in whole])
            if place < most and (found := facts.get(entry.item.id))
            else entry
            for place, entry in enumerate(entries)
        ]

    fullest = briefed(leading if len(leading) <= wording.FEW else ())
    if tracebacks:
        traced = wording.entries(items, message.topic, tracebacks=True)
        yield [replace(entry, detail=other.detail) for entry, other in zip(fullest, traced, strict=True)]
    if facts:
        yield from (fullest, briefed(()), briefed((), most=1))


def _beside_wording(message: Message, lines: Sequence[Item]) -> str:
    """Added to a template's text: that alerts are late, and who is working on the first incident."""
    notes = wording.incident_remarks(lines[0], message.topic) if lines else []
    if notes and len({line.incident and line.incident.id for line in lines}) > 1:
        notes.insert(0, cut(one_line(lines[0].title), 80))
    late = sum(item.late for item in message.items) if message.topic == Topic.RAISED else 0
    return " · ".join([wording.late_note(late, len(message.items)), *notes] if late else notes)


def _fit_wording(
    frame: Digest, passages: Sequence[Passage], count: int, fits: Callable[[Digest], bool]
) -> Digest:
    """Whole passages if one fits, otherwise the start of the first."""

    def of_size(size: int) -> Digest:
        shown = passages[: size or 1]
        return replace(
            frame,
            body="\n\n".join(clean(passage.text).strip() for passage in shown),
            html=[passage.html for passage in shown if passage.html],
            more=wording.more(count - sum(passage.alerts for passage in shown)),
        )

    def fits_whole(digest: Digest) -> bool:
        return len(digest.body) <= _LONGEST_BODY and fits(digest)

    if fits_whole(digest := _fullest(of_size, len(passages), fits_whole)):
        return digest
    text, start = digest.body, replace(digest, html=(), shortened=True)
    return _fullest(
        lambda length: replace(start, body=cut(text, length or 1)), min(len(text), _LONGEST_BODY), fits
    )


def _fullest(of_size: Callable[[int], Digest], largest: int, fits: Callable[[Digest], bool]) -> Digest:
    if fits(whole := of_size(largest)):
        return whole
    return of_size(bisect_left(range(1, largest), True, key=lambda size: not fits(of_size(size))))
