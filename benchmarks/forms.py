"""Posting to a running server's pages, as a signed-in administrator's browser would."""

import secrets
from collections.abc import Mapping

import requests

from benchmarks.measure import Bench
from tests.support.instance import Instance

FIRST_PROGRESS = "The longest wait for a form's first progress, at a million runs, s"
RULE_FOR_EVERY_RUN = {
    "name": "Another",
    "active": "on",
    "connect_timeout": "10",
    "read_timeout": "12",
    "source": "pipeline",
    "destination": "0",
    "destination-0-kind": "admins",
}


class Forms:
    def __init__(self, bench: Bench, instance: Instance) -> None:
        self._url, token = instance.url, secrets.token_hex(16)
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.cookies.update(bench.inside(instance, "signing_in.cookies", csrf_token=token))
        self._session.headers["X-CSRFToken"] = token

    def backtest(self, route: str, form: Mapping[str, str]) -> None:
        answer = self._session.post(f"{self._url}/backtest/{route}", form)
        if "Night is" not in answer.text:
            raise RuntimeError(f"No backtest: {answer.status_code} {answer.text[-500:]}")
