import pytest

from alerts.accounts.models import AuditEntry
from alerts.accounts.people.models import Team
from alerts.routing.rules.models import Rule
from tests.support.factories import Api, make_channel, make_user

pytestmark = pytest.mark.django_db

RULE = {
    "name": "Finance failures",
    "sources": ["Pipeline"],
    "filters": [{"name": ["fin_*"]}, {"name": ["fin_tmp_*"], "include": False}],
    "triggers": [{"pipeline_status": ["Failed"]}],
    "destinations": [{"channel": "tickets"}, {"internal": "owners", "downstream": 2}],
}


@pytest.fixture
def api():
    make_channel("tickets", url="https://example.com/in")
    make_channel("mail", "email")
    return Api()


def put(api, path, body):
    return api.client.put(f"/api/v1/{path}", body, content_type="application/json")


def test_a_rule_is_created_read_sent_back_and_deleted(api):
    created = api.post("rules", RULE)
    rule = created.json()
    assert created.status_code == 201
    assert (rule["sources"], rule["triggers"]) == (["pipeline"], [{"pipeline_status": ["failed"]}])
    assert (rule["filters"], rule["destinations"]) == (RULE["filters"], RULE["destinations"])
    assert rule["warnings"] == ["People are reached by email, and no mail server is set up: set EMAIL_URL."]
    assert api.get("rules").json()["items"] == [api.get(f"rules/{rule['id']}").json()] == [rule]

    assert put(api, f"rules/{rule['id']}", rule | {"active": False}).json()["active"] is False
    assert put(api, f"rules/{rule['id']}", rule).status_code == 409
    assert not Rule.objects.get().active
    assert api.client.delete(f"/api/v1/rules/{rule['id']}").status_code == 204
    assert not Rule.objects.exists()


def test_a_source_without_a_trigger_is_saved_with_a_warning(api):
    saved = api.post("rules", RULE | {"sources": ["pipeline", "table"]}).json()
    assert "No trigger applies to Table, so that source never fires." in saved["warnings"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "Taken"}, "already exists"),
        ({"name": "x" * 101}, "at most 100 characters"),
        ({"sources": []}, "at least 1 item"),
        ({"sources": ["dashboard"]}, "is not one of pipeline"),
        ({"read_timeout": 0}, "greater than or equal to 0.1"),
        ({"filters": [{"name": []}]}, "exactly one of name, owner, domain, tag, severity, source"),
        ({"filters": [{"name": ["a"], "tag": ["b"]}]}, "exactly one of"),
        ({"filters": [{"tag": ["a"]}] * 101}, "at most 100 items"),
        ({"filters": [{"severity": ["grave"]}]}, "critical"),
        ({"sources": ["service"], "filters": [{"bot": True}]}, "Service has no filter Updater is a bot"),
        ({"triggers": [{"schema_changes": []}]}, "Schema Changes applies only to Table, Topic and Container"),
        ({"triggers": [{"pipeline_status": ["broken"]}]}, "is not one of successful, failed"),
        ({"destinations": [{"channel": "nowhere"}]}, 'There is no channel "nowhere"'),
        ({"destinations": [{"channel": "mail"}]}, "Pick at least one recipient"),
        ({"destinations": [{"channel": "tickets", "recipients": ["a@example.com"]}]}, "takes no recipients"),
        ({"destinations": [{"channel": "tickets", "downstream": 1}]}, "internal destinations only"),
        ({"destinations": [{"emails": ["a@example.com\nBcc: b@example.com"]}]}, "is not an email address"),
        ({"destinations": [{"internal": "teams"}]}, "Pick at least one of the teams"),
        ({"destinations": [{"internal": "teams", "teams": ["Data"]}]}, 'There is no team "Data"'),
        ({"destinations": [{"internal": "users", "users": ["a@example.com"]}]}, "is not a user"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(api, change, message):
    api.post("rules", RULE | {"name": "Taken"})
    refusal = api.post("rules", RULE | change)
    assert refusal.status_code == 422
    assert message in refusal.json()["detail"][0]["message"]
    assert Rule.objects.count() == 1


def test_a_team_is_created_changed_and_deleted(api):
    make_user()
    team = api.post("teams", {"name": "Data", "members": ["Ana@example.com"]}).json()
    assert (team["members"], team["channel"]) == (["ana@example.com"], None)
    changed = put(api, f"teams/{team['id']}", team | {"channel": "tickets", "members": []}).json()
    assert api.get("teams").json()["items"] == [changed] == [team | {"channel": "tickets", "members": []}]

    refusal = api.post("teams", {"name": "DATA", "channel": "nowhere", "members": ["b@example.com"]})
    assert [problem["field"] for problem in refusal.json()["detail"]] == ["members", "channel", "name"]
    api.client.delete(f"/api/v1/teams/{team['id']}")
    assert not Team.objects.exists()


def test_an_operator_may_read_rules_and_not_change_them(api):
    operator = Api("operator")
    assert (operator.get("rules").status_code, operator.post("rules", RULE).status_code) == (200, 403)


def test_changes_of_rules_and_teams_enter_the_audit_trail(api):
    make_user()
    rule = api.post("rules", RULE).json()
    put(api, f"rules/{rule['id']}", rule | {"active": False})
    api.post("teams", {"name": "Data", "members": ["ana@example.com"]})
    entries = AuditEntry.objects.filter(actor_email="token admin").order_by("id")
    assert [entry.object_repr for entry in entries] == [RULE["name"], RULE["name"], "Data", "Data"]
    assert (list(entries[1].changes), list(entries[3].changes)) == (["active"], ["members"])
