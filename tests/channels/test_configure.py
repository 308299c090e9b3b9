import pytest
from cryptography.fernet import Fernet

from channels.configure import SettingsError, configure
from channels.models import Channel
from channels.registry import providers

URL = "https://example.com/in/s3cr3t"
HEADERS = {"Authorization": "Bearer s3cr3t"}
SECRET = "whsec_" + "s3cr3tAA" * 4


def configured(type, **given):
    channel = Channel(name="tickets", type=type)
    configure(channel, given)
    return channel


def test_each_type_says_which_of_its_settings_are_secret():
    assert {key: provider.settings_class.secret_fields() for key, provider in providers().items()} == {
        **{key: ["url"] for key in ("apprise", "discord", "google_chat", "slack", "teams")},
        "slack_bot": ["token", "signing_secret"],
        "email": ["password"],
        "pagerduty": ["routing_key", "signing_secret", "api_key"],
        "webhook": ["url", "headers", "secret"],
    }


def test_secrets_are_sealed_and_left_out_of_repr():
    channel = configured("webhook", url=URL, headers=HEADERS, secret=SECRET)

    assert (channel.settings.url, channel.settings.headers, channel.settings.secret) == (URL, HEADERS, SECRET)
    assert "s3cr3t" not in f"{channel.sealed_settings} {channel.settings!r} {channel.settings}"


def test_a_signing_secret_is_generated_told_once_and_survives_edits():
    channel = Channel(type="webhook")
    secret = configure(channel, {"url": URL}).generated["secret"]
    change = configure(channel, {"url": "https://example.org/in"})

    assert (change.changed, change.generated) == (["url"], {})
    assert channel.settings.secret == secret
    assert (
        configure(channel, {"url": ""}, renew=["secret"]).generated["secret"]
        == channel.settings.secret
        != secret
    )


def test_the_same_settings_again_change_nothing():
    channel = configured("webhook", url=URL, headers=HEADERS)
    sealed = channel.sealed_settings

    assert configure(channel, {"url": URL, "headers": HEADERS}).changed == []
    assert channel.sealed_settings == sealed


def test_a_blank_secret_is_kept_and_one_left_out_is_removed():
    channel = configured("webhook", url=URL, headers=HEADERS)

    assert configure(channel, {"url": "", "headers": None, "read_timeout": 5}).changed == ["read_timeout"]
    assert configure(channel, {"url": ""}).changed == ["headers", "read_timeout"]
    assert (channel.settings.url, channel.settings.headers) == (URL, {})


def test_a_stored_secret_does_not_follow_a_channel_to_another_host():
    channel = configured("email", host="smtp.example.com", username="ana", password="s3cr3t")
    with pytest.raises(SettingsError, match="password: Enter this again"):
        configure(channel, {"host": "smtp.example.org", "username": "ana", "password": ""})


def test_stored_settings_outlive_a_change_of_the_allowed_networks(settings):
    channel = configured("webhook", url="http://127.0.0.1/in")
    settings.ALLOWED_NETWORKS = []
    configure(channel, {"url": "", "read_timeout": 5})

    assert channel.settings.url == "http://127.0.0.1/in"


def test_a_channel_sealed_with_a_lost_key_can_be_set_up_afresh(settings):
    channel = configured("slack", url=URL)
    settings.ENCRYPTION_KEYS = [Fernet.generate_key().decode()]

    with pytest.raises(SettingsError, match="url: This setting is required"):
        configure(channel, {"url": ""})
    configure(channel, {"url": URL})
    assert channel.settings.url == URL


def test_values_are_taken_as_people_type_them():
    assert configured("slack", url=f" {URL}\n").settings.url == URL
    assert configured("webhook", url=URL, headers={"X-Team": 7}).settings.headers == {"X-Team": "7"}
    mail = configured("email", host="SMTP.example.com", port="587", security="STARTTLS").settings
    assert (mail.host, mail.port, mail.security) == ("smtp.example.com", 587, "starttls")


@pytest.mark.parametrize(
    ("type", "given", "field", "problem"),
    [
        ("slack", {}, "url", "required"),
        ("slack", {"url": URL, "chanel": "s3cr3t"}, "chanel", "no such setting"),
        ("slack", {"url": "example.com/s3cr3t"}, "url", "starting with https://"),
        ("slack", {"url": "https://example.com:s3cr3t/"}, "url", "host or port"),
        ("slack", {"url": "https://example.com/s3cr3t x"}, "url", "spaces"),
        ("slack", {"url": URL + "x" * 2000}, "url", "at most 2,000"),
        ("slack", {"url": "http://example.com/s3cr3t"}, "url", "TOCSIN_ALLOWED_NETWORKS"),
        ("slack", {"url": "https://10.0.0.1/s3cr3t"}, "url", "TOCSIN_ALLOWED_NETWORKS"),
        ("slack", {"url": "https://[::1]/s3cr3t"}, "url", "TOCSIN_ALLOWED_NETWORKS"),
        ("slack", {"url": "https://hooks.slack.com/triggers/s3cr3t"}, "url", "Workflow Builder"),
        ("teams", {"url": "https://example.webhook.office.com/s3cr3t"}, "url", "retired"),
        ("pagerduty", {"routing_key": "s3cr3t" + "k" * 14}, "routing_key", "this has 20"),
        ("webhook", {"url": URL, "headers": {"X-Key": "s3cr3t\r\nX: 1"}}, "headers", "one line"),
        ("webhook", {"url": URL, "headers": {"Bearer s3cr3t": "x"}}, "headers", "one word"),
        ("webhook", {"url": URL, "headers": {"Webhook-Id": "s3cr3t"}}, "headers", "sets the header"),
        ("webhook", {"url": URL, "headers": {"HOST": "s3cr3t"}}, "headers", "sets the header"),
        ("webhook", {"url": URL, "headers": {"a": "1", "A": "2"}}, "headers", "same name"),
        ("webhook", {"url": URL, "secret": "s3cr3t"}, "secret", "24 to 64"),
        ("webhook", {"url": URL, "read_timeout": 600}, "read_timeout", "60"),
        ("email", {"host": "smtp://ana:s3cr3t@example.com"}, "host", "name alone"),
        ("email", {"host": "192.168.0.9"}, "host", "TOCSIN_ALLOWED_NETWORKS"),
        ("email", {"host": "smtp.example.com", "security": "none"}, "host", "Unencrypted"),
        ("email", {"from_address": "alerts"}, "from_address", "one address"),
        ("email", {"from_address": "a@example.com, b@example.com"}, "from_address", "one address"),
        ("email", {"username": "ana", "password": "s3cr3t"}, "", "needs an SMTP host"),
    ],
)
def test_bad_settings_are_explained_without_quoting_a_secret(type, given, field, problem, settings):
    settings.ALLOWED_NETWORKS = []
    channel = Channel(type=type)
    with pytest.raises(SettingsError) as caught:
        configure(channel, given)

    assert problem in caught.value.problems[field]
    assert "s3cr3t" not in str(caught.value)
    assert channel.sealed_settings == ""
