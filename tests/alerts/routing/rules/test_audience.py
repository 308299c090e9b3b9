"""Who hears."""

import pytest

from alerts.accounts.models import User
from alerts.routing.rules.models import Rule
from deliveries.models import Notice
from tests.support.factories import (
    check,
    deliver,
    log_rows,
    make_channel,
    make_user,
    report,
    report_events,
    run,
    subscribe,
)
from tests.support.rules import (
    deliver_after_the_window,
    describe,
    drop_a_column,
    mailed,
    make_hook,
    make_rule,
    make_team,
    result,
    titles,
)

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
ANA, BEN, CAT = (f"{name}@example.com" for name in ("ana", "ben", "cat"))
OWNERS = {"internal": "owners"}


@pytest.mark.parametrize("role", ["owners", "followers", "assignees", "mentions"])
def test_each_role_is_emailed_at_once(smtp_receiver, role):
    make_rule(destinations=[{"internal": role}])
    everyone = {name: [f"{name}@example.com"] for name in ("owners", "followers", "assignees", "mentions")}
    report(run(**everyone))
    deliver()
    assert mailed(smtp_receiver) == [f"{role}@example.com"]


def test_admins_users_and_plain_addresses_hear_once_each_unless_they_have_left(smtp_receiver):
    make_user(ANA, "admin"), make_user(BEN), make_user("gone@example.com", "admin", is_active=False)
    users = {"internal": "users", "users": [ANA, BEN, "gone@example.com"]}
    make_rule(destinations=[{"internal": "admins"}, users, {"emails": [CAT, "Ana@Example.com"]}])
    report(run())
    check()
    assert mailed(smtp_receiver) == [ANA, BEN, CAT]


def test_a_team_hears_by_its_channel_else_by_its_members(http_receiver, smtp_receiver):
    make_team("Data", make_user(ANA), channel=make_hook(http_receiver))
    make_team("Finance", make_user(BEN))
    make_team("Dormant", make_user(CAT), channel=make_hook(http_receiver, "off", active=False))
    make_rule(destinations=[OWNERS, {"internal": "teams", "teams": ["Finance", "Dormant"]}])
    report(run(owners=["DATA"]))
    deliver()
    assert (titles(http_receiver), mailed(smtp_receiver)) == ([["load_orders failed"]], [BEN, CAT])


def test_downstream_follows_the_shortest_path_through_a_cycle_and_passes_over_checks(smtp_receiver):
    describe("shop.orders", upstream=["far"])
    describe("near", upstream=["shop.orders"], owners=[ANA], followers=["fan@example.com"])
    describe("middle", upstream=["near"])
    describe("both", upstream=["middle", "near"], owners=[f"Ben <{BEN}>", ANA])
    describe("far", upstream=["both"], owners=[CAT])
    report_events(result(owners=["tester@example.com"]))
    make_rule(sources=["table"], destinations=[OWNERS | {"downstream": 2}])
    drop_a_column()
    deliver()
    assert mailed(smtp_receiver) == [ANA, BEN]
    reason = 'The rule "Rule": among the owners of both, 2 steps downstream'
    assert Notice.objects.get(address=BEN).reason == reason


def test_a_failing_test_reaches_the_owners_of_its_table_and_of_what_reads_it(smtp_receiver, clock):
    describe("shop.orders", owners=[ANA])
    describe("report", upstream=["shop.orders"])
    describe("board", upstream=["report"], owners=[BEN])
    make_rule(sources=["test_case"], destinations=[OWNERS | {"downstream": "all"}])
    report_events(result())
    deliver_after_the_window(clock)
    assert mailed(smtp_receiver) == [ANA, BEN]


