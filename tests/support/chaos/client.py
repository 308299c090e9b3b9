"""Tocsin as its users reach it: the API, the callbacks of Slack and PagerDuty, and /healthz."""

import hmac
import json
import time
from contextlib import suppress

import requests

from tests.support.chaos.company import LEAD, MAIL_CHANNELS, SIGNING_SECRET, SLACK_IDS, direct
from tests.support.chaos.evidence import LogRow
from tests.support.presses import signed_press

_PATIENCE = 300
_UNANSWERED = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)
_MAIL = {"Installation mail", *MAIL_CHANNELS.values()}


class Client:
    def __init__(self, url, token, clock, over):
        self._url, self._clock, self._over = url, clock, over
        self._headers = {"Authorization": f"Bearer {token}"}
        self._run_ids = {}  # by alert

    def api(self, route, body=None, done_already=()):
        """`done_already` are the statuses that an earlier try of the same request may bring about."""
        method = "GET" if body is None else "POST"
        return self._insist(
            lambda: self._request(method, f"api/v1/{route}", json=body, headers=self._headers), done_already
        ).json()

    def press(self, button, message_id):
        def send():
            signed_at, action = self._clock.time(), {"action_id": button, "value": message_id}
            body, headers = signed_press(action, SIGNING_SECRET, signed_at, SLACK_IDS[LEAD], signed_at)
            response = self._request("POST", "slack/actions", data=body, headers=headers)
            return None if abs(self._clock.time() - signed_at) > 60 and not response.ok else response

        self._insist(send)

    def answer_page(self, status, key):
        event = {
            "event_type": f"incident.{status}",
            "occurred_at": self._clock.now().isoformat(),
            "agent": {"id": "PLEAD", "type": "user_reference", "summary": "The lead"},
            "data": {"id": "P1", "type": "incident", "status": status, "incident_key": key},
        }
        body = json.dumps({"event": event}).encode()
        signature = hmac.digest(SIGNING_SECRET.encode(), body, "sha256").hex()
        headers = {"X-PagerDuty-Signature": f"v1={signature}", "Content-Type": "application/json"}
        self._insist(lambda: self._request("POST", "pagerduty/events", data=body, headers=headers))

    def health(self):
        with suppress(*_UNANSWERED):
            response = self._request("GET", "healthz", timeout=5)
            return response.json()["status"] if response.ok else "down"
        return "down"

    def log(self):
        rows = list(self._listed("log"))
        for alert in self._listed("alerts"):
            if alert["id"] in self._run_ids:
                break
            self._run_ids[alert["id"]] = alert["run"] and alert["run"]["run_id"]
        return [
            LogRow(
                _destination_of(row),
                row["status"],
                row["code"],
                tuple(filter(None, map(self._run_ids.get, row["alerts"]))),
                row["message_id"],
                row["possibly_repeated"],
                len(row["alerts"]),
            )
            for row in rows
        ]

    def _listed(self, route):
        limit, cursor = 100, ""  # the first page is often the only one that is new
        while cursor is not None:
            page = self.api(f"{route}?limit={limit}" + f"&cursor={cursor}" * bool(cursor))
            yield from page["items"]
            limit, cursor = 5_000, page["next"]

    def _insist(self, send, done_already=()):
        """Send it again until it is accepted, as a client must."""
        deadline = time.monotonic() + _PATIENCE
        while not self._over.is_set() and time.monotonic() < deadline:
            with suppress(*_UNANSWERED):
                response = send()
                if response is not None and response.status_code < 500:
                    assert response.ok or response.status_code in done_already, (response.url, response.text)
                    return response
            time.sleep(0.3)
        raise TimeoutError("A request was never answered")

    def _request(self, method, path, timeout=60, **options):
        with requests.Session() as session:
            session.trust_env = False
            return session.request(method, f"{self._url}/{path}", timeout=timeout, **options)


def _destination_of(row):
    if not row["recipient"]:
        return row["channel"]
    return row["recipient"] if row["channel"] in _MAIL else direct(row["recipient"])
