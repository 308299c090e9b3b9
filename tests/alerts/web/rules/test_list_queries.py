from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.factories import Api, make_user


def test_the_api_lists_more_rules_with_no_more_queries_when_mail_has_no_server(db, settings):
    settings.EMAIL_URL = ""
    make_user(role="admin")
    api, counts = Api(), []
    for name in ("One", "Two", "Three"):
        api.post("rules", {"name": name, "sources": ["pipeline"], "destinations": [{"internal": "admins"}]})
        with CaptureQueriesContext(connection) as queries:
            rules = api.get("rules").json()["items"]
        counts.append(len(queries))
    assert [sum("EMAIL_URL" in warning for warning in rule["warnings"]) for rule in rules] == [1, 1, 1]
    assert counts[2] == counts[1]