@pytest.mark.parametrize(
    ("owners", "why"),
    [
        ([], "load_orders has none"),
        (["airflow"], 'no team or user is called "airflow"'),
        ([f"{'a' * 300}@example.com"], "is not an email address"),
    ],
)
def test_people_who_come_to_nobody_are_logged_once(owners, why):
    make_rule(destinations=[OWNERS])
    report(run(owners=owners))
    check(), check()
    [(status, reason)] = [row for row in log_rows("status", "reason") if "rule" in row[1]]
    assert status == "skipped"
    assert reason.startswith('A destination of the rule "Rule" came to nobody. Owners: ')
    assert reason.endswith(why)


def test_an_owner_who_is_named_later_hears_at_the_next_check(smtp_receiver):
    make_rule(destinations=[OWNERS])
    report(run())
    check()
    describe("load_orders", asset_type="pipeline", owners=[ANA])
    check()
    assert mailed(smtp_receiver) == [ANA]


@pytest.mark.parametrize("pace", ["check", "immediate"])
def test_an_owner_who_is_also_an_email_channels_recipient_hears_once(smtp_receiver, pace):
    make_user(ANA), make_user(BEN)
    subscribe("load_orders", make_channel("mail", "email", pace=pace), ANA, BEN)
    rule = make_rule(destinations=[OWNERS])
    report(run(owners=[ANA]))
    deliver()
    assert ANA in mailed(smtp_receiver)
    rule.delete()
    check()
    assert mailed(smtp_receiver) == [ANA, BEN]


def test_someone_who_has_heard_through_an_email_channel_is_not_told_again_as_an_owner(smtp_receiver):
    make_user(ANA)
    subscribe("load_orders", make_channel("mail", "email", pace="immediate"), ANA)
    report(run(owners=[ANA]))
    deliver()
    make_rule(destinations=[OWNERS])
    check()
    assert mailed(smtp_receiver) == [ANA]


def test_without_the_installations_mail_server_the_email_channel_is_the_one_way(smtp_receiver, settings):
    settings.EMAIL_URL = ""
    make_channel("mail", "email", **smtp_receiver.channel_settings, from_address="t@example.com")
    make_rule(destinations=[OWNERS, {"channel": "mail", "recipients": [ANA]}])
    report(run(owners=[ANA]))
    check()
    assert (mailed(smtp_receiver), log_rows()) == ([ANA], [("sent", "mail")])


def test_rules_follow_a_change_of_name_and_say_when_a_channel_is_gone(http_receiver):
    channel, team, user = make_hook(http_receiver), make_team("Data"), make_user(ANA)
    named = [
        {"channel": "hook"},
        {"internal": "teams", "teams": ["data"]},
        {"internal": "users", "users": [ANA]},
    ]
    make_rule(destinations=named)
    channel.name, team.name, user.email = "tickets", "Platform", BEN
    channel.save(), team.save(), user.save()
    assert Rule.objects.get().destinations == [
        {"channel": "tickets"},
        {"internal": "teams", "teams": ["Platform"]},
        {"internal": "users", "users": [BEN]},
    ]
    channel.delete(), User.objects.all().delete()
    report(run())
    reasons = " ".join(reason for (reason,) in log_rows("reason"))
    assert 'The channel "tickets" no longer exists' in reasons
    assert f"{BEN} is no longer an active user" in reasons


def test_an_assets_named_channels_hear_and_the_log_names_those_that_cannot(http_receiver):
    make_hook(http_receiver, "finance"), make_hook(http_receiver, "other"), make_channel("mail", "email")
    make_rule(destinations=[{"internal": "channels"}])
    report(run(channels=["#Finance", "finance", "gone", "mail"]), run("plain"))
    deliver()
    assert (titles(http_receiver, "finance"), titles(http_receiver, "other")) == (
        [["load_orders failed"]],
        [],
    )
    reasons = {
        reason.partition("nobody. ")[2]
        for status, reason in log_rows("status", "reason")
        if status == "skipped"
    }
    assert reasons == {
        'Named channels: no channel is called "gone"',
        'Named channels: "mail" is an Email channel, which needs recipients',
        "Named channels: plain has none",
    }
