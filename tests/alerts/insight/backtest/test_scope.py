import os
import random
from datetime import timedelta
from itertools import pairwise

import pytest
from django.utils import timezone

from alerts.accounts.people.models import Team
from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Alert, Kind
from alerts.incidents.causes.regroup import regroup
from alerts.insight.backtest import history
from alerts.insight.backtest.history import History
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.report import MessageCount, compare
from alerts.insight.backtest.scope import narrowed
from alerts.routing.escalation.models import Handling, Policy
from alerts.routing.rules.models import Rule
from tests.support.causes import chain
from tests.support.factories import make_channel, make_user, make_workflow, report, run, subscribe
from tests.support.history import store_runs
from tests.support.streams import post_and_wait

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
ANA = "ana@example.com"


def hook(name, **fields):
    return make_channel(name, url="https://example.com/hook", **{"pace": "immediate"} | fields)


def narrow_report(**proposal):
    """Checked against a replay of everything."""
    now = timezone.now()
    everything = History(now)
    whole = compare(everything, Plan(everything), Plan(everything, **proposal))
    narrow = compare(*narrowed(now, **proposal))
    assert narrow.changed == whole.changed
    assert [row for row in narrow.unchanged if row not in whole.unchanged] == []
    return narrow


def test_only_the_assets_that_share_a_touched_destination_are_read(client, monkeypatch, clock):
    clock.move_to(timezone.now(), tick=False)  # or on a busy machine their failures would not coincide
    shared, other = hook("shared"), hook("other")
    subscribe("neighbour", shared)
    edited = subscribe("edited", other)
    subscribe("stranger", other)
    for name, runs in (("edited", 2), ("neighbour", 3), ("stranger", 40)):
        store_runs(name, ["failed"] * runs)
    client.force_login(make_user(role="admin"))
    url, form = f"/backtest/workflow/{edited.pk}/", {"channel": [shared.pk, other.pk]}

    narrow, whole = (post_and_wait(client, url + query, form).context["report"] for query in ("", "?whole"))

    assert narrow == (5, [("shared", MessageCount(3, 0, 3), MessageCount(3, 0, 5))], [])
    assert (whole.facts, whole.changed) == (45, narrow.changed)
    assert [row.destination for row in whole.unchanged] == ["other"]

    monkeypatch.setattr(history, "MAX_FACTS", 10)
    assert post_and_wait(client, url, form).context["report"] == narrow
    assert "there are 45" in post_and_wait(client, url + "?whole", form).text


def test_policies_tie_channels_together_however_long_the_chain():
    hooks = [hook(f"hook_{n}") for n in range(7)]
    for n, (first, second) in enumerate(pairwise(hooks)):
        policy = Policy.objects.create(name=str(n), steps=[{"after": "30m", "channels": [second.name]}])
        Handling.objects.create(asset=subscribe(f"load_{n}", first), policy=policy)
        store_runs(f"load_{n}", ["failed", "successful"])
    subscribe("stranger", hook("apart"))
    store_runs("stranger", ["failed"])

    found = narrow_report(choices={make_workflow("load_0").pk: {}})

    assert {row.destination for row in found.changed + found.unchanged} == {hook.name for hook in hooks}


def test_the_cause_of_a_follower_is_replayed_wherever_it_goes(clock):
    pager = make_channel("pager", "pagerduty", pace="immediate", routing_key="k" * 32)
    subscribe("source", hook("elsewhere"))
    chain("source", "mart")
    for workflow, status in [
        ("source", "failed"),
        ("mart", "failed"),
        ("source", "successful"),
        ("mart", "failed"),
    ]:
        report(run(workflow, status, error=f"Trouble in {workflow}"))
        regroup()
        clock.shift(timedelta(minutes=10))

    [row] = narrow_report(choices={make_workflow("mart").pk: {pager.pk: []}}).changed

    assert row.proposed.alerts == 2  # it failed again after its cause had resolved, which is news


def test_mail_to_an_administrator_counts_tocsins_own_faults(smtp_receiver, settings):
    settings.EMAIL_URL = ""
    make_user(role="admin")
    mail = make_channel("mail", "email", pace="immediate", **smtp_receiver.channel_settings)
    at, service = timezone.now() - timedelta(hours=3), Asset.objects.create(name="hook", type="service")
    Alert.objects.create(
        asset=service, kind=Kind.CHANNEL_FAILING, severity="critical", occurred_at=at, raised_at=at
    )
    store_runs("edited", ["failed"])

    [row] = narrow_report(choices={make_workflow("edited").pk: {mail.pk: [ANA]}}).changed

    assert (row.today.messages, row.proposed.messages) == (1, 2)


@pytest.mark.parametrize("seed", range(int(os.environ.get("BACKTEST_SEEDS", "4"))))
def test_a_narrowed_backtest_gives_the_figures_of_a_whole_one(seed):
    chance, now = random.Random(seed), timezone.now()
    pick = chance.choice
    make_user(role="admin")
    paces = ["immediate", "immediate", "check", "digest"]
    hooks = [hook(f"hook_{n}", pace=pick(paces), send_recovery=pick([True, False])) for n in range(12)]
    Team.objects.create(name="Finance", channel=pick(hooks))
    steps = [{"channels": [pick(hooks).name]}, {"roles": ["owners"]}, {"teams": ["Finance"]}]
    policies = [
        Policy.objects.create(
            name=str(n), remind_every=pick([None, timedelta(hours=1)]), steps=[{"after": "45m", **step}]
        )
        for n, step in enumerate(steps)
    ]
    workflows, runs = [make_workflow(f"load_{n:02}") for n in range(20)], []
    for asset in workflows:
        Asset.objects.filter(pk=asset.pk).update(owners=pick([[], [ANA], ["Finance"]]))
        for channel in chance.sample(hooks, pick([0, 1, 1, 2])):
            subscribe(asset.name, channel)
        policy = pick(policies) if chance.random() < 0.25 else None
        Handling.objects.create(asset=asset, policy=policy, after_failures=pick([1, 1, 2]))
        for hours in range(1, 9):  # near enough to share a burst or a step
            at = now - timedelta(hours=hours, seconds=pick([0, 0.3, 0.6, 40]))
            fields = {"status": pick(["failed", "successful"]), "at": at, "reported_at": at}
            runs.append(Run(asset=asset, run_id=str(hours), statuses_seen=0, **fields))
    Run.objects.bulk_create(runs)

    def rule(name, **fields):
        places = [{"channel": pick(hooks).name}] * 3 + [{"internal": "owners"}, {"emails": [ANA]}]
        return Rule(
            name=name,
            sources=["pipeline"],
            filters=[{"name": [f"LOAD_?{chance.randrange(10)}", pick(workflows).name]}],
            triggers=pick([[], [{"pipeline_status": ["failed"]}]]),
            destinations=[pick(places)],
            escalation=pick([None] * 9 + policies),
            **fields,
        )

    saved = Rule.objects.bulk_create(rule(str(n)) for n in range(4))
    proposals = [
        {"rule": rule("new")},
        {"rule": rule("edited", pk=pick(saved).pk)},
        {"rule": rule("switched off", pk=pick(saved).pk, active=False)},
        *({"choices": {pick(workflows).pk: {pick(hooks).pk: []}}} for _ in range(3)),
    ]
    assert sum(len(narrow_report(**proposal).changed) for proposal in proposals) > 0
