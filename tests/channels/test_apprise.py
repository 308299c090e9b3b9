import socket
import subprocess
import sys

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
    "betterstack": f"ana@example.com/{KEY}",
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
    assert request.json["title"] == "Job Failure Alert - 90 Failed Jobs"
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
