"""Django's settings, from the environment or a `.env` file. docs/configuration.md describes each."""

import re
from functools import partial
from importlib.metadata import distribution
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from channels.masking import use_patterns
from channels.network.proxy import OutboundProxy
from config.addresses import base_path, path_settings, verifying_redis_url
from config.environment import env, load_env_files
from config.home import DEFAULT_ADDRESS, SERVED_ADDRESS
from config.key_settings import encryption_keys, secret_key
from config.logs import logging_settings
from config.security import *  # noqa: F403
from config.security import SSO_APPS, https_settings, passwords_work, sso_groups, sso_settings
from config.setting_values import days_kept, limit, listed, networks, parsed_url, seconds
from config.storage.database_settings import database_settings
from config.theme import UNFOLD  # noqa: F401
from config.tuning import collect_garbage_rarely, share_freed_memory

# Here, so that every kind of process gains from them while it starts too.
collect_garbage_rarely()
share_freed_memory()

HOME = load_env_files()
try:
    HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
except OSError as error:
    raise ImproperlyConfigured(f"TOCSIN_HOME: cannot make the folder {HOME}: {error.strerror}") from None

# Tocsin

INSTALLATION_NAME = env.str("TOCSIN_NAME", "Tocsin")
CONFIGURED_BASE_URL = env.str("TOCSIN_BASE_URL", "").rstrip("/")
BASE_PATH = base_path(CONFIGURED_BASE_URL) if CONFIGURED_BASE_URL else ""
# `serve` leaves its address here, so that commands run beside it write the same links.
SERVED_ADDRESS_FILE = HOME / SERVED_ADDRESS
BASE_URL = CONFIGURED_BASE_URL or (
    SERVED_ADDRESS_FILE.read_text() if SERVED_ADDRESS_FILE.exists() else DEFAULT_ADDRESS
)
ALLOWED_NETWORKS = networks("TOCSIN_ALLOWED_NETWORKS")
_read_proxy = partial(OutboundProxy.from_url, names=tuple(listed("TOCSIN_OUTBOUND_PROXY_HOSTS")))
OUTBOUND_PROXY = parsed_url("TOCSIN_OUTBOUND_PROXY", _read_proxy, "http")
RECIPIENT_DOMAINS = [domain.lower().removeprefix("@") for domain in listed("TOCSIN_RECIPIENT_DOMAINS")]
TRUSTED_PROXIES = networks("TOCSIN_TRUSTED_PROXIES", "127.0.0.0/8", "::1")
# The first key encrypts; the others only decrypt.
_configured_keys = env.list("TOCSIN_ENCRYPTION_KEYS", default=[])
ENCRYPTION_KEYS = encryption_keys(_configured_keys, HOME / "encryption.key")
ENCRYPTION_KEY_FILE = None if _configured_keys else HOME / "encryption.key"
try:
    use_patterns(env.str("TOCSIN_MASK_PATTERNS", ""))
except ValueError as error:
    raise ImproperlyConfigured(f"TOCSIN_MASK_PATTERNS: {error}") from None
HEARTBEAT_URL = env.str("TOCSIN_HEARTBEAT_URL", "").strip()
KEEP_HISTORY = days_kept("TOCSIN_KEEP_HISTORY_DAYS", 90)
KEEP_AUDIT = days_kept("TOCSIN_KEEP_AUDIT_DAYS", 730)
API_RATE_LIMIT = limit("TOCSIN_API_RATE_LIMIT", 300_000)
SIGN_IN_RATE_LIMIT = limit("TOCSIN_SIGN_IN_RATE_LIMIT", 120)
DBT_CLOUD_SECRETS = listed("TOCSIN_DBT_CLOUD_SECRETS")
ALERT_SOURCE = "alerts.routing.source"
ALERT_CHARTS = "alerts.insight.series.lines_for_mail"
WAKE_WORKERS = True

# Django

SECRET_KEY = secret_key(env.str("TOCSIN_SECRET_KEY", ""), HOME / "secret.key")
DEBUG = False
# Links are built from BASE_URL and never from the Host header, so any name may reach us.
ALLOWED_HOSTS = ["*"]
ROOT_URLCONF = "config.urls"
WSGI_APPLICATION = "config.wsgi.application"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False
FORMAT_MODULE_PATH = "config.formats"
AUDITLOG_USE_FK_STRING_REPRESENTATION = True  # a name, which outlives its row, in place of an id
DATA_UPLOAD_MAX_MEMORY_SIZE = 20 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000  # a bulk change names each workflow

