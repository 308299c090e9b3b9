"""django-allauth speaks the protocol. Its own pages and sign-up are not used."""

import logging
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter, get_adapter
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.http import HttpRequest, HttpResponse
from django.urls import path
from requests import RequestException, Session

from alerts.accounts.audit.actor import acting_as
from alerts.accounts.proxies import client_address
from alerts.accounts.sso.identity import SignOnRefusedError, user_for
from alerts.common.absolute_urls import absolute_url
from alerts.web.accounts.views.door import let_in, notice
from alerts.web.pages.access import public
from channels.network.sessions import on_company_network

logger = logging.getLogger(__name__)


class Client(OpenIDConnectOAuth2Adapter):
    def get_callback_url(self, request: HttpRequest, app: object) -> str:
        return absolute_url("sso_callback")


class SignOnProvider(OpenIDConnectProvider):
    oauth2_adapter_class = Client

    @classmethod
    def get_package(cls) -> str:
        return str(OpenIDConnectProvider.get_package())


class Adapter(DefaultSocialAccountAdapter):
    def get_requests_session(self) -> Session:
        return on_company_network(super().get_requests_session())

    def populate_user(self, request: HttpRequest, sociallogin: Any, data: object) -> Any:
        return sociallogin.user

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        given = sociallogin.account.extra_data
        try:
            with acting_as("single sign-on", client_address(request)):
                # Some providers put the groups in the one, and some in the other.
                user = user_for(given.get("id_token", {}) | given.get("userinfo", {}))
        except SignOnRefusedError as refusal:
            raise ImmediateHttpResponse(notice(request, "You cannot sign in", str(refusal), 403)) from None
        raise ImmediateHttpResponse(let_in(request, user, sociallogin.state.get("next")))

    def on_authentication_error(
        self, request: HttpRequest, provider: object, exception: Exception | None = None, **_: Any
    ) -> None:
        raise ImmediateHttpResponse(_failed(request, exception))


@public
def start(request: HttpRequest) -> HttpResponse:
    provider = get_adapter().get_provider(request, "oidc")
    try:
        response: HttpResponse = provider.redirect(request, "login", next_url=request.GET.get("next"))
    except RequestException as error:
        return _failed(request, error)
    return response


@public
def callback(request: HttpRequest) -> HttpResponse:
    try:
        response: HttpResponse = OAuth2CallbackView.adapter_view(Client(request, "oidc"))(request)
    except RequestException as error:
        return _failed(request, error)
    return response


def _failed(request: HttpRequest, error: Exception | None) -> HttpResponse:
    if error is None:
        return notice(request, "Single sign-on did not finish", "It was cancelled, or took too long.", 401)
    logger.warning("Single sign-on failed: %s", error)
    text = "The identity provider could not be reached, or refused Tocsin. The server's log has the reason."
    return notice(request, "Single sign-on did not finish", text, 502)


urlpatterns = [path("", start, name="sso"), path("callback/", callback, name="sso_callback")]
