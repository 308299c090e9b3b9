"""For libraries that need `requests`. It has no address guard, so only the settings may name its targets."""

import ssl
from typing import Any
from urllib.parse import urlsplit

import requests
from django.conf import settings
from requests.adapters import HTTPAdapter

from channels.network.sockets import is_inside


class _Adapter(HTTPAdapter):
    """By itself `requests` trusts only certifi, and knows nothing of our proxy."""

    def init_poolmanager(self, *args: Any, **options: Any) -> None:
        self._trust = ssl.create_default_context()
        super().init_poolmanager(*args, ssl_context=self._trust, **options)

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        return super().proxy_manager_for(proxy, ssl_context=self._trust, **options)

    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> requests.Response:
        if proxy := settings.OUTBOUND_PROXY:
            direct = is_inside(urlsplit(request.url or "").hostname or "")
            options["proxies"] = {} if direct else {"all": proxy.url}
        return super().send(request, *args, **options)


def on_company_network(session: requests.Session) -> requests.Session:
    """Makes it trust the authorities that channels do, and leave by the same proxy."""
    adapter = _Adapter()
    for scheme in ("http://", "https://"):
        session.mount(scheme, adapter)
    return session
