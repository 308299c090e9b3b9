import pytest
from django.utils.html import strip_tags

from alerts.accounts.models import AuditEntry
from tests.support.factories import make_user
from tests.support.rules import make_rule

pytestmark = pytest.mark.django_db


def test_deleting_a_user_keeps_the_trail_and_says_so(client):
    client.force_login(bo := make_user("bo@example.com", role="admin"))
    client.post("/admin/rules/team/add/", {"name": "Finance", "members": [bo.pk]})
    by_bo = AuditEntry.objects.filter(actor_email="bo@example.com", object_repr="Finance")
    assert (before := by_bo.count())

    client.force_login(make_user(role="admin"))
    asked = strip_tags(client.get(f"/admin/accounts/user/{bo.pk}/delete/").text)
    assert "The audit trail keeps all that they did, under bo@example.com." in asked
    assert "log entr" not in asked.lower()
    assert client.post(f"/admin/accounts/user/{bo.pk}/delete/", {"post": "yes"}).status_code == 302
    assert by_bo.count() == before


def test_the_list_shows_what_each_value_became_however_long_it_is(client):
    preamble = "The same long beginning. " * 8
    rule = make_rule(destinations=[], description=f"{preamble}Ask Ana.")
    rule.description, rule.name, rule.read_timeout = f"{preamble}Ask Bo.", "x" * 100, 30
    rule.save()
    client.force_login(make_user(role="admin"))
    listed = client.get("/admin/accounts/auditentry/").text
    assert "description: …inning. Ask Ana. → …inning. Ask Bo.; name: Rule → xxx" in listed
    assert "x…; read timeout: 12.0 → 30" in listed
