"""The first-run checklist."""

import json
import shlex
from typing import NamedTuple

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from alerts.accounts.models import Token, User
from alerts.accounts.roles import Permission, Role
from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.models import WorkflowStatus
from alerts.insight.next_failure import has_alerts, next_failures
from alerts.web.pages.access import requires
from alerts.web.pages.models import Milestone
from channels.models import Channel
from deliveries.models import LogEntry

_FINISHED = "first-run checklist"
_STEPS = 4


class Checklist(NamedTuple):
    has_way: bool  # a channel, or a rule that emails people without one
    reported: bool
    picked: bool
    tested: bool
    channel: Channel | None

    @property
    def done(self) -> int:
        return sum([self.has_way, self.reported, self.picked, self.tested])


def checklist_for(user: User) -> Checklist | None:
    """None once it has been finished, even if the channel or the log row that finished it is deleted."""
    if not user.can(Permission.ADMINISTER) or Milestone.objects.filter(name=_FINISHED).exists():
        return None
    workflows = Asset.objects.workflows().live().order_by("id").values_list("id", "type")
    asked = (next_failures(dict(some), timezone.now()) for some in (workflows[:50], workflows[50:]))
    routed = any(has_alerts(hearing) for some in asked for hearing in some.values())  # mostly a few settle it
    channel = Channel.objects.order_by("-active", "id").first()
    sent = LogEntry.objects.filter(status=LogEntry.Status.SENT)
    checklist = Checklist(
        has_way=routed or channel is not None,
        reported=WorkflowStatus.objects.exists(),
        picked=routed,
        tested=(sent if routed else sent.filter(channel__built_in=False)).exists(),
        channel=channel,
    )
    if checklist.done < _STEPS:
        return checklist
    Milestone.objects.get_or_create(name=_FINISHED)
    return None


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


@requires(Permission.READ)
def await_first_run(request: HttpRequest) -> HttpResponse:
    """Polled, so that the page moves on by itself when the command has been run."""
    arrived = WorkflowStatus.objects.exists()
    return HttpResponse(status=204, headers={"HX-Trigger": "workflowsChanged"} if arrived else {})


@requires(Permission.ADMINISTER)
@require_POST
def dismiss(request: HttpRequest) -> HttpResponse:
    Milestone.objects.get_or_create(name=_FINISHED)
    return redirect("workflows:list")
