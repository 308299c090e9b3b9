"""What the survey cannot derive from the URL patterns. Any other parameter is 1, a table's first row.

TABLE, OPEN and VOLUME stand for the ids of a table, an open incident and an alert on a table's volume.
"""

FEED = "1"  # the secret of the calendar feed
PARAMETERS = {"key": "dbt", "app_label": "workflows", "type_": "email"}
# Addresses that the first row does not fit.
IN_PLACE_OF_1 = {
    "TABLE": r"/assets/1/(limits|monitors|retire|revive|$)",
    "OPEN": r"/incidents/1/(acknowledge|resolve|assign|severity)",
    "VOLUME": r"/alerts/1/(chart|expected)",
}

VARIANTS = [
    f"{path}?{query}".rstrip("?")
    for path, queries in {
        # A team is remembered, but each try is rolled back.
        "/": ["team=Finance"],
        "/trends/": ["days=90", "team=Finance", "now"],
        "/overview/": ["team=Finance"],
        "/workflows/": ["q=load_0000", "q=nothing", "status=failing&alerts_only=1"],
        "/workflows/1/execution/": ["period=all"],
        "/alerts/": [
            *("state=resolved", "q=load_0000", "q=nothing", "severity=info", "kind=schema_drift"),
            *("owner=nobody", "owner=Finance", "time=7d", "asset=1", "incident=1", "message=nothing"),
            *("mine=1", "view=alerts", "view=alerts&q=nothing"),
        ],
        "/incidents/OPEN/": [""],
        "/alerts/VOLUME/": [""],
        "/assets/TABLE/lineage/": [""],
        "/assets/": ["type=table", "q=table_1", "q=nothing", "state=alerting", "state=unowned"],
        "/on-call/1/": ["from=2026-01-05"],
        "/on-call/1/shift/": ["whose=ana@example.com&start=2030-01-07T08:00Z&end=2030-01-14T08:00Z"],
        "/search/": ["q=nothing", "q=load_00001", "q=l", "q=1", "q=keyerror"],
        "/rules/": ["q=nothing"],
        "/executions/": ["q=nothing", "status=failing"],
        "/executions/results/": ["q=nothing", "q=test_1", "status=failing", "type=schema"],
        "/explain/": ["workflow=load_00001", "alert=1"],
        "/admin/workflows/run/": ["q=load_00001", "q=load", "status__exact=skipped"],
        "/admin/deliveries/logentry/": [
            *("q=nothing", "q=load_00001", "q=load", "status__exact=failed", "period=day"),
            *("channel=1", "channel=2", "channel=1&status__exact=failed", "possibly_repeated__exact=1"),
        ],
        "/admin/inbox/alert/": ["q=load_00001", "state__exact=resolved", "severity__exact=info"],
        "/admin/catalog/asset/": ["q=nothing"],
        "/admin/accounts/auditentry/": ["q=nothing"],
        "/api/v1/runs": ["workflow=load_00001", "source=source_1", "status=failed", "status=skipped"],
        "/api/v1/events": ["asset=table_1", "status=failed", "type=schema"],
        "/api/v1/alerts": [
            *("state=open", "workflow=load_00001", "source=source_1"),
            *("severity=info", "kind=schema_drift", "caused_by=1"),
        ],
        "/api/v1/incidents": [
            *("state=open", "state=resolved", "workflow=load_00001", "source=source_1"),
            *("severity=info", "owner=nobody", "owner=Finance", "assignee=ana@example.com", "caused_by=1"),
        ],
        "/api/v1/log": ["workflow=load_00001", "source=source_1", "alert=1", "status=sent", "status=failed"],
        "/api/v1/incidents/OPEN": [""],
        "/api/v1/assets": ["q=nothing", "owner=Finance", "tag=tag_0", "state=alerting", "type=table"],
        "/api/v1/assets/TABLE/lineage": [""],
        "/api/v1/workflows": ["q=nothing", "owner=Finance", "status=failing", "alerts_only=true"],
        "/api/v1/mutes": ["ended=false", "limit=5"],
        "/api/v1/rotations": ["limit=5"],
        "/api/v1/explain": ["workflow=load_00001"],
        "/api/v1/commands/explain": ["workflow=load_00001"],
    }.items()
    for query in queries
]

