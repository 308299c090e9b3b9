import re
from datetime import time

import pytest
from cryptography.fernet import Fernet
from django.contrib.admin.models import LogEntry as AdminEntry
from django.contrib.sessions.models import Session
from standardwebhooks import Webhook

from channels.models import Channel
from channels.registry import providers
from deliveries.models import LogEntry, QuietHours
from tests.support.factories import make_channel, make_user

pytestmark = pytest.mark.django_db
LIST = "/admin/channels/channel/"
URL = "https://example.com/in/s3cr3t"


@pytest.fixture(autouse=True)
def signed_in(client):
    client.force_login(make_user("root@example.com", role="admin"))


def add(client, type, **fields):
    return client.post(
        f"{LIST}add/?type={type}", {"name": "room", "active": "on", "pace": "check", **fields}, follow=True
    )


def edit(client, channel, **fields):
    values = {"name": channel.name, "active": "on", "pace": "check", **fields}
    return client.post(f"{LIST}{channel.pk}/change/", values, follow=True)


def page_of(client, channel):
    return client.get(f"{LIST}{channel.pk}/change/").text


def send_test(client, channel, **fields):
    return client.post(f"{LIST}{channel.pk}/test/", fields, follow=True)


def inputs_of(response):
    return set(re.findall(r'name="(\w+)"[^>]* id="id_\1"', response.text))


def test_adding_starts_with_picking_a_type(client):
    assert "Notifications" in client.get("/admin/").text
    page = client.get(f"{LIST}add/?type=fax").text
    assert set(re.findall(r'href="\?type=(\w+)"', page)) == set(providers())


@pytest.mark.parametrize(
    ("type", "own"),
    [
        ("slack", {"url", "send_recovery"}),
        ("pagerduty", {"url", "routing_key", "signing_secret", "api_key"}),
        (
            "webhook",
            {"url", "headers", "secret", "format", "connect_timeout", "read_timeout", "send_recovery"},
        ),
        (
            "email",
            {
                "host",
                "port",
                "security",
                "username",
                "password",
                "tenant_id",
                "client_id",
                "from_address",
                "send_recovery",
            },
        ),
    ],
)
def test_a_form_has_only_its_types_fields_and_says_how_to_fill_them(type, own, client):
    response = client.get(f"{LIST}add/?type={type}")

    digest = () if "routing_key" in own else ("digest_time", "digest_timezone")
    assert inputs_of(response) == {"name", "active", "pace", "fallback", *digest, *own}
    assert f"How to set up {providers()[type].label}" in response.text
    assert f'value="{"immediate" if type == "pagerduty" else "check"}" selected' in response.text


def test_a_generated_secret_is_shown_once_and_verifies_requests(client, http_receiver):
    shown = add(client, "webhook", url=http_receiver.url("/in"), headers="X-Team: data\r\n\r\nX-Url: a:b")
    [secret] = re.findall(r"whsec_[\w+/=]+", shown.text)
    channel = Channel.objects.get()

    assert secret not in send_test(client, channel).text
    [request] = http_receiver.requests
    assert Webhook(secret).verify(request.body, dict(request.headers))["data"]["test"]
    assert (request.headers["X-Team"], request.headers["X-Url"]) == ("data", "a:b")


def test_secrets_are_never_shown_or_recorded_and_survive_an_edit(client):
    add(client, "webhook", url=URL, headers="Authorization: Bearer s3cr3t")
    channel = Channel.objects.get()
    edit(client, channel, name="renamed", read_timeout=5)

    assert Channel.objects.get(name="renamed").settings == channel.settings.model_copy(
        update={"read_timeout": 5}
    )
    records = [*AdminEntry.objects.values(), *(session.get_decoded() for session in Session.objects.all())]
    everything = f"{page_of(client, channel)} {client.get(LIST).text} {records} {client.cookies}"
    assert "Stored: Authorization" in everything
    assert not re.search("s3cr3t|whsec_", everything)


def test_optional_secrets_can_be_removed_and_generated_ones_renewed(client):
    channel = make_channel("hook", url=URL, headers={"X-Key": "s3cr3t"})
    shown = edit(client, channel, drop_headers="on", drop_secret="on")
    after = Channel.objects.get().settings

    assert (after.url, after.headers) == (URL, {})
    assert after.secret != channel.settings.secret
    assert after.secret in shown.text


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"url": ""}, "This field is required"),
        ({"url": "https://10.0.0.1/in"}, "TOCSIN_ALLOWED_NETWORKS"),
        ({"url": URL, "headers": "X-A: 1\nBearer"}, "Line 2 needs a colon"),
        ({"url": URL, "headers": "X-A: 1\nX-A: 2"}, "Line 2 repeats"),
        ({"url": URL, "name": "Installation mail"}, "already exists"),
    ],
)
def test_a_bad_form_says_why_and_stores_nothing(fields, problem, client):
    Channel.installation_mail()

    assert problem in add(client, "webhook", **fields).text
    assert not Channel.objects.exists()


