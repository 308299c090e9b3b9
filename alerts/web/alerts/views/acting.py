from collections.abc import Collection

import orjson
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from alerts.accounts.models import User
from alerts.accounts.roles import Permission
from alerts.incidents.life import ACKNOWLEDGED_FOR
from alerts.routing.incidents import actions
from alerts.routing.incidents.assigning import warning_about
from alerts.routing.raising import withdraw
from alerts.web.alerts.action_form import NOBODY, Action, ActionForm
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.shell import is_htmx

# What was done, and why an incident may have been left as it was.
_OUTCOMES = {
    Action.ACKNOWLEDGE: ("Acknowledged", "resolved already"),
    Action.RESOLVE: ("Resolved", "resolved already"),
    Action.REOPEN: ("Reopened", "open already"),
    Action.ASSIGN: ("Assigned", "assigned that way already"),
    Action.COMMENT: ("Commented on", "no longer kept"),
    Action.CHANGE_SEVERITY: ("Changed the severity of", "of that severity already"),
    Action.DETACH: ("Detached", "following nothing"),
    Action.WITHDRAW: ("Withdrew the unsent alerts of", "unresolved, or without unsent alerts"),
}


@requires(Permission.ACKNOWLEDGE_ALERTS)
@require_POST
def act_on_incidents(request: HttpRequest) -> HttpResponse:
    form = ActionForm(request.POST, user=user_of(request))
    if not form.is_valid():
        return refusal([str(fault) for faults in form.errors.values() for fault in faults])
    ids, action = form.ids(), Action(form.cleaned_data["action"])
    try:
        done = _carry_out(action, ids, form)
    except ValidationError as error:
        return refusal(error.messages)
    warning = warning_about(done, _assignee(form), form.user.email) if action is Action.ASSIGN else ""
    told = f"{outcome_in_words(action, len(done), len(ids))} {warning}".strip()
    if is_htmx(request):
        toast = {"value": told, "tone": "bad"} if warning else told
        events = orjson.dumps({"toast": toast, "acted": True}).decode()
        return HttpResponse(status=204, headers={"HX-Trigger": events})
    messages.add_message(request, messages.WARNING if warning else messages.SUCCESS, told)
    return redirect("incidents:detail", *ids) if len(ids) == 1 else redirect("alerts:list")


def _carry_out(action: Action, ids: Collection[int], form: ActionForm) -> list[int]:
    given, by, note = form.cleaned_data, form.user.email, form.cleaned_data["note"]
    match action:
        case Action.ACKNOWLEDGE:
            return actions.acknowledge(ids, by, note, given["length"] or ACKNOWLEDGED_FOR)
        case Action.RESOLVE:
            return actions.resolve(ids, by, note)
        case Action.REOPEN:
            return actions.reopen(ids, by, note)
        case Action.ASSIGN:
            return actions.assign(ids, _assignee(form), by, note)
        case Action.COMMENT:
            return actions.comment(ids, by, note)
        case Action.CHANGE_SEVERITY:
            return actions.change_severity(ids, given["new_severity"], by, note)
        case Action.DETACH:
            return actions.detach(ids, by, note)
        case Action.WITHDRAW:
            return withdraw(ids, by, note)


def _assignee(form: ActionForm) -> User | None:
    chosen = form.cleaned_data["assignee"]
    return None if chosen == NOBODY else User.objects.get(pk=chosen)


def refusal(faults: list[str]) -> HttpResponse:
    return HttpResponseBadRequest(" ".join(faults), content_type="text/plain; charset=utf-8")


def outcome_in_words(action: Action, done: int, asked: int) -> str:
    if not asked:
        return "No incident was selected."
    verb, reason = _OUTCOMES[action]
    left = asked - done
    rest = f" {left:,} {pluralize(left, 'was,were')} {reason}." if left > 0 else ""
    return (f"{verb} {done:,} incident{pluralize(done)}." if done else "Nothing changed.") + rest
