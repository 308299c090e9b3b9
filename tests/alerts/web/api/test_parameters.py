"""What every route asks of its address, and the filters of each list."""

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from tests.support.factories import Api, report, run
from tests.support.routes import operations

pytestmark = pytest.mark.django_db


@pytest.fixture
def api():
    report(
        run("a", source="cron", owners=["Ana"], tags=["Gold"], domain="sales", error="Disk full"),
        run("b", source="dbt", owners=["Bo"], tags=["silver"], domain="hr", status="aborted"),
        run("c", source="airflow", owners=["Cy"], domain="it"),
        run("d", status="successful"),
        run("e", environment="ci"),
        run("f", environment="dev"),
    )
    return Api()


def names(api, address):
    answer = api.client.get(f"/api/v1/{address}")
    assert answer.status_code == 200, answer.json()
    items = answer.json()["items"]
    return "".join(sorted(one.get("workflow") or one.get("asset", one)["name"] for one in items))


def test_every_route_but_the_reporting_ones_refuses_an_unknown_parameter_by_name():
    client, lenient = Api().client, set()
    for method, url, _ in operations():
        answer = client.generic(method, f"{url}?colour=", "[]", "application/json")
        if answer.status_code != 422 or answer.json()["detail"][0]["field"] != "colour":
            lenient.add((method, url.removeprefix("/api/v1/")))
    assert {("POST", "runs"), ("POST", "events"), ("POST", "alertmanager")} <= lenient
    assert {method for method, _ in lenient} == {"POST"}
    assert ("POST", "mutes") not in lenient
    assert Client().get("/api/v1/runs?colour=red").status_code == 401


def test_a_bad_parameter_is_named(api):
    for query, field, words in [
        ("stat=open", "stat", "Did you mean state?"),
        ("state=open&state=shut", "state", "'open', 'acknowledged' or 'resolved'"),
        ("limit=1&limit=2", "limit", "only one value"),
    ]:
        [problem] = api.client.get(f"/api/v1/alerts?{query}").json()["detail"]
        assert problem["field"] == field
        assert words in problem["message"]


def test_lists_take_several_values_and_ignore_an_empty_one(api):
    of_assets = {
        "source=cron&source=dbt": "ab",
        "owner=ana&owner=cy&owner=": "ac",
        "tag=gold&tag=silver": "ab",
        "domain=hr&domain=it&owner=bo": "b",
        "environment=ci&environment=dev": "ef",
    }
    of_problems = {
        "state=&severity=&kind=&since=&limit=&cursor=": "abc",
        "state=open&state=resolved&severity=critical&severity=info": "ac",
        "state=acknowledged&state=resolved": "",
        "workflow=a&workflow=c": "ac",
        "q=disk+FULL": "a",
        "until=2020-01-01T00:00Z": "",
        "environment=ci&environment=*": "abcef",
    }
    expected = {
        **{
            f"{route}?{query}": found
            for route in ("alerts", "incidents")
            for query, found in (of_assets | of_problems).items()
        },
        **{
            f"{route}?{query}": found
            for route in ("assets", "workflows")
            for query, found in of_assets.items()
        },
        "assets?state=unowned&state=alerting&type=pipeline&type=table": "abcd",
        "assets?state=alerting": "abc",
        "assets?state=retired": "",
        "assets?q=gold": "a",
        "workflows?status=successful&status=new": "d",
        "workflows?alerts_only=true": "",
        "runs?status=aborted&status=successful": "bd",
        "runs?environment=ci&environment=prod&status=failed": "ace",
    }
    assert {address: names(api, address) for address in expected} == expected


@pytest.mark.parametrize("route", ["alerts", "incidents", "runs", "assets", "workflows", "mutes"])
def test_a_list_makes_as_many_queries_for_many_rows_as_for_few(route):
    api, counts = Api(), []
    for numbers in (range(2), range(2, 12)):
        steps = [{"name": "load", "status": "failed"}]
        report(*(run(f"w{n}", owners=["Ana"], steps=steps, error=f"{'x' * n}Error") for n in numbers))
        for n in numbers:
            api.post("mutes", {"assets": [f"w{n}"], "for": "1h", "reason": "Deploy"})
        api.get(route)
        with CaptureQueriesContext(connection) as queries:
            assert api.get(route).json()["items"]
        counts.append(sum("accounts_token" not in query["sql"] for query in queries))
    assert counts[0] == counts[1]
