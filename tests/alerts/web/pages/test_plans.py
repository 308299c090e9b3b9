"""Lists find rare rows by an index. SQLite plans without statistics, so an empty table shows its plan."""

import pytest
from django.db import connection

from tests.support.factories import make_channel, make_token, make_user

pytestmark = [
    pytest.mark.django_db,
    pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL plans by the size of the table"),
]


@pytest.mark.parametrize(
    ("url", "index"),
    [
        ("/api/v1/alerts?severity=info", "alert_rare_severity"),
        ("/api/v1/alerts?kind=schema_drift", "alert_rare_kind"),
        ("/alerts/?view=alerts&state=resolved&severity=warning", "alert_rare_severity"),
        ("/alerts/?view=alerts&state=resolved&asset=1", "alert_asset"),
        ("/alerts/?state=resolved&asset=1", "incident_asset"),
        ("/alerts/?incident=1", "alert_incident"),
        ("/alerts/?state=open", "incident_state"),
        ("/search/?q=orders", "incident_once"),
        ("/api/v1/events?status=failed", "event_rare_status"),
        ("/executions/results/?status=failing", "event_rare_status"),
        ("/executions/results/?type=schema", "event_rare_type"),
        ("/admin/deliveries/logentry/?channel={channel}", "log_channel (channel_id=? AND status=?)"),
        ("/admin/deliveries/logentry/?possibly_repeated__exact=1", "log_repeated"),
    ],
)
def test_a_list_reads_its_page_from_an_index(client, url, index):
    client.force_login(make_user())
    url, token = url.format(channel=make_channel("mail", "email").pk), make_token()
    plans = []

    def explained(execute, sql, parameters, many, context):
        if " DESC LIMIT " in sql:
            execute(f"EXPLAIN QUERY PLAN {sql}", parameters, many, context)
            plans.extend(step[-1] for step in context["cursor"].fetchall())
        return execute(sql, parameters, many, context)

    with connection.execute_wrapper(explained):
        assert client.get(url, headers={"Authorization": f"Bearer {token}"}).status_code == 200
    assert [step for step in plans if index in step]
