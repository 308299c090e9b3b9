from django.http import HttpResponse
from pydantic import BaseModel


class Accepted(BaseModel):
    accepted: int


def accepted(count: int) -> HttpResponse:
    """The answer to a report, written directly because it is by far the most common one."""
    return HttpResponse(b'{"accepted": %d}' % count, content_type="application/json")
