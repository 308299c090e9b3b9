from collections.abc import Callable
from functools import partial

from django.http import HttpRequest, HttpResponse

Handler = Callable[[HttpRequest], HttpResponse]


def middleware(around: Callable[[Handler, HttpRequest], HttpResponse]) -> Callable[[Handler], Handler]:
    """Makes Django's middleware of a function that takes the next handler and the request."""
    return lambda get_response: partial(around, get_response)
