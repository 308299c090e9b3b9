import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from templates_app.handlebars import Template, TemplateError, compile_template

from .generator import CONTEXT
from .rendering import text


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{#if no}}a{{else if zero}}b{{else if yes}}c{{else}}d{{/if}}", "c"),
        ("{{#unless yes}}a{{else}}b{{/unless}}{{#with nothing}}c{{else}}d{{/with}}", "bd"),
        ("{{#if trueCount}}{{eq nullable 'maybe'}} {{elsewhere}}{{/if}}", "true there"),
        ("{{#each tags as |tag i|}}{{i}}={{tag}} {{/each}}", "0=pii 1=gold 2=daily "),
        ("{{#each counts}}{{@key}}{{#if @first}}<{{/if}}{{#if @last}}>{{/if}}{{/each}}", "passed<failed>"),
        ("{{#owner.team}}{{name}} {{../name}} {{@root.name}}{{/owner.team}}", "Finance root root"),
        ("{{#with owner}}{{trueCount}}|{{this.trueCount}}{{/with}}", "7|"),
        ("{{#each tags as |limit|}}{{limit}}{{/each}}", "piigolddaily"),
        ("\\{{name}} \\\\{{name}}", "{{name}} \\root"),
        ("a \n {{~name~}} \n b", "arootb"),
        ("a\n  {{#if yes}}  \nb\n  {{! why }}\n{{/if}}\nc", "a\nb\nc"),
        ("{{#if(eq ratio 0.25)}}{{length (filter runs x = 1)}}{{/if}}", "0"),
        ("{{whole}} {{ratio}} {{no}} {{nothing}}", "3 0.25 false "),
        ("[{{missing.a.b}}{{shout name}}{{formatDate}}{{length}}{{eq 1}}]", "[]"),
        ("{0} {name} {{name}} %s", "{0} {name} root %s"),
    ],
)
def test_renders(source, expected):
    assert text(source, CONTEXT) == expected


@pytest.mark.parametrize(
    ("source", "line", "message"),
    [
        ("a\n{{#if a}}\nb", 2, "{{#if a}} is never closed. Add {{/if}}."),
        ("{{#if a}}\n\n{{/each}}", 3, "does not close {{#if a}} from line 1"),
        ("{{!--\n\n--}}\\{{\n{{name}", 4, "unmatched braces"),
        ("a\r\nb\r\n{{a == b}}", 3, "Cannot read {{a == b}}"),
        ("\n{{> footer}}", 2, "Partials"),
        ("{{#> layout}}{{/layout}}", 1, "Partials"),
        ("{{#*inline 'a'}}{{/inline}}", 1, "Decorators"),
        ("{{{{raw}}}}{{{{/raw}}}}", 1, "Raw blocks"),
        ("{{=<% %>=}}", 1, "delimiters"),
        ("{{#if eq a b}}{{/if}}", 1, "in parentheses"),
        ("{{each tags}}", 1, "needs a #"),
        ("{{#if a as |b|}}{{/if}}", 1, "between bars"),
    ],
)
def test_a_mistake_is_named_with_its_line(source, line, message):
    with pytest.raises(TemplateError) as caught:
        Template(source)
    assert caught.value.line == line
    assert message in caught.value.message


class Secretive:
    secret = "hidden"

    def __call__(self, *arguments):
        raise AssertionError("called")

    __str__ = __repr__ = __getitem__ = __iter__ = __len__ = __bool__ = __call__


@pytest.mark.parametrize(
    "source",
    [
        "{{name.__class__}}{{name.upper}}{{owner.items}}{{tags.pop}}{{lookup name '__doc__'}}{{__class__}}",
        "{{thing}}{{thing.secret}}{{lookup thing 'secret'}}{{pluck thing 'secret'}}{{buildEntityUrl thing}}",
        "{{#each thing}}x{{/each}}{{#if thing}}x{{/if}}{{#with thing}}x{{/with}}",
        "{{#thing}}{{secret}}{{/thing}}",
        "{{a.[', str(1/0), ']}}{{@root.__dict__}}{{@_parent}}",
    ],
)
def test_python_is_out_of_reach(source):
    assert text(source, {**CONTEXT, "thing": Secretive()}) == ""


def test_a_template_is_parsed_once_and_leaves_nothing_behind():
    assert compile_template("{{once}}") is compile_template("{{once}}")
    modules, kept = len(sys.modules), compile_template.cache_info().maxsize
    for number in range(kept + 100):
        compile_template(f"{{{{a{number}}}}}")
    gc.collect()
    assert sum(type(thing) is Template for thing in gc.get_objects()) < kept + 50
    assert len(sys.modules) == modules


def test_threads_parse_and_render_without_mixing():
    shared = Template("<p>{{#each items}}{{this}},{{/each}}</p>")

    def work(number):
        own = Template(f"{{{{#if (eq n {number})}}}}{{{{math n '+' {number}}}}}{{{{/if}}}}")
        return own.render_text({"n": number}), shared.render_text({"items": [number] * 50})

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(work, range(100)))
    finally:
        sys.setswitchinterval(interval)
    assert results == [(str(2 * number), f"{number}," * 50) for number in range(100)]
