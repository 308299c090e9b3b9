"""A secret that the next view of an object's page shows, and no later one."""

from typing import Any

from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from channels.encryption import seal, unseal


def show_once(request: HttpRequest, owner: Model, secrets: dict[str, str]) -> None:
    # In the session, because a flash message would put it in a cookie, unencrypted.
    request.session[_key(owner)] = seal(secrets)


def waits(request: HttpRequest, owner: Model) -> bool:
    return _key(owner) in request.session


def take(request: HttpRequest, owner: Model) -> dict[str, Any]:
    sealed = request.session.pop(_key(owner), None)
    return unseal(sealed) if sealed else {}


def to_page_of(owner: Model) -> HttpResponse:
    return redirect(f"admin:{owner._meta.app_label}_{owner._meta.model_name}_change", owner.pk)


def _key(owner: Model) -> str:
    return f"once {owner._meta.label} {owner.pk}"
