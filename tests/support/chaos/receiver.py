import time
from datetime import datetime

from tests.support.chaos.checker import Arrival
from tests.support.receivers import Answer, HttpReceiver

MISBEHAVIOURS = {
    "hangs": (Answer(hang=True), "silent"),
    "trickles": (Answer(trickle="headers"), "silent"),
    "resets": (Answer(reset=True), "silent"),
    "answers 429": (Answer(429, headers={"Retry-After": "2"}), "refused"),
    "answers 500": (Answer(500), "refused"),
}
_WELL = (Answer(delay=0.05), "ok")


class MoodyReceiver(HttpReceiver):
    """Notes every request in the evidence, and misbehaves for a while when told to."""

    def __init__(self, evidence):
        super().__init__()
        self._evidence = evidence
        self._moods = {}

    def misbehave(self, channel, how, seconds):
        self._moods[channel] = (MISBEHAVIOURS[how], time.time() + seconds)

    def _receive(self, request):
        channel = request.path.lstrip("/")
        mood, until = self._moods.get(channel, (_WELL, 0))
        answer, meaning = mood if time.time() < until else _WELL
        if len(request.body) < int(request.headers["Content-Length"]):
            return answer  # its sender was killed halfway
        message = request.json
        run_ids = tuple(alert["run"]["run_id"] for alert in message["data"]["alerts"])
        created_at = datetime.fromisoformat(message["timestamp"]).timestamp()
        arrival = Arrival(time.time(), channel, request.headers["webhook-id"], created_at, run_ids, meaning)
        self._evidence.arrivals.append(arrival)
        return answer
