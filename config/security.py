"""The settings for signing in, cookies, proxies and browsers. docs/access.md describes them."""

from datetime import timedelta
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from csp.constants import NONCE, NONE, SELF, UNSAFE_EVAL, UNSAFE_INLINE
from django.core.exceptions import ImproperlyConfigured

from config.environment import env
from config.setting_values import listed

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "script-src": [SELF, UNSAFE_EVAL, NONCE],  # the theme's Alpine.js evaluates its attributes
        "style-src": [SELF, UNSAFE_INLINE],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [SELF],
    }
}

# By user and address together: nobody can lock a colleague out from elsewhere, nor a whole office.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_USERNAME_FORM_FIELD = "username"
AXES_CLIENT_IP_CALLABLE = "alerts.accounts.proxies.client_address"
AXES_LOCKOUT_CALLABLE = "alerts.web.accounts.views.sign_in.locked_out"
AXES_DISABLE_ACCESS_LOG = True  # the audit trail has the sign-ins
AXES_ENABLE_ADMIN = False


SSO_APPS = [
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
]


def https_settings(base_url: str) -> dict[str, Any]:
    """Tocsin does not speak TLS itself, so an https address means that a proxy stands in front."""
    return {
        "SESSION_COOKIE_SECURE": True,
        "CSRF_COOKIE_SECURE": True,
        "SECURE_PROXY_SSL_HEADER": ("HTTP_X_FORWARDED_PROTO", "https"),
        "SECURE_SSL_REDIRECT": True,
        "SECURE_SSL_HOST": urlsplit(base_url).netloc,
        "SECURE_REDIRECT_EXEMPT": ["^healthz$"],
        "SECURE_HSTS_SECONDS": int(timedelta(days=365).total_seconds()),
        # HSTS for subdomains, and preloading, would bind hosts that are not ours. Django wants 50
        # characters of a secret key, and 32 random bytes are 44; `config.key_settings` refuses a weak one.
        "SILENCED_SYSTEM_CHECKS": ["security.W005", "security.W009", "security.W021"],
    }


def sso_settings() -> dict[str, Any]:
    if not find_spec("allauth"):
        raise ImproperlyConfigured("TOCSIN_OIDC_ISSUER is set. Install Tocsin with its `sso` extra.")
    issuer = env.str("TOCSIN_OIDC_ISSUER").rstrip("/")
    address = urlsplit(issuer)
    # An ID token is trusted because of the connection that it came over.
    if address.scheme != "https" and address.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise ImproperlyConfigured("TOCSIN_OIDC_ISSUER must start with https://")

    provider = {
        "provider_id": "oidc",
        "name": "Single sign-on",
        "client_id": env.str("TOCSIN_OIDC_CLIENT_ID"),
        "secret": env.str("TOCSIN_OIDC_CLIENT_SECRET", ""),
        "settings": {
            "server_url": issuer,
            "oauth_pkce_enabled": True,
            "scope": ["openid", "email", "profile", *listed("TOCSIN_OIDC_SCOPES")],
        },
    }
    return {
        "SOCIALACCOUNT_PROVIDERS": {
            "openid_connect": {
                "APPS": [provider],
                "provider_class": "alerts.web.accounts.views.sso.SignOnProvider",
            }
        },
        "SOCIALACCOUNT_ADAPTER": "alerts.web.accounts.views.sso.Adapter",
        "ACCOUNT_USER_MODEL_USERNAME_FIELD": None,
        "ACCOUNT_LOGIN_METHODS": {"email"},
        "ACCOUNT_SIGNUP_FIELDS": ["email*"],
    }


def sso_groups() -> dict[str, list[str]]:
    """The groups that give each role, the highest first."""
    return {role: listed(f"TOCSIN_OIDC_{role.upper()}_GROUPS") for role in ("admin", "operator", "viewer")}


def passwords_work(has_sso: bool) -> bool:
    choice = env.str("TOCSIN_PASSWORDS", "").strip().lower() or "true"
    if choice not in ("true", "on", "yes", "1", "false", "off", "no", "0"):
        raise ImproperlyConfigured("TOCSIN_PASSWORDS must be true or false")
    work = choice in env.BOOLEAN_TRUE_STRINGS
    if not (work or has_sso):
        raise ImproperlyConfigured(
            "With TOCSIN_PASSWORDS off, nobody can sign in. Set TOCSIN_OIDC_ISSUER too."
        )
    return work
