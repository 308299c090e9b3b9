import re

import pytest
from auditlog.models import LogEntry
from playwright.sync_api import expect

from alerts.routing.rules.models import Rule
from templates_app.models import SavedTemplate
from tests.support.browser import PHONE, assert_accessible, assert_fits_width, type_into
from tests.support.factories import Api, deliver, make_user, report, run
from tests.support.rules import make_hook, make_rule


@pytest.fixture
def admin_client(db, client):
    client.force_login(make_user(role="admin"))
    return client


def post(client, path, **fields):
    return client.post(f"/templates/{path}", {f"template_{name}": value for name, value in fields.items()})


def test_a_rule_is_built_and_its_template_validated_fixed_previewed_and_saved(
    visit, transactional_db, http_receiver, console_errors
):
    make_hook(http_receiver)
    report(run("fin_orders", error="KeyError: <b>id</b>"))
    page = visit("/rules/new/", make_user(role="admin"))
    type_into(page.get_by_label("Name", exact=True), "Finance failures")
    page.get_by_label("Pipeline", exact=True).check()
    page.get_by_role("button", name="Add Channel", exact=True).click()
    page.get_by_role("combobox", name="Template").select_option("Custom template")
    subject, body = page.get_by_label("Subject"), page.get_by_label("Body", exact=True)

    subject.press_sequentially("{{")
    expect(page.get_by_role("option", name="publisherName", exact=True)).to_be_attached()
    subject.press_sequentially("entity.na")
    subject.press("Enter")
    subject.press_sequentially(" is down")
    expect(subject).to_have_value("{{entity.name}} is down")
    body.press_sequentially("{{buildE")
    page.get_by_role("option", name="buildEntityUrl entity").click()
    body.press_sequentially("entity")
    body.press("Tab")
    expect(body).to_have_value("{{buildEntityUrl entity}}")

    problems, validate = page.locator("#template-problems"), page.get_by_role("button", name="Validate")
    unclosed = "From {{publisherName}}\n{{#if alert.sumary}}{{alert.summary}}"
    type_into(body, unclosed, over="{{buildEntityUrl entity}}")
    validate.click()
    expect(problems).to_contain_text("Body, line 2")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("[data-pending-problem]")).to_contain_text(
        "The template's body has a mistake. Line 2"
    )
    assert "422" in console_errors.pop()
    misspelled = unclosed + "{{/if}}"
    type_into(body, misspelled, over=unclosed)
    validate.click()
    expect(problems).to_contain_text("Did you mean alert.summary?")
    type_into(body, misspelled.replace("sumary", "summary"), over=misspelled)
    validate.click()
    expect(problems).to_have_text("The template is valid.")

    page.get_by_role("button", name="Preview").click()
    expect(page.frame_locator("iframe").get_by_role("heading")).to_have_text("fin_orders is down")
    page.get_by_role("tab", name="Slack").click()
    chat = page.get_by_role("tabpanel", name="Slack").locator(".tpl-chat")
    expect(chat).to_contain_text("From Finance failures\nKeyError: <b>id</b>")
    subject.press_sequentially("!")
    expect(chat.get_by_role("heading")).to_contain_text("!")
    type_into(subject, "{{entity.name}} is down", over=re.compile("!"))
    expect(chat.get_by_role("heading")).to_have_text("fin_orders is down")
    assert_accessible(page)
    page.set_viewport_size(PHONE)
    assert_fits_width(page)

    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", name="Finance failures")).to_be_visible()
    report(run("fin_users", error="Timeout"))
    deliver()
    sent = http_receiver.requests[0].json["data"]
    assert (sent["subject"], sent["body"]) == ("fin_users is down", "From Finance failures\nTimeout")


def test_a_saved_template_is_shown_read_only_on_a_rule(visit, transactional_db):
    saved = SavedTemplate.objects.create(name="Brief", subject="{{entity.name}} again")
    rule = make_rule(destinations=[], template_body="Mine")
    page = visit(f"/rules/{rule.pk}/edit/", make_user(role="admin"))
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("this one is made up")).to_be_visible()
    expect(page.get_by_role("button", name="Save")).to_be_disabled()

    page.get_by_role("combobox", name="Template").select_option("Brief")
    expect(page.get_by_text("{{entity.name}} again")).to_be_visible()
    expect(page.get_by_label("Body", exact=True)).to_be_hidden()
    expect(page.frame_locator("iframe").get_by_role("heading")).to_have_text("example_workflow again")
    page.get_by_role("button", name="Save").click()
    page.wait_for_url(f"**/rules/{rule.pk}/")
    expect(page.get_by_role("link", name="Brief")).to_be_visible()
    assert Rule.objects.values_list("saved_template", "template_body").get() == (saved.pk, "")


