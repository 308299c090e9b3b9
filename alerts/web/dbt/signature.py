"""dbt Cloud signs its webhooks, and sends no token."""

import hmac

from django.conf import settings
from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.security import APIKeyHeader

from alerts.web.api.body import read_bytes


class DbtCloudSignature(APIKeyHeader):
    param_name = "Authorization"

    def authenticate(self, request: HttpRequest, key: str | None) -> bool:
        if not settings.DBT_CLOUD_SECRETS:
            raise HttpError(401, "Put the webhook's secret in TOCSIN_DBT_CLOUD_SECRETS")
        body, given = read_bytes(request), (key or "").strip().lower().encode()
        for secret in settings.DBT_CLOUD_SECRETS:
            if hmac.compare_digest(hmac.digest(secret.encode(), body, "sha256").hex().encode(), given):
                return True
        raise HttpError(401, "The signature matches none of TOCSIN_DBT_CLOUD_SECRETS")
