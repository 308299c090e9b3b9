from typing import Any

from django import template

from alerts.accounts.models import User

register = template.Library()


@register.inclusion_tag("assets/followed.html", takes_context=True)
def followed_card(context: template.Context, user: User) -> dict[str, Any]:
    follows = user.follows.select_related("asset").order_by("asset__name")
    return {"follows": follows, "csrf_token": context["csrf_token"]}
