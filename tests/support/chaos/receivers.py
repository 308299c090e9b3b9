"""Webhooks, PagerDuty, Slack and a mail server. Each notes what it is told, and misbehaves when asked to."""

import asyncio
import csv
import email
import io
import re
import time
from collections import defaultdict
from contextlib import ExitStack
from datetime import datetime
from email.utils import parsedate_to_datetime
from itertools import count

from tests.support.chaos.company import SLACK_IDS, direct, workflow_of
from tests.support.chaos.evidence import Arrival
from tests.support.receivers import Answer, HttpReceiver, SmtpReceiver

MISBEHAVIOURS = {
    "hangs": (Answer(hang=True), "silent"),
    "trickles": (Answer(trickle="headers"), "silent"),
    "resets": (Answer(reset=True), "silent"),
    "answers 429": (Answer(429, headers={"Retry-After": "2"}), "refused"),
    "answers 500": (Answer(500), "refused"),
}
_DOWN = (Answer(503), "refused")
_DELAY = 0.05  # so that a kill can fall between a request and its answer
_RUN, _MESSAGE = re.compile(r"· run (\S+)"), re.compile(r"\?message=(\w+)")
_PAGER_TOPICS = {"trigger": "raised", "acknowledge": "acknowledged", "resolve": "resolved"}
_DIRECT = {member: direct(person) for person, member in SLACK_IDS.items()}


class Receivers(ExitStack):
    def __init__(self, evidence):
        super().__init__()
        self._evidence, self._moods = evidence, {}
        self.down = set()
        self.told = defaultdict(list)  # by workflow: the arrivals of its failures that were answered
        self.http, self.smtp = self.enter_context(_Http(self)), self.enter_context(_Smtp(self))

    def misbehave(self, destination, how, seconds):
        self._moods[destination] = (MISBEHAVIOURS[how], time.time() + seconds)

    def take(self, destination, topic, **fields):
        """Returns the answer that takes the place of a good one, if any."""
        mood, until = self._moods.get(destination, (None, 0))
        answer, meaning = _DOWN if destination in self.down else mood if time.time() < until else (None, "ok")
        arrival = Arrival(time.time(), destination, meaning, topic, **fields)
        self._evidence.arrivals.append(arrival)
        if (meaning, topic) == ("ok", "raised"):
            for workflow in set(map(workflow_of, arrival.run_ids)):
                self.told[workflow].append(arrival)
        return answer


class _Http(HttpReceiver):
    def __init__(self, receivers):
        super().__init__()
        self._take = receivers.take
        self._posts, self._numbers = {}, count(1)  # by Slack's channel and ts: the message's id

    def _receive(self, request):
        if len(request.body) < int(request.headers["Content-Length"]):
            return Answer(400)  # its sender was killed halfway
        _, service, rest = request.path.split("/", 2)
        return {"webhook": self._webhook, "pagerduty": self._pager, "slack": self._slack}[service](
            request, rest
        )

    def _webhook(self, request, name):
        message = request.json
        alerts = [alert for alert in message["data"]["alerts"] if alert["run"]]
        return self._take(
            name,
            message["type"].removeprefix("alerts."),
            message_id=request.headers["webhook-id"],
            run_ids=tuple(alert["run"]["run_id"] for alert in alerts),
            open_run_ids=tuple(alert["run"]["run_id"] for alert in alerts if alert["state"] != "resolved"),
            created=datetime.fromisoformat(message["timestamp"]).timestamp(),
        ) or Answer(delay=_DELAY)

    def _pager(self, request, _):
        event = request.json
        run_id = event.get("payload", {}).get("custom_details", {}).get("run_id")
        return self._take(
            event["routing_key"].rstrip("_"),
            _PAGER_TOPICS[event["event_action"]],
            message_id=event["dedup_key"],
            run_ids=(run_id,) if run_id else (),
        ) or Answer(202, {"status": "success", "dedup_key": event["dedup_key"]}, delay=_DELAY)

    def _slack(self, request, method):
        post = request.json
        channel = post["channel"].removeprefix("C-")  # a name, or the id that an answer gave
        destination, ts = _DIRECT.get(channel, channel), post.get("ts") or post.get("thread_ts")
        if ts and (channel, ts) not in self._posts:
            return Answer(body={"ok": False, "error": "message_not_found"})
        if method == "chat.postMessage":
            fields = _read_post(post) | {"thread": self._posts.get((channel, ts), "")}
            ts = f"{next(self._numbers)}.000100"
            self._posts[channel, ts] = fields["message_id"]
        else:
            fields = {"topic": "updated" if method == "chat.update" else "other"}
        well = Answer(body={"ok": True, "channel": f"C-{channel}", "ts": ts}, delay=_DELAY)
        return self._take(destination, **fields) or well


def _read_post(post):
    header, *blocks = post["blocks"]
    subject = header["text"]["text"]
    entries = [(run_id, text) for text in map(_text_of, blocks) for run_id in _RUN.findall(text)]
    return {
        "topic": _topic_of(subject),
        "message_id": "".join(_MESSAGE.findall(_text_of(blocks))[:1]),
        "run_ids": tuple(run_id for run_id, _ in entries),
        "open_run_ids": tuple(run_id for run_id, text in entries if "large_green_circle" not in text),
        "total": sum(map(int, re.findall(r"(\d+) (?:Failed Job|Other Alert|Alert)", subject))) or 1,
    }


def _text_of(block):
    if isinstance(block, dict | list):
        return " ".join(map(_text_of, block.values() if isinstance(block, dict) else block))
    return str(block)


def _topic_of(subject):
    signs = {
        "Resolved - ": "resolved",
        "Acknowledged - ": "acknowledged",
        "Alert - ": "raised",
        "You are on call": "hand-over",
    }
    return next((topic for sign, topic in signs.items() if sign in subject), "other")


class _Smtp(SmtpReceiver):
    def __init__(self, receivers):
        super().__init__()
        self._take = receivers.take

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        [address] = envelope.rcpt_tos
        answer = self._take(address, **_read_mail(email.message_from_bytes(envelope.content)))
        if answer is None:
            await asyncio.sleep(_DELAY)
            return "250 OK"
        while answer.hang or answer.trickle:  # aiosmtpd cancels this when the client gives up
            server.transport.write(b"250-Slow\r\n" if answer.trickle else b"")
            await asyncio.sleep(0.5)
        if answer.reset:
            server.transport.abort()
        return "421 4.7.0 Too many mails" if answer.status == 429 else "451 4.3.0 Try again later"


def _read_mail(mail):
    parts = {part.get_filename() or part.get_content_type(): part for part in mail.walk()}
    text = parts["text/plain"].get_payload(decode=True).decode()
    run_ids = _RUN.findall(text)
    if whole_list := parts.get("failed-jobs.csv"):
        rows = csv.DictReader(io.StringIO(whole_list.get_payload(decode=True).decode("utf-8-sig")))
        run_ids = [row["ID"] for row in rows]
    return {
        "topic": _topic_of(" ".join(mail["Subject"].split())),
        "message_id": "".join(_MESSAGE.findall(text)[:1]),
        "run_ids": tuple(run_ids),
        "created": parsedate_to_datetime(mail["Date"]).timestamp(),
    }
