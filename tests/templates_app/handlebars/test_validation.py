import pytest

from templates_app.handlebars import TemplateProblem, validate

SAMPLE = {
    "publisherName": "Finance",
    "entity": {"name": "orders", "displayName": None, "owners": [{"name": "a"}, {"email": "b"}], "tags": []},
    "event": {"timestamp": 1, "details": {}, "isBot": False},
}


def test_a_syntax_error_is_reported_with_its_line():
    assert validate("a\n{{#if b}}", SAMPLE) == [
        TemplateProblem("error", 2, "{{#if b}} is never closed. Add {{/if}}.")
    ]


def test_a_template_that_passes_a_limit_on_the_sample_is_an_error():
    [problem] = validate("{{a}}{{a}}", {"a": "x" * 600_000})
    assert (problem.severity, problem.line) == ("error", None)


def test_an_unknown_placeholder_is_reported_with_the_nearest_name():
    message = "Unknown placeholder entity.nmae. Did you mean entity.name?"
    assert validate("\n{{entity.nmae}}", SAMPLE) == [TemplateProblem("warning", 2, message, "entity.name")]


@pytest.mark.parametrize(
    ("source", "suggestion"),
    [
        ("{{entty.name}}", "entity.name"),
        ("{{PUBLISHERNAME}}", "publisherName"),
        ("{{entity.entity}}", ""),
        ("{{formatdate event.timestamp}}", "formatDate"),
        ("{{#iff entity}}{{/iff}}", "if"),
        ("{{#if event.isBot}}{{formatDate event.timestmp}}{{/if}}", "event.timestamp"),
        ("{{#if entity}}{{else if (not evnt)}}{{/if}}", "event"),
        ("{{#each entity.owners}}{{emial}}{{/each}}", "email"),
        ("{{#each (limit entity.owners 1) as |owner|}}{{owner.nam}}{{/each}}", "owner.name"),
        ("{{#each entity.owners}}{{@frist}}{{/each}}", "@first"),
        ("{{#with entity}}{{@root.event.isbot}}{{/with}}", "@root.event.isBot"),
        ("{{#with entity}}{{../publisher}}{{/with}}", "../publisherName"),
        ("{{#with (groupEventChanges event) as |c|}}{{c.update}}{{/with}}", "c.updates"),
    ],
)
def test_suggestions_follow_scopes_and_reach_every_branch(source, suggestion):
    assert [(found.severity, found.suggestion) for found in validate(source, SAMPLE)] == [
        ("warning", suggestion)
    ]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{formatDate}}", "Write formatDate time."),
        ("{{formatDate event.timestamp 'HH:mm'}}", "extra arguments"),
        ("{{formatDate event.timestamp format='HH:mm'}}", "ignores key=value"),
        ("{{{renderTableSample entity}}}", "no row data"),
        ("{{not (if entity)}}", "only as a block"),
        ("{{../entity}}", "goes up further"),
    ],
)
def test_misuse_is_explained(source, message):
    [problem] = validate(source, SAMPLE)
    assert message in problem.message


@pytest.mark.parametrize(
    "source",
    [
        "{{entity.displayName}} {{entity.owners.length}} {{entity.owners.[5].name}} {{this}}",
        "{{#each entity.owners as |o i|}}{{name}}{{o.email}}{{i}}{{publisherName}}{{@last}}{{/each}}",
        "{{#each entity.tags}}{{tagFQN}}{{/each}} {{event.details.anything}}",
    ],
)
def test_what_the_sample_has_or_cannot_rule_out_passes(source):
    assert validate(source, SAMPLE) == []


def test_without_a_sample_only_helpers_are_checked():
    assert [problem.suggestion for problem in validate("{{anything}} {{trunc a 1}}")] == ["truncate"]
