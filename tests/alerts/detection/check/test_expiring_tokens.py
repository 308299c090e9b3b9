from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.accounts.models import Token
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Alert
from tests.support.factories import check, make_webhook, report, run
from tests.support.rules import titles

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def make_token(days=None, name="jobs", **fields):
    now = timezone.now()
    token = Token(
        name=name, expires_at=days and now + timedelta(days=days), **{"first_used_at": now} | fields
    )
    token.generate_secret()
    token.save()
    return token


def open_titles():
    check()
    return list(Alert.objects.unresolved().order_by("id").values_list("title", flat=True))


def test_the_channels_of_its_workflows_hear_once_before_and_once_after(http_receiver, clock):
    make_webhook(http_receiver, send_recovery=True)
    make_webhook(http_receiver, "other", workflows=["elsewhere"])
    token = make_token(days=30)
    report(run(status="successful"))
    Run.objects.update(token="jobs")
    counts = []
    for days in (22, 2, 1, 6, 1, 20):
        clock.shift(timedelta(days=days))
        check()
        counts.append(len(http_receiver.requests))
    assert counts == [0, 1, 1, 2, 2, 2]
    assert open_titles() == [
        f'The API token "jobs" expires on {token.expires_at:%d %b %Y at %H:%M} UTC',
        'The API token "jobs" has expired',
    ]
    assert titles(http_receiver, "other") == []


@pytest.mark.parametrize("remedy", ["extend", "revoke", "replace"])
def test_each_remedy_resolves_it(clock, remedy):
    token = make_token(days=1)
    assert open_titles() == []  # whoever made it knows that it is short-lived
    clock.shift(timedelta(days=2))
    successor = make_token(first_used_at=None)
    assert open_titles() == ['The API token "jobs" has expired']
    now = timezone.now()
    changed, change = {
        "extend": (token, {"expires_at": now + timedelta(days=90)}),
        "revoke": (token, {"revoked_at": now}),
        "replace": (successor, {"first_used_at": now}),
    }[remedy]
    Token.objects.filter(pk=changed.pk).update(**change)
    assert open_titles() == []


def test_tokens_that_no_report_depends_on_raise_nothing(clock):
    make_token(days=1, name="unused", first_used_at=None)
    make_token(days=1, name="reader", role="viewer")
    make_token(days=-30, name="long gone")
    make_token(name="for ever")
    clock.shift(timedelta(days=2))
    assert open_titles() == []
