import re

import pytest

from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from alerts.routing.rules.models import Rule
from channels.models import Channel
from tests.support.configuration import assert_survives_a_move

FILE = """
users: [{email: ana@example.com}]
channels: [{name: mail, type: email}]
teams: [{name: Data}]
escalation_policies:
  - {name: chase, steps: [{after: 1h, channels: mail, teams: Data, users: ana@example.com}]}
rules:
  - name: All
    sources: pipeline
    destinations:
      - {channel: mail, recipients: ana@example.com}
      - {internal: teams, teams: data}
      - {internal: users, users: ana@example.com}
"""


@pytest.fixture(autouse=True)
def mail_server(settings):
    settings.EMAIL_URL = "smtp://127.0.0.1:1"


@pytest.mark.parametrize(("model", "name"), [(Channel, "mail"), (Team, "[Dd]ata"), (User, "ana@example.com")])
def test_what_names_a_deleted_thing_survives_a_move(tocsin, model, name):
    tocsin.apply(FILE)
    destinations = Rule.objects.get().destinations
    assert "deleted" not in tocsin.export()
    model.objects.all().delete()
    assert len(re.findall(rf"deleted: \[{name}\]", tocsin.export())) == 2
    assert tocsin.apply(tocsin.export().encode()) == "No changes.\n"
    assert_survives_a_move(tocsin)
    assert Rule.objects.get().destinations == destinations


def test_only_the_names_said_to_be_deleted_may_be_missing(tocsin):
    [fault] = tocsin.refusal("rules: [{name: A, sources: table, destinations: [old, typo], deleted: old}]")
    assert '"typo"' in fault
