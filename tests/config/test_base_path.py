"""A base URL with a path, behind a proxy that strips it or passes it on."""

import re
from urllib.parse import urljoin, urlsplit

import pytest
import requests
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from config.installation import PACKAGES
from tests.support.browser import type_into
from tests.support.instance import Instance
from tests.support.programs import ROOT, wait_until
from tests.support.proxy import Proxy

pytestmark = pytest.mark.one_database
ADDRESS_ATTRIBUTES = ("href", "src", "action", "formaction", "hx-get", "hx-post")


def addresses_on_every_page(start, cookies):
    """Follows links to one page of each shape. Each address that they name must lie under the start."""
    session = requests.Session()
    session.trust_env = False
    session.cookies.update({cookie["name"]: cookie["value"] for cookie in cookies})
    waiting, shapes, named = [start], set(), set()
    while waiting:
        url = waiting.pop()
        if (shape := re.sub(r"\d+", "1", urlsplit(url).path)) in shapes:
            continue
        shapes.add(shape)
        response = session.get(url, timeout=60)
        assert response.ok, url
        if "html" not in response.headers["Content-Type"]:
            continue
        for tag in BeautifulSoup(response.text, "html.parser").find_all():
            for attribute in set(ADDRESS_ATTRIBUTES).intersection(tag.attrs):
                address = urljoin(response.url, tag[attribute])
                if urlsplit(address).netloc == urlsplit(start).netloc:
                    assert address.startswith(start), f"{url} names {address}"
                    named.add(address)
                    if attribute in ("href", "src"):
                        waiting.append(address)
    return named


@pytest.mark.timeout(300)
@pytest.mark.parametrize(
    ("path", "strips"),
    [("/tools/tocsin", False), ("/alerts", True)],  # the second is also the address of a page
)
def test_everything_stays_under_the_path(tmp_path, page, http_receiver, path, strips):
    errors = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    with Instance(tmp_path).migrated() as instance, Proxy(path, instance.port, strips) as proxy:
        instance.environment |= {"TOCSIN_BASE_URL": f"{proxy.url}/", "TOCSIN_URL": proxy.url}
        instance.apply(
            f"channels: [{{name: hook, type: webhook, url: '{http_receiver.url()}', pace: immediate}}]\n"
            "workflows: [{name: load, alerts: [hook]}]\nusers: [{email: maya@example.com}]"
        )
        instance.sign_in()
        instance.serve()
        assert not instance.command("run", "load", "--", "false", check=False).stderr
        [message] = wait_until(lambda: http_receiver.requests, "the message")
        links = re.findall(r'http://127[^"\s]+', message.body.decode())
        assert links
        assert f"{proxy.url} answers" in instance.command("doctor", check=False).stdout

        page.goto(instance.setup_link())
        type_into(page.get_by_label("Email"), "ana@example.com")
        for field in page.locator("input[type=password]").all():
            type_into(field, "correct horse battery")
        page.get_by_role("button", name="Create administrator").click()
        page.wait_for_url(f"{proxy.url}/**")
        for link in links:
            assert page.goto(link).ok, link

        page.goto(f"{proxy.url}/alerts/1/")
        page.get_by_role("button", name="Acknowledge").click()
        expect(page.get_by_role("button", name="Undo acknowledgement")).to_be_visible()
        assert instance.api("alerts/1")["state"] == "acknowledged"
        cookies = page.context.cookies()
        assert {(cookie["name"], cookie["path"]) for cookie in cookies} == {
            ("tocsin_sessionid", path),
            ("tocsin_csrftoken", path),
        }
        assert len(addresses_on_every_page(f"{proxy.url}/", cookies)) > 100

        script = (
            "from alerts.accounts import links, models; print(links.make_link(models.User.objects.first()))"
        )
        assert instance.command("shell", "-v0", "-c", script).stdout.startswith(f"{proxy.url}/password/")

        page.context.clear_cookies()
        page.goto(f"{proxy.url}/rules/")
        type_into(page.get_by_label("Email"), "ana@example.com")
        type_into(page.get_by_label("Password"), "correct horse battery")
        page.get_by_role("button", name="Sign in").click()
        expect(page).to_have_url(f"{proxy.url}/rules/")
        page.close()
    assert (proxy.outside, errors) == ([], [])


def test_no_link_repeats_the_path():
    """In a request `reverse` gives the path too. `absolute` allows for that."""
    sources = (path for name in ("config", *PACKAGES) for path in (ROOT / name).rglob("*.py"))
    assert [path for path in sources if re.search(r"BASE_URL(?: \+ |\}\{)", path.read_text())] == []
