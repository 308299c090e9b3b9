"""Every route, tried as everyone. Routes are found in the URL configuration, so a new one is tried too."""

import pytest
from django.db import transaction
from django.test import Client
from django.urls import resolve, reverse

from alerts.accounts.roles import MODEL_PERMISSIONS, ROLE_PERMISSIONS, Permission, Role
from alerts.web.api.auth import Requires
from config.assistants.tools import TOOLS
from tests.support.assistants import ask
from tests.support.factories import make_token, make_user
from tests.support.routes import model_behind, operations, pages, routes

pytestmark = pytest.mark.django_db

API_DESCRIPTION = {"api:openapi-json", "api:openapi-view", "api:api-root"}
# Routes whose senders sign the body and can send no token. No token opens them.
SIGNED = {"/api/v1/dbt-cloud"}
# The admin's own views. They ask for a sign-in, and show only the models that the user may see.
ADMIN_FRAME = {
    "index",
    "app_list",
    "search",
    "jsi18n",
    "autocomplete",
    "view_on_site",
    "password_change_done",
    "",
}
PEOPLE = {
    "viewer without permissions": {"role": "viewer", "custom_permissions": []},
    "viewer": {"role": "viewer"},
    "operator": {"role": "operator"},
    "admin": {"role": "admin"},
}


def stated_permissions(route):
    """What it takes to GET and to POST; None for a public page. Raises LookupError, saying what to add."""
    if hasattr(route.view, "required_permission"):
        return route.view.required_permission, route.view.required_permission
    if not route.name.startswith("admin:"):
        raise LookupError("put @requires(Permission.X) or @public, of alerts.web.pages.access, on its view")
    if route.name.removeprefix("admin:") in ADMIN_FRAME:
        return Permission.READ, Permission.READ
    if (model := model_behind(route)) is None:
        raise LookupError("name the route APP_MODEL_something, or put @requires(Permission.X) on its view")
    if model not in MODEL_PERMISSIONS:
        raise LookupError(f'add "{model}" to MODEL_PERMISSIONS in alerts/accounts/roles.py')
    to_view, to_change = MODEL_PERMISSIONS[model]
    # A list checks each of its actions by itself, and the history page changes nothing.
    return to_view, to_view if route.name.endswith(("_changelist", "_history")) else to_change


def guarded_pages():
    for route in pages():
        try:
            permissions = stated_permissions(route)
        except LookupError:
            continue  # the test below reports it, once
        if route.url and permissions[0]:
            yield from zip([route] * 2, ("GET", "POST"), permissions, strict=True)


def test_every_route_states_its_permission():
    missing = []
    for route in pages():
        try:
            stated_permissions(route)
        except LookupError as advice:
            missing.append(f"{route.url or route.pattern}: {advice}")
        if route.url is None:
            missing.append(f"{route.pattern}: add a value that fits it to SAMPLES in tests/support/routes.py")
    for method, url, operation in operations():
        if url not in SIGNED and [type(auth) for auth in operation.auth_callbacks] != [Requires]:
            missing.append(f"{method} {url}: give it auth=Requires(Permission.X), of alerts.web.api.auth")
    tried = {resolve(url).view_name for _, url, _ in operations()} | API_DESCRIPTION
    assert {resolve(route.url).view_name for route in routes() if route.name.startswith("api:")} == tried
    assert not missing, "\n".join(missing)


def test_a_page_that_states_nothing_is_reported():
    profile = next(route for route in pages() if route.name == "profile")
    with pytest.raises(LookupError, match="@requires"):
        stated_permissions(profile._replace(view=lambda request: None))


@pytest.mark.parametrize("token", [None, Role.REPORTER, Role.ADMIN])
def test_without_a_sign_in_only_public_pages_open(token):
    client = Client(headers={"Authorization": f"Bearer {make_token(token)}"} if token else {})
    wrong = []
    for route, method, _ in guarded_pages():
        response = client.generic(method, route.url)
        to_sign_in = response.get("Location", "").startswith((reverse("sign_in"), reverse("admin:login")))
        if not to_sign_in and response.status_code != 405:
            wrong.append(f"{method} {route.url} answered {response.status_code}, and should ask to sign in")
    assert not wrong, "\n".join(wrong)


