"""Which of Apprise's services and options are allowed. Apprise is imported only when one is needed."""

import sys
from threading import Lock
from typing import Any

from channels.providers.apprise.transport import GuardedRequests

# Each of these reaches the network only through its module's `requests`, which we replace.
# Others open sockets of their own, or act on the server itself.
SCHEMES = frozenset(
    """
    apprise apprises bark barks betterstack dingtalk feishu form forms goalert goalerts gotify gotifys
    hassio hassios ilert incidentio json jsons lark line mmost mmosts nctalk nctalks ntfy ntfys opsgenie
    pagertree pbul pover rocket rockets signal signals signl4 splunk squadcast telegram tgram twilio
    victorops webex wxteams xml xmls zulip
    """.split()  # noqa: SIM905
)
_REFUSED_OPTIONS = {
    "attach": "it names a file",
    "optional": "it would hide failures",
    "overflow": "Tocsin fits the message itself",
    "redirect": "redirects are never followed",
    "retry": "Tocsin retries by itself",
    "template": "it reads a file",
    "verify": "certificates are always verified",
    "wait": "Tocsin retries by itself",
}
_loading = Lock()  # Apprise finds its plugins on first use


class UnusableError(Exception):
    """Its text quotes nothing secret."""


def service_at(url: str) -> Any:
    """The Apprise plugin for a URL with an allowed scheme, made to send through our client."""
    with _loading:
        try:
            import apprise
        except ImportError:
            raise UnusableError(
                "Apprise is not installed. Install Tocsin with its extra: tocsin[apprise]"
            ) from None
        parts = apprise.plugins.url_to_dict(url) or {}
        for option in sorted(_REFUSED_OPTIONS.keys() & parts.get("qsd", {}).keys()):
            raise UnusableError(f"Remove the option {option}= from the URL: {_REFUSED_OPTIONS[option]}")
        asset = apprise.AppriseAsset(
            app_id="Tocsin",
            app_desc="Tocsin",
            image_url_mask="",
            image_url_logo="",
            image_path_mask=False,
            allow_path=[],
            http_redirects=False,
        )
        service = apprise.Apprise.instantiate(url, asset=asset) if parts.get("schema") in SCHEMES else None
        if service is None:
            raise UnusableError(
                "Apprise cannot read this URL. Compare it with the service's page at appriseit.com"
            )
        if plugin_name(service) == "betterstack" and not service.host:  # with one, it writes logs
            raise UnusableError(
                "Apprise can open incidents at Better Stack but never close them. "
                "Use a Webhook channel with an incoming webhook there instead"
            )
        sys.modules[type(service).__module__].requests = GuardedRequests()  # type: ignore[attr-defined]
        return service


def plugin_name(service: Any) -> str:
    """One name for all of a service's schemes."""
    return type(service).__module__.rpartition(".")[2]
