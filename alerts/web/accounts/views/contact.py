"""A person's contact methods, which they and administrators may change."""

from typing import Any, NamedTuple

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from alerts.accounts.models import User
from alerts.accounts.rate_limits import PerMinute
from alerts.accounts.roles import Permission
from alerts.common.durations import spell_duration
from alerts.routing.channel_state import fault_of
from alerts.routing.contacts.editing import SLACK_BOT, save_method
from alerts.routing.contacts.messages import try_method
from alerts.routing.contacts.models import MAX_METHODS, ContactMethod
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.rules.wording import listed
from alerts.web.accounts.method_form import MethodForm
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.shell import render_page
from channels.configure import stored_settings
from channels.message import Severity
from channels.models import Channel
from channels.provider import Result

Type = ContactMethod.Type
TESTS_A_MINUTE = 10
_tests = PerMinute()


class MethodRow(NamedTuple):
    method: ContactMethod
    label: str
    terms: str
    fault: str


def methods_of(person: User) -> dict[str, Any]:
    """For the card that lists them. Email is in it even if it only stands in."""
    chosen = list(person.contact_methods.select_related("bot", "channel__health"))
    mail, types = Configuration().mail, {method.type for method in chosen}
    rows = [
        MethodRow(method, _label(method), _terms(method), _fault(method, method.channel or mail))
        for method in chosen
    ]
    if Type.EMAIL not in types:
        email = ContactMethod(user=person, type=Type.EMAIL)
        covered = {severity for method in chosen for severity in method.severities}
        others = listed([severity for severity in Severity.values[::-1] if severity not in covered], "and")
        terms = f"For {others} alerts, and if the others fail" if others else "Only if the others fail"
        rows.append(MethodRow(email, _label(email), terms if chosen else _terms(email), _fault(email, mail)))
    offered = {
        Type.SLACK: Type.SLACK not in types and Channel.objects.filter(type=SLACK_BOT).exists(),
        Type.APPRISE: True,
        Type.EMAIL: chosen and Type.EMAIL not in types,
    }
    labels = {Type.SLACK: "Slack", Type.APPRISE: "push or SMS", Type.EMAIL: "email"}
    addable = [(one.value, labels[one]) for one in offered if offered[one] and len(chosen) < MAX_METHODS]
    return {"person": person, "methods": rows, "addable": addable}


def _label(method: ContactMethod) -> str:
    scheme = getattr(stored_settings(method.channel), "scheme", "") if method.channel else ""
    return method.get_type_display() + (f" ({scheme})" if scheme else "")


def _terms(method: ContactMethod) -> str:
    if not method.severities:
        return "Not used: it has no severity"
    when = f"After {spell_duration(method.after)}" if method.after else "At once"
    is_all = len(method.severities) == len(Severity.values)
    return f"{when}, for {'all' if is_all else listed(method.severities[::-1], 'and')} alerts"


def _fault(method: ContactMethod, channel: Channel) -> str:
    if method.obstacle:
        return f"It cannot be used: {method.obstacle}."
    if not (fault := fault_of(channel, timezone.now())):
        return ""
    # The last error of the installation's mail may be about someone else.
    error = channel.health.last_error if channel.is_personal and hasattr(channel, "health") else ""
    return f"It {fault}. {error}" if channel.is_personal else f"The installation's mail {fault}."


@requires(Permission.READ)
def methods(request: HttpRequest, user_id: int) -> HttpResponse:
    """Posting tests their email, which needs no stored method."""
    person = _person(request, user_id)
    if request.method == "POST":
        return _try(request, ContactMethod(user=person, type=Type.EMAIL))
    if person == user_of(request):
        return redirect(_list_of(request, person))
    return render_page(request, "accounts/methods.html", {"title": "Contact methods", **methods_of(person)})


@requires(Permission.READ)
def add(request: HttpRequest, user_id: int, type_: str) -> HttpResponse:
    person = _person(request, user_id)
    if type_ not in Type.values:
        raise Http404
    return _form(request, ContactMethod(user=person, type=type_))


@requires(Permission.READ)
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    method = _method(request, pk)
    if "delete" in request.POST:
        method.delete()
        messages.success(request, "The method was deleted.")
        return redirect(_list_of(request, method.user))
    return _form(request, method)


@requires(Permission.READ)
@require_POST
def test(request: HttpRequest, pk: int) -> HttpResponse:
    return _try(request, _method(request, pk))


def _form(request: HttpRequest, method: ContactMethod) -> HttpResponse:
    person = method.user
    form, back = MethodForm(request.POST or None, method, user_of(request)), _list_of(request, person)
    if form.is_valid():
        with transaction.atomic():
            is_first = not person.contact_methods.exists()
            if saved := form.save():
                # Email was in the list as the default, so a method that comes later must not push it out.
                if is_first and method.after and method.type != Type.EMAIL:
                    save_method(ContactMethod(user=person, type=Type.EMAIL))
                messages.success(request, "The method was saved. Test it to be sure that it reaches.")
        if saved:
            return redirect(back)
    context = {"form": form, "stored": method, "person": person, "back": back}
    return render_page(request, "accounts/profile_form.html", {"title": method.get_type_display(), **context})


def _try(request: HttpRequest, method: ContactMethod) -> HttpResponse:
    if wait := _tests.wait(user_of(request).pk, TESTS_A_MINUTE):
        messages.error(request, f"That is enough tests for one minute. Try again in {wait} seconds.")
    elif (outcome := try_method(method)).result is Result.SENT:
        messages.success(request, f"The test was sent. {outcome.reason}")
    else:
        messages.error(request, f"The test failed. {outcome.reason}")
    return redirect(_list_of(request, method.user))


def _person(request: HttpRequest, user_id: int) -> User:
    if user_id != user_of(request).pk and not user_of(request).can(Permission.ADMINISTER):
        raise Http404
    return get_object_or_404(User, pk=user_id)


def _method(request: HttpRequest, pk: int) -> ContactMethod:
    user = user_of(request)
    allowed = ContactMethod.objects.all() if user.can(Permission.ADMINISTER) else user.contact_methods.all()
    return get_object_or_404(allowed, pk=pk)


def _list_of(request: HttpRequest, person: User) -> str:
    return reverse("profile") if person == user_of(request) else reverse("contact_methods", args=[person.pk])
