import json
import os
import random
import subprocess
from pathlib import Path

from templates_app.handlebars import Template, TemplateError
from tests.support.programs import find_program

from .generator import CONTEXT, Generator


def render_in_node(templates):
    """What handlebars.js makes of each template, or None where it throws."""
    package = Path(find_program("handlebars")).resolve().parents[1]
    finished = subprocess.run(
        [find_program("node"), Path(__file__).with_name("reference.js"), package],
        input=json.dumps({"context": CONTEXT, "templates": templates}),
        env={**os.environ, "NODE_PATH": str(package.parent)},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


def render_here(source):
    try:
        return Template(source).render_text(CONTEXT)
    except TemplateError:
        return None


def test_generated_templates_render_as_in_handlebars_js():
    generator = Generator(random.Random(5))
    templates = [generator.template() for _ in range(500)]
    expected = render_in_node(templates)

    assert None not in expected
    assert len(set(expected)) > 400
    differences = [
        (source, theirs, ours)
        for source, theirs in zip(templates, expected, strict=True)
        if (ours := render_here(source)) != theirs
    ]
    assert sorted(differences, key=lambda difference: len(difference[0]))[:3] == []


def test_malformed_templates_are_refused_by_both():
    templates = [
        *("{{", "{{name", "{{name}", "{{{name}}", "{{name}}}", "{{}}", "{{!-- a }}", "{{a 'b}}", "{{a (b}}"),
        *(
            "{{#if yes}}",
            "{{/if}}",
            "{{#if yes}}{{/each}}",
            "{{else}}",
            "{{#if}}{{/if}}",
            "{{#if a b}}{{/if}}",
        ),
        *("{{#if yes}}{{else}}{{else}}{{/if}}", "{{^yes}}{{else if no}}{{/yes}}", "{{a/../b}}", "{{a.this}}"),
        *("{{eq k=1 2}}", "{{a == b}}", "{{if yes}}", "{{name as |x|}}"),
    ]
    assert render_in_node(templates) == [None] * len(templates)
    assert [source for source in templates if render_here(source) is not None] == []


def test_each_documented_difference_is_real():
    cases = {  # template: (handlebars.js, Tocsin)
        "{{tags}}": ("pii,gold,daily", "pii, gold, daily"),
        "{{counts}}": ("[object Object]", '{"passed": 12, "failed": 2}'),
        "{{shout name}}": (None, ""),
        "{{#eq 1 1}}same{{/eq}}": ("true", "same"),
        "{{{zero}}}{{{trueCount}}}": ("7", "07"),
        "{{#with zero}}{{this}} {{name}}{{/with}}": ("0 ", "0 root"),
        "{{tags.0}}": (None, "pii"),
        '{{"name"}}': ("root", None),
        "a\r\nb": ("a\r\nb", "a\nb"),
        "{{#if no}}a{{else if yes}}\nb\n  {{/if}}\n": ("\nb\n  ", "\nb\n"),
        "{{^no}}a {{~else}} b{{/no}}": ("a ", "a"),
    }
    results = zip(render_in_node(list(cases)), map(render_here, cases), strict=True)
    assert dict(zip(cases, results, strict=True)) == cases