def test_public_pages_answer_a_visitor(client):
    public = [route.url for route in pages() if getattr(route.view, "required_permission", True) is None]
    assert reverse("sign_in") in public
    assert [url for url in public if client.get(url).status_code >= 500] == []


@pytest.mark.parametrize("who", PEOPLE)
def test_pages_open_to_exactly_those_with_their_permission(client, who):
    user = make_user(**PEOPLE[who])
    client.force_login(user)
    wrong = []
    for route, method, permission in guarded_pages():
        allowed = user.can(permission)
        # htmx gets its refusals as plain text, which is quicker to make than the page.
        headers = {} if allowed and method == "GET" else {"HX-Request": "true"}
        with transaction.atomic():  # so that a refusal inside a lock does not spoil the test's transaction
            status = client.generic(method, route.url, headers=headers).status_code
        if not allowed:
            # Django's history page, and its redirect to the change page, answer a missing row first.
            redirects = route.name == "admin:" or route.name.endswith("_history")
            fine = status in (403, 405) or (redirects and status == 302)
            advice = f"check for {permission.label} before anything else"
        else:
            # A POST, or a page that adds or deletes, may ask for more than was stated.
            opens = method == "GET" and not route.name.endswith(("_add", "_delete", ":autocomplete"))
            opens = opens and (not route.name.startswith("admin:") or route.name.endswith("_changelist"))
            fine = status < 500 and not (opens and status == 403)
            advice = f"{permission.label} should be enough, and an empty request no error"
        if not fine:
            wrong.append(f"{method} {route.url} answered {status} to the {who}: {advice}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("role", [None, *Role])
def test_api_routes_answer_exactly_the_tokens_with_their_permission(client, role):
    client.force_login(make_user(role="admin"))  # a session counts for nothing here
    headers = {"Authorization": f"Bearer {make_token(role)}"} if role else {}
    wrong = []
    for method, url, operation in operations():
        with transaction.atomic():  # as for pages
            status = client.generic(method, url, "{}", "application/json", headers=headers).status_code
        if not role or url in SIGNED:
            fine = status == 401
        elif all(auth.permission in ROLE_PERMISSIONS[role] for auth in operation.auth_callbacks):
            fine = status < 500 and status not in (401, 403)
        else:
            fine = status == 403
        if not fine:
            wrong.append(f"{method} {url} answered {status}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("role", [None, *Role])
def test_assistants_are_offered_and_allowed_exactly_the_tools_of_their_role(client, role):
    client.force_login(make_user(role="admin"))  # a session counts for nothing here
    token = make_token(role) if role else ""
    listing = ask(client, token, "tools/list")
    if not role or Permission.READ not in ROLE_PERMISSIONS[role]:
        calls = [ask(client, token, "tools/call", name=name) for name in TOOLS]
        assert {answer.status_code for answer in [listing, *calls]} == {403 if role else 401}
        return
    offered = {tool["name"]: tool["annotations"] for tool in listing.json()["result"]["tools"]}
    answers = {name: ask(client, token, "tools/call", name=name).json()["result"] for name in TOOLS}
    refused = {name for name, answer in answers.items() if "lacks the permission" in str(answer)}
    changing = {"acknowledge_incident", "comment_on_incident", "mute", "unmute"}
    assert refused == TOOLS.keys() - offered.keys() == (changing if role == Role.VIEWER else set())
    assert {name for name, hints in offered.items() if hints["readOnlyHint"]} == TOOLS.keys() - changing


def test_a_reporter_can_read_nothing():
    open_to_reporters = [
        (m, url)
        for m, url, op in operations()
        if url not in SIGNED and op.auth_callbacks[0].permission == "report"
    ]
    assert ("POST", "/api/v1/runs") in open_to_reporters
    assert {method for method, _ in open_to_reporters} == {"POST"}
