"""Times every route of the URL configuration, command and periodic task. Each try is rolled back."""

import io
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import nullcontext, redirect_stderr, redirect_stdout
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from django.core.management import CommandError, call_command, get_commands
from django.db import connection
from django.test import Client
from django.utils import timezone
from django.utils.regex_helper import normalize
from django_celery_beat.models import PeriodicTask

from alerts.accounts.models import User
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert, Incident, Kind, State
from alerts.incidents.alerts.models.sorts import of_sort
from alerts.incidents.causes.regroup import regroup
from alerts.insight.overview.tally import keep_tally
from benchmarks.inside import clock
from benchmarks.inside.data import UNUSED_URL
from benchmarks.inside.inputs import (
    ARGUMENTS,
    BACKUP,
    BODIES,
    CLIENT_COMMANDS,
    FORMS,
    IN_PLACE_OF_1,
    LEFT_OUT,
    PARAMETERS,
    SECOND_LOOKS,
    TOOL_ARGUMENTS,
    VARIANTS,
)
from benchmarks.measure import seconds
from config.assistants.tools import TOOLS
from config.celery import app
from config.client.dispatch import run_if_client_command
from tests.support.factories import make_token, report
from tests.support.routes import operations, routes
from tests.support.transactions import undone

LONG = 2  # seconds; what takes longer is not repeated
HTMX = {"HX-Request": "true"}


class NotTimedError(Exception):
    pass


class RefusedError(NotTimedError):
    def __init__(self, status: int) -> None:
        super().__init__(f"answers {status}")
        self.status = status


def time_all(repeats: int, only: str) -> dict[str, dict[str, Any]]:
    return {
        # A backup changes nothing, and opens a transaction of its own kind.
        name: timed(work, repeats, nullcontext if name == "tocsin backup" else undone)
        for name, work in everything(only)
        if re.search(only, name)
    }


def everything(only: str) -> Iterator[tuple[str, Callable[[], object]]]:
    browser = Client(raise_request_exception=False)
    browser.force_login(User.objects.earliest("id"))
    api = Client(raise_request_exception=False, headers={"Authorization": f"Bearer {make_token()}"})
    # As workers would have by now.
    keep_tally(timezone.now())
    regroup()
    _ids()
    pages = [_address(route.pattern) for route in routes() if not route.name.startswith("api:")]
    for url in dict.fromkeys([*map(_fitted, pages), *VARIANTS]):
        client = api if url.startswith(("/api/", "/metrics")) else browser
        yield f"GET {url}", partial(_request, client, "GET", url)
    for url in SECOND_LOOKS:
        yield f"whole GET {url}", partial(_whole, browser, url)
    yield "GET /alerts/ after a failure", partial(_after_a_failure, browser)
    for url, fields in FORMS.items():
        yield f"POST {url}", partial(_post, browser, url, fields)
    for method, url, _ in operations("1"):
        yield f"{method} {_fitted(url)}", partial(_request, api, method, _fitted(url), BODIES.get(url))
    yield (
        "GET /ping/TOKEN/load_00001",
        partial(_request, api, "GET", f"/ping/{make_token('ping')}/load_00001"),
    )
    for name in TOOLS:
        yield f"MCP {name}", partial(_tool, api, name)

    # With its own address and no token, the client opens this installation and asks no server.
    os.environ["TOCSIN_BASE_URL"] = os.environ["TOCSIN_URL"]
    for line in CLIENT_COMMANDS:
        yield f"tocsin {line}", partial(_client_command, line)
    Path("series.csv").write_text(
        "time,value\n" + "".join(f"2026-01-01T00:{n:02}:00Z,100\n" for n in range(60))
    )
    if re.search(only, "tocsin apply"):
        with Path("exported.yaml").open("w") as exported:
            call_command("export", stdout=exported)
    os.environ["CHANNEL_HOOK_URL"] = UNUSED_URL
    for name in sorted(name for name, owner in get_commands().items() if owner == "config"):
        yield f"tocsin {name}", partial(_command, name)
    app.loader.import_default_modules()
    for task in PeriodicTask.objects.order_by("task").values_list("task", flat=True):
        yield f"task {task}", app.tasks[task].run


