from typing import Any

import pydantic
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from alerts.accounts.models import User
from alerts.accounts.roles import Permission
from alerts.facts.catalog.models import Asset
from alerts.insight.explain.explaining import explain
from alerts.insight.explain.question import Question, UnknownChannelError
from alerts.routing.rules.editing import faults_in
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.shell import render_page
from channels.models import Channel


@requires(Permission.READ)
@require_safe
def explain_page(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    asked = {name: value for name in Question.model_fields if (value := request.GET.get(name, "").strip())}
    context: dict[str, Any] = {"title": "Explain", "asked": asked, "people": [user.email]}
    if user.can(Permission.VIEW_NOTIFICATIONS) and user.can(Permission.VIEW_NOTIFICATION_LOGS):
        context["people"] = User.objects.filter(is_active=True).values_list("email", flat=True)
        context["channels"] = Channel.with_built_in.values_list("name", flat=True)
    context["has_environments"] = "environment" in asked or Asset.objects.outside_production().exists()
    if asked:
        try:
            context["whom"], context["found"] = explain(Question.model_validate(asked), user.can, user.email)
        except pydantic.ValidationError as invalid:
            context["problem"] = problem_in(invalid)
        except UnknownChannelError as unknown:
            context["problem"] = str(unknown)
    return render_page(request, "explain/page.html", context)


def problem_in(invalid: pydantic.ValidationError) -> str:
    path, message = faults_in(invalid)[0]
    return ": ".join([*map(str, path[:1]), message]) + "."