def test_quiet_hours_are_picked_on_the_channel(client):
    nights = QuietHours.objects.create(name="nights", start=time(22), end=time(7), timezone="UTC")
    add(client, "slack", url=URL, quiet_hours=nights.pk)
    channel = nights.channels.get()

    assert re.search(rf'name="quiet_hours" value="{nights.pk}"[^>]* checked', page_of(client, channel))
    edit(client, channel)
    assert not nights.channels.exists()


def test_a_test_shows_the_real_answer_and_health_follows(client, http_receiver):
    channel = make_channel("room", "slack", url=http_receiver.url("/s3cr3t"))
    http_receiver.answer("*", status=404, body="<b>no_service")

    assert (
        "Test message failed. Slack answered 404 Not Found: &lt;b&gt;no_service"
        in send_test(client, channel).text
    )
    assert "Failing since" in page_of(client, channel)
    assert "Needs attention" in client.get(LIST).text

    http_receiver.answer("*")
    assert "Test message sent. Slack answered 200 OK: ok" in send_test(client, channel).text
    assert "Working" in client.get(LIST).text
    assert LogEntry.objects.count() == 2


def test_a_redirect_fails_a_test_and_only_new_settings_forget_the_fault(client, http_receiver):
    channel = make_channel("hook", url=http_receiver.url("/in"))
    http_receiver.answer("/in", status=302, headers={"Location": "/elsewhere"})

    assert "Test message failed. Webhook answered 302" in send_test(client, channel).text
    assert len(http_receiver.requests) == 1
    edit(client, channel)
    assert "Failing since" in page_of(client, channel)
    edit(client, channel, url=http_receiver.url("/elsewhere"))
    assert "Failing since" not in page_of(client, channel)


def test_a_test_mail_goes_to_whoever_asks_or_to_the_address_they_give(client, smtp_receiver):
    channel = make_channel("mail", "email")
    send_test(client, channel)
    send_test(client, channel, address="bo@example.com")

    assert "Enter one email address" in send_test(client, channel, address="bo").text
    assert [mail.recipients for mail in smtp_receiver.messages] == [["root@example.com"], ["bo@example.com"]]


def test_opening_the_test_link_sends_nothing(client, http_receiver):
    channel = make_channel("hook", url=http_receiver.url())
    assert client.get(f"{LIST}{channel.pk}/test/").status_code == 405


@pytest.mark.parametrize("role", ["viewer", "operator"])
def test_others_may_look_but_neither_change_nor_test(role, client, http_receiver):
    channel = make_channel("hook", url=http_receiver.url())
    client.force_login(make_user(role=role))
    page = page_of(client, channel)

    assert "Webhook" in page
    assert "Send test message" not in page
    refused = [
        client.get(f"{LIST}add/"),
        add(client, "slack", url=URL),
        edit(client, channel),
        send_test(client, channel),
    ]
    assert [response.status_code for response in refused] == [403] * 4
    assert not http_receiver.requests


def test_a_lost_key_is_explained_and_the_channel_can_be_mended(client, settings):
    channel = make_channel("room", "slack", url=URL)
    settings.ENCRYPTION_KEYS = [Fernet.generate_key().decode()]

    assert "no longer has" in page_of(client, channel)
    edit(client, channel, url=URL)
    assert Channel.objects.get().settings.url == URL


def test_a_channel_that_has_sent_can_be_deleted(client, http_receiver):
    channel = make_channel("hook", url=http_receiver.url())
    send_test(client, channel)
    client.post(f"{LIST}{channel.pk}/delete/", {"post": "yes"})

    assert not Channel.objects.exists()
    assert LogEntry.objects.exists()


def test_the_list_hides_the_built_in_channel_and_costs_a_fixed_number_of_queries(
    client, django_assert_max_num_queries
):
    Channel.installation_mail()
    for number in range(20):
        make_channel(f"hook-{number}", url=URL)
    with django_assert_max_num_queries(8):
        assert "Installation mail" not in client.get(LIST).text


def test_the_first_channel_is_offered_as_the_fallback(client):
    def offered(type):
        return client.get(f"{LIST}add/?type={type}").context["adminform"].form["fallback"].value()

    assert (offered("slack"), offered("pagerduty")) == (True, False)
    add(client, "slack", url=URL, fallback="on")
    assert Channel.objects.get().fallback
    assert not offered("slack")
