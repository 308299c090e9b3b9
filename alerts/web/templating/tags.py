from django import template
from django.utils.html import json_script

from templates_app.vocabulary import completions

register = template.Library()


@register.simple_tag
def completion_words() -> str:
    return json_script(completions(), "completion-words")
