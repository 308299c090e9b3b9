"""Every route that takes a body refuses bad ones cheaply, on a real server that is held to 1 GB."""

import gzip
import hmac
import resource
from functools import cache
from urllib.parse import urlencode

import psutil
import pytest
from django.conf import settings

from tests.support.instance import Instance
from tests.support.odd_input.costly import BY_ROUTE, FOR_EVERY_ROUTE, MARKS, MB
from tests.support.routes import operations

pytestmark = pytest.mark.one_database
MEMORY = 2**30
PROCESSOR_SECONDS = 2  # which, unlike the clock's, other work on the machine hardly changes
SECRET = "dbt-cloud-secret"
WITHOUT_A_BODY = (
    "/api/v1/checks",
    "/api/v1/commands/check_failures",
    "/api/v1/assets/987654/retire",
    "/api/v1/assets/987654/revive",
)
ROUTES = [(m, url) for m, url, _ in operations() if m in ("POST", "PUT") and url not in WITHOUT_A_BODY]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Instance(tmp_path_factory.mktemp("costly"), TOCSIN_DBT_CLOUD_SECRETS=SECRET) as instance:
        instance.migrated().serve().sign_in()
        instance.process = psutil.Process(instance.processes["web"].pid)
        instance.process.rlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        yield instance


@cache
def zipped_and_signed(make):
    body = make().encode()
    return gzip.compress(body, 1), hmac.digest(SECRET.encode(), body, "sha256").hex()


def processor_seconds(process):
    times = process.cpu_times()
    return times.user + times.system


@pytest.mark.parametrize(("method", "url"), ROUTES)
def test_a_bad_body_is_refused_cheaply(server, method, url):
    faults = []
    for name, make in (FOR_EVERY_ROUTE | BY_ROUTE.get(url.removeprefix("/api/v1/"), {})).items():
        body, signature = zipped_and_signed(make)
        headers = {"Content-Encoding": "gzip", "Content-Type": "application/json"}
        if url.endswith("dbt-cloud"):
            headers["Authorization"] = signature
        before = processor_seconds(server.process)
        response = server.session.request(method, server.url + url, data=body, headers=headers, timeout=60)
        spent = processor_seconds(server.process) - before
        print(f"{name}: {response.status_code}, {spent:.2f} s of processor time, {response.elapsed} in all")
        # No alert has the id in the address, and fields that acknowledging does not know are ignored.
        refusals = (404, 413, 422) if url.endswith(("4/acknowledge", "4/expected")) else (413, 422)
        # An import answers as it goes, so its refusal is its last line.
        is_refused = response.status_code in refusals or (
            url.endswith("import_runs") and '{"exit": 1' in response.text
        )
        if not is_refused or spent > PROCESSOR_SECONDS or len(response.content) > 2**17:
            faults.append(f"{name}: {response.status_code} after {spent:.1f} s: {response.text:.200}")
    assert faults == []


FORMS = {
    "over the size limit": lambda: "a=" + "b" * (21 * MB),
    "many fields": lambda: "a=b&" * 700_000,
    "a million escapes": lambda: "username=" + "%CC%81%CC%96" * 250_000,
    "six million escapes": lambda: "username=" + "%CC%81%CC%96" * 1_500_000,
    "combining marks": lambda: urlencode(dict.fromkeys(("username", "email", "password"), MARKS * 80_000)),
}


@pytest.mark.parametrize(
    "path", ["/sign-in/", "/password/", "/slack/actions", "/pagerduty/events", "/rules/new/"]
)
def test_a_visitors_bad_form_is_refused_cheaply(server, path):
    token = "t" * 32
    headers = {
        "Authorization": None,
        "Content-Type": "application/x-www-form-urlencoded",
        "Cookie": f"{settings.CSRF_COOKIE_NAME}={token}",
        "X-CSRFToken": token,
    }
    for name, make in FORMS.items():
        before = processor_seconds(server.process)
        response = server.session.post(server.url + path, make(), headers=headers, allow_redirects=False)
        spent = processor_seconds(server.process) - before
        print(f"{name}: {response.status_code}, {spent:.2f} s of processor time, {response.elapsed} in all")
        assert response.status_code in (200, 302, 403, 413), name  # 200 draws the form again
        assert spent <= PROCESSOR_SECONDS, name


def test_the_bodies_for_single_routes_are_all_sent():
    assert {f"/api/v1/{route}" for route in BY_ROUTE} <= {url for _, url in ROUTES}


@pytest.mark.parametrize("path", ["/api/v1/run", "/api/v1/runs/", "/api/v1/", "/api/v2/runs", "/metrics/x"])
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_an_unknown_path_is_a_404_in_json(server, method, path):
    response = server.session.request(method, server.url + path, json={}, timeout=60)
    assert (response.status_code, list(response.json())) == (404, ["detail"])
