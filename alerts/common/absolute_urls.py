from django.conf import settings
from django.urls import get_script_prefix, reverse


def absolute_url(name: str, *args: object) -> str:
    return absolute(reverse(name, args=args))


def absolute(path: str) -> str:
    """Of a path from `reverse`, which starts with the base URL's own in a request, but not in a worker."""
    return f"{settings.BASE_URL}/{path.removeprefix(get_script_prefix())}"