# What a page puts off: the rest of a search, which htmx asks for, and Count now.
SECOND_LOOKS = [
    "/admin/deliveries/logentry/?q=nothing",
    "/alerts/?q=nothing",
    "/overview/?now",
    "/trends/?now",
]

_RULE_FORM = {"name": "Another", "active": "on", "connect_timeout": 10, "read_timeout": 12}
_RULE_FORM |= {"source": "pipeline", "destination": "0", "destination-0-kind": "admins"}
_RULE_FORM |= {"filter": "0", "filter-0-by": "name", "filter-0-values": "load_0000*"}
_CHOICE = {"channel": 1, "recipients-1": "ana@example.com"}
# What pages post. The forms that are left out save one row.
FORMS = {
    "/incidents/act/": {"action": "acknowledge", "incident": [1, 2, 3]},
    "/incidents/act/?resolve": {"action": "resolve", "incident": "OPEN"},
    "/alerts/VOLUME/expected/": {},
    "/assets/1/edit/upstream/": {"find": "table_1"},
    "/assets/retire/": {"asset": "TABLE"},
    "/assets/TABLE/follow/": {},
    "/mutes/new/": {"name": "Deploy", "reason": "A deploy", "assets": "load_0000*", "timezone": "UTC"}
    | {"start": "2030-01-07T08:00", "end": "2030-01-08T08:00"},
    "/mutes/1/end/": {},
    "/on-call/1/override/": {
        "person": "ana@example.com",
        "start": "2030-01-07T08:00",
        "end": "2030-01-08T08:00",
    },
    "/backtest/rule/": _RULE_FORM,
    "/backtest/workflow/1/": _CHOICE,
    "/on-call/1/edit/preview/": {"timezone": "UTC", "layer0-people": "ana@example.com"}
    | {"layer0-start": "2025-01-06T09:00", "layer0-every": "1d"},
    "/rules/new/": _RULE_FORM,
    "/rules/new/outlook/": _RULE_FORM,
    "/settings/smart-alerts/1/simulate/": {},
    "/templates/preview/": {"template_body": "{{alert.summary}}", "source": "pipeline"},
    "/templates/validate/": {"template_body": "{{alert.summary}}"},
    "/workflows/alerts/remove/": _CHOICE | {"workflows": "1 2 3"},
}

