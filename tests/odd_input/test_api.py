import copy
import json
import random
from datetime import timedelta
from urllib.parse import quote, urlencode

import schemathesis
from django.utils import timezone
from hypothesis import HealthCheck, Phase, given, settings

from alerts.accounts.people.models import Team
from alerts.detection.judging import judge_backlog
from alerts.incidents.alerts.models import Alert
from alerts.routing.rotations.models import Rotation
from alerts.routing.rules.models import Rule
from tests.support.factories import run
from tests.support.odd_input.pages import crash
from tests.support.odd_input.scene import ROUNDS, named
from tests.support.transactions import undone

VALUES = [
    "a\0b",
    "\ud800",
    10**30,
    -(10**30),
    1e308,
    float("nan"),
    "9999-12-31T23:59:59-23:00",
    [[]],
    {"\ud800\0": []},
]


def try_request(scene, crashes, method, url, body):
    """What is accepted is also judged and routed, as a worker would."""
    with undone():
        response = scene.api.client.generic(method, url, body, "application/json")
        if cause := crash(response):
            crashes.setdefault(cause, f"{method} {url:.200} {body:.400}")
        elif method == "POST" and response.status_code < 300:
            judge_backlog()
    return response.status_code


def explained(crashes):
    return "\n".join(f"{request}\n    {cause}" for cause, request in crashes.items())


def test_no_request_generated_from_the_api_description_crashes(scene):
    schema = schemathesis.openapi.from_dict(scene.api.get("openapi.json").json())
    rows = {"alerts": Alert, "rules": Rule, "teams": Team, "rotations": Rotation}
    crashes, statuses = {}, set()

    def send(case):
        parameters = {
            name: quote(str(value), errors="replace") for name, value in (case.path_parameters or {}).items()
        }
        has_input = case.method != "GET" or case.query
        if has_input and (model := rows.get(case.path.split("/")[3])):
            parameters["id"] = model.objects.earliest("id").pk  # or no input would get past the 404
        query = urlencode(case.query or {}, doseq=True, errors="replace")
        body = json.dumps(case.body, default=lambda _: None)
        statuses.add(
            try_request(scene, crashes, case.method, f"{case.path.format(**parameters)}?{query}", body)
        )

    # Preparing to generate what a description forbids takes seconds, so only a thorough run does.
    modes = list(schemathesis.GenerationMode) if ROUNDS > 1 else [schemathesis.GenerationMode.POSITIVE]
    options = settings(
        max_examples=2 + ROUNDS, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    for found in schema.get_all_operations():
        operation = found.ok()
        for mode in modes if operation.query or operation.body else modes[:1]:
            options(given(case=operation.as_strategy(generation_mode=mode))(send))()
    assert not crashes, explained(crashes)
    assert {200, 201, 404} <= statuses


def _places(node, path=()):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield (*path, key)
            yield from _places(node[key], (*path, key))


def _with(body, path, value):
    node = body = copy.deepcopy(body)
    for key in path[:-1]:
        node = node[key]
    node[path[-1]] = value
    return body


def test_no_odd_value_in_a_valid_body_crashes(scene):
    """Generated bodies are seldom valid enough to be stored, and never hold a lone surrogate."""
    rule, team, alert = (model.objects.earliest("id").pk for model in (Rule, Team, Alert))
    at = "2027-01-01T00:00:00Z"
    rule_body = scene.api.get(f"rules/{rule}").json()
    rule_body |= {
        "destinations": [{"internal": "owners", "downstream": 1}],
        "template": {"subject": "a", "body": "b"},
    }
    bodies = {
        "POST runs": run(attempt=1, ended_at=at, error="e", url="http://a.test", tags=["t"], upstream=["u"]),
        "POST events": {"type": "table_metrics", "table": "t", "row_count": 1, "metrics": {"m": 1}, "at": at},
        "POST metrics": {"pipeline": "p", "entity": "e", "rows": 1, "at": "2020-01-01T00:00:00Z"},
        "POST alertmanager": {
            "receiver": "r",
            "alerts": [
                {
                    "status": "firing",
                    "labels": {"alertname": "a"},
                    "annotations": {"summary": "s"},
                    "startsAt": at,
                    "fingerprint": "f",
                }
            ],
        },
        "POST alerts/acknowledge": {"ids": [alert], "note": "n"},
        f"POST rotations/{Rotation.objects.earliest('id').pk}/overrides": {
            "person": "ana@example.com",
            "start": timezone.now().isoformat(),
            "end": (timezone.now() + timedelta(days=1)).isoformat(),
        },
        f"PUT rules/{rule}": rule_body,
        f"PUT teams/{team}": {"name": "n", "channel": named("webhook"), "members": ["ana@example.com"]},
    }
    crashes, chance = {}, random.Random(1)
    for route, body in bodies.items():
        method, url = route.replace(" ", " /api/v1/").split()
        assert try_request(scene, crashes, method, url, json.dumps(body)) < 300, route
        for path in _places(body):
            for value in VALUES if ROUNDS > 1 else [*VALUES[:2], chance.choice(VALUES[2:])]:
                try_request(scene, crashes, method, url, json.dumps(_with(body, path, value)))
        for odd in (json.dumps(body | {"\ud800\0": 1}), "[" * 100_000, "9" * 5000):
            assert try_request(scene, crashes, method, url, odd) != 400, f"{route} should answer 422"
    assert not crashes, explained(crashes)
