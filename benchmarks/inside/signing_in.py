from django.conf import settings
from django.test import Client

from alerts.accounts.models import User
from tests.support.factories import make_user

ADDRESS = "ana@example.com"


def cookies(csrf_token: str) -> dict[str, str]:
    """Those of an administrator's browser."""
    client = Client()
    client.force_login(User.objects.filter(email=ADDRESS).first() or make_user(ADDRESS, role="admin"))
    session = settings.SESSION_COOKIE_NAME
    return {session: client.cookies[session].value, settings.CSRF_COOKIE_NAME: csrf_token}
