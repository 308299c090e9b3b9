import re
from zoneinfo import ZoneInfo

import pytest

from templates_app.handlebars import HELPERS, validate
from tests.support.programs import ROOT

from .rendering import html, text

URL = "https://tocsin.example.com/assets/7"
CONTEXT = {
    "entity": {"fullyQualifiedName": "shop.orders", "href": URL, "owners": []},
    "tests": [{"name": "a", "status": "Failed", "n": 1}, {"name": "b", "status": "Failed"}, {"name": "c"}],
    "encoded": '[{"tagFQN": "PII.Email"}, {"tagFQN": "Tier.Gold"}]',
    "domain": '{"name": "sales", "displayName": "Sales"}',
    "changes": {
        "fieldsAdded": [{"name": "tags", "newValue": "new"}, {"name": "owner", "newValue": "Ana"}],
        "fieldsUpdated": [{"name": "description", "oldValue": "all old rows", "newValue": "all new rows"}],
        "fieldsDeleted": [{"name": "tags", "oldValue": "old"}, {"name": "tier", "oldValue": "gold"}],
    },
}


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("eq 1 1.0", "true"),
        ("eq 1 '1'", "false"),
        ("eq 1 true", "false"),
        ("eq missing missing", "false"),
        ("gt '10' 9", "true"),
        ("gt missing -1", "false"),
        ("and 1 'a' entity.owners", "true"),
        ("and 1 1 0", "false"),
        ("or 0 '' missing 2", "true"),
        ("not entity.owners", "false"),
        ("startsWith 'columns.id' 'columns.'", "true"),
        ("endsWith missing ''", "false"),
        ("lookup (split 'a.b.c' '.') 1", "b"),
        ("length (split missing '.')", "0"),
        ("lookup tests (math 1 '/' 2)", ""),
        ("lookup (pluck tests 'name') (math 1 '+' 1)", "c"),
        ("camelCaseToTitle 'testCase'", "Test Case"),
        ("camelCaseToTitle 'tagFQN'", "Tag FQN"),
        ("truncate 'abcdef' 4", "abc…"),
        ("truncate 'abcd' 4", "abcd"),
        ("truncate 'abcd' 0", ""),
        ("length 'abc'", "3"),
        ("length entity", "0"),
        ("pluck (limit tests 2) 'name'", "a, b"),
        ("limit tests -1", ""),
        ("pluck (filter tests status='Failed' n=1) 'name'", "a"),
        ("pluck encoded 'tagFQN'", "PII.Email, Tier.Gold"),
        ("lookup (pluck domain) 'name'", "sales"),
        ("math (math (math 1 '/' 3) '*' 100) 'round' 2", "33.33"),
        ("math 2.675 'round' 2", "2.68"),
        ("math -7 '%' 3", "-1"),
        ("math '5' '-' 5", "0"),
        ("math 1 '/' 100000", "0.00001"),
        ("math 50 '*' 2", "100"),
        ("math 1 '/' 0", "0"),
        ("math 1 '**' 2", "0"),
        ("formatDate 1800000000000", "2027-01-15 08:00:00"),
        ("formatDate '1800000000000'", "2027-01-15 08:00:00"),
        ("formatDate '2027-01-15T09:00:00.123456789+01:00'", "2027-01-15 08:00:00"),
        ("formatDate '2027-01-15 08:00'", "2027-01-15 08:00:00"),
        ("formatDate 'last night'", "last night"),
        ("formatDate missing", ""),
        ("hasFieldInChanges (groupEventChanges changes) 'tier'", "true"),
        ("hasFieldInChanges (groupEventChanges missing) 'tier'", "false"),
        ("buildEntityUrl entity", URL),
        ("buildEntityUrl 'table' entity", URL),
        ("buildEntityUrl missing entity", URL),
        ("buildEntityUrl 'table' 'shop.orders'", URL),
        ("buildEntityUrl 'table' 'shop.other'", ""),
        ("buildEntityUrl 'table' missing", ""),
        ("lookup (parseEntityLink '<#E::table::shop.orders::columns::id>') 'arrayField'", "id"),
        ("parseEntityLink 'shop.orders'", ""),
        ("resolveDomain domain", "Sales"),
        ("resolveDomain 'finance'", "finance"),
        ("resolveDomain missing", "(no domain)"),
        ("textDiff 'all old rows' 'all new rows too'", "all [-old-] [+new+] rows [+too+]"),
        ("textDiff missing 'first words'", "[+first words+]"),
        ("textDiff 'a b' 'a c'", "a [-b-] [+c+]"),
        ("renderTableSample entity 'id' 10 3", ""),
    ],
)
def test_helper(call, expected):
    assert text("{{" + call + "}}", CONTEXT) == expected


