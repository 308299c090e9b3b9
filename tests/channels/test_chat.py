import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from channels import wording
from channels.message import IncidentInfo
from channels.registry import providers
from tests.support.channels import CHAT, PATH, nodes
from tests.support.messages import failure, failures, finding, message, traceback
from tests.support.provider_limits import CHECKS

every_chat = pytest.mark.parametrize("key", CHAT)
LINK = "https://tocsin.example.com/messages/7/"
HOSTILE = "@everyone <!channel> <b> =1+1 <users/all> ```"
ERRORS = {
    "traceback": traceback(),
    "japanese": traceback("KeyError: " + "注文" * 300, code="変換" * 20),
    "emoji": "KeyError: " + "🔥" * 2000,
    "escapes": "KeyError: " + '<&"`*_\\' * 300,
}


def prepared(key, message):
    provider = providers()[key]
    return provider.prepare(provider.settings_class(url="http://127.0.0.1/"), message)


@every_chat
@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("error", ERRORS)
@pytest.mark.parametrize("count", [1, 90])
def test_failures_fit_with_the_total_the_rest_and_the_link(key, count, error, plain):
    body = prepared(key, message(failures(count, ERRORS[error]), plain=plain)).body
    text = body.decode()
    shown = len(set(re.findall(r"/alerts/(\d+)/", text)))

    CHECKS[key](body)
    assert shown >= 1
    assert "KeyError" in text
    assert f"{count} Failed Job" in text
    assert LINK in text
    assert re.findall(r"and (\d+) more", text) == ([str(count - shown)] if count > 1 else [])


@every_chat
def test_a_good_number_of_ordinary_failures_is_shown(key):
    _, _, listed = prepared(key, message(failures(12, traceback()))).content.partition("\n")
    assert listed.count("KeyError: 'id'") == 12


awkward_text = st.builds(
    lambda piece, times: piece * times,
    st.text('a _*`<>&"\\[\n🔥注@\0', max_size=4),
    st.sampled_from([1, 30, 3000]),
)


@every_chat
@settings(max_examples=30)
@given(text=awkward_text, count=st.sampled_from([1, 3, 60]), templated=st.booleans(), plain=st.booleans())
def test_any_text_in_any_place_fits(key, text, count, templated, plain):
    run = failure(name=text, error=text, notes=[text] * 5, caused_by=99)
    run.run.run_id = run.asset.source = text
    people = dict.fromkeys(("acknowledged_by", "assignee", "note"), text)
    run.incident = IncidentInfo(
        1, run.url, "acknowledged", "critical", run.raised_at, flapping=True, **people
    )
    items = [run, finding(2, title=text, summary=text), replace(run, incident=None)] * count
    body = prepared(key, message(items[:count], subject=text, body=text * templated, plain=plain)).body

    CHECKS[key](body)
    assert LINK in body.decode()


@every_chat
def test_only_what_can_fit_is_worded(key, monkeypatch):
    worded, excerpt = [], wording.excerpt
    monkeypatch.setattr(wording, "excerpt", lambda *args: worded.append(1) or excerpt(*args))
    post = prepared(key, message(failures(10_000)))

    assert 0 < len(worded) <= 50
    assert "View all 10,000 alerts" in post.content


@every_chat
def test_a_cause_comes_first_and_what_it_caused_is_marked(key, line_to):
    line = line_to(key)
    items = [failure(1, "report", caused_by=3), failure(2, "unrelated"), failure(3, "extract")]
    content = line.send(message(items)).content

    assert re.findall(r"^(\w+) failed$", content, re.MULTILINE) == ["extract", "report", "unrelated"]
    assert line.received().count("Caused by extract") == 1


@every_chat
@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"items": [failure(name="orders", state="resolved")]}, "orders failed (recovered)"),
        ({"items": [failure(name="orders")], "topic": "resolved"}, "orders failed (recovered)"),
        ({"items": [failure(name="orders")], "topic": "acknowledged"}, "orders failed (acknowledged)"),
        ({"is_test": True}, "This is a test message"),
    ],
)
def test_a_message_says_how_things_stand(key, fields, expected):
    assert expected in prepared(key, message(**fields)).body.decode()


