from django.conf import settings
from django.urls import get_script_prefix, reverse


def absolute_url(name: str, *args: object) -> str:
    """`reverse` starts with the base URL's path in a request, and not in a worker's thread."""
    return f"{settings.BASE_URL}/{reverse(name, args=args).removeprefix(get_script_prefix())}"
