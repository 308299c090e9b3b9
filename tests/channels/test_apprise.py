import html
import json
import re
import socket
import subprocess
import sys
from urllib.parse import parse_qsl

import pytest

from channels.configure import SettingsError, configure
from channels.models import Channel
from channels.network import client
from channels.network.errors import NetworkError
from channels.provider import Result
from channels.providers.apprise import provider
from channels.providers.apprise.services import SCHEMES
from channels.providers.apprise.settings import AppriseSettings
from tests.support.messages import failure, failures, message, traceback

KEY = "a" * 32
UUID = "01234567-89ab-cdef-0123-456789abcdef"
SELF_HOSTED = {
    "apprise": "127.0.0.1/key",
    "bark": "127.0.0.1/device",
    "form": "127.0.0.1/in",
    "goalert": f"127.0.0.1/{UUID}",
    "gotify": "127.0.0.1/token",
    "hassio": "127.0.0.1/a.b.c",
    "json": "127.0.0.1/in",
    "mmost": f"127.0.0.1/{KEY}",
    "nctalk": "ana:pw@127.0.0.1/room",
    "ntfy": "127.0.0.1/topic?mode=private",
    "rocket": "ana:pw@127.0.0.1/#room",
    "signal": "127.0.0.1/+15550000001/+15550000002",
    "xml": "127.0.0.1/in",
}
EXAMPLES = {
    **SELF_HOSTED,
    **{f"{scheme}s": rest for scheme, rest in SELF_HOSTED.items()},
    **dict.fromkeys(["dingtalk", "feishu", "ilert", "opsgenie", "pbul", "signl4", "squadcast"], KEY),
    **dict.fromkeys(["splunk", "victorops"], f"route@{KEY}"),
    **dict.fromkeys(["telegram", "tgram"], f"123456789:{KEY}/42"),
    **dict.fromkeys(["webex", "wxteams"], "a" * 80),
    "betterstack": f"{KEY}@logs.example.com",
    "incidentio": f"{KEY}/{'A' * 26}",
    "lark": UUID,
    "pagertree": "int_abcdefghijk",
    "line": f"{KEY}/user",
    "pover": f"{'u' * 30}@{'t' * 30}",
    "twilio": f"AC{KEY}:{KEY}@+15550000001/+15550000002",
    "zulip": f"bot@team/{KEY}",
}


def send(url, **fields):
    return provider.send(AppriseSettings(url=url), message(**fields))


def refusal(url):
    with pytest.raises(SettingsError) as refused:
        configure(Channel(type="apprise"), {"url": url})
    return refused.value.problems["url"]


@pytest.mark.parametrize("scheme", sorted(SCHEMES))
def test_every_allowed_service_sends_only_through_our_client(scheme, monkeypatch):
    def no_network(*args, **kwargs):
        pytest.fail("Apprise went to the network by itself")

    def our_client(*args, **kwargs):
        raise NetworkError("Stopped in our client")

    for name in ("socket", "getaddrinfo", "gethostbyname"):
        monkeypatch.setattr(socket, name, no_network)
    monkeypatch.setattr(client, "request", our_client)

    assert send(f"{scheme}://{EXAMPLES[scheme]}").reason == "Stopped in our client"


def test_a_name_that_resolves_to_a_private_address_is_refused(http_receiver, settings, monkeypatch):
    settings.ALLOWED_NETWORKS = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", ("127.0.0.1", 0))])
    outcome = send(f"gotifys://push.example.com:{http_receiver.port}/token")

    assert outcome.result is Result.DEAD
    assert "TOCSIN_ALLOWED_NETWORKS" in outcome.reason
    assert http_receiver.requests == []


def test_a_private_address_is_refused_on_saving(settings):
    settings.ALLOWED_NETWORKS = []
    assert "TOCSIN_ALLOWED_NETWORKS" in refusal("jsons://127.0.0.1/in")


@pytest.mark.parametrize(
    "option", ["optional=yes", "retry=3", "REDIRECT=yes", "a=1&%74emplate=x", "verify=no"]
)
def test_options_that_defeat_our_rules_are_refused(option):
    assert "Remove the option" in refusal(f"json://127.0.0.1/in?{option}")


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("syslog://", "must start with one of these"),
        ("s3cr3t", "must start with one of these"),
        ("discord://1/s3cr3t", "type Discord"),
        ("json://127.0.0.1/s3cr3t json://127.0.0.1/b", "one URL"),
        ("tgram://s3cr3t", "cannot read this URL"),
    ],
)
def test_a_url_that_will_not_do_is_explained_without_quoting_it(url, advice, caplog):
    problem = refusal(url)
    assert advice in problem
    assert "s3cr3t" not in problem + caplog.text