_RULE = {"name": "Another", "sources": ["pipeline"], "destinations": [{"internal": "admins"}]}
_LINEAGE = {
    "eventType": "COMPLETE",
    "eventTime": "2026-01-01T00:00:00Z",
    "run": {"runId": "0176a8c2-fe01-7439-87e6-56a1a1b4029f"},
    "job": {"namespace": "source_1", "name": "load_00001"},
}
_RUN = {"workflow": "load_00001", "source": "source_1", "run_id": "new", "status": "failed"}
_EVENT = {"type": "test_result", "table": "table_0", "test": "test_0", "status": "failed"}
_FIRING = {"status": "firing", "labels": {"alertname": "DiskFull"}, "startsAt": "2026-01-01T00:00:00Z"}
_WORK: dict[str, dict[str, object]] = {
    route: {} for route in ("acknowledge", "resolve", "reopen", "detach", "withdraw")
}
_WORK |= {"assign": {"to": "ana@example.com"}, "comments": {"text": "Seen"}, "severity": {"severity": "info"}}
_MUTE = {"assets": ["load_0000*"], "for": "2h", "reason": "A deploy"}
_PICKED = {"alerts": [{"channel": "hook"}]}
_FILE = {"text": "teams: [{name: Sales}]"}
BODIES = {
    "/api/v1/runs": _RUN,
    "/api/v1/events": _EVENT,
    "/api/v1/dbt": {"runs": [_RUN], "events": [_EVENT]},
    "/api/v1/alertmanager": {"alerts": [_FIRING]},
    "/api/v1/metrics": {"pipeline": "load_00000", "source": "source_0", "entity": "table_0", "rows": 900},
    "/api/v1/lineage": _LINEAGE,
    "/api/v1/lineage/batch": [_LINEAGE],
    "/api/v1/alerts/acknowledge": {"ids": [1, 2, 3]},
    "/api/v1/alerts/1/acknowledge": {},
    **{f"/api/v1/incidents/1/{route}": body for route, body in _WORK.items()},
    **{f"/api/v1/incidents/{route}": body | {"ids": [1, 2, 3]} for route, body in _WORK.items()},
    "/api/v1/alerts/1/expected": {},
    **{f"/api/v1/assets/{route}": {"ids": ["TABLE"]} for route in ("retire", "revive")},
    **{f"/api/v1/assets/1/{route}": {} for route in ("retire", "revive")},
    "/api/v1/assets/1": {"owners": ["Finance", "ana@example.com"]},
    "/api/v1/assets/1/limits": {"freshness": "26h"},
    **{f"/api/v1/workflows/alerts/{route}": _PICKED | {"ids": [1, 2, 3]} for route in ("add", "remove")},
    "/api/v1/workflows/1/alerts": _PICKED,
    "/api/v1/workflows/1/expectations": {"schedule": "0 * * * *"},
    "/api/v1/mutes": _MUTE,
    "/api/v1/mutes/1": _MUTE,
    "/api/v1/mutes/extend": {"name": "Unused", "for": "2h"},
    "/api/v1/mutes/end": {"name": "Unused"},
    "/api/v1/configuration": _FILE,
    "/api/v1/configuration/variables": _FILE,
    "/api/v1/checks": {},
    "/api/v1/rotations/1/overrides": {
        "person": "ana@example.com",
        "start": "2030-01-07T08:00Z",
        "end": "2030-01-08T08:00Z",
    },
    "/api/v1/rules": _RULE,
    "/api/v1/rules/1": _RULE,
    "/api/v1/teams": {"name": "Sales"},
    "/api/v1/teams/1": {"name": "Sales"},
}

# What an assistant gives each tool, beside its defaults.
TOOL_ARGUMENTS: dict[str, dict[str, object]] = {
    **{name: {"id": "OPEN"} for name in ("get_incident", "get_timeline", "acknowledge_incident")},
    "comment_on_incident": {"id": "OPEN", "text": "Seen"},
    "explain": {"workflow": "load_00001"},
    "get_lineage": {"id": "TABLE"},
    "mute": _MUTE,
    "unmute": {"name": "Unused"},
}

CLIENT_COMMANDS = [
    *("status", "status --owner Finance", "on_call", "ack OPEN", "resolve OPEN", "comment OPEN Seen"),
    *("assign OPEN ana@example.com", "mute load_0000* --for 2h --reason Deploy", "unmute Unused"),
]

BACKUP = "survey.backup"
ARGUMENTS = {
    "apply": ["exported.yaml"],
    "backup": [BACKUP, "--force"],
    "check_failures": [],
    "create_token": ["another"],
    "explain": ["load_00001"],
    "export": [],
    "renew_secret": ["hook"],
    "simulate": ["series.csv"],
}
LEFT_OUT = {
    "doctor": "it asks other servers",
    "import_runs": "it commits on threads of its own; see the row `importing`",
    "migrate": "see the row `upgrade`",
    "restore": "it needs an empty database",
    "rotate_key": "it changes files",
    "serve": "it does not end",
    "setup_link": "it needs an installation without an administrator",
}