@cache
def _ids() -> dict[str, int]:
    rows = {
        "TABLE": Asset.objects.filter(name="table_0"),
        "OPEN": Incident.objects.filter(state=State.OPEN, following=None),
        "VOLUME": Alert.objects.filter(of_sort(None, Kind.TABLE_VOLUME)),
    }
    return {
        name: found.values_list("id", flat=True).order_by("id").first() or 0 for name, found in rows.items()
    }


def _fitted(url: str) -> str:
    name = next((name for name, pattern in IN_PLACE_OF_1.items() if re.search(pattern, url)), "1")
    return url.replace("/1/", f"/{name}/")


def _filled(text: str) -> str:
    return re.sub("|".join(_ids()), lambda found: str(_ids()[found[0]]), text)


def _address(pattern: str) -> str:
    template, names = normalize(pattern)[0]
    return "/" + template % {name: PARAMETERS.get(name, 1) for name in names}


def _whole(browser: Client, url: str) -> bytes:
    return browser.get(url, headers=HTMX).getvalue()


def _request(client: Client, method: str, url: str, body: object = None) -> None:
    if method in ("GET", "DELETE"):
        response = client.generic(method, _filled(url))
    elif body is None:
        raise NotTimedError("no sample body")
    else:
        response = client.generic(method, _filled(url), _filled(json.dumps(body)), "application/json")
    if response.status_code >= 300:
        raise RefusedError(response.status_code)
    if response.streaming:  # a download is timed to its first rows
        list(islice(response.streaming_content, 10))


def _after_a_failure(browser: Client) -> None:
    """With storing and judging it. The first reader after a report also regroups the incidents."""
    report(BODIES["/api/v1/runs"])
    _request(browser, "GET", "/alerts/")


def _post(browser: Client, url: str, fields: dict[str, Any]) -> None:
    response = browser.post(_filled(url), json.loads(_filled(json.dumps(fields))), headers=HTMX)
    if response.status_code >= 400 or response.get("Location", "").startswith("/sign-in/"):
        raise RefusedError(response.status_code)
    response.getvalue()  # a backtest is timed to its result


def _tool(api: Client, name: str) -> None:
    call = {"name": name, "arguments": TOOL_ARGUMENTS.get(name, {})}
    body = _filled(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}))
    response = api.post(
        "/mcp", body, "application/json", headers={"Accept": "application/json, text/event-stream"}
    )
    if response.status_code != 200 or response.json().get("result", {}).get("isError", True):
        raise NotTimedError(f"answers {response.status_code}: {response.text[:100]}")


def _client_command(line: str) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as said:
        if run_if_client_command(_filled(line).split()):
            raise NotTimedError(said.getvalue().strip())


def _command(name: str) -> None:
    """Without the start of the process, which is the same for all."""
    if name not in ARGUMENTS:
        raise NotTimedError(LEFT_OUT.get(name, "no sample arguments"))
    try:
        call_command(name, *ARGUMENTS[name], stdout=io.StringIO())
    finally:
        Path(BACKUP).unlink(missing_ok=True)


def timed(work: Callable[[], object], repeats: int, around: Callable[[], Any]) -> dict[str, Any]:
    queries, timings = [], []

    def counted(execute: Callable[..., Any], *arguments: Any) -> Any:
        queries.append(arguments[0])
        return execute(*arguments)

    while len(timings) <= repeats and min(timings, default=0) < LONG:
        queries.clear()
        with around(), connection.execute_wrapper(counted):
            try:
                timings.append(seconds(work, clock.now))
            except (NotTimedError, CommandError) as why:
                return {"why": str(why), "broke": isinstance(why, RefusedError) and why.status == 500}
    # The first try only warms up.
    return {"ms": [timing * 1e3 for timing in timings[1:] or timings], "queries": len(queries)}
