from playwright.sync_api import expect

from alerts.routing.contacts.models import ContactMethod
from channels.encryption import unseal
from channels.models import Channel
from tests.support.accounts import edit
from tests.support.browser import assert_accessible, assert_fits_width, type_into
from tests.support.contacts import add_method, make_bot, push_url
from tests.support.factories import make_user


def test_a_viewer_chooses_and_tests_methods_on_a_phone(visit, http_receiver, smtp_receiver):
    make_bot(http_receiver)
    page = visit("/profile/", make_user(role="viewer"))
    page.set_viewport_size({"width": 375, "height": 800})

    def test(label):
        page.get_by_role("group", name=label).get_by_role("button", name="Test").click()
        expect(page.get_by_text("The test was sent")).to_be_visible()

    test("Email")
    page.get_by_role("link", name="Add push or SMS").click()
    type_into(page.get_by_label("Apprise URL"), push_url(http_receiver))
    type_into(page.get_by_label("After"), "5 min")
    page.get_by_label("Info").uncheck()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("can send any request")).to_be_visible()
    assert_accessible(page)
    by_name = push_url(http_receiver, "hunter2").replace("json://127.0.0.1", "gotifys://localhost")
    type_into(page.get_by_label("Apprise URL"), by_name)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("After 5m, for critical and warning alerts")).to_be_visible()
    expect(page.get_by_text("At once, for all alerts")).to_be_visible()
    page.get_by_role("group", name="Push or SMS").get_by_role("button", name="Test").click()
    expect(page.get_by_text("leads to a private address").first).to_be_visible()
    page.get_by_role("link", name="Add Slack").click()
    type_into(page.get_by_label("Slack ID"), "U012ANA")
    page.get_by_role("button", name="Save").click()
    test("Slack direct message")
    assert_accessible(page)
    assert_fits_width(page)
    assert [request.path for request in http_receiver.requests] == ["/slack/chat.postMessage"]
    assert (http_receiver.requests[0].json["channel"], len(smtp_receiver.messages)) == ("U012ANA", 1)

    page.get_by_role("group", name="Push or SMS").get_by_role("link", name="Edit").click()
    assert "hunter2" not in page.content()
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("group", name="Push or SMS")).to_have_count(0)


def test_only_administrators_reach_the_methods_of_others(db, client):
    ana = make_user()
    method = add_method(ana, "email")
    paths = [f"/reach/{ana.pk}/", f"/reach/{ana.pk}/add/apprise/", f"/contact-methods/{method.pk}/"]
    client.force_login(make_user("ben@example.com"))
    assert [client.get(path).status_code for path in paths] == [404] * 3
    assert client.post(f"{paths[2]}test/").status_code == 404
    client.force_login(make_user("root@example.com", "admin"))
    assert [client.get(path).status_code for path in paths] == [200] * 3
    assert client.post(paths[1], {"url": "jsons://example.com/in", "severities": "critical"}).url == paths[0]
    assert ana.contact_methods.count() == 2


def test_the_channels_of_methods_follow_what_administrators_do(db, client, http_receiver):
    ana, bot = make_user(slack_id="U012ANA"), make_bot(http_receiver)
    direct = add_method(ana, "slack", bot=bot).channel
    add_method(ana, "apprise", url=push_url(http_receiver))
    client.force_login(make_user("root@example.com", "admin"))
    edit(client, ana, email="anna@example.com", slack_id="U012ANNA")
    direct.refresh_from_db()
    assert (direct.name, direct.settings.channel) == ("Slack direct message to anna@example.com", "U012ANNA")
    client.post(f"/admin/channels/channel/{bot.pk}/delete/", {"post": "yes"})
    direct.refresh_from_db()
    assert (direct.active, unseal(direct.sealed_settings)) == (False, {})
    client.post(f"/admin/accounts/user/{ana.pk}/delete/", {"post": "yes"})
    assert not Channel.with_built_in.exclude(type="email").exists()


def test_a_url_is_behind_the_address_guard(db, client, settings, http_receiver):
    ana = make_user(role="viewer")
    url = push_url(http_receiver).replace("json", "gotify")
    method = add_method(ana, "apprise", url=url)
    client.force_login(ana)
    assert "Only someone who manages" in client.post(f"/reach/{ana.pk}/add/apprise/", {"url": url}).text
    client.post(f"/contact-methods/{method.pk}/", {"after": "5m"})  # what a manager entered stays allowed
    assert "The test was sent" in client.post(f"/contact-methods/{method.pk}/test/", follow=True).text
    http_receiver.requests.clear()
    settings.ALLOWED_NETWORKS = []
    assert "is not a public address" in client.post(f"/contact-methods/{method.pk}/test/", follow=True).text
    assert (ContactMethod.objects.count(), http_receiver.requests) == (1, [])
