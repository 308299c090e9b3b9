from django.conf import settings
from django.urls import get_script_prefix, reverse


def absolute_url(name: str, *args: object) -> str:
    return absolute(reverse(name, args=args))


def absolute(path: str) -> str:
    """For a path from `reverse`. In a request that starts with the base URL's path, and in a worker not."""
    return f"{settings.BASE_URL}/{path.removeprefix(get_script_prefix())}"
