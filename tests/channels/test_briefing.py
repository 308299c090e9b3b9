import json
import re

import pytest

from channels.digest import fit
from channels.message import AssetInfo, Briefing, Mention
from channels.providers.email.page import MailPage
from channels.providers.pagerduty.payload import event
from channels.registry import providers
from tests.support.channels import CHAT, nodes, strings
from tests.support.messages import failure, failures, finding, message, traceback
from tests.support.provider_limits import CHECKS

every_chat = pytest.mark.parametrize("key", CHAT)
RUNBOOK = "https://wiki.example.com/orders"
BRIEFING = Briefing(
    owners=["Finance"],
    runbook=f"Rerun it first. {RUNBOOK}",
    description="Loads the orders",
    followers=[AssetInfo(70, "pipeline", "", "invoices")],
    downstream=[
        *(AssetInfo(number, "table", "", f"t{number}") for number in range(100, 140)),
        AssetInfo(80, "dashboard", "", "Revenue"),
    ],
    file="models/orders.sql",
    host="etl7",
    tool_url="https://airflow.example.com/runs/1",
)
TOLD = ["Finance", "Rerun it first.", RUNBOOK, "Loads the orders", "invoices", "models/orders.sql", "etl7"]
TOLD += ["dashboard Revenue; tables t100, t101, t102 and 37 more", BRIEFING.tool_url]


def body(key, sent):
    provider = providers()[key]
    return provider.prepare(provider.settings_class(url="http://127.0.0.1/"), sent).body


def briefed(items, briefing=BRIEFING, **fields):
    return message(items, briefings={item.id: briefing for item in items}, **fields)


def first_line(sent):
    return fit(sent, lambda _: True, most=10).first_line


def test_what_a_phone_shows_names_the_asset_and_the_error():
    sent, line = message([failure(name="orders", error=traceback())]), "orders failed: KeyError: 'id'"
    slack, discord, google, teams = (
        json.loads(body(key, sent)) for key in ("slack", "discord", "google_chat", "teams")
    )
    page = MailPage(sent)

    assert slack["text"].splitlines()[0] == line
    assert discord["content"] == f"**{line}**"
    assert google["fallbackText"] == line
    assert next(node["text"] for node in nodes(teams) if "text" in node) == line
    assert event(sent)["payload"]["summary"] == line
    assert re.search(r"<body[^>]*>\s*<div[^>]*>([^<]*)", page.html)[1].startswith("orders failed: KeyError")
    assert page.digest.as_text().splitlines()[0] == line
    assert page.digest.subject == "Job Failure Alert - 1 Failed Job"


@pytest.mark.parametrize(
    ("sent", "line"),
    [
        (
            message(failures(3), occasion="Reminder: "),
            "Reminder: load_orders_1 failed: KeyError: 'id' (+2 more)",
        ),
        (message(topic="resolved"), "Recovered: load_orders_1 failed"),
        (message([failure(state="resolved")]), "load_orders_1 failed (recovered): KeyError: 'id'"),
        (message([finding(summary="12 rows.\nMore")]), "not_null_id failed on shop.orders: 12 rows."),
        (message(subject="Mine"), "Mine"),
        (message(body="Without the error"), "load_orders_1 failed"),
    ],
)
def test_first_lines(sent, line):
    assert first_line(sent) == line


def test_the_link_outlasts_the_first_line_in_an_sms():
    digest = fit(message([failure(error="x" * 300)]), lambda one: len(one.as_text()) <= 160, most=5)

    assert len(digest.as_text()) <= 160
    assert digest.as_text().startswith("load_orders_1 failed: xxx")


@pytest.mark.parametrize("key", [*CHAT, "email", "pagerduty", "apprise"])
def test_every_provider_says_what_to_do(key):
    for preview in providers()[key].previews(briefed([failure()])):
        for shown in filter(None, [preview.source, preview.html, preview.page]):
            assert [words for words in TOLD if words not in shown] == []


@every_chat
@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("count", [1, 3, 12, 22, 90])
@pytest.mark.parametrize("filler", ["*<_", "🔥"])
def test_detail_never_costs_an_alert_or_breaks_a_limit(key, count, plain, filler):
    long, link = filler * 2000, "https://example.com/" + "a" * 470
    assets = [AssetInfo(1000 + n, kind, "", long) for n in range(5) for kind in ("table", "topic")]
    huge = Briefing([long] * 9, f"{long} {link}", long, assets, assets, long, long, link)
    items, called = failures(count, traceback()), [Mention("1" * 20, "n" * 40)] * 10
    bare = body(key, message(items, plain=plain, mentions=called))
    full = body(key, briefed(items, huge, plain=plain, mentions=called))

    CHECKS[key](full)
    assert set(re.findall(rb"/alerts/(\d+)/", full)) == set(re.findall(rb"/alerts/(\d+)/", bare))


def test_a_longer_list_keeps_only_owners_and_runbooks():
    text = body("slack", briefed(failures(6))).decode()

    assert (text.count("Owner: Finance"), text.count(RUNBOOK), text.count("etl7")) == (6, 6, 0)


@pytest.mark.parametrize("plain", [False, True])
def test_each_chat_calls_people_in_its_own_way(plain):
    def sent(key, *mentions):
        return json.loads(body(key, message(mentions=mentions, plain=plain)))

    slack = sent("slack", Mention("U1", "Ana"), Mention("S1", "Finance", is_group=True))
    discord = sent("discord", Mention("11", "Ana"), Mention("22", "Finance", is_group=True))
    card = sent("teams", Mention("ana@example.com", "[Ana](x)</at>"))["attachments"][0]["content"]
    [entity] = card["msteams"]["entities"]

    assert slack["text"].endswith("<@U1> <!subteam^S1>")
    assert plain or {"type": "usergroup", "usergroup_id": "S1"} in nodes(json.loads(json.dumps(slack)))
    assert discord["content"].endswith("<@11> <@&22>")
    assert discord["allowed_mentions"] == {"parse": [], "users": ["11"], "roles": ["22"]}
    assert sent("google_chat", Mention("33", "Ana"))["text"].endswith("<users/33>")
    assert entity["mentioned"]["id"] == "ana@example.com"
    assert card["body"][-1]["text"] == entity["text"]
    assert re.fullmatch(r"<at>[\w ]+</at>", entity["text"])


def test_reported_text_beside_a_mention_calls_nobody():
    ping = "<!channel> <@U9> <users/all> <at>x</at> @everyone"
    briefing = Briefing([ping], ping, ping, host=ping, tool_url="javascript:alert(1)")
    sent = briefed([failure(name=ping, error=ping)], briefing, mentions=[Mention("1", "Ana")])
    slack, discord, google, teams = (
        json.loads(body(key, sent)) for key in ("slack", "discord", "google_chat", "teams")
    )

    assert re.findall(r"<[^>]*>|@everyone", slack["text"]) == ["<@1>"]
    assert discord["allowed_mentions"] == {"parse": [], "users": ["1"]}
    assert re.findall(r"<users/\w+>", "".join(strings(google))) == ["<users/1>"]
    assert [node["text"] for node in nodes(teams) if node.get("type") == "TextBlock"] == ["<at>Ana</at>"]
    assert "javascript" not in json.dumps([slack, discord, google, teams])
