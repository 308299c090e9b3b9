import pytest
from django.core.management import CommandError, call_command
from standardwebhooks import Webhook

from alerts.routing.rules.models import Rule
from channels.models import Channel
from deliveries.trial import send_test
from templates_app.models import SavedTemplate

FILE = """
templates:
  - name: Brief
    subject: "{{entity.name}} costs $${PRICE}"
    body: |
      One
        "Two"
rules:
  - {name: Saved, sources: [pipeline], template: Brief}
  - name: Custom
    sources: [pipeline]
    template: {subject: "{{entity.name}} failed", body: "See {{buildEntityUrl entity}}"}
  - {name: Default, sources: [pipeline], template: System Default Template}
"""


def test_templates_survive_an_export_and_a_second_run_changes_nothing(tocsin):
    tocsin.apply(FILE)
    assert tocsin.apply(FILE) == "No changes.\n"
    exported = tocsin.export()
    tocsin.empty()
    tocsin.apply(exported)

    assert {rule.name: tuple(rule.wording) for rule in Rule.objects.all()} == {
        "Saved": ("{{entity.name}} costs ${PRICE}", 'One\n  "Two"'),
        "Custom": ("{{entity.name}} failed", "See {{buildEntityUrl entity}}"),
        "Default": ("", ""),
    }


def test_a_rule_without_the_key_returns_to_the_default(tocsin):
    tocsin.apply(FILE)
    assert "template: Brief -> (none)" in tocsin.apply("rules: [{name: Saved, sources: [pipeline]}]")


@pytest.mark.parametrize(
    ("template", "fault"),
    [
        ("Breif", 'Did you mean "Brief"?'),
        ('{body: "a\\n{{#if a}}"}', "body, line 2: "),
        ("{name: Brief, body: a}", "not both"),
        ("{bdy: a}", 'Did you mean "body"?'),
    ],
)
def test_a_faulty_template_is_refused_by_line(template, fault, tocsin):
    tocsin.apply(FILE)
    [found] = tocsin.refusal(f"rules:\n  - name: New\n    sources: [pipeline]\n    template: {template}")

    assert found.startswith("line 4: ")
    assert fault in found


def test_an_unknown_placeholder_is_applied_with_a_warning(tocsin):
    assert "Did you mean entity.name?" in tocsin.apply('templates: [{name: A, body: "{{entity.nmae}}"}]')
    assert SavedTemplate.objects.exists()


def test_prune_keeps_a_template_that_a_rule_uses(tocsin):
    tocsin.apply(FILE)
    [fault] = tocsin.refusal("templates: []", "--prune")
    assert '"Brief", which is used by "Saved"' in fault


def test_a_generated_secret_is_renewed_by_the_command_that_apply_names(tocsin, http_receiver, capsys):
    file = f'channels: [{{name: my hook, type: webhook, url: "{http_receiver.url()}", read_timeout: 20}}]'
    assert "tocsin renew_secret 'my hook'" in tocsin.apply(file)
    before = Channel.objects.get().settings.secret

    call_command("renew_secret", "my hook")
    secret = capsys.readouterr().out.strip()

    assert secret != before
    assert tocsin.apply(file) == "No changes.\n"
    send_test(Channel.objects.get())
    [request] = http_receiver.requests
    assert Webhook(secret).verify(request.body, dict(request.headers))["data"]["test"]


@pytest.mark.parametrize(
    ("name", "problem"), [("mail", "has no generated secret"), ("mial", 'Did you mean "mail"')]
)
def test_only_a_webhooks_secret_can_be_renewed(name, problem, tocsin):
    tocsin.apply("channels: [{name: mail, type: email}]")
    with pytest.raises(CommandError, match=problem):
        call_command("renew_secret", name)