@every_chat
def test_a_templates_body_replaces_the_list_and_is_cut_to_fit(key):
    body = prepared(key, message(body="Call the warehouse.\n" * 5000)).body

    CHECKS[key](body)
    assert "Call the warehouse." in body.decode()
    assert "KeyError" not in body.decode()
    assert "…" in body.decode()


@every_chat
def test_only_web_links_become_links(key):
    items = [failure(1, url="javascript:alert(1)"), failure(2, url='https://example.com/a)"><b')]
    text = prepared(key, message(items)).body.decode()

    assert "javascript" not in text
    assert "https://example.com/a%29%22%3E%3Cb" in text


@pytest.fixture(params=["error", "template"])
def hostile(request):
    if request.param == "template":
        return message(subject=HOSTILE, body=f"load_daily_orders {HOSTILE}")
    return message([failure(name="load_daily_orders", error=HOSTILE)])


def test_slack_gets_outside_text_only_where_it_is_literal(hostile, line_to):
    line = line_to("slack")
    payload = line.payload(hostile)
    literal = "".join(node["text"] for node in nodes(payload) if node.get("type") in ("text", "link"))

    assert HOSTILE in literal
    assert "load_daily_orders" in literal
    assert not [node for node in nodes(payload) if node.get("type") == "mrkdwn"]
    for sent in (payload, line.payload(replace(hostile, plain=True))):
        assert sent["mrkdwn"] is False
        assert not re.search("<|@everyone", sent["text"])


@pytest.mark.parametrize("plain", [False, True])
def test_discord_pings_nobody_and_renders_no_markup(hostile, plain, line_to):
    line = line_to("discord")
    payload = line.payload(replace(hostile, plain=plain))
    outside_code = re.sub(r"```\n.*?\n```", "", line.received(), flags=re.DOTALL)

    assert payload["allowed_mentions"] == {"parse": []}
    assert r"load\_daily\_orders" in outside_code
    assert not re.search(r"(?<!\\)(`|<[^t])", outside_code)
    assert line.received().count("```") in (0, 2)


def test_discord_leaves_a_link_in_a_template_whole(line_to):
    payload = line_to("discord").payload(message(body="# See https://example.com/a_b_c for a_b"))
    assert payload["embeds"][0]["description"] == r"\# See https://example.com/a_b_c for a\_b"


def test_google_chat_gets_outside_text_escaped(hostile, line_to):
    line = line_to("google_chat")

    assert "text" not in line.payload(hostile)
    assert "@everyone &lt;!channel&gt; &lt;b&gt; =1+1" in line.received()
    assert "<users/all>" not in line.received()
    plain = line.payload(replace(hostile, plain=True))["text"]
    assert "<users/all>" not in plain
    assert plain.count("```") == 2


@pytest.mark.parametrize("plain", [False, True])
def test_teams_gets_outside_text_only_in_text_runs(hostile, plain, line_to):
    payload = line_to("teams").payload(replace(hostile, plain=plain))
    assert {node["type"] for node in nodes(payload) if HOSTILE in node.get("text", "")} == {"TextRun"}


@pytest.mark.parametrize(
    ("given_url", "posted_to"),
    [
        ("https://discord.com/api/webhooks/1/t", "https://discord.com/api/v10/webhooks/1/t?wait=true"),
        (
            "https://discord.com/api/v9/webhooks/1/t?wait=true",
            "https://discord.com/api/v9/webhooks/1/t?wait=true",
        ),
        (
            "https://example.com/api/webhooks/1?thread_id=5",
            "https://example.com/api/webhooks/1?thread_id=5&wait=true",
        ),
    ],
)
def test_discord_is_asked_to_confirm_in_a_current_version(given_url, posted_to):
    assert providers()["discord"].endpoint(given_url, message()) == posted_to


def test_google_chat_gets_the_same_request_id_on_a_retry(line_to):
    line = line_to("google_chat")
    for message_id in ("a", "a", "b"):
        line.send(message(id=message_id))

    first, retry, other = (request.query for request in line.receiver.requests)
    assert first == retry != other


def test_a_long_teams_url_is_used_unchanged(line_to, http_receiver):
    query = "api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=" + "a-B_9" * 50
    line_to("teams", url=f"{http_receiver.url(PATH)}?{query}").send(message())

    assert http_receiver.requests[0].query == query
    assert "Authorization" not in http_receiver.requests[0].headers
