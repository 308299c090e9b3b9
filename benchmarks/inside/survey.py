"""Times every route of the URL configuration, command and periodic task. Each try is rolled back."""

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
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
from alerts.incidents.causes.regroup import regroup
from alerts.insight.overview.tally import keep_tally
from benchmarks.inside import clock
from benchmarks.inside.data import UNUSED_URL
from benchmarks.inside.inputs import (
    ARGUMENTS,
    BACKUP,
    BODIES,
    FORMS,
    LEFT_OUT,
    PARAMETERS,
    SECOND_LOOKS,
    VARIANTS,
)
from benchmarks.measure import seconds
from config.celery import app
from tests.support.factories import make_token, report
from tests.support.routes import operations, routes
from tests.support.transactions import undone

LONG = 2  # seconds; what takes longer is not repeated
HTMX = {"HX-Request": "true"}


class NotTimedError(Exception):
    pass


def time_all(repeats: int, only: str) -> dict[str, dict[str, Any]]:
    return {
        # A backup changes nothing, and opens a transaction of its own kind.
        name: _time(work, repeats, nullcontext if name == "tocsin backup" else undone)
        for name, work in everything()
        if re.search(only, name)
    }


def everything() -> Iterator[tuple[str, Callable[[], object]]]:
    browser = Client(raise_request_exception=False)
    browser.force_login(User.objects.earliest("id"))
    api = Client(raise_request_exception=False, headers={"Authorization": f"Bearer {make_token()}"})
    # As workers would have by now.
    keep_tally(timezone.now())
    regroup()
    pages = [_address(route.pattern) for route in routes() if not route.name.startswith("api:")]
    for url in dict.fromkeys(pages + VARIANTS):
        yield (
            f"GET {url}",
            partial(_request, api if url.startswith(("/api/", "/metrics")) else browser, "GET", url),
        )
    for url in SECOND_LOOKS:
        yield f"whole GET {url}", partial(browser.get, url, headers=HTMX)
    yield "GET /alerts/ after a failure", partial(_after_a_failure, browser)
    table = Asset.objects.get(name="table_0").get_absolute_url()
    yield "GET /assets/TABLE/", partial(_request, browser, "GET", table)
    yield "GET /assets/TABLE/lineage/", partial(_request, browser, "GET", f"{table}lineage/")
    for url, fields in FORMS.items():
        yield f"POST {url}", partial(_post, browser, url, fields)
    for method, url, _ in operations("1"):
        yield f"{method} {url}", partial(_request, api, method, url)

    Path("series.csv").write_text(
        "time,value\n" + "".join(f"2026-01-01T00:{n:02}:00Z,100\n" for n in range(60))
    )
    with Path("exported.yaml").open("w") as exported:
        call_command("export", stdout=exported)
    os.environ["CHANNEL_HOOK_URL"] = UNUSED_URL
    for name in sorted(name for name, owner in get_commands().items() if owner == "config"):
        yield f"tocsin {name}", partial(_command, name)
    app.loader.import_default_modules()
    for task in PeriodicTask.objects.order_by("task").values_list("task", flat=True):
        yield f"task {task}", app.tasks[task].run


def _address(pattern: str) -> str:
    template, names = normalize(pattern)[0]
    return "/" + template % {name: PARAMETERS.get(name, 1) for name in names}


def _request(client: Client, method: str, url: str) -> None:
    body = BODIES.get(url) if method in ("POST", "PUT") else ""
    if body is None:
        raise NotTimedError("no sample body")
    response = (
        client.get(url) if method == "GET" else getattr(client, method.lower())(url, body, "application/json")
    )
    if response.status_code >= 300:
        raise NotTimedError(f"answers {response.status_code}")
    if response.streaming:  # a download is timed to its first rows
        list(islice(response.streaming_content, 10))


def _after_a_failure(browser: Client) -> None:
    """With storing and judging it. The first reader after a report also regroups the incidents."""
    report(BODIES["/api/v1/runs"])
    _request(browser, "GET", "/alerts/")


def _post(browser: Client, url: str, fields: dict[str, Any]) -> None:
    if (status := browser.post(url, fields, headers=HTMX).status_code) >= 300:
        raise NotTimedError(f"answers {status}")


def _command(name: str) -> None:
    """Without the start of the process, which is the same for all."""
    if name not in ARGUMENTS:
        raise NotTimedError(LEFT_OUT.get(name, "no sample arguments"))
    try:
        call_command(name, *ARGUMENTS[name], stdout=io.StringIO())
    finally:
        Path(BACKUP).unlink(missing_ok=True)


def _time(work: Callable[[], object], repeats: int, around: Callable[[], Any]) -> dict[str, Any]:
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
                return {"why": str(why)}
    # The first try only warms up.
    return {"ms": [timing * 1e3 for timing in timings[1:] or timings], "queries": len(queries)}
