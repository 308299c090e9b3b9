"""The list of rules, and a rule's own page."""

from collections.abc import Sequence

from django.contrib import messages
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from alerts.accounts.roles import Permission
from alerts.incidents.alerts.models import Alert
from alerts.routing.rules import wording
from alerts.routing.rules.editing import delete_rule
from alerts.routing.rules.matching import Matcher
from alerts.routing.rules.models import Match, Rule
from alerts.routing.rules.reading import PARTS_AS_TEXT, reading_of
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.paging import keyset_page, page_by_name
from alerts.web.pages.shell import render_page
from alerts.web.rules.views.form import outlook_of
from channels.text import one_line
from deliveries.models import LogEntry, LogLink

RECENT = 20


@requires(Permission.VIEW_NOTIFICATIONS)
def rule_list(request: HttpRequest) -> HttpResponse:
    search = one_line(request.GET.get("q", ""))
    page = page_by_name(request, Rule.objects.filter(name__icontains=search))
    latest = Match.objects.filter(rule=OuterRef("pk")).order_by("-alert").values("alert__raised_at")[:1]
    shown = Rule.objects.filter(id__among=[rule.pk for rule in page.rows])
    facts = {
        pk: (reading_of(*parts).sentence, fired_at)
        for pk, fired_at, *parts in shown.values_list("id", Subquery(latest), *PARTS_AS_TEXT)
    }
    rows = [(rule, *facts[rule.pk]) for rule in page.rows if rule.pk in facts]
    return render_page(
        request, "rules/list.html", {"title": "Rules", "page": page, "rows": rows, "q": search}
    )


@requires(Permission.VIEW_NOTIFICATIONS)
def rule_detail(request: HttpRequest, pk: int) -> HttpResponse:
    rule = get_object_or_404(Rule, pk=pk)
    matcher = Matcher(rule)
    page = keyset_page(request, Alert.objects.filter(matches__rule=rule).defer("details"), size=RECENT)
    matches = list(rule.matches.filter(alert__among=[alert.pk for alert in page.rows]))
    reasons = {match.alert_id: match.reason for match in matches}
    sees_log = user_of(request).can(Permission.VIEW_NOTIFICATION_LOGS)
    context = {
        "title": rule.name,
        "rule": rule,
        "parts": wording.parts(matcher.parts),
        "page": page,
        "events": [(alert, reasons.get(alert.pk)) for alert in page.rows],
        "deliveries": _deliveries(rule, matches) if sees_log else (),
        **outlook_of(matcher),
    }
    return render_page(request, "rules/detail.html", context)


def _deliveries(rule: Rule, matches: Sequence[Match]) -> QuerySet[LogEntry]:
    """The log's rows on these alerts, for the destinations that this rule gave them."""
    reached = [pair for match in matches for pair in match.reached]
    own = (
        Q(recipient__among={address for _, address in reached if address})
        | Q(channel__among={channel for channel, _ in reached}, recipient="")
        | Q(rule_id=rule.pk)
    )
    links = LogLink.objects.filter(alert_id__among=[match.alert_id for match in matches])
    entries = LogEntry.objects.filter(own, id__in=links.values("entry"))
    return entries.defer("content").order_by("-id")[: 2 * RECENT]


@requires(Permission.MANAGE_NOTIFICATIONS)
@require_POST
def remove_rule(request: HttpRequest, pk: int) -> HttpResponse:
    rule = get_object_or_404(Rule, pk=pk)
    delete_rule(rule)
    messages.success(request, f"Deleted the rule “{rule}”.")
    return redirect("rules:list")
