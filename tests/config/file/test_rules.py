import pytest

from alerts.accounts.people.models import Team
from alerts.routing.rules.models import Rule

SCENE = """
users: [{email: ana@example.com}]
channels: [{name: tickets, type: webhook, url: "https://example.com/in"}]
teams: [{name: Data, channel: tickets, members: ana@example.com}]
"""


def test_a_rule_may_be_typed_loosely(tocsin):
    file = f"""{SCENE}
rules:
  - name: Loose
    sources: [Table, Test Case]
    filters: {{bot: false}}
    triggers: [metric_updates, {{schema_changes: }}, {{test_case_status: FAILED}}]
    destinations: [tickets, {{internal: Owners, downstream: true}}, {{internal: teams, teams: Data}}]
"""
    tocsin.apply(file)
    assert Rule.objects.values("sources", "filters", "triggers", "destinations").get() == {
        "sources": ["table", "test_case"],
        "filters": [{"bot": True, "include": False}],
        "triggers": [{"metric_updates": []}, {"schema_changes": []}, {"test_case_status": ["failed"]}],
        "destinations": [
            {"channel": "tickets"},
            {"internal": "owners", "downstream": "all"},
            {"internal": "teams", "teams": ["Data"]},
        ],
    }
    assert tocsin.apply(file) == "No changes.\n"


def test_changes_are_told_in_words_and_pruning_deletes(tocsin):
    tocsin.apply(f"{SCENE}rules: [{{name: R, sources: table, destinations: tickets}}]")
    told = tocsin.apply("teams: [{name: Data}]\nrules: [{name: R, sources: table, filters: {tag: gold}}]")
    for change in (
        "members: [ana@example.com] -> []",
        "filters: [] -> [Only if tag is gold]",
        "[tickets] -> []",
    ):
        assert change in told
    tocsin.apply("teams: []\nrules: []", "--prune")
    assert (Rule.objects.count(), Team.objects.count()) == (0, 0)


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("triggers: [{pipline_status: [failed]}]", 'Did you mean "pipeline_status"?'),
        ("triggers: [{pipeline_status: [faild]}]", 'Did you mean "failed"?'),
        ("triggers: [schema_changes]", "Schema Changes applies only to Table, Topic and Container."),
        (
            "filters: [{name: []}]",
            "Give exactly one of name, owner, domain, tag, severity, source, environment, bot, with a value.",
        ),
        ("filters: [{onwer: ana}]", 'Did you mean "owner"?'),
        ("destinations: [ticket]", 'Did you mean "tickets"?'),
        ("destinations: [{internal: teams, teams: Datta}]", 'Did you mean "Data"?'),
        ("destinations: [{internal: owners, downstream: -1}]", "Expected a number of steps, or all."),
        ("read_timeout: 600", "less than or equal to 60."),
        ("read_timeout: nan", "finite number."),
    ],
)
def test_a_fault_is_named_with_its_line(tocsin, line, fault):
    tocsin.apply(SCENE)
    [found] = tocsin.refusal(f"rules:\n  - name: R\n    sources: pipeline\n    {line}")
    assert found.startswith("line 4: ")
    assert found.endswith(fault)
