import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from alerts.accounts.models import User
from alerts.facts.catalog.models import WORKFLOW_TYPES, Asset
from alerts.routing.workflows.models import Subscription
from channels.models import Channel
from tests.support.configuration import EVERYTHING, SECRETS, assert_survives_a_move
from tests.support.factories import make_channel
from tests.support.programs import ROOT
from tests.support.transactions import undone

DOCS = ROOT / "docs"
reusing_fixtures = settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def exported(tocsin, monkeypatch):
    """The export of every feature, with a fitting value in each variable that it needs."""
    tocsin.apply(EVERYTHING)
    text = tocsin.export()
    for name in re.findall(r"\$\{(\w+)\}", text):
        monkeypatch.setenv(name, "https://example.com/in" if name.endswith("URL") else "k" * 32)
    return text


def test_an_export_applied_to_an_empty_installation_exports_the_same(tocsin, exported):
    assert_survives_a_move(tocsin)


def test_a_recipient_who_has_left_survives_the_move(tocsin, exported):
    User.objects.filter(email="ana@example.com").update(is_active=False)
    assert_survives_a_move(tocsin)
    assert Subscription.objects.get(asset__name="load_orders", channel__name="mail").recipients == [
        "ana@example.com"
    ]


def test_an_export_holds_no_secret(exported):
    tickets = Channel.objects.get(name="tickets").settings
    assert not any(secret in exported for secret in [*SECRETS.values(), tickets.url, tickets.secret])
    assert 'url: "${CHANNEL_DATA_ROOM_URL}"' in exported


def test_applying_an_export_keeps_a_generated_signing_secret(tocsin, exported):
    before = Channel.objects.get(name="tickets").settings.secret
    tocsin.apply(exported)
    assert Channel.objects.get(name="tickets").settings.secret == before


def test_similar_names_get_variables_of_their_own(tocsin):
    for name in ("a-b", "a b", "名"):
        make_channel(name, "slack", url="https://hooks.example.com/x")
    assert re.findall(r"\$\{(\w+)\}", tocsin.export()) == [
        "CHANNEL_A_B_URL",
        "CHANNEL_A_B_URL_2",
        "CHANNEL_URL",
    ]


def test_an_export_is_laid_out_as_the_manual_is_and_its_text_stays_text(tocsin):
    text = """workflows:
  - name: "no"
    description: "One\\nand two"
    tags: [gold, "007", "1.10", "22:00", café, '🔥 hot']
    alert_after_failures: 2
"""
    tocsin.apply(text)
    assert tocsin.export() == text


awkward = st.lists(
    st.sampled_from([*"a1 :#-'\"\\{}[,*&!%é😀~", "$", "${", "no", "null", "<<"]), min_size=1, max_size=6
)


@pytest.mark.one_database
@reusing_fixtures
@given(awkward.map("".join).map(lambda text: " ".join(text.split())).filter(bool))
def test_any_text_comes_back_as_it_was(tocsin, text):
    with undone():
        Asset.objects.create(name=text, source="s", tags=[text], description=f" {text}\n\t{text}\n")
        assert_survives_a_move(tocsin)
        assert list(Asset.objects.values_list("name", "tags", "description")) == [
            (text, [text], f" {text}\n\t{text}\n")
        ]


@pytest.mark.one_database
@reusing_fixtures
@given(
    st.dictionaries(
        st.tuples(st.sampled_from("ab"), st.sampled_from(["", "x", "y"])),
        st.tuples(st.booleans(), st.sampled_from(["", "one", "two"]), st.sampled_from(WORKFLOW_TYPES)),
        min_size=1,
    ),
    st.sets(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=4),
)
def test_namesakes_and_their_links_survive_the_move(tocsin, workflows, links):
    with undone():
        assets = [
            Asset.objects.create(
                name=name, source=source, any_source=by_name or not source, domain=domain, type=kind
            )
            for (name, source), (by_name, domain, kind) in workflows.items()
        ]
        for down, up in ((assets[a % len(assets)], assets[b % len(assets)]) for a, b in links):
            if down.name != up.name:
                down.upstream.add(up)
        assert_survives_a_move(tocsin)


def schema_faults(text):
    validator = Draft202012Validator(json.loads((DOCS / "tocsin.schema.json").read_text()))
    return [error.message for error in validator.iter_errors(YAML(typ="safe").load(text))]


def test_the_published_schema_is_current(tocsin):
    published = (DOCS / "tocsin.schema.json").read_text()
    Draft202012Validator.check_schema(json.loads(published))
    assert published == tocsin.export("--schema"), "Run: tocsin export --schema > docs/tocsin.schema.json"


def test_the_schema_accepts_what_apply_accepts(exported):
    assert schema_faults(EVERYTHING) == schema_faults(exported) == []
    assert (
        schema_faults("x-a: 1\nchannels: [{name: m, type: email, host: h, port: '${P}', active: '${ON}'}]")
        == []
    )


@pytest.mark.parametrize(
    "file",
    [
        "user: []",
        "users: [{email: a@example.com, role: boss}]",
        "channels: [{name: c, type: slack}]",
        "channels: [{name: c, type: email, url: x}]",
        "workflows: [{name: w, alerts: [{chanel: c}]}]",
    ],
)
def test_the_schema_flags_mistakes(file):
    assert schema_faults(file)


def test_the_manuals_first_example_applies(tocsin):
    example = re.search(r"```yaml\n(.*?)```", (DOCS / "configuration-file.md").read_text(), re.DOTALL)[1]
    assert tocsin.apply(example).endswith(" created.\n")
    assert schema_faults(example) == []