def test_a_storm_fits_the_service_and_keeps_the_count_and_link(http_receiver):
    url = f"ntfy://127.0.0.1:{http_receiver.port}/alerts?mode=private"
    assert send(url, items=failures(90, traceback())).result is Result.SENT

    [request] = http_receiver.requests
    assert request.json["title"] == "load_orders_1 failed: KeyError: 'id' (+89 more)"
    assert len(request.json["message"].encode()) <= 4095
    assert request.json["message"].endswith(
        "more\n\nView all 90 alerts: https://tocsin.example.com/messages/7/"
    )


def test_an_error_pings_nobody(http_receiver):
    pings = "@channel /@all @**everyone** (@ana) @data-team"
    send(f"json://127.0.0.1:{http_receiver.port}/", items=[failure(error=pings)])

    shown = http_receiver.requests[0].json["message"]
    assert pings in shown.replace("\u200b", "")
    assert shown.count("@") == shown.count("@\u200b")


@pytest.fixture
def sent(monkeypatch):
    """The URL and the decoded fields of each request. Nothing leaves the process."""
    requests = []

    def answer(method, url, body, **_):
        text = (body or b"").decode()
        if text.startswith("<?xml"):
            fields = {tag: html.unescape(value) for tag, value in re.findall(r"<(\w+)>([^<]*)</", text)}
        else:
            fields = json.loads(text) if text.startswith("{") else dict(parse_qsl(text))
        requests.append((url, fields))
        reply = {"status": "success", "requestId": "1", "data": {"authToken": "a", "userId": "b"}}
        return client.Reply(200, {}, json.dumps(reply).encode())

    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("Apprise went to the network"))
    monkeypatch.setattr(client, "request", answer)
    monkeypatch.setattr("apprise.url.URLBase.throttle", lambda *_, **__: None)
    return requests


def texts(data):
    if isinstance(data, dict | list):
        return [text for part in (data.values() if isinstance(data, dict) else data) for text in texts(part)]
    return [data] if isinstance(data, str) else []


MARKUP = "<class 'int'> &lt; *a* __b__ c_d"
COMMONMARK = r"\<class 'int'\> \&lt; \*a\* \_\_b\_\_ c_d"
HTML = "&lt;class 'int'&gt; &amp;lt; *a* __b__ c_d"
ESCAPED = {
    **dict.fromkeys(["telegram", "tgram"], HTML),
    **dict.fromkeys(
        ["goalert", "ilert", "incidentio", "mmost", "nctalk", "squadcast", "webex", "wxteams"], COMMONMARK
    ),
    **dict.fromkeys(["feishu", "hassio", "lark", "opsgenie", "pagertree"], MARKUP.replace("<", "<\u200b")),
    "rocket": r"<class 'int'> &lt; \*a\* \_\_b\_\_ c_d",
    "zulip": "<class 'int'> &#38;lt; &#42;a&#42; __b__ c_d",
}


@pytest.mark.parametrize("scheme", sorted(SCHEMES))
def test_every_service_shows_text_as_it_is_and_keeps_the_link(scheme, sent):
    send(f"{scheme}://{EXAMPLES[scheme]}", subject="Failed", body=MARKUP)

    expected = ESCAPED.get(scheme) or ESCAPED.get(scheme.removesuffix("s"), MARKUP)
    [text] = [text for _, fields in sent for text in texts(fields) if "class" in text]
    assert expected in text
    assert text.endswith("https://tocsin.example.com/messages/7/")


@pytest.mark.parametrize(
    ("scheme", "options", "expected"),
    [
        ("tgram", "", f"<b>{HTML}</b>\r\n{HTML}"),
        ("tgram", "?format=markdown&mdv=2", r"<class 'int'\> \&lt; \*a\* \_\_b\_\_ c\_d"),
        ("pover", "?format=html", HTML),
        ("gotify", "?format=markdown", COMMONMARK),
        ("mmost", "", f"{COMMONMARK}\r\n{COMMONMARK}"),
    ],
)
def test_titles_and_chosen_formats_are_escaped_once(scheme, options, expected, sent):
    send(f"{scheme}://{EXAMPLES[scheme]}{options}", subject=MARKUP, body=MARKUP)
    assert any(expected in text for text in texts(sent[-1][1]))


@pytest.mark.parametrize("scheme", ["tgram", "webex", "zulip"])
def test_escaping_never_pushes_out_the_link(scheme, sent):
    send(f"{scheme}://{EXAMPLES[scheme]}", items=failures(90, "<*> " * 45))
    assert any(text.endswith("https://tocsin.example.com/messages/7/") for text in texts(sent[-1][1]))


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)

    assert "tocsin[apprise]" in refusal("json://127.0.0.1/in")
    assert send("json://127.0.0.1/in").result is Result.DEAD


def test_apprise_is_not_imported_until_it_is_used():
    program = (
        "import sys; from channels.registry import providers;"
        "providers()['apprise'].settings_class(url='json://127.0.0.1/'); sys.exit('apprise' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
