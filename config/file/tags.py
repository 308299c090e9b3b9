"""For a workflow's page, which cannot import the file's keys itself."""

from collections.abc import Sequence

from django import template

from alerts.facts.catalog.models import Asset

register = template.Library()


@register.simple_tag
def pattern_gifts(workflow: Asset) -> Sequence[object]:
    from config.file.patterns import gifts_to  # slow to import, and every command loads the tags

    return gifts_to(workflow)
