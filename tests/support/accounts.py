"""Signing in, and editing users and tokens in the admin."""

import re

from django.test import Client

from tests.support.factories import PASSWORD


def edit(client, user, **changes):
    fields = {"email": user.email, "timezone": "UTC", "role": user.role, "is_active": "on"} | changes
    return client.post(f"/admin/accounts/user/{user.pk}/change/", fields)


def new_token(client, **fields):
    return client.post("/admin/accounts/token/add/", {"name": "ci", "role": "viewer"} | fields, follow=True)


def secret_in(response):
    return re.search(r"tocsin_[\w-]{40,}", response.text).group()


def sign_in(email="ana@example.com", password=PASSWORD, path="/sign-in/", **request):
    return Client().post(path, {"username": email, "password": password}, **request)