INSTALLED_APPS = [
    "config",
    "alerts.common.periodic",
    "alerts.accounts",
    "alerts.facts.backlog",
    "alerts.facts.catalog",
    "alerts.facts.events",
    "alerts.facts.forgotten",
    "alerts.facts.services",
    "alerts.facts.uptime",
    "alerts.facts.workflows",
    "alerts.incidents.alerts",
    "alerts.incidents.causes",
    "alerts.routing.contacts",
    "alerts.routing.escalation",
    "alerts.routing.following",
    "alerts.routing.rotations",
    "alerts.routing.handovers",
    "alerts.routing.rules",
    "alerts.accounts.people",
    "alerts.routing.workflows",
    "alerts.detection.check",
    "alerts.detection.expectations",
    "alerts.detection.smart",
    "alerts.detection.tables",
    "alerts.intake.openlineage",
    "alerts.intake.sources",
    "alerts.insight.explain",
    "alerts.insight.overview",
    "alerts.insight.reports",
    "alerts.system",
    "alerts.web",
    "alerts.web.pages",
    "deliveries",
    "templates_app",
    "channels",
    "unfold",
    "unfold.contrib.filters",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "auditlog",
    "axes",
    "django_celery_beat",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "alerts.web.pages.middleware.query_without_nul",
    "alerts.web.pages.middleware.limit_form_size",
    "csp.middleware.CSPMiddleware",
    "alerts.accounts.rate_limits.limit_sign_ins",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "alerts.web.pages.middleware.local_time",
    "alerts.web.pages.middleware.htmx_sign_in",
    "alerts.accounts.audit.actor.signed_in_actor",
    "axes.middleware.AxesMiddleware",
]

# Each topic of the pages keeps its own templates, static files and template tags.
_WEB = Path(__file__).resolve().parents[1] / "alerts" / "web"
# For the API's own page. As an installed app, ninja would cost every worker and command 10 MB.
_NINJA = Path(str(distribution("django-ninja").locate_file("ninja")))
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [*sorted(_WEB.glob("*/templates")), _NINJA / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "libraries": {p.parent.name: f"alerts.web.{p.parent.name}.tags" for p in _WEB.glob("*/tags.py")}
            | {"configuration_file": "config.file.tags"},
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "alerts.web.pages.shell.permissions",
            ],
        },
    }
]

# Served straight from the packages, so that installing needs no collectstatic step.
STATIC_URL = f"{BASE_PATH}/static/"
STATICFILES_DIRS = [*sorted(_WEB.glob("*/static")), _NINJA / "static"]
WHITENOISE_USE_FINDERS = True

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
LOGIN_URL = "sign_in"
LOGIN_REDIRECT_URL = f"{BASE_PATH}/"
CSRF_FAILURE_VIEW = "alerts.web.pages.errors.stale_form"
CSRF_TRUSTED_ORIGINS = ["/".join(BASE_URL.split("/")[:3])]
if BASE_URL.startswith("https://"):
    vars().update(https_settings(BASE_URL))
    MIDDLEWARE.insert(0, "alerts.accounts.proxies.assume_https")
if BASE_PATH:
    vars().update(path_settings(BASE_PATH))
SSO = bool(env.str("TOCSIN_OIDC_ISSUER", ""))
SSO_GROUPS = sso_groups()
SSO_GROUPS_CLAIM = env.str("TOCSIN_OIDC_GROUPS_CLAIM", "groups")
SSO_TRUST_EMAIL = env.bool("TOCSIN_OIDC_TRUST_EMAIL", False)
PASSWORDS = passwords_work(SSO)
if SSO:
    vars().update(sso_settings())
    INSTALLED_APPS += SSO_APPS
    MIDDLEWARE.append("allauth.account.middleware.AccountMiddleware")

# Database

DATABASE_TIMEOUT = seconds("TOCSIN_DATABASE_TIMEOUT_SECONDS", 30)
DATABASES = {"default": database_settings(HOME, DATABASE_TIMEOUT)}

# Mail

EMAIL_URL = env.str("EMAIL_URL", "")
parsed_url("EMAIL_URL", env.email_url_config, *env.EMAIL_SCHEMES)  # only checked: the provider reads it
EMAIL_EHLO = env.str("TOCSIN_EMAIL_EHLO", "").strip()
if not re.fullmatch(r"[\w.:\[\]-]*", EMAIL_EHLO, re.ASCII):
    raise ImproperlyConfigured("TOCSIN_EMAIL_EHLO must be a host name, such as tocsin.example.com")
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = env.str("TOCSIN_EMAIL_FROM", "Tocsin <tocsin@localhost>")

# Celery. The broker only wakes workers; what is to be done lives in the database.

REDIS_URL = verifying_redis_url(env.str("REDIS_URL", ""))
CELERY_BROKER_URL = REDIS_URL or "memory://localhost/"
# Acknowledging in Redis ends a worker whose connection was lost meanwhile, and no task needs redelivery.
_REDIS_OPTIONS = {"socket_connect_timeout": 5, "ack_emulation": False}
CELERY_BROKER_TRANSPORT_OPTIONS = _REDIS_OPTIONS if REDIS_URL else {"polling_interval": 0.02}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BEAT_SCHEDULER = "config.scheduler:Scheduler"
CELERY_TASK_IGNORE_RESULT = True
CELERY_RESULT_EXPIRES = None  # or beat adds a periodic task to clear results that we never keep
CELERY_DB_REUSE_MAX = 10_000  # by default Celery reconnects for every task
CELERY_TASK_PUBLISH_RETRY = False
# Tasks wait on receivers and the database, so threads serve better than processes.
CELERY_WORKER_POOL = "threads"
CELERY_WORKER_CONCURRENCY = 8
CELERY_WORKER_PREFETCH_MULTIPLIER = 0
CELERY_WORKER_HIJACK_ROOT_LOGGER = False

LOGGING = logging_settings()
