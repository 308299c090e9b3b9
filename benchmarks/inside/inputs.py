"""What the survey cannot derive from the URL patterns. Any other parameter is 1, a table's first row."""

FEED = "1"  # the secret of the calendar feed
PARAMETERS = {"key": "dbt", "app_label": "workflows"}

VARIANTS = [
    f"{path}?{query}"
    for path, queries in {
        # A team is remembered, but each try is rolled back.
        "/": ["team=Finance"],
        "/trends/": ["days=90", "team=Finance"],
        "/overview/": ["team=Finance"],
        "/workflows/": ["q=load_0000", "q=nothing", "status=failing&alerts_only=1"],
        "/workflows/1/execution/": ["period=all"],
        "/alerts/": [
            *("state=resolved", "q=load_0000", "q=nothing", "severity=info", "kind=schema_drift"),
            *("owner=nobody", "time=7d", "asset=1", "incident=1", "message=nothing"),
            *("mine=1", "view=alerts", "view=alerts&q=nothing"),
        ],
        "/assets/": ["q=table_1", "q=nothing", "state=alerting", "state=unowned"],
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
            *("severity=info", "owner=nobody", "assignee=ana@example.com", "caused_by=1"),
        ],
        "/api/v1/log": ["workflow=load_00001", "source=source_1", "alert=1", "status=sent", "status=failed"],
        "/api/v1/explain": ["workflow=load_00001"],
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
    "/assets/1/edit/upstream/": {"find": "table_1"},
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
_WORK: dict[str, dict[str, object]] = {route: {} for route in ("acknowledge", "resolve", "reopen", "detach")}
_WORK |= {"assign": {"to": "ana@example.com"}, "comments": {"text": "Seen"}, "severity": {"severity": "info"}}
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
    "restore": "it needs an empty database",
    "rotate_key": "it changes files",
    "serve": "it does not end",
    "setup_link": "it needs an installation without an administrator",
}
