"""Validate and Preview. Both work on the text in the form, and store nothing."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from alerts.accounts.roles import Permission
from alerts.incidents.alerts.models import Alert
from alerts.web.pages.access import requires, user_of
from alerts.web.templating.forms import posted_rule
from channels.message import Wording
from channels.text import clean
from deliveries.preview import preview
from templates_app.vocabulary import problems_in, template_warnings

RECENT = 10
_ALL = "all"
_WARNINGS_SHOWN = 3


@requires(Permission.MANAGE_NOTIFICATIONS)
@require_POST
def validate_template(request: HttpRequest) -> HttpResponse:
    # Untrimmed, so that line numbers are those in the editor.
    wording = Wording(*(clean(request.POST.get(f"template_{part}", "")) for part in Wording._fields))
    problems = [
        {"part": part, "problem": problem, "source": _line(getattr(wording, part), problem.line)}
        for part, problem in problems_in(wording)
    ]
    return render(request, "templating/problems.html", {"problems": problems})


@requires(Permission.MANAGE_NOTIFICATIONS)
@require_POST
def preview_template(request: HttpRequest) -> HttpResponse:
    try:
        rule = posted_rule(request.POST, default="custom")
    except ValidationError as invalid:
        return HttpResponse(invalid.message, status=404, content_type="text/plain")
    recent = _recent_alerts(request.POST.getlist("source"))
    chosen = request.POST.get("preview_alert", "")
    shown = [pk for pk in recent if chosen in (_ALL, str(pk))] or list(recent)[:1]
    previews = preview(shown, rule, user_of(request).timezone)
    labels, tab = [each.label for each in previews.by_type], request.POST.get("preview_tab")
    context = {
        "previews": previews,
        "recent": recent,
        "chosen": _ALL if len(shown) > 1 else next(iter(shown), None),
        "tab": tab if tab in labels else labels[0],
    }
    return render(request, "templating/preview.html", context)


def warn_of_placeholders(request: HttpRequest, saved: Wording) -> bool:
    """Say on the next page what Validate would have said, and return whether there was anything."""
    warnings = template_warnings(saved)
    for warning in warnings[:_WARNINGS_SHOWN]:
        messages.warning(request, warning)
    if more := len(warnings[_WARNINGS_SHOWN:]):
        messages.warning(request, f"Validate lists {more} more.")
    return bool(warnings)


def _recent_alerts(sources: list[str]) -> dict[int, str]:
    """Titles by id: of the rule's sources if there are any such alerts."""
    latest = Alert.objects.order_by("-id").values_list("id", "title")
    of_sources = latest.filter(asset__type__in=map(clean, sources))[:RECENT] if sources else ()
    return dict(of_sources or latest[:RECENT])


def _line(source: str, number: int | None) -> str:
    return source.split("\n")[number - 1].strip() if number and number <= source.count("\n") + 1 else ""