@pytest.mark.parametrize("name", HELPERS)
def test_a_helper_without_its_argument_renders_as_nothing(name):
    assert text("{{" + name + "}}", CONTEXT) == ""


def test_dates_are_shown_in_the_callers_zone():
    assert text("{{formatDate 1800000000000}}", zone=ZoneInfo("Asia/Kolkata")) == "2027-01-15 13:30:00"


def test_the_caller_finds_links_for_entities_given_by_name():
    source = "{{buildEntityUrl 'table' 'shop.other'}}"
    assert text(source, CONTEXT, find_link=lambda kind, name: f"{kind}/{name}") == "table/shop.other"


def test_a_diff_is_marked_up_in_email_and_its_words_stay_text():
    assert html("{{textDiff 'a <i>' 'a &'}}") == "a <s>&lt;i&gt;</s> <b>&amp;</b>"
    assert html("{{{textDiff 'a' 'b' delTag='del' insTag='script'}}}") == "<del>a</del> <b>b</b>"


def test_one_change_in_a_long_text_is_found():
    words = " ".join(f"w{number}" for number in range(5000))
    changed = words.replace("w2500", "new")
    assert text("{{textDiff a b}}", {"a": words, "b": changed}) == words.replace("w2500", "[-w2500-] [+new+]")


def test_mentions_become_links_and_the_rest_stays_text():
    context = {"note": f"<b>Ask <#E::user::ana|[@Ana]({URL})> or <#E::user::bo|[@Bo](data:x)>"}
    assert html("{{{processMentions note}}}", context) == f'&lt;b&gt;Ask <a href="{URL}">@Ana</a> or @Bo'
    assert text("{{{processMentions note}}}", context) == f"<b>Ask @Ana ({URL}) or @Bo"


def test_a_template_in_openmetadatas_manner_works_for_both_targets():
    source = (
        "{{#with (groupEventChanges changes) as |found|}}"
        "<a href=\"{{buildEntityUrl 'table' entity}}\">{{entity.fullyQualifiedName}}</a><br><ul>"
        "{{#each found.updates}}<li>{{#with (split name '.') as |parts|}}{{camelCaseToTitle name}}{{/with}}: "
        "{{#if (eq name 'description')}}{{textDiff oldValue newValue}}"
        "{{else if oldValue}}<del>{{oldValue}}</del> &rarr; <strong>{{newValue}}</strong>{{/if}}"
        "</li>{{/each}}"
        "<li>Added {{pluck found.adds 'name'}}, removed {{pluck found.deletes 'name'}}</li></ul>{{/with}}"
    )
    assert validate(source, CONTEXT) == []
    assert text(source, CONTEXT) == (
        f"shop.orders ({URL})\n"
        "• Description: all [-old-] [+new+] rows\n"
        "• Tags: [-old-] → new\n"
        "• Added owner, removed tier"
    )
    assert html(source, CONTEXT) == (
        f'<a href="{URL}">shop.orders</a><br><ul><li>Description: all <s>old</s> <b>new</b> rows</li>'
        "<li>Tags: <del>old</del> → <strong>new</strong></li><li>Added owner, removed tier</li></ul>"
    )


def test_the_manual_lists_every_helper_with_its_signature():
    manual = (ROOT / "docs/template-language.md").read_text()
    listed = set(re.findall(r"^\| `([^`]+)` \|", manual, re.MULTILINE))
    assert {helper.signature for helper in HELPERS.values()} <= listed
