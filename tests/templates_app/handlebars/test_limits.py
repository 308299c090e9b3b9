from datetime import timedelta

import pytest

from templates_app.handlebars import Template, TemplateError, limits

from .rendering import html, text


def nested(opening, inside, closing, depth):
    return opening * depth + inside + closing * depth


@pytest.fixture(autouse=True)
def any_machine_is_fast_enough(monkeypatch):
    monkeypatch.setattr(limits, "PROCESSOR_TIME", timedelta(minutes=2))


@pytest.mark.parametrize(
    ("make", "limit", "message"),
    [
        (lambda n: "x" * n, limits.SOURCE_LENGTH, "100,000 characters"),
        (lambda n: "{{a}}" * n, limits.TAGS, "5,000 tags"),
        (lambda n: "{{or a a a}}" * 2000 + "{{a}}" * (n - 8000), limits.WORDS, "10,000 names"),
        (lambda n: "{{a" + " " * (n - 5) + "}}", limits.TAG_LENGTH, "1,000 characters"),
        (lambda n: nested("{{#each a}}", "x", "{{/each}}", n), limits.BLOCK_DEPTH, "32 deep"),
        (lambda n: "{{not " + nested("(not ", "a", ")", n) + "}}", limits.SUBEXPRESSION_DEPTH, "12 deep"),
    ],
)
def test_a_template_may_reach_each_limit_but_not_pass_it(make, limit, message):
    assert text(make(limit), {"a": [1]})
    with pytest.raises(TemplateError, match=message):
        Template(make(limit + 1))


def test_a_long_else_if_chain_is_not_nesting():
    assert text("{{#if a}}" + "{{else if a}}" * 3000 + "{{else}}end{{/if}}") == "end"


def test_a_large_batch_is_within_the_limits():
    source = "<ul>{{#each alerts}}<li><b>{{title}}</b> of {{length ../alerts}}</li>{{/each}}</ul>"
    assert html(source, {"alerts": [{"title": "t"}] * 10_000}).count("<li><b>t</b> of 10000</li>") == 10_000


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (nested("{{#each a}}", "{{b}}" * 20, "{{/each}}", 8), "1,000,000 steps"),
        (nested("{{#each a}}", "x" * 1000, "{{/each}}", 8), "longer than"),
        ("{{long}}" * 1000, "longer than"),
        ("{{" + nested("split (", "split long ''", ") ''", 11) + "}}", "longer than"),
        ("{{#each a}}{{#each a}}{{#each a}}<br><br>{{/each}}{{/each}}{{/each}}", "50,000 HTML tags"),
        ("<p><a href='{{long}}'>{{#each a}}{{#each a}}<div>x</div>{{/each}}{{/each}}", "closing tag"),
        ("<table><a href='{{long}}'>{{#each a}}{{#each a}}<tbody>x</tbody>{{/each}}{{/each}}", "closing tag"),
        ("{{quotes}}", "longer than"),
        ("{{loop}}", "too deeply nested"),
    ],
    ids=range(9),
)
def test_runaway_rendering_is_stopped(source, message):
    loop = []
    loop.append(loop)
    with pytest.raises(TemplateError, match=message):
        html(source, {"a": list(range(40)), "long": "x" * 200_000, "quotes": '"' * 200_000, "loop": loop})


def test_rendering_stops_when_its_time_is_spent(monkeypatch):
    monkeypatch.setattr(limits, "PROCESSOR_TIME", timedelta(0))
    with pytest.raises(TemplateError, match="seconds"):
        text(nested("{{#each a}}", "", "{{/each}}", 8), {"a": list(range(40))})


@pytest.mark.parametrize(
    "unit", ["<a ", "<a x='", "<!--", "<!doctype ", "<div>", "<b><p>", "&a", " ", "\\{{", "<#E::a|[@"]
)
def test_text_that_makes_parsers_backtrack_is_read(unit):
    source = "<p>start</p>" + unit * (99_000 // len(unit))
    assert text(source).startswith("start")
    assert html(source).startswith("<p>start</p>")
    assert text("{{processMentions a}}", {"a": source}) == source


def test_the_input_that_stalls_pybars_whitespace_pattern_is_read():
    assert text("\n" + "  {{!a}}  " * 2000 + "x").strip() == "x"