def test_a_template_is_saved_edited_and_deleted(admin_client):
    post(admin_client, "new/", name=" Brief ", body="One\r\nTwo\r\n")
    template = SavedTemplate.objects.get(name="Brief", body="One\nTwo")
    version = admin_client.get(f"/templates/{template.pk}/").context["version"]

    def save(body):
        fields = {"template_name": "Brief", "template_body": body, "version": version}
        return admin_client.post(f"/templates/{template.pk}/", fields)

    assert save("First").status_code == 302
    assert "Someone else has saved" in save("Second").text
    assert SavedTemplate.objects.get().body == "First"

    rule = make_rule(destinations=[], saved_template=template)
    assert "Rule" in admin_client.get("/templates/").text
    assert (
        "these rules use it: Rule" in admin_client.post(f"/templates/{template.pk}/delete/", follow=True).text
    )
    rule.delete()
    post(admin_client, f"{template.pk}/delete/")
    assert not SavedTemplate.objects.exists()
    trail = LogEntry.objects.filter(object_repr="Brief").order_by("id")
    assert [(e.get_action_display(), e.actor_email) for e in trail] == [
        (action, "ana@example.com") for action in ("create", "update", "delete")
    ]


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"name": "A", "body": "100%\n{{#if a}}"}, "Line 2"),
        ({"name": "A"}, "Write a subject, a body or both"),
        ({"name": "system default template", "body": "x"}, "own template has this name"),
        ({"name": "A", "body": "x" * 100_001}, "at most 100"),
    ],
    ids=["syntax", "empty", "reserved", "long"],
)
def test_a_faulty_template_is_not_saved(fields, problem, admin_client):
    assert problem in post(admin_client, "new/", **fields).text
    assert not SavedTemplate.objects.exists()


def test_an_operator_may_read_templates_and_no_more(db, client):
    template = SavedTemplate.objects.create(name="Brief", body="<b>Words</b>")
    client.force_login(make_user())

    assert "&lt;b&gt;Words" in client.get(f"/templates/{template.pk}/").text
    for path in ("new/", f"{template.pk}/", f"{template.pk}/delete/", "validate/", "preview/"):
        assert post(client, path, name="B", body="x").status_code == 403


def test_the_preview_shows_a_batch_on_every_type_with_values_as_text(admin_client):
    report(run("a", error="<script>1</script>"), run("b"))
    response = admin_client.post(
        "/templates/preview/", {"template_body": "{{alert.summary}}", "preview_alert": "all"}
    )

    previews = response.context["previews"]
    assert previews.subject == "Job Failure Alert - 2 Failed Jobs"
    assert {each.label for each in previews.by_type} == {
        *("Email", "Slack", "Discord", "Google Chat", "Microsoft Teams", "Webhook", "PagerDuty", "Apprise")
    }
    assert all("script" in each.source for each in previews.by_type)
    assert "<script>" not in response.text
    assert 'srcdoc="&lt;!doctype html&gt;' in response.text


def test_the_api_takes_a_template_as_words_or_by_name(db):
    SavedTemplate.objects.create(name="Brief", body="x")
    api = Api()

    def create(name, template):
        return api.post("rules", {"name": name, "sources": ["pipeline"], "template": template})

    for number, template in enumerate([{"subject": "{{entity.name}}"}, "Brief", None]):
        assert create(str(number), template).json()["template"] == template
    for template, field in (("Unknown", "template"), ({"body": "{{#if}"}, "template.body")):
        refusal = create("Bad", template)
        assert (refusal.status_code, f'"{field}"' in refusal.text) == (422, True)


def test_a_misspelt_placeholder_is_named_wherever_it_is_saved(admin_client):
    body = "Hello\n{{entity.nmae}}"
    [warning] = (
        Api()
        .post("rules", {"name": "A", "sources": ["pipeline"], "template": {"body": body}})
        .json()["warnings"][-1:]
    )
    assert re.fullmatch(r"In the template's body, line 2: .*entity\.nmae.*entity\.name.*", warning)

    rule = {
        "name": "B",
        "source": "pipeline",
        "connect_timeout": 10,
        "read_timeout": 12,
        "template": "custom",
    }
    saved = admin_client.post("/rules/new/", rule | {"template_body": body})
    assert warning in map(str, admin_client.get(saved["HX-Redirect"]).context["messages"])

    saved = post(admin_client, "new/", name="C", body=body)
    assert saved.url == f"/templates/{SavedTemplate.objects.get().pk}/"
    assert warning in map(str, admin_client.get(saved.url).context["messages"])


@pytest.mark.one_database
def test_the_editor_asks_before_edits_are_dropped(visit, transactional_db):
    saved = SavedTemplate.objects.create(name="Brief", body="Words")
    page = visit(f"/templates/{saved.pk}/", make_user(role="admin"))
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    body, save = page.get_by_label("Body"), page.get_by_role("button", name="Save")
    expect(save).to_be_disabled()
    body.click()
    type_into(body, "Other", over="Words")
    with page.expect_event("dialog"):
        page.locator("#page-tabs").get_by_role("link", name="Rules").click(no_wait_after=True)
    page.get_by_role("button", name="Revert").click()
    type_into(body, "Last", over="Words")
    save.click()
    page.wait_for_url("**/templates/")
    assert (asked, SavedTemplate.objects.get().body) == (["beforeunload"], "Last")
