"""In random configurations, the bell, Overview, Explain and the backtest name who is sent a message."""

import os
import random
from collections import defaultdict
from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.detection.escalation import advance
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert
from alerts.insight.backtest.excerpt import Excerpt
from alerts.insight.backtest.history import History
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.replay import replay
from alerts.insight.explain.explaining import explain
from alerts.insight.explain.question import Question
from alerts.routing.escalation.configure import HandlingSettings, save_settings
from alerts.routing.escalation.models import Policy
from tests.support.factories import (
    check,
    deliver,
    make_channel,
    make_user,
    make_workflow,
    report,
    report_events,
    run,
    subscribe,
)
from tests.support.rules import deliver_after_the_window, make_hook, make_rule, make_team, result

WORKFLOWS = ["load_orders", "load_users", "export_ledger", "archive_logs"]
TABLE = "shop.refunds"
PEOPLE = ["ana@example.com", "ben@example.com", "cleo@example.com"]
HOOKS = ["ops", "finance", "rest"]
OWNERS = [*PEOPLE, "Ana <ana@example.com>", "@ben", "Finance", "fin", "Data", "Finnance"]


def configure(chance, http, smtp):
    def some(things, most):
        return chance.sample(things, chance.randint(0, most))

    def sometimes(odds):
        return chance.random() < odds

    roles = ["admin", "operator", "operator"]
    users = [
        make_user(email, role, aliases=[f"@{email.partition('@')[0]}"])
        for email, role in zip(PEOPLE, roles, strict=True)
    ]
    hooks = [
        make_hook(
            http, name, chance.choice(["check", "immediate"]), fallback=name == "rest" and sometimes(0.4)
        )
        for name in HOOKS
    ]
    mail = make_channel("mail", "email", **smtp.channel_settings)
    finance = make_team("Finance", *some(users, 2), channel=chance.choice([None, hooks[1], mail]))
    finance.aliases = ["fin"]
    finance.save()
    make_team("Data", users[2])
    step = chance.choice(
        [
            {"channels": ["ops"]},
            {"users": [PEOPLE[1]], "roles": ["admins"]},
            {"teams": ["Finance"]},
            {"roles": ["owners"]},
        ]
    )
    policy = Policy.objects.create(name="Wake", steps=[{"after": "1h", **step}])

    for name in WORKFLOWS:
        for hook in some(hooks[:2], 1):
            subscribe(name, hook)
        if sometimes(0.25):
            subscribe(name, mail, chance.choice(PEOPLE))
        save_settings({make_workflow(name).pk: HandlingSettings(policy.pk if sometimes(0.25) else None)})
    report_events(result(table=TABLE, status="success"))
    for name in [*WORKFLOWS, TABLE]:
        Asset.objects.filter(name=name).update(owners=some(OWNERS, 2), tags=some(["money", "daily"], 2))

    destinations = [
        *({"internal": role} for role in ("owners", "owners", "admins")),
        {"internal": "teams", "teams": ["Finance"]},
        {"internal": "users", "users": [PEOPLE[2]]},
        {"channel": "finance"},
        {"channel": "mail", "recipients": [PEOPLE[0]]},
    ]
    filters = [{"tag": ["money"]}, {"name": ["load_*"], "include": sometimes(0.5)}, {"owner": ["Finance"]}]
    for number, source in enumerate(["pipeline", "pipeline", "test_case"]):
        trigger = "pipeline_status" if source == "pipeline" else "test_case_status"
        make_rule(
            f"Rule {number}",
            [source],
            [chance.choice(destinations)],
            triggers=[{trigger: ["failed"]}],
            filters=some(filters, 1),
            active=sometimes(0.85),
            escalation=policy if sometimes(0.2) else None,
        )

    for user in some(users[1:], 1):
        user.is_active = False
        user.save()
    for channel in some([*hooks, mail], 2):
        channel.active = False
        channel.save()
    return users[0]


def received(http, smtp):
    """By workflow or table, the channel or the address of each message about it."""
    messages = [(request.path.strip("/"), request.body.decode()) for request in http.requests]
    messages += [
        (to, mail.get_body(["plain"]).get_content()) for mail in smtp.messages for to in mail.recipients
    ]
    return {name: sorted(to for to, text in messages if name in text) for name in [*WORKFLOWS, TABLE]}


def explained(name, *outcomes):
    questions = {who: {"person": who} for who in PEOPLE} | {who: {"channel": who} for who in HOOKS}
    return {
        who
        for who, asked in questions.items()
        if explain(Question(workflow=name, **asked), lambda _: True)[1][0].answer.outcome in outcomes
    }


def backtested():
    history = History(timezone.now())
    plan, found = Plan(history), defaultdict(set)
    names = {alert.key: alert.details.get("table") or alert.asset.name for alert in Alert.objects.all()}
    for sent in replay(history, Excerpt(history, plan), plan):
        for notice in sent.notices:
            found[names[notice.item.key]].add(sent.address or sent.channel.name)
    return {name: found[name] for name in [*WORKFLOWS, TABLE]}


@pytest.mark.django_db
@pytest.mark.parametrize("seed", range(int(os.environ.get("ANSWER_SEEDS", "6"))))
def test_every_page_names_those_who_are_sent_a_message(seed, client, clock, http_receiver, smtp_receiver):
    client.force_login(configure(random.Random(seed), http_receiver, smtp_receiver))
    bells = {card.workflow.name: card.bell for card in client.get("/workflows/").context["cards"]}
    unheard = {asset.name for asset in client.get("/overview/").context["unheard"]}

    report(*map(run, WORKFLOWS))
    report_events(result(table=TABLE))
    check()
    deliver_after_the_window(clock)
    advance()
    first = received(http_receiver, smtp_receiver)
    for name, bell in bells.items():
        assert sorted(who for who in [*PEOPLE, *HOOKS] if who in bell.who) == first[name], name
        assert bool(bell.sending) == bool(first[name]), name
    promised = {name: explained(name, "sent", "awaits_escalation") for name in first}

    clock.shift(timedelta(hours=2))
    advance()
    deliver()
    in_the_end = {name: set(who) for name, who in received(http_receiver, smtp_receiver).items()}
    assert promised == in_the_end
    assert {name: explained(name, "sent") for name in first} == in_the_end
    assert unheard == {name for name, who in in_the_end.items() if not who}
    assert backtested() == in_the_end
