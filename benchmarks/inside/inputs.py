"""What the survey cannot derive from the URL patterns. Any other parameter is 1, a table's first row."""

PARAMETERS = {"key": "dbt", "app_label": "workflows"}

VARIANTS = [
    "/workflows/?q=load_0000",
    "/workflows/?status=failing&alerts_only=1",
    "/alerts/?state=resolved",
    "/alerts/?q=load_0000",
    "/assets/?q=table_1",
    "/admin/workflows/run/?q=load_00001",
    "/admin/workflows/run/?q=load",
    "/admin/workflows/run/?status__exact=skipped",
    "/admin/deliveries/logentry/?q=nothing",
    "/admin/deliveries/logentry/?status__exact=failed",
    "/admin/inbox/alert/?q=load_00001",
    "/api/v1/runs?workflow=load_00001",
    "/api/v1/runs?status=failed",
    "/api/v1/runs?status=skipped",
    "/api/v1/alerts?state=open",
    "/api/v1/alerts?workflow=load_00001",
    "/api/v1/alerts?severity=info",
    "/api/v1/log?workflow=load_00001",
    "/api/v1/log?alert=1",
    "/api/v1/log?status=sent",
    "/api/v1/log?status=failed",
    "/api/v1/explain?workflow=load_00001",
    "/explain/?workflow=load_00001",
]

_RULE = {"name": "Another", "sources": ["pipeline"], "destinations": [{"internal": "admins"}]}
_LINEAGE = {
    "eventType": "COMPLETE",
    "eventTime": "2026-01-01T00:00:00Z",
    "run": {"runId": "0176a8c2-fe01-7439-87e6-56a1a1b4029f"},
    "job": {"namespace": "source_1", "name": "load_00001"},
}
BODIES = {
    "/api/v1/runs": {"workflow": "load_00001", "source": "source_1", "run_id": "new", "status": "failed"},
    "/api/v1/events": {"type": "test_result", "table": "table_0", "test": "test_0", "status": "failed"},
    "/api/v1/metrics": {"pipeline": "load_00000", "source": "source_0", "entity": "table_0", "rows": 900},
    "/api/v1/lineage": _LINEAGE,
    "/api/v1/lineage/batch": [_LINEAGE],
    "/api/v1/alerts/acknowledge": {"ids": [1, 2, 3]},
    "/api/v1/alerts/1/acknowledge": {},
    "/api/v1/checks": {},
    "/api/v1/rules": _RULE,
    "/api/v1/rules/1": _RULE,
    "/api/v1/teams": {"name": "Sales"},
    "/api/v1/teams/1": {"name": "Sales"},
}

ARGUMENTS = {
    "apply": ["exported.yaml"],
    "check_failures": [],
    "create_token": ["another"],
    "explain": ["load_00001"],
    "export": [],
    "import_runs": ["runs.csv"],
    "renew_secret": ["hook"],
    "simulate": ["series.csv"],
}
