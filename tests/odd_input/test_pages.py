import copy
import random
from collections import defaultdict
from urllib.parse import urlencode

import pytest
from django.db import connection

from tests.support.factories import make_user
from tests.support.odd_input.pages import Page, addresses, body_of, crash
from tests.support.odd_input.scene import ODD_LINES, ROUNDS
from tests.support.transactions import undone

VALUES = [
    *("a\0b", "9" * 30, "²", "9999-12-31", "0001-01-01T00:00", "nan", "-1", "1e999", "9" * 5000, "", "["),
    *("../x", "1-99999999999999999", "9999-12-31T23:59", "0001-01-01", b"\xed\xa0\x80", ODD_LINES),
]


def test_no_query_string_or_form_value_makes_a_page_crash(scene):
    queries, forms, crashes = defaultdict(dict), defaultdict(dict), {}
    cookies = scene.browser.cookies

    def send(method, url, fields):
        encoded = urlencode({name: value for name, value in fields.items() if value is not None})
        scene.browser.cookies = copy.deepcopy(cookies)  # a form may have ended the session
        with undone():
            if method == "GET":
                response = scene.browser.get(f"{url}?{encoded}")
            else:
                response = scene.browser.post(url, encoded, "application/x-www-form-urlencoded")
            body = body_of(response)
        if cause := crash(response):
            odd = {name: value[:30] for name, value in fields.items() if value and value in VALUES}
            crashes.setdefault(cause, f"{method} {url} {odd!a:.200}")
        return response.status_code, body

    # In CI each database takes half of the pages.
    share = slice(None) if ROUNDS > 1 else slice(connection.vendor == "sqlite", None, 2)
    for url in ["/mutes/new/", *list(addresses())[share]]:
        status, body = send("GET", url, {})
        if status == 405:
            forms[url] |= {}
        elif status == 200:
            queries[url] |= {"cursor": None, "q": None}
            page = Page(url, body)
            for known, found in ((queries, page.queries), (forms, page.forms)):
                for path, fields in found:
                    known[path] |= fields
    assert {"name", "reason"} <= forms["/mutes/new/"].keys()

    for method, targets in (("POST", forms), ("GET", queries)):
        for url, fields in targets.items():
            chance = random.Random(url.translate(dict.fromkeys(b"0123456789")))
            fields.pop("csrfmiddlewaretoken", None)
            # One odd field gets furthest into a view, and all at once try the most for their time.
            for value in VALUES[: (ROUNDS + 1) // 2]:
                send(method, url, dict.fromkeys(fields, value))
            for _ in range(ROUNDS if fields and (method == "POST" or ROUNDS > 1) else 0):
                send(method, url, fields | {chance.choice(sorted(fields)): chance.choice(VALUES)})
    assert not crashes, "\n".join(f"{request}\n    {cause}" for cause, request in crashes.items())


@pytest.mark.parametrize("upstream", ["x", "²", "9" * 30])
def test_the_asset_form_names_a_bad_upstream_id(db, client, upstream):
    client.force_login(make_user(role="admin"))
    response = client.post("/admin/catalog/asset/add/", {"name": "a", "type": "table", "upstream": upstream})
    assert list(response.context["adminform"].form.errors) == ["upstream"]


def test_a_nul_in_a_query_is_dropped(db, client):
    client.force_login(make_user(role="admin"))
    assert "ana@example.com" in client.get("/admin/accounts/user/?role__exact=ad%00min").context[
        "cl"
    ].queryset.values_list("email", flat=True)
