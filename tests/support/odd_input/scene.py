"""An installation with one of everything, each named with text that some reader could take for code."""

import json
import os
from types import SimpleNamespace

from django.test import Client

from alerts.accounts.models import Token, User
from alerts.detection.judging import judge_backlog
from alerts.incidents.alerts.models import Alert
from alerts.routing.raising import acknowledge
from channels.registry import providers
from tests.support.factories import Api, check, report, report_events, run

# How hard the generated tests try. `FUZZ_ROUNDS=30 pytest tests/odd_input --timeout 0` is a thorough run.
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1"))
ODD = "=1+1 <b x-odd>\"' x-odd <script x-odd>@everyone <!channel> {{x}} %s"
ODD_LINES = f"{ODD}\r\nX-Odd: 1\r\n\r\n</textarea></script><i x-odd>"
TEAM = ODD.replace("@", "")  # with one, it would be refused as an email address


def named(what):
    return f"{ODD} {what}"


def _channels(receiver):
    extra = {
        "pagerduty": {"routing_key": "k" * 32},
        "slack_bot": {"token": "xoxb-1", "channel": "#data"},
        "apprise": {"url": receiver.url("apprise").replace("http://", "json://")},
    }
    for key, provider in providers().items():
        settings = {} if provider.needs_address else {"url": receiver.url(key), **extra.get(key, {})}
        yield {"name": named(key), "type": key, **settings}


def _configuration(receiver):
    channels = list(_channels(receiver))
    everywhere = [
        {"channel": channel["name"], **({} if "url" in channel else {"recipients": ["ana@example.com"]})}
        for channel in channels
    ]
    described = {"owners": ["ana@example.com"], "tags": [ODD], "domain": ODD}
    return {
        "users": [{"email": "ana@example.com", "name": named("person"), "role": "admin"}],
        "quiet_hours": [{"name": named("hours"), "start": "22:00", "end": "07:00"}],
        "channels": channels,
        "rotations": [
            {
                "name": named("rotation"),
                "people": ["ana@example.com"],
                "start": "2020-01-06 09:00",
                "hours": "09:00-17:00",
            }
        ],
        "teams": [{"name": TEAM, "members": ["ana@example.com"]}],
        "templates": [{"name": named("template"), "description": ODD, "body": "{{alert.summary}}"}],
        "escalation_policies": [{"name": named("policy"), "steps": [{"after": "1h", "teams": [TEAM]}]}],
        "mutes": [
            {"name": named("mute"), "assets": [named("muted")], "reason": ODD, "end": "2199-01-01T00:00:00Z"}
        ],
        "weekly_reports": [{"name": named("report"), "team": TEAM, "users": ["ana@example.com"]}],
        "sources": [{"name": named("source"), "type": "prefect", "url": receiver.url("prefect")}],
        "workflows": [
            {"name": named("workflow"), "alerts": everywhere, "escalation": named("policy"), **described}
        ],
        "assets": [
            {
                "name": named("table"),
                "upstream": [{"name": named("workflow"), "type": "pipeline"}],
                **described,
            }
        ],
        "rules": [
            {
                "name": named("rule"),
                "description": ODD,
                "sources": ["table", "test_case"],
                "filters": [{"name": [named("other")], "include": False}],
                "destinations": everywhere,
                "template": named("template"),
            }
        ],
    }


def build_scene(tocsin, http_receiver, smtp_receiver):
    http_receiver.answer("slack_bot/chat.postMessage", body={"ok": True, "channel": "C1", "ts": "1.000100"})
    tocsin.apply(json.dumps(_configuration(http_receiver)))
    api, table = Api(), named("table")
    Token.objects.update(name=named("token"))
    report(
        *(run(named(name), run_id=ODD, error=ODD_LINES) for name in ("workflow", "muted", "acknowledged")),
        run(f"{ODD}\r\nX-Odd: 1", error=ODD_LINES, steps=[{"name": ODD, "status": "failed"}]),
    )
    report_events(
        {"type": "test_result", "table": table, "test": ODD, "status": "failed", "message": ODD_LINES},
        {"type": "schema", "table": table, "columns": [{"name": ODD, "type": ODD}]},
        {"type": "schema", "table": table, "columns": [{"name": named("column"), "type": ODD}]},
    )
    batch = {"pipeline": named("workflow"), "entity": ODD, "source_rows": 100, "target_rows": 1}
    assert api.post("metrics", batch).status_code < 300
    judge_backlog()
    acknowledge([Alert.objects.get(asset__name=named("acknowledged")).pk], by=named("person"), note=ODD_LINES)
    check()
    browser = Client(raise_request_exception=False)
    browser.force_login(User.objects.get())
    api.client.raise_request_exception = False
    return SimpleNamespace(api=api, browser=browser, http=http_receiver, smtp=smtp_receiver, tocsin=tocsin)
