"""Answers that show their progress first."""

from django.http import HttpResponse
from django.test.signals import template_rendered


def post_and_wait(client, url, *arguments):
    return waited_for(client.post(url, *arguments))


def waited_for(response):
    """As an answer in one piece, with its `text` and `context`."""
    context = {}
    if not response.streaming:
        return response

    def note(**rendering):
        context.update(rendering["context"].flatten())

    template_rendered.connect(note)
    try:
        whole = HttpResponse(response.getvalue())
    finally:
        template_rendered.disconnect(note)
    whole.context = context
    return whole
