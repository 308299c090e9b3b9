"""The first-run checklist."""

import json
import shlex
from typing import NamedTuple

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST

from alerts.accounts.models import Token, User
from alerts.accounts.roles import Permission, Role
from alerts.detection.check.check import run_check
from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.models import WorkflowStatus
from alerts.incidents.alerts.models import Alert, is_news
from alerts.insight.next_failure import has_alerts, next_failures
from alerts.web.pages import pending
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.models import Milestone
from alerts.web.workflows.first_channel import FirstChannelForm
from channels.models import Channel
from deliveries.models import LogEntry, LogLink

_FINISHED = "first-run checklist"
_STEPS = 3


class Checklist(NamedTuple):
    has_way: bool  # a fallback channel, or a workflow's alert or a rule that reaches someone
    reported: bool
    arrived: bool
    failed: bool
    fallback: Channel | None
    other_channel: Channel | None

    @property
    def done(self) -> int:
        return sum([self.has_way, self.reported, self.arrived])

    @property
    def is_finished(self) -> bool:
        return self.done == _STEPS

    @property
    def form(self) -> FirstChannelForm:
        return FirstChannelForm()


def checklist_for(user: User) -> Checklist | None:
    """A finished one is given once. After that there is none, even if what finished it is deleted."""
    if not user.can(Permission.ADMINISTER) or Milestone.objects.filter(name=_FINISHED).exists():
        return None
    workflows = Asset.objects.workflows().live().order_by("id").values_list("id", "type")
    asked = (next_failures(dict(some), timezone.now()) for some in (workflows[:50], workflows[50:]))
    routed = (has_alerts(hearing) for some in asked for hearing in some.values())  # mostly a few settle it
    channels = Channel.objects.filter(active=True).order_by("id")
    fallback = channels.filter(fallback=True).first()
    checklist = Checklist(
        has_way=fallback is not None or any(routed),
        **_progress(),
        fallback=fallback,
        other_channel=channels.first(),
    )
    if checklist.is_finished:
        Milestone.objects.get_or_create(name=_FINISHED)
    return checklist


def _progress() -> dict[str, bool]:
    """What can change while the page stands open."""
    return {
        "reported": WorkflowStatus.objects.exists(),
        "failed": Alert.objects.filter(is_news(timezone.now()), acknowledged_at=None).exists(),
        "arrived": LogLink.objects.filter(entry__status=LogEntry.Status.SENT).exists(),
    }


def first_command(token: str = "$TOCSIN_TOKEN") -> str:
    run = {"workflow": "hello_tocsin", "run_id": "1", "status": "failed", "error": "Only a trial"}
    return (
        f"curl {shlex.quote(f'{settings.BASE_URL}/api/v1/runs')} \\\n"
        f'  -H "Authorization: Bearer {token}" \\\n'
        '  -H "Content-Type: application/json" \\\n'
        f"  -d {shlex.quote(json.dumps(run))}"
    )


@requires(Permission.ADMINISTER)
@require_POST
def command_with_token(request: HttpRequest) -> HttpResponse:
    token = Token(name="First report", role=Role.REPORTER)
    secret = token.generate_secret()
    token.save()
    return render(request, "workflows/command.html", {"command": first_command(secret), "has_token": True})


@requires(Permission.ADMINISTER)
@require_http_methods(["GET", "POST"])
def first_channel(request: HttpRequest) -> HttpResponse:
    """A GET draws the form for another type."""
    if request.method == "GET":
        initial = {"type": request.GET.get("type"), "data_too": "data_too" in request.GET}
        return render(request, "workflows/first_channel.html", {"form": FirstChannelForm(initial=initial)})
    form = FirstChannelForm(request.POST)
    if not (form.is_valid() and form.save(user_of(request).email)):
        return render(request, "workflows/first_channel.html", {"form": form}, status=422)
    return pending.saved("A test message was sent", "workflowsChanged")


@requires(Permission.ADMINISTER)
@require_POST
def send_now(request: HttpRequest) -> HttpResponse:
    """For a failure that came before its channel, or whose channel waits for the check."""
    check = run_check(user_of(request).email)
    return pending.saved("It is on its way" if check.notices else "Nothing new was to be sent")


@requires(Permission.READ)
def await_first_run(request: HttpRequest) -> HttpResponse:
    """Polled with the steps that the page awaits, so that it moves on by itself."""
    awaited = request.GET.getlist("step") or ["reported"]
    moved = any(map(_progress().get, awaited))
    return HttpResponse(status=204, headers={"HX-Trigger": "workflowsChanged"} if moved else {})


@requires(Permission.ADMINISTER)
@require_POST
def dismiss(request: HttpRequest) -> HttpResponse:
    Milestone.objects.get_or_create(name=_FINISHED)
    return redirect("workflows:list")
