"""Every route of the project, with an address that reaches it."""

import re
from typing import NamedTuple
from uuid import UUID

from django.contrib import admin
from django.urls import Resolver404, URLResolver, get_resolver, resolve
from django.utils.regex_helper import normalize

from config.api import api

# Tried in turn for a route's parameters. No row has such a key, so a request can harm nothing.
SAMPLES = ["987654", str(UUID(int=0)), "accounts"]


class Route(NamedTuple):
    url: str | None  # None if no sample fits
    pattern: str
    name: str
    view: object


def routes(resolver=None, prefix="", namespace=""):
    for entry in (resolver or get_resolver()).url_patterns:
        pattern = prefix + entry.pattern.regex.pattern.removeprefix("^")
        if isinstance(entry, URLResolver):
            yield from routes(entry, pattern, f"{entry.namespace}:" if entry.namespace else namespace)
        else:
            yield Route(_url_of(pattern), pattern, namespace + (entry.name or ""), entry.callback)


def operations(sample=SAMPLES[0]):
    """The API's methods and addresses."""
    for router in api._get_bound_routers():
        for path, view in router.path_operations.items():
            url = re.sub(r"\{.*?\}", sample, f"/api/v1/{router.prefix}/{path}")
            for operation in view.operations:
                for method in operation.methods:
                    yield method, re.sub("/+", "/", url), operation


def _url_of(pattern):
    template, parameters = normalize(pattern)[0]
    for sample in SAMPLES:
        url = "/" + template % dict.fromkeys(parameters, sample)
        try:
            if set(resolve(url).kwargs) >= set(parameters):
                return url
        except Resolver404:
            continue
    return None


def pages():
    """The routes outside the API, but for those that an earlier route hides."""
    found = [route for route in routes() if not route.name.startswith("api:")]
    return [route for route in found if not route.url or resolve(route.url).func is route.view]


def model_behind(route):
    for model, model_admin in admin.site._registry.items():
        named = route.name.startswith(f"admin:{model._meta.app_label}_{model._meta.model_name}_")
        if named or getattr(route.view, "model_admin", None) is model_admin:
            return model._meta.label_lower
    return None
