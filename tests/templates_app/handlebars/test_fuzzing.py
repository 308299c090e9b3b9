import random
from contextlib import suppress
from html.parser import HTMLParser

from hypothesis import given, settings
from hypothesis import strategies as st

from templates_app.handlebars import HELPERS, Template, TemplateError, validate
from templates_app.handlebars.markup.vocabulary import ALLOWED, ATTRIBUTES

from .generator import CONTEXT, Generator

TAG_PIECES = [
    *"{}~#/^!&@()[]|=.\\\"' \n-1a",
    *("{{", "}}", "{{", "}}", "else", "if ", "each ", " as |", "../", "this", "--", "true", "@root", "eq "),
]
MARKUP_PIECES = [
    *"<>\"'=&/ \n{}\x00\x01\x02",
    *("{{a}}", "{{{b}}}", "{{textDiff a b}}", "{{processMentions a}}", "{{#each c}}", "{{/each}}", "&#1;"),
    *("<a href=", "<a href='{{a}}'>", "<p style=", " title=", " onclick=", "https:", "<!--", "-->", "<br>"),
    *(
        f"<{end}{name}>"
        for end in ("", "/")
        for name in ["a", "b", "p", "ul", "li", "table", "td", "pre", "del", "script", "svg", "h1"]
    ),
    "<ol start='²'>",
]
AWKWARD = [
    "<script>",
    '"><img src=x>',
    "javascript:x",
    "[1",
    '{"href": 1}',
    "round",
    "%",
    "²",
    "1e999",
    "0001-01-01",
]
texts = st.text(st.characters(), max_size=8) | st.sampled_from([*AWKWARD, "\ud800", "\x010\x02"])
scalars = st.none() | st.booleans() | st.integers() | st.just(10**400) | st.floats() | texts
keys = st.sampled_from(["a", "name", "href", "fieldsAdded", "fieldsDeleted", "updates", "fullyQualifiedName"])
data = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=6)
contexts = st.fixed_dictionaries({"a": data, "b": data, "c": data})


def joined(pieces):
    return st.lists(st.sampled_from(pieces), max_size=25).map("".join)


class MarkupChecker(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag in ALLOWED
        for name, value in attributes:
            assert name in ATTRIBUTES["*"] | ATTRIBUTES.get(tag, set())
            assert name != "href" or not value or value.lower().startswith(("http:", "https:", "mailto:"))


def exercise(source, context):
    """Only TemplateError may escape, validation agrees with parsing, and email holds only allowed markup."""
    problems = validate(source, context)
    try:
        template = Template(source)
    except TemplateError as error:
        failure = error
    else:
        with suppress(TemplateError):
            template.render_text(context)
            MarkupChecker().feed(template.render_html(context))
        return
    assert [(problem.severity, problem.line) for problem in problems] == [("error", failure.line)]
    assert 1 <= failure.line <= source.count("\n") + source.count("\r") + 1


@settings(max_examples=200)
@given(st.text() | joined(TAG_PIECES) | joined(TAG_PIECES).map(lambda inside: "{{" + inside + "}}"))
def test_any_text_renders_or_is_refused(source):
    exercise(source, CONTEXT)


@settings(max_examples=200)
@given(st.integers(), st.integers(min_value=0), st.sampled_from(["", *TAG_PIECES]))
def test_a_template_with_one_slip_renders_or_is_refused(seed, position, slip):
    source = Generator(random.Random(seed)).template()
    position %= len(source)
    exercise(source[:position] + slip + source[position + 1 :], CONTEXT)


@settings(max_examples=200)
@given(joined(MARKUP_PIECES), contexts)
def test_any_markup_gives_safe_email(source, context):
    exercise("<b></b>" + source, context)


@given(contexts)
def test_no_helper_fails_on_any_data(context):
    for name in (name for name, helper in HELPERS.items() if helper.function):
        source = "".join("{{" + f"{name} {rest}" + "}}" for rest in ("a", "a b c name=c", "a 'round' b"))
        assert [problem for problem in validate(source, context) if problem.severity == "error"] == []


@given(texts.filter(bool), st.sampled_from(["({{v}})", "<p>({{{v}}})</p>", "<b>(</b>{{v}})"]))
def test_any_value_reaches_plain_text_unchanged(value, source):
    assert Template(source).render_text({"v": value}) == f"({value})"
