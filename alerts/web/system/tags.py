from django import template

from alerts.system.banner import banner
from alerts.system.problems import HealthProblem

register = template.Library()


@register.simple_tag
def system_problems() -> list[HealthProblem]:
    return banner.problems
