"""Every page, at an address whose rows exist, and what each one's HTML asks a browser to send."""

import traceback
from html.parser import HTMLParser
from urllib.parse import parse_qsl, urljoin, urlsplit

from django.apps import apps
from django.utils.regex_helper import normalize

from alerts.accounts.models import User
from alerts.detection.smart.models import Entity
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert, Incident, Mute
from alerts.insight.reports.models import WeeklyReport
from alerts.routing.contacts.models import ContactMethod
from alerts.routing.escalation.models import Policy
from alerts.routing.rotations.models import Rotation
from alerts.routing.rules.models import Rule
from alerts.web.pages.progress import FAILED
from deliveries.models import LogEntry, QuietHours
from templates_app.models import SavedTemplate
from tests.support.odd_input.scene import named
from tests.support.routes import model_behind, pages

_WORKFLOW = Asset.objects.filter(name=named("workflow"))
# The rows that `pk` stands for, by the start of the address.
ROWS = {
    "alerts": Alert.objects.all(),
    "assets": Asset.objects.exclude(type="pipeline"),
    "backtest/rule": Rule.objects.all(),
    "backtest/workflow": _WORKFLOW,
    "contact-methods": ContactMethod.objects.all(),
    "escalation": Policy.objects.all(),
    "incidents": Incident.objects.all(),
    "mutes": Mute.objects.all(),
    "on-call": Rotation.objects.all(),
    "password": User.objects.all(),
    "patterns": Entity.objects.all(),
    "profile": QuietHours.objects.all(),
    "quiet-hours": QuietHours.objects.all(),
    "reports": WeeklyReport.objects.all(),
    "rules": Rule.objects.all(),
    "settings": _WORKFLOW,
    "templates": SavedTemplate.objects.all(),
    "workflows": _WORKFLOW,
}


def addresses(rows_each=1):
    for route in pages():
        template, parameters = normalize(route.pattern)[0]
        if route.url.endswith(("/sign-out/", "/logout/")):
            continue
        if not {"pk", "object_id"} & set(parameters) or not route.name.removeprefix("admin:"):
            yield route.url
            continue
        if route.name.startswith("admin:"):
            if not (model := model_behind(route)):
                continue
            rows, count = apps.get_model(model).objects.all(), 1
        else:
            rows = next((rows for start, rows in ROWS.items() if template.startswith(f"{start}/")), None)
            count = rows_each
            assert rows is not None, f"/{template}: say which rows it shows in ROWS, in {__file__}"
        others = dict.fromkeys(parameters, LogEntry.objects.filter(status="sent").latest("id").pk)
        for pk in rows.order_by("pk").values_list("pk", flat=True)[:count]:
            yield "/" + template % (others | {"pk": pk, "object_id": pk})


def crash(response):
    """Where and why a request ended in a 500, or None."""
    if response.status_code < 500 or (response.status_code == 503 and not response.exc_info):
        return None
    if not response.exc_info:
        return f"status {response.status_code}"
    _, error, trace = response.exc_info
    frames = traceback.extract_tb(trace)
    frame = ([frame for frame in frames if "site-packages" not in frame.filename] or frames)[-1]
    return f"{type(error).__name__} at {frame.filename}:{frame.lineno}: {str(error)[:60]!a}"


def body_of(response):
    body = response.getvalue().decode(errors="replace")
    if response.streaming and FAILED in body:  # too late for its status to say so
        response.status_code = 500
    return body


class Page(HTMLParser):
    def __init__(self, url, html):
        super().__init__()
        self.url = url
        self.injected = []  # tags that users' text made or broke out of
        self.queries = []  # (path, {name: value}) of its links and GET forms
        self.forms = []  # the same, of what it posts
        self._fields, self._open = {}, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if any(name.startswith("x-odd") for name in given):
            self.injected.append(self.get_starttag_text()[:200])
        if tag == "form":
            self._fields = {}
            if "hx-post" not in given and "hx-get" not in given:
                posts = (given.get("method") or "").lower() == "post"
                self._note(self.forms if posts else self.queries, given.get("action"), self._fields)
        for attribute, found in (("hx-post", self.forms), ("hx-get", self.queries)):
            if attribute in given:
                self._note(found, given[attribute], self._fields)
        if "?" in (given.get("href") or "") and tag == "a":
            self._note(self.queries, given["href"], dict(parse_qsl(urlsplit(given["href"]).query)))
        if tag in ("input", "select", "textarea") and (name := given.get("name")):
            unticked = given.get("type") in ("checkbox", "radio") and "checked" not in given
            if not unticked or name not in self._fields:
                self._fields[name] = None if unticked else given.get("value") or ""
            self._open = name if tag != "input" else None
        if tag == "option" and self._open and "selected" in given:
            self._fields[self._open] = given.get("value") or ""

    def handle_data(self, text):
        if self._open and self.lasttag == "textarea":
            self._fields[self._open] += text

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None

    def _note(self, found, address, fields):
        target = urlsplit(urljoin(self.url, address or ""))
        if not target.netloc and not target.path.endswith(("/sign-out/", "/logout/")):
            found.append((target.path, fields))
