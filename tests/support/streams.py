"""Answers that show their progress first."""

from django.http import HttpResponse
from django.test.signals import template_rendered


def post_and_wait(client, url, *arguments):
    """As an answer in one piece, with its `text` and `context`."""
    response, context = client.post(url, *arguments), {}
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
